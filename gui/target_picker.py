"""Chooses whose setup is examined."""

from PySide6.QtWidgets import QComboBox, QFileDialog

from ..core.target import Subject
from ..core.text import plain
from .state import AppState


class TargetPicker(QComboBox):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._subjects = [state.subject]
        self.setAccessibleName("What to examine")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(self._on_choice)
        state.changed.connect(self._refresh)
        self._refresh()

    def open_path(self, path: str) -> None:
        """Examines what the user has chosen or dropped."""
        self._state.choose(Subject("runtime", path))

    def _refresh(self) -> None:
        self._subjects = list(dict.fromkeys([*self._subjects, self._state.subject]))
        labels = [*(plain(each.label) for each in self._subjects), "A runtime folder…"]
        if len(labels) != self.count():
            self.clear()
            self.addItems(labels)
        self.setCurrentIndex(self._subjects.index(self._state.subject))

    def _on_choice(self, index: int) -> None:
        if index < len(self._subjects):
            self._state.choose(self._subjects[index])
        elif folder := QFileDialog.getExistingDirectory(self, "Choose a oneAPI runtime"):
            self.open_path(folder)
        self._refresh()

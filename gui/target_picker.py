"""Chooses whose setup is examined."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QFileDialog, QStyledItemDelegate

from ..core.machine import Machine
from ..core.target import Subject
from ..core.text import plain
from ..doctor.progress import Watcher
from .jobs import Job
from .state import AppState

if TYPE_CHECKING:
    from ..doctor.targets.discovery import Found

BROWSE = ("A program, library or Python…", "A runtime or environment folder…")
WIDEST_LIST = 900


class TargetPicker(QComboBox):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._found: dict[Subject, str] = {}
        self._chosen: dict[Subject, str] = {}
        self._shown: dict[Subject, str] = {}
        self.setAccessibleName("What to examine")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setItemDelegate(QStyledItemDelegate(self))  # The default one ignores the style sheet.
        self.setPlaceholderText("A bundle")
        self.setMaxVisibleItems(20)
        self.view().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.activated.connect(self._on_choice)
        state.changed.connect(self._refresh)
        self._refresh()
        QTimer.singleShot(0, self, self._search)

    def open_path(self, path: str) -> None:
        """Examines what the user has chosen or dropped."""
        from ..doctor.targets.naming import subject_at

        self._state.choose(subject_at(path))

    def showPopup(self) -> None:
        self._search()  # Processes come and go.
        super().showPopup()

    def _search(self) -> None:
        def work(_: Watcher) -> "list[Found]":
            from ..doctor.targets.discovery import find_targets

            return find_targets(Machine())

        job = Job(work)
        job.succeeded.connect(self._on_found)
        job.start()

    def _on_found(self, found: "list[Found]") -> None:
        self._found = {each.subject: _label(each) for each in found}
        self._refresh()

    def _refresh(self) -> None:
        subject = self._state.subject
        self._chosen[subject] = subject.label
        entries = self._found | {
            each: label for each, label in self._chosen.items() if each not in self._found
        }
        if entries != self._shown:
            self._shown, was_open = entries, self.view().isVisible()
            self.clear()
            self.addItems([*map(plain, entries.values()), *BROWSE])
            self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 40, WIDEST_LIST))
            if was_open:
                super().showPopup()
        if not self.view().isVisible():
            self.setCurrentIndex(-1 if self._state.bundle else list(self._shown).index(subject))

    def _on_choice(self, index: int) -> None:
        subjects = list(self._shown)
        if index < len(subjects):
            self._state.choose(subjects[index])
        elif index == len(subjects):
            if file := QFileDialog.getOpenFileName(self, "Choose a program, a library or a Python")[0]:
                self.open_path(file)
        elif folder := QFileDialog.getExistingDirectory(self, "Choose a runtime or an environment"):
            self.open_path(folder)
        self._refresh()


def _label(found: "Found") -> str:
    if found.subject.kind == "shell":
        return found.subject.label
    notes = ", ".join(filter(None, (found.release and f"oneAPI {found.release}", found.detail)))
    return f"{found.what.capitalize()} {found.subject.path}" + (f" ({notes})" if notes else "")

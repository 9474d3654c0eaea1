"""Chooses whose variables a program is examined with. A double-clicked app has none of a terminal's."""

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from ..core.target import Subject
from .choice import Choice
from .state import AppState
from .widgets import label, row

AS_THIS_APP = "In the same way as XPU Doctor"


def start_title(within: Subject | None) -> str:
    if within is None:
        return AS_THIS_APP
    return "From a terminal" if within.kind == "shell" else f"After loading oneAPI from {within.path}"


class StartPicker(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._starts: list[Subject | None] = []
        self.choice = Choice("How you start it")
        name = label("&You start it", "strong", wrap=False)
        name.setBuddy(self.choice)
        line = row(name, self.choice, spacing=12)
        line.setStretch(1, 1)
        self.setLayout(line)
        self.hide()
        self.choice.activated.connect(self._choose)
        state.changed.connect(self._refresh)
        state.found_changed.connect(self._refresh)

    def _refresh(self) -> None:
        state = self._state
        self.setVisible(state.subject.kind in ("app", "python") and not state.bundle)
        found = (each for each in state.found if each.kind in ("shell", "runtime") and each.path)
        if (starts := list(dict.fromkeys([None, *found, state.subject.within]))) != self._starts:
            self._starts = starts
            self.choice.set_entries(map(start_title, starts))
        if not self.choice.view().isVisible():
            self.choice.setCurrentIndex(starts.index(state.subject.within))

    def _choose(self, index: int) -> None:
        self._state.choose(replace(self._state.subject, within=self._starts[index]))

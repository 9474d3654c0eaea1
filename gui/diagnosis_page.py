"""The first page: the verdict, the stack, and the findings."""

from collections.abc import Iterator

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from ..core.findings import Report
from .finding_card import FindingCard
from .next_steps import next_steps
from .stack_view import StackView
from .state import AppState
from .widgets import (
    PAGE_MARGIN,
    STRETCH,
    TONES,
    busy_bar,
    button,
    card,
    clear,
    column,
    fill,
    label,
    panel,
    row,
    scrolling,
    styled,
)

EMBLEMS = {"problem": "✗", "healthy": "✓", "inconclusive": "?"}


class DiagnosisPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._shown: tuple[object, ...] = ()
        self._pending: Iterator[QWidget] = iter(())
        self.emblem = label(wrap=False)
        self.emblem.setFixedSize(48, 48)
        self.emblem.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.headline, self.detail, self.bar = label(role="headline"), label(role="muted"), busy_bar()
        self.cancel_button = button("&Cancel", state.cancel)
        self.again_button = button("&Scan again", state.scan)
        self.trials_button = button("Run &trials anyway", lambda: state.scan(confirmed=True))
        self.quick_button = button("Scan &without trials", lambda: state.scan(quick=True), "primary")
        buttons = (self.cancel_button, self.again_button, self.trials_button, self.quick_button)
        heading = row(self.emblem, column(self.headline, self.detail, spacing=2), *buttons, spacing=14)
        heading.setStretch(1, 1)
        self.stack = StackView()
        self._cards = column(spacing=14)
        content = column(heading, self.bar, self.stack, self._cards, STRETCH, spacing=14, margin=PAGE_MARGIN)
        self.setLayout(column(scrolling(panel(content))))
        state.changed.connect(self._refresh)
        state.activity.connect(self._show_activity)
        self._refresh()

    def _show_activity(self, activity: str) -> None:
        self.detail.setText(f"{activity}…")

    def _refresh(self) -> None:
        state, phase = self._state, self._state.phase
        verdict, headline, detail = self._wording()
        self.emblem.setText("…" if phase == "scanning" and verdict != "problem" else EMBLEMS[verdict])
        styled(self.emblem, "emblem", TONES[verdict])
        self.headline.setText(headline)
        if phase != "scanning" or state.report is None:
            self.detail.setText(detail)
        for widget, visible in (
            (self.bar, phase == "scanning"),
            (self.cancel_button, phase == "scanning"),
            (self.again_button, phase not in ("scanning", "asking")),
            (self.trials_button, phase == "asking"),
            (self.quick_button, phase == "asking"),
        ):
            widget.setVisible(visible)
        self.again_button.setText("&Scan this computer" if state.bundle else "&Scan again")
        self.stack.show_report(state.report, finished=phase == "done")

        findings = state.report.findings if state.report else ()
        # During a scan the cards change with the findings, not with each remedy that is tried.
        outline = [(each.rule, each.severity, each.reproduced) for each in findings]
        if (shown := (outline if phase == "scanning" else findings, phase, state.bundle)) != self._shown:
            self._shown = shown
            clear(self._cards)
            self._pending = self._new_cards(state.report) if state.report else iter(())
            self._add_next_card()

    def _add_next_card(self) -> None:
        """One at a time, so that many findings do not stall the window."""
        if next_card := next(self._pending, None):
            fill(self._cards, next_card)
            QTimer.singleShot(1, self, self._add_next_card)

    def _new_cards(self, report: Report) -> Iterator[QWidget]:
        state, done = self._state, self._state.phase == "done"
        live = done and not state.bundle
        yield from (FindingCard(each, state.fix_requested.emit if live else None) for each in report.findings)
        if live and report.verdict != "problem":
            yield next_steps(state, report)
        if done and report.unchecked:
            lines = (label(f"•  {each.probe}: {each.why}", "muted") for each in report.unchecked)
            yield card(label("Not checked", "title"), *lines)

    def _wording(self) -> tuple[str, str, str]:
        state, report = self._state, self._state.report
        if state.phase == "done" and report:
            source = f"From the bundle {state.bundle}" if state.bundle else report.snapshot.subject.label
            proven = {each.id for finding in report.findings for each in finding.remedies if each.proven}
            cures = {0: "", 1: " · 1 cure proven"}.get(len(proven), f" · {len(proven)} cures proven")
            return report.verdict, report.headline, source + cures
        if state.phase == "scanning":
            if report and report.verdict == "problem":
                return "problem", report.headline, ""
            return "inconclusive", "Checking your GPU setup…", "Starting…"
        if state.phase == "asking":
            return (
                "inconclusive",
                state.error,
                "If the computer froze, it may do so again. Save your work first.",
            )
        if state.phase == "failed":
            return "inconclusive", "The scan could not run.", state.error
        return "inconclusive", "The scan was cancelled.", "What it had found so far is below."

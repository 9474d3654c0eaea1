"""What all pages share: the target, its report, and the scan that is under way."""

from typing import Literal

from PySide6.QtCore import QObject, Signal

from ..core.errors import LastScanUnfinished
from ..core.findings import Report
from ..core.machine import Machine
from ..core.target import Subject, Target
from ..doctor.progress import Watcher
from .jobs import Job

Phase = Literal["scanning", "done", "cancelled", "failed", "asking"]


class AppState(QObject):
    changed = Signal()
    activity = Signal(str)
    fix_requested = Signal(object)
    """Carries a finding."""
    page_requested = Signal(str)
    picker_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.subject = Subject("shell")
        self.phase: Phase = "scanning"
        self.report: Report | None = None
        """Partial unless the phase is "done"."""
        self.error = ""
        self.bundle: str | None = None
        """The file that the report came from. Its remedies are shown, never applied."""
        self._job: Job | None = None

    def target(self) -> Target:
        """Reads the machine and may raise UserError, so it belongs in a job."""
        from ..doctor.targets.naming import target_for

        return target_for(self.subject, Machine())

    def choose(self, subject: Subject) -> None:
        self.subject = subject
        self.scan()

    def scan(self, quick: bool = False, confirmed: bool = False) -> None:
        def work(watcher: Watcher) -> Report:
            from ..doctor.scan import scan

            return scan(self.target(), Machine(), watcher, quick=quick, confirmed=confirmed)

        self.cancel()
        self._job = job = Job(work)
        job.activity.connect(self._on_activity)
        job.interim.connect(self._on_interim)
        job.succeeded.connect(self._on_success)
        job.failed.connect(self._on_failure)
        job.cancelled.connect(self._on_cancel)
        self.report, self.bundle = None, None
        self._enter("scanning")
        job.start()

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def show_bundle(self, report: Report, path: str) -> None:
        self.cancel()
        self._job, self.report, self.bundle = None, report, path
        self._enter("done")

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self.changed.emit()

    def _is_current(self) -> bool:
        """A scan that was replaced may still have signals on their way."""
        return self._job is not None and self.sender() is self._job

    def _on_activity(self, text: str) -> None:
        if self._is_current():
            self.activity.emit(text)

    def _on_interim(self, report: Report) -> None:
        if self._is_current():
            self.report = report
            self.changed.emit()

    def _on_success(self, report: Report) -> None:
        if self._is_current():
            self.report = report
            self._enter("done")

    def _on_failure(self, error: Exception) -> None:
        if self._is_current():
            self.error = str(error)
            self._enter("asking" if isinstance(error, LastScanUnfinished) else "failed")

    def _on_cancel(self) -> None:
        if self._is_current():
            self._enter("cancelled")

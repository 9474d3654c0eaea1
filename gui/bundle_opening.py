"""Opens a bundle off the window's thread."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from ..core.findings import Report
from ..doctor.progress import Watcher
from .jobs import Job
from .state import AppState
from .widgets import show_error


class BundleOpening(QObject):
    """Hands the report to `on_opened`, or shows why the file was refused."""

    def __init__(self, parent: QWidget, path: str, on_opened: Callable[[Report], None]) -> None:
        super().__init__(parent)
        self._widget, self._on_opened = parent, on_opened

        def work(_: Watcher) -> Report:
            from ..bundle import archive

            return archive.open_bundle(path)

        job = Job(work)
        job.succeeded.connect(self._succeed)
        job.failed.connect(self._fail)
        job.start()

    def _succeed(self, report: Report) -> None:
        self._on_opened(report)
        self.deleteLater()

    def _fail(self, error: Exception) -> None:
        show_error(self._widget, str(error))
        self.deleteLater()


def open_bundle(parent: QWidget, state: AppState, path: str) -> None:
    BundleOpening(parent, path, lambda report: state.show_bundle(report, path))

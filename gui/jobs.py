"""Slow work on a thread, behind signals."""

import traceback
from collections.abc import Callable
from threading import Thread
from typing import ClassVar

from PySide6.QtCore import QObject, Signal

from ..core.errors import Cancelled, Unavailable, UserError
from ..doctor.progress import Watcher


class Job(QObject):
    """Connect its signals to methods of widgets, so that they run on the window's thread."""

    activity = Signal(str)
    interim = Signal(object)
    succeeded = Signal(object)
    failed = Signal(object)
    """Carries the exception. Its text is fit to show."""
    cancelled = Signal()

    _running: ClassVar[set["Job"]] = set()

    def __init__(self, work: Callable[[Watcher], object]) -> None:
        super().__init__()
        self._work = work
        self._watcher = Watcher(self.activity.emit, self.interim.emit)
        self._thread = Thread(target=self._run)
        for ending in (self.succeeded, self.failed, self.cancelled):
            ending.connect(self._forget)

    def start(self) -> None:
        self._running.add(self)
        self._thread.start()

    def cancel(self) -> None:
        self._watcher.cancel.set()

    @classmethod
    def stop_all(cls) -> None:
        """Returns once every job has ended, and its children with it."""
        for job in cls._running:
            job.cancel()
        for job in cls._running:
            job._thread.join()

    def _forget(self) -> None:
        self._thread.join()  # Or that thread could hold the last reference, and destroy a Qt object of ours.
        self._running.discard(self)

    def _run(self) -> None:
        try:
            result = self._work(self._watcher)
        except Cancelled:
            self.cancelled.emit()
        except (UserError, Unavailable, OSError) as error:
            self.failed.emit(error)
        except Exception as error:
            traceback.print_exc()
            self.failed.emit(RuntimeError(f"XPU Doctor itself failed: {error!r}"))
        else:
            self.succeeded.emit(result)

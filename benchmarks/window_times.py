"""Prints one of the window's times, in seconds. Run by scan.py as `window_times.py MODE LAUNCH_TIME`.

MODE is `empty` or `paint` for the start, `stall` for a scan's longest stall, or a page's title for its own.
"""

import os
import sys
import time

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication, QWidget

MODE, LAUNCHED = sys.argv[1], float(sys.argv[2])


def finish(seconds: float) -> None:
    print(seconds, flush=True)
    os._exit(0)


class Stopwatch(QObject):
    """Waits for the first paint, then for the end of the scan if stalls are wanted."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.longest, self.last, self.ending = 0.0, None, False
        self.timer = QTimer(self, interval=1, timerType=Qt.TimerType.PreciseTimer, timeout=self.tick)
        window.installEventFilter(self)

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            window.removeEventFilter(self)
            self.timer.start()
        return False

    def tick(self) -> None:
        if MODE in ("empty", "paint"):
            finish(time.time() - LAUNCHED)
        now = time.perf_counter()
        self.longest, self.last = max(self.longest, now - (self.last or now)), now
        if self.parent().state.phase != "scanning" and not self.ending:
            self.ending = True
            QTimer.singleShot(500, self.end_of_scan)

    def end_of_scan(self) -> None:
        if MODE == "stall":
            finish(self.longest)
        self.longest = 0.0
        self.parent().open_page(MODE)
        QTimer.singleShot(2000, lambda: finish(self.longest))


if MODE == "empty":
    app, empty = QApplication([]), QWidget()
    Stopwatch(empty)
    empty.show()
    app.exec()
else:
    from xpu_doctor.cli.main import main
    from xpu_doctor.gui.window import MainWindow

    MainWindow.show = lambda window: (Stopwatch(window), QWidget.show(window))
    main([])

"""Passes a program's output on unchanged, and keeps the end of it, on Windows."""

import os
import time
from contextlib import suppress
from threading import Thread

STDOUT, STDERR = 1, 2
KEPT = 16 << 10
CHUNK = 1 << 16
SECONDS_AFTER_EXIT = 2.0


class Relay:
    """`stdout` and `stderr` are the descriptors for the program, or None where it keeps ours."""

    def __init__(self, leave_terminal_alone: bool = False) -> None:
        self._tail = b""
        self._copiers: list[Thread] = []
        self.stdout = None if os.isatty(STDOUT) else self._channel(STDOUT)
        self.stderr = None if os.isatty(STDERR) and leave_terminal_alone else self._channel(STDERR)

    @property
    def output(self) -> str:
        return self._tail.decode(errors="replace").strip()

    def release_program_ends(self) -> None:
        for each in filter(None, (self.stdout, self.stderr)):
            os.close(each)

    def pass_on(self, seconds: float) -> None:
        time.sleep(seconds)  # Windows cannot wait on several pipes, so each has a thread.

    def finish(self) -> None:
        for copier in self._copiers:
            copier.join(SECONDS_AFTER_EXIT)

    def _channel(self, destination: int) -> int:
        ours, theirs = os.pipe()
        self._copiers.append(Thread(target=self._copy, args=(ours, destination), daemon=True))
        self._copiers[-1].start()
        return theirs

    def _copy(self, source: int, destination: int) -> None:
        with suppress(OSError), open(destination, "wb", closefd=False) as output:
            while chunk := os.read(source, CHUNK):
                self._tail = (self._tail + chunk)[-KEPT:]
                output.write(chunk)
                output.flush()
        os.close(source)

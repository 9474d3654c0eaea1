"""Passes a program's output on unchanged, and keeps the end of it."""

import fcntl
import os
import select
import subprocess
import termios
import tty
from contextlib import suppress

STDOUT, STDERR = 1, 2
KEPT = 16 << 10
CHUNK = 1 << 16
# More than a pipe holds, so that only a process that outlives the program can exhaust it.
CHUNKS_AFTER_EXIT = 256


class Relay:
    """`stdout` and `stderr` are the descriptors for the program, or None where it keeps ours."""

    def __init__(self, leave_terminal_alone: bool = False) -> None:
        self._tail = b""
        self._destinations: dict[int, int] = {}
        # Full-screen programs set the terminal's modes through standard output, so it must be the real one.
        self.stdout = None if os.isatty(STDOUT) else self._channel(STDOUT)
        if os.isatty(STDERR) and leave_terminal_alone:
            self.stderr = None
        elif self.stdout is not None and os.path.sameopenfile(STDOUT, STDERR):
            self.stderr = self.stdout  # One channel keeps the two in order.
        else:
            self.stderr = self._channel(STDERR)

    @property
    def output(self) -> str:
        return self._tail.decode(errors="replace").strip()

    def release_program_ends(self) -> None:
        for each in {self.stdout, self.stderr}:
            if each is not None:
                os.close(each)

    def follow_window_size(self) -> None:
        for source, destination in self._destinations.items():
            if os.isatty(destination):
                with suppress(OSError):
                    fcntl.ioctl(
                        source, termios.TIOCSWINSZ, fcntl.ioctl(destination, termios.TIOCGWINSZ, bytes(8))
                    )

    def pass_on(self, seconds: float) -> bool:
        """Waits that long at most, and says whether anything came."""
        ready = select.select(self._destinations, [], [], seconds)[0]
        for source in ready:
            if not self._copy(source):
                # Where our reader has gone, this gives the program the SIGPIPE that it would have had.
                del self._destinations[source]
                os.close(source)
        return bool(ready)

    def finish(self) -> None:
        for _ in range(CHUNKS_AFTER_EXIT):
            if not self.pass_on(0):
                break
        # What the program left in the background must be able to print after we have gone.
        for source, destination in self._destinations.items():
            subprocess.Popen(["/bin/cat"], stdin=source, stdout=destination, stderr=subprocess.DEVNULL)
            os.close(source)

    def _channel(self, destination: int) -> int:
        is_terminal = os.isatty(destination)
        ours, theirs = os.openpty() if is_terminal else os.pipe()
        self._destinations[ours] = destination
        if is_terminal:
            tty.setraw(theirs)
            self.follow_window_size()
        return theirs

    def _copy(self, source: int) -> bool:
        try:
            chunk = os.read(source, CHUNK)
            self._tail = (self._tail + chunk)[-KEPT:]
            rest, destination = memoryview(chunk), self._destinations[source]
            while rest:
                select.select([], [destination], [])
                rest = rest[os.write(destination, rest) :]
        except OSError:  # A terminal's end of file is an error too.
            return False
        return bool(chunk)

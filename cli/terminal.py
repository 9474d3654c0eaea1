"""Output, questions and progress in a terminal. Only results go to standard output."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import msgspec

from ..core.text import printable
from ..doctor.progress import Watcher

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_json(document: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")
    sys.stdout.buffer.flush()


def confirm(question: str) -> bool:
    """No, where there is nobody to ask."""
    if not sys.stdin.isatty():
        return False
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def watched(work: Callable[[Watcher], T]) -> T:
    """Runs `work` with its progress shown. Ctrl-C cancels it, and waits until its children are gone."""
    from concurrent.futures import ThreadPoolExecutor, wait
    from contextlib import ExitStack

    with ExitStack() as stack:
        watcher = Watcher()
        if sys.stderr.isatty():
            from rich.text import Text

            status = stack.enter_context(console(stderr=True).status("Starting"))
            watcher = Watcher(on_activity=lambda activity: status.update(Text(printable(activity))))
        pool = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(watcher.cancel.set)
        task = pool.submit(work, watcher)
        while wait([task], timeout=0.2).not_done:  # On Windows, Ctrl-C ends no wait that has no limit.
            pass
        return task.result()

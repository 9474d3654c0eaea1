"""Starts Sysman through the target's own loader, in a process where nothing else has."""

from collections.abc import Iterator

from .library import SLOW_CALL_SECONDS, Library


def start_sysman(loader: str) -> Iterator[bool]:
    Library(loader, "ze").call("zesInit", 0, seconds=SLOW_CALL_SECONDS)
    yield True

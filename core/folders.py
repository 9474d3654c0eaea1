"""The app's own folders, the only ones that a scan writes to."""

import fcntl
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import BinaryIO

import platformdirs

from .errors import Cancelled

APP = "xpu-doctor"


def data_folder() -> Path:
    """What the user would miss: fixes, the journal, saved runs."""
    return platformdirs.user_data_path(APP)


def fixes_folder() -> Path:
    return data_folder() / "fixes"


def state_folder() -> Path:
    return platformdirs.user_state_path(APP)


@contextmanager
def locked(path: Path, cancel: Event) -> Generator[BinaryIO]:
    """Opens `path` once no other instance holds it. The lock dies with the process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b", buffering=0) as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if cancel.wait(0.05):
                    raise Cancelled from None
        yield file

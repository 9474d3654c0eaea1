"""What carries a plan into a scope, and what the scopes of every system share."""

import os
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from . import files
from .edits import Edit

Env = Mapping[str, str]


class Delivery(NamedTuple):
    edits: list[Edit]
    usage: str
    user_variables: Env = MappingProxyType({})
    """Those that go into Windows' registry."""


def stem(fix_id: int) -> str:
    return f"xpu-doctor-{fix_id:04}"


def launcher_path(folder: str, program: str, suffix: str, head: str, start: str) -> str:
    """Our launcher of the same command, or else the first free name."""

    def is_ours(path: str) -> bool:
        text = (files.read(path) if os.path.isfile(path) else None) or ""
        return text.startswith(head) and text.endswith(start)

    name = re.sub(r"[^\w.+-]", "_", program) + "-fixed"
    paths = (f"{folder}/{name}{f'-{number}' if number > 1 else ''}{suffix}" for number in range(1, 1000))
    return next(path for path in paths if not os.path.lexists(path) or is_ours(path))

"""The files that bundles are made from and written to."""

import os
from pathlib import Path

from ..core.knowledge import ASSETS


def report_asset(name: str) -> str:
    return Path(ASSETS, "report", name).read_text(encoding="utf-8")


def write_whole(path: Path, content: bytes) -> None:
    """A failure leaves the old file as it was."""
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        path.write_bytes(content)
        return
    path = path.resolve()
    draft = path.with_name(f".xpu-doctor-{os.urandom(6).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

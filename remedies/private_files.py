"""Makes a plan's private files. Installed libraries are never edited: a patch goes to a copy."""

from collections.abc import Iterable
from pathlib import Path

from .plan import Copy, Folder, Link, PrivateFile, Text


def make_private_files(files: Iterable[PrivateFile]) -> None:
    for file in files:
        path = Path(file.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        match file:
            case Copy(source=source, patch=patch):
                content = Path(source).read_bytes()
                path.write_bytes(content.replace(patch[0].encode(), patch[1].encode()) if patch else content)
            case Link(target=target):
                path.symlink_to(target)
            case Text(content=text):
                path.write_text(text, encoding="utf-8", errors="surrogateescape")
            case Folder():
                path.mkdir(exist_ok=True)

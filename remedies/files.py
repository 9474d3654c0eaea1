"""Writes that happen whole or not at all."""

import filecmp
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError
from ..core.host import WINDOWS
from ..core.machine import Machine

# The only commands that are ever run with privileges.
INSTALL_UNIT = 'umask 22 && mkdir -p "${1%/*}" && cat > "$1~" && mv "$1~" "$1" && systemctl daemon-reload'
REMOVE_UNIT = 'rm -f "$1" && { rmdir "${1%/*}" 2>/dev/null; systemctl daemon-reload || true; }'


def read(path: str) -> str | None:
    """None where there is no such file. Bytes that are not UTF-8 survive `write`."""
    try:
        with Machine().open(path) as file:
            return file.read().decode(errors="surrogateescape")
    except FileNotFoundError:
        return None


def write(path: str, text: str, executable: bool = False) -> None:
    """Keeps the file's mode and owner. A symlink stays one: the file behind it is replaced."""
    real = Path(os.path.realpath(path))

    def fill(temporary: Path) -> None:
        mode = 0o600 if real.exists() else 0o777 if executable else 0o666
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode(errors="surrogateescape"))
        if real.exists():
            with suppress(PermissionError):
                if not WINDOWS:
                    os.chown(temporary, real.stat().st_uid, real.stat().st_gid)
            shutil.copystat(real, temporary)
            os.utime(temporary)

    _replace(real, fill)


def move(source: str, destination: str) -> None:
    """Across file systems too. At every moment one of the two is whole."""
    _replace(Path(destination), lambda temporary: shutil.copy2(source, temporary))
    os.unlink(source)


def same(first: str, second: str) -> bool:
    return filecmp.cmp(first, second, shallow=False)


def discard_temporary(path: str) -> None:
    """What a write that was killed has left."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if (temporary := _temporary(Path(os.path.realpath(path)))).exists():
            temporary.unlink()


def privileged_command(script: str, path: str) -> list[str]:
    helpers = ("sudo", "pkexec") if sys.stdin and sys.stdin.isatty() else ("pkexec", "sudo")
    helper = [] if os.geteuid() == 0 else [next(filter(shutil.which, helpers), "sudo")]
    return [*helper, "/bin/sh", "-c", script, "sh", path]


def run_privileged(script: str, path: str, text: str = "") -> None:
    command = privileged_command(script, path)
    result = subprocess.run(
        command, input=text.encode(errors="surrogateescape"), capture_output=True, check=False
    )
    if result.returncode:
        raise UserError(f"{path} could not be changed: {result.stderr.decode(errors='replace').strip()}")


def _temporary(path: Path) -> Path:
    return path.with_name(f".{path.name}.xpu-doctor-new")


def _replace(path: Path, fill: Callable[[Path], object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary(path)
    temporary.unlink(missing_ok=True)
    fill(temporary)
    descriptor = os.open(temporary, os.O_RDWR if WINDOWS else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    os.replace(temporary, path)

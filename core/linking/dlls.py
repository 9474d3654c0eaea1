"""What the table of DLLs says of a name."""

import re

from ..knowledge import table

COMPATIBILITY_PACK = "OpenCLOn12"
"""Microsoft's OpenCL platform over Direct3D, which lists Intel's GPUs once more."""


def is_a(kind: str, name: str) -> bool:
    """Whether a DLL's name is one of that kind in the table of DLLs."""
    return bool(re.fullmatch(table("windows.toml")["kinds"][kind], name, re.I | re.X))


def package_of(name: str) -> str | None:
    packages: dict[str, str] = table("windows.toml")["packages"]
    return next((package for pattern, package in packages.items() if re.fullmatch(pattern, name, re.I)), None)


def is_pe_name(name: str) -> bool:
    return name.lower().endswith((".dll", ".pyd", ".exe", ".drv"))

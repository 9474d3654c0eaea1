"""Windows' own interfaces. Importing this is harmless on any system; calling it is for Windows alone."""

import importlib
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

USER_VARIABLES = r"HKEY_CURRENT_USER\Environment"


class Value(NamedTuple):
    data: Any
    kind: int


@cache
def system_dll(name: str) -> Any:
    return importlib.import_module("ctypes").WinDLL(name, use_last_error=True)


def winreg() -> Any:
    return importlib.import_module("winreg")


def registry_values(path: str) -> dict[str, Value]:
    """Those of a key such as `HKEY_CURRENT_USER\\Environment`. Empty where it is absent or unreadable."""
    registry, (root, _, below) = winreg(), path.partition("\\")
    with suppress(OSError), registry.OpenKey(getattr(registry, root), below) as key:
        rows = (registry.EnumValue(key, index) for index in range(registry.QueryInfoKey(key)[1]))
        return {name: Value(data, kind) for name, data, kind in rows}
    return {}


def registry_value(path: str, name: str) -> Value | None:
    return next(
        (value for each, value in registry_values(path).items() if each.upper() == name.upper()), None
    )


def registry_text(path: str, name: str) -> str | None:
    """A string, or the first of a list of them."""
    data = value.data if (value := registry_value(path, name)) else None
    match data:
        case str(text) | [str(text), *_]:
            return text or None
        case _:
            return None

"""The user's own variables on Windows, which live in the registry."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from ctypes import c_void_p

from ..core.win32 import USER_VARIABLES, registry_value, system_dll, winreg
from .fix import Fix, UserVariable

REG_SZ = 1
HWND_BROADCAST, WM_SETTINGCHANGE, SMTO_ABORTIFHUNG = 0xFFFF, 0x1A, 0x2
MILLISECONDS_A_WINDOW = 500


def planned(variables: Mapping[str, str], fixes: Sequence[Fix]) -> tuple[UserVariable, ...]:
    """What each had before is what it had before all our fixes, so that they can be undone in any order."""
    records: list[UserVariable] = []
    for name, value in variables.items():
        present, earlier = registry_value(USER_VARIABLES, name), _newest(name, fixes)
        if earlier and is_set(earlier):
            records.append(UserVariable(name, value, earlier.previous, earlier.previous_kind))
        elif present:
            records.append(UserVariable(name, value, str(present.data), present.kind))
        else:
            records.append(UserVariable(name, value))
    return tuple(records)


def current(name: str) -> str | None:
    return str(present.data) if (present := registry_value(USER_VARIABLES, name)) else None


def is_set(variable: UserVariable) -> bool:
    return current(variable.name) == variable.value


def apply(fix: Fix) -> None:
    for each in fix.user_variables:
        _store(each.name, each.value, REG_SZ)


def take_back(fix: Fix, others: Sequence[Fix]) -> None:
    """A value that the user has set since stays."""
    for each in filter(is_set, fix.user_variables):
        other = _newest(each.name, others)
        _store(each.name, *((other.value, REG_SZ) if other else (each.previous, each.previous_kind)))


def _newest(name: str, fixes: Sequence[Fix]) -> UserVariable | None:
    return next((each for fix in reversed(fixes) for each in fix.user_variables if each.name == name), None)


def _store(name: str, value: str | None, kind: int) -> None:
    registry = winreg()
    with registry.CreateKey(registry.HKEY_CURRENT_USER, "Environment") as key:
        if value is None:
            with suppress(FileNotFoundError):
                registry.DeleteValue(key, name)
        else:
            registry.SetValueEx(key, name, 0, kind, value)
    # Explorer reads its variables again on this, and hands them to what it starts.
    system_dll("user32").SendMessageTimeoutW(
        c_void_p(HWND_BROADCAST),
        WM_SETTINGCHANGE,
        None,
        "Environment",
        SMTO_ABORTIFHUNG,
        MILLISECONDS_A_WINDOW,
        None,
    )

"""Finds probes and rules. Ours and other packages' are found the same way."""

import importlib
import pkgutil
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


# Listing them reads every installed package's metadata.
_entry_points = cache(lambda: entry_points())


def discover(package: str, kind: type[T]) -> tuple[list[T], dict[str, str]]:
    """Every `kind` in our `package`, and in what the entry point group of the same name lists.

    Returns them, and the error of each entry point that would not load.
    """
    found = _members(importlib.import_module(package), kind)
    broken: dict[str, str] = {}
    for entry_point in _entry_points().select(group=package):
        try:
            found += _members(entry_point.load(), kind)
        except Exception as error:
            broken[entry_point.name] = f"The plugin does not load: {error!r}"
    return list(dict.fromkeys(found)), broken


def _members(source: object, kind: type[T]) -> list[T]:
    """The object itself, those of a module, or those of every module of a package."""
    if isinstance(source, kind):
        return [source]
    if not isinstance(source, ModuleType):
        raise TypeError(f"it names no {kind.__name__} and no module")
    found = [value for value in vars(source).values() if isinstance(value, kind)]
    for module in pkgutil.iter_modules(getattr(source, "__path__", [])):
        found += _members(importlib.import_module(f"{source.__name__}.{module.name}"), kind)
    return found

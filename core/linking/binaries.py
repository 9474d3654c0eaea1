"""Questions that a library of either system answers."""

from ..machine import Machine
from .elf import Elf
from .pe import is_pe, read_pe


def exports_of(path: str) -> frozenset[str]:
    machine = Machine()
    return (read_pe if is_pe(machine, path) else Elf)(machine, path).exports


def interfaces_of(path: str) -> set[str]:
    """The symbol versions of Unified Runtime's loader. A DLL has none, but states the number as its own."""
    machine = Machine()
    if not is_pe(machine, path):
        return set(Elf(machine, path).versions)
    return {"LIBUR_LOADER_" + ".".join((read_pe(machine, path).version or "").split(".")[:2])}

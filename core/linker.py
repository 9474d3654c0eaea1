"""Finds libraries in the order of glibc's dynamic linker, without loading them. See ld.so(8)."""

import posixpath
import re
import struct
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .elf import Elf
from .facts.software import LinkFault
from .machine import Machine

SYSTEM_FOLDERS = (
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
)
EM_X86_64 = 62
CACHE_MAGIC = b"glibc-ld.so.cache1.1"
CACHE_HEADER_SIZE = 48
CACHE_ENTRY = struct.Struct("<4xII4xQ")


@dataclass(eq=False)
class Loaded:
    """A file in the modelled process."""

    elf: Elf
    origin: str
    found_by: str
    requester: "Loaded | None"
    dependencies: dict[str, "Loaded | None"] = field(default_factory=dict[str, "Loaded | None"])

    @property
    def path(self) -> str:
        return self.elf.path

    def closure(self) -> list["Loaded"]:
        found: list[Loaded] = [self]
        for library in found:
            found += [each for each in library.dependencies.values() if each and each not in found]
        return found

    def faults(self) -> tuple[LinkFault, ...]:
        """Why this file would fail to load."""
        faults: list[LinkFault] = []
        for library in self.closure():
            for name, supplier in library.dependencies.items():
                if supplier is None:
                    faults.append(LinkFault(library.path, name))
                elif supplier.elf.versions:  # An unversioned supplier only draws a warning.
                    faults += [
                        LinkFault(library.path, name, supplier.path, version)
                        for version in library.elf.version_needs.get(name, ())
                        if version not in supplier.elf.versions
                    ]
        return tuple(faults)


class Linker:
    """One modelled process: as in a real one, the first file loaded under a name serves all later users."""

    def __init__(self, machine: Machine, env: Mapping[str, str], program: str | None = None) -> None:
        self._machine = machine
        self._env = env
        self._by_name: dict[str, Loaded] = {}
        self.program: Loaded | None = None
        if program and (elf := self._read(program)):
            origin = posixpath.dirname(machine.real_path(program))
            self.program = Loaded(elf, origin, "its path", None)
        preloads = f"{env.get('LD_PRELOAD', '')} {machine.read_text('/etc/ld.so.preload') or ''}"
        first = [self._map(name, self.program) for name in re.findall(r"[^\s:]+", preloads)]
        self._map_dependencies(each for each in (self.program, *first) if each)

    def load(self, name: str, requester: Loaded | None = None) -> Loaded | None:
        """What `dlopen(name)` would load when `requester` calls it."""
        if library := self._map(name, requester or self.program):
            self._map_dependencies([library])
        return library

    def loaded(self, name: str) -> Loaded | None:
        return self._by_name.get(name)

    def candidates(self, name: str, requester: Loaded | None = None) -> Iterator[tuple[str, str]]:
        """Each path that is tried for `name`, in order, with what put it on the list."""
        if "/" in name:
            yield _expand(name, requester), "its path"
            return
        if requester is None or requester.elf.runpath is None:
            ancestor = requester
            while ancestor:
                if ancestor.elf.runpath is None:
                    yield from _in_folders(name, ancestor.elf.rpath, ancestor, "RPATH")
                ancestor = ancestor.requester
        library_path = self._env.get("LD_LIBRARY_PATH", "").replace(";", ":")
        yield from _in_folders(name, library_path, self.program, "LD_LIBRARY_PATH")
        if requester:
            yield from _in_folders(name, requester.elf.runpath, requester, "RUNPATH")
        yield from ((path, "the linker's cache") for path in self._cache.get(name, ()))
        yield from ((f"{folder}/{name}", "a system folder") for folder in SYSTEM_FOLDERS)

    def _map(self, name: str, requester: Loaded | None) -> Loaded | None:
        if name in self._by_name:
            return self._by_name[name]
        for path, found_by in self.candidates(name, requester):
            if elf := self._read(path):
                library = self._by_name[name] = Loaded(elf, posixpath.dirname(path), found_by, requester)
                self._by_name.setdefault(elf.soname or name, library)
                return library
        return None

    def _map_dependencies(self, roots: Iterable[Loaded]) -> None:
        pending = deque(roots)
        while pending:
            library = pending.popleft()
            for name in library.elf.needed:
                if name not in library.dependencies:
                    dependency = library.dependencies[name] = self._map(name, library)
                    pending += [dependency] if dependency else []

    def _read(self, path: str) -> Elf | None:
        try:
            elf = Elf(self._machine, path)
        except (OSError, ValueError):
            return None
        return elf if elf.architecture == EM_X86_64 else None

    @cached_property
    def _cache(self) -> dict[str, list[str]]:
        data = self._machine.read_bytes("/etc/ld.so.cache") or b""
        data = data[data.find(CACHE_MAGIC) :]  # Before glibc 2.32 a table in an older format comes first.
        entries = data[CACHE_HEADER_SIZE:][: int.from_bytes(data[20:24], "little") * CACHE_ENTRY.size]
        text = data.decode("latin-1")
        paths: dict[str, list[str]] = {}
        if len(entries) % CACHE_ENTRY.size == 0:
            for key, value, hardware_capabilities in CACHE_ENTRY.iter_unpack(entries):
                if not hardware_capabilities:
                    path = data[value : data.find(0, value)].decode(errors="replace")
                    paths.setdefault(text[key : data.find(0, key)], []).append(path)
        return paths


def _expand(path: str, owner: Loaded | None) -> str:
    return re.sub(r"\$ORIGIN\b|\$\{ORIGIN}", lambda _: owner.origin, path) if owner else path


def _in_folders(name: str, folders: str | None, owner: Loaded | None, why: str) -> Iterator[tuple[str, str]]:
    for folder in folders.split(":") if folders else ():
        yield posixpath.join(_expand(folder, owner) or ".", name), why

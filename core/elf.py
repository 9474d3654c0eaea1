"""What the dynamic linker reads of a 64-bit little-endian ELF file, and the strings that it holds."""

import os
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .machine import Machine

MAGIC = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<16xHH12xQQ8xH2xHH")
SEGMENT = struct.Struct("<I4xQQ8xQ16x")
SECTION = struct.Struct("<I20xQQ24x")
SYMBOL = struct.Struct("<IBxH16x")
PT_LOAD, PT_DYNAMIC = 1, 2
DT_NEEDED, DT_STRTAB, DT_STRSZ, DT_SONAME, DT_RPATH, DT_RUNPATH = 1, 5, 10, 14, 15, 29
DT_VERDEF, DT_VERNEED = 0x6FFFFFFC, 0x6FFFFFFE
STB_GLOBAL, VER_FLG_WEAK = 1, 2
VERSION_TABLE_LIMIT = 1 << 16


class Extent(NamedTuple):
    offset: int
    size: int


class Elf:
    """Raises OSError for a file that cannot be read, and ValueError for one that is no such ELF file."""

    def __init__(self, machine: Machine, path: str) -> None:
        self.path = path
        self._machine = machine
        self._loads: list[tuple[int, Extent]] = []
        self.needed: list[str] = []
        self.version_needs: dict[str, list[str]] = {}
        self.versions: set[str] = set()
        try:
            self._parse()
        except struct.error as error:
            raise ValueError(f"{path} is cut short or damaged") from error

    def _parse(self) -> None:
        header = self._read(Extent(0, HEADER.size))
        if not header.startswith(MAGIC):
            raise ValueError(f"{self.path} is not a 64-bit ELF file")
        _, architecture, segments_at, sections_at, segments, sections, names = HEADER.unpack(header)
        self.architecture: int = architecture
        self._section_table = Extent(sections_at, sections * SECTION.size)
        self._names_index: int = names

        entries: list[tuple[int, int]] = []
        table = self._read(Extent(segments_at, segments * SEGMENT.size))
        for kind, offset, address, size in SEGMENT.iter_unpack(table):
            if kind == PT_LOAD:
                self._loads.append((address, Extent(offset, size)))
            elif kind == PT_DYNAMIC:
                entries = list(struct.iter_unpack("<QQ", self._read(Extent(offset, size))))
        status = self._machine.stat(self.path)
        if not status or not self._loads or any(sum(extent) > status.st_size for _, extent in self._loads):
            raise ValueError(f"{self.path} is cut short or damaged")

        tags = dict(entries)
        self._strings = self._read_address(tags.get(DT_STRTAB), tags.get(DT_STRSZ, 0))
        self.needed = [self._string(value) for tag, value in entries if tag == DT_NEEDED]
        self.soname = self._string(tags[DT_SONAME]) if DT_SONAME in tags else None
        self.rpath = self._string(tags[DT_RPATH]) if DT_RPATH in tags else None
        self.runpath = self._string(tags[DT_RUNPATH]) if DT_RUNPATH in tags else None

        needs = self._read_address(tags.get(DT_VERNEED), VERSION_TABLE_LIMIT)
        for at, (file, first) in _chain(needs, 0, "<4xIII"):
            self.version_needs[self._string(file)] = [
                self._string(name)
                for _, (flags, name) in _chain(needs, at + first, "<4xH2xII")
                if not flags & VER_FLG_WEAK
            ]
        definitions = self._read_address(tags.get(DT_VERDEF), VERSION_TABLE_LIMIT)
        for at, (first,) in _chain(definitions, 0, "<12xII"):
            self.versions.add(self._string(struct.unpack_from("<I", definitions, at + first)[0]))

    def section(self, name: str) -> bytes:
        return self._read(self._sections[name]) if name in self._sections else b""

    def text(self) -> bytes:
        """String literals and dynamic symbol names."""
        return self._strings + self.section(".rodata")

    @cached_property
    def exports(self) -> frozenset[str]:
        return frozenset(self._string(name) for name, _, section in self._symbols() if section)

    @cached_property
    def imports(self) -> frozenset[str]:
        """Symbols that another library must supply."""
        return frozenset(
            self._string(name)
            for name, info, section in self._symbols()
            if not section and info >> 4 == STB_GLOBAL
        )

    def _symbols(self) -> Iterator[tuple[int, int, int]]:
        table = self.section(".dynsym")
        return SYMBOL.iter_unpack(table[: len(table) - len(table) % SYMBOL.size])

    @cached_property
    def _sections(self) -> dict[str, Extent]:
        table = self._read(self._section_table)
        if len(table) < self._section_table.size or self._names_index * SECTION.size >= len(table):
            return {}
        rows = [(name, Extent(offset, size)) for name, offset, size in SECTION.iter_unpack(table)]
        names = self._read(rows[self._names_index][1])
        return {_c_string(names, name): extent for name, extent in rows}

    def _string(self, offset: int) -> str:
        return _c_string(self._strings, offset)

    def _read_address(self, address: int | None, size: int) -> bytes:
        for start, extent in self._loads:
            if address is not None and start <= address < start + extent.size:
                return self._read(Extent(extent.offset + address - start, size))
        return b""

    def _read(self, extent: Extent) -> bytes:
        with self._machine.open(self.path) as file:
            length = file.seek(0, os.SEEK_END)
            start = file.seek(min(extent.offset, length))
            return file.read(min(extent.size, length - start))


def _c_string(table: bytes, offset: int) -> str:
    return table[offset : table.find(0, min(offset, len(table)))].decode(errors="replace")


def _chain(table: bytes, at: int, layout: str) -> Iterator[tuple[int, list[int]]]:
    """Records whose last field is the distance to the next one."""
    while table:
        *fields, distance = struct.unpack_from(layout, table, at)
        yield at, fields
        if not distance:
            return
        at += distance

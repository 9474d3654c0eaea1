"""One entry of the SYCL cache. Integers are little-endian u64; there is no magic and no checksum.

N.bin   count, then (length, payload) for each binary
N.src   (length, bytes) for "platform/device/version/driver", options, constants and images
"""

import os
import struct
from typing import BinaryIO, NamedTuple

from ...core.facts.cache import Flaw

SOURCE_FIELDS = 4
MOST_BINARIES = 64
LONGEST_DEVICE_NAME = 4096
# No image is this long. The runtime tries to allocate it all the same.
ABSURD_LENGTH = 1 << 36
ELF_TYPES = {1: "zebin", 0xFF12: "zebin", **dict.fromkeys(range(0xFF01, 0xFF06), "opencl")}


class Binary(NamedTuple):
    flaw: Flaw | None
    payload: str = "unknown"


class Source(NamedTuple):
    flaw: Flaw | None
    device: str = ""
    driver: str = ""


def read_source(file: BinaryIO) -> Source:
    size, at, device, driver = file.seek(0, os.SEEK_END), 0, "", ""
    for field in range(SOURCE_FIELDS):
        length = _number(file, at)
        if length is None or at + 8 + length > size:
            absurd = length is not None and length >= ABSURD_LENGTH
            return Source("bad-source" if absurd else "orphaned", device, driver)
        if field == 0:
            parts = file.read(min(length, LONGEST_DEVICE_NAME)).decode(errors="replace").split("/")
            device, driver = ("/".join(parts[1:-2]), parts[-1]) if len(parts) > 3 else (parts[0], "")
        at += 8 + length
    return Source(None, device, driver)


def read_binary(file: BinaryIO) -> Binary:
    size, count = file.seek(0, os.SEEK_END), _number(file, 0)
    if count and count > MOST_BINARIES and count == size - 8:  # Some development builds wrote no count.
        return _payload(file, 8, count)
    length = _number(file, 8)
    if not count or not length or 16 + length > size:
        return Binary("cut")
    end = 16 + length
    # Until 2025.1 more binaries could follow. Since then the count is ignored.
    for _ in range(min(count, MOST_BINARIES) - 1):
        end += 0 if end >= size or (more := _number(file, end)) is None else 8 + more
    binary = _payload(file, 16, length)
    return binary if binary.flaw or end >= size else Binary("payload-cut", binary.payload)


def _payload(file: BinaryIO, start: int, length: int) -> Binary:
    file.seek(start)
    head = file.read(min(length, 64))
    if head.startswith(b"\x7fELF\x02") and len(head) == 64:
        kind, sections_at, section_size, sections = struct.unpack_from("<16xH22xQ10xHH", head)
        whole = kind not in ELF_TYPES or sections_at + section_size * sections <= length
        return Binary(None if whole else "payload-cut", ELF_TYPES.get(kind, "unknown"))
    if head.startswith(b"!<arch>\n"):
        return Binary(None, "archive")
    remaining = length - len(head)
    while head and head.count(0) == len(head):
        head = file.read(min(remaining, 1 << 20))
        remaining -= len(head)
    return Binary(None if head else "zeroed")


def _number(file: BinaryIO, at: int) -> int | None:
    file.seek(at)
    data = file.read(8)
    return int.from_bytes(data, "little") if len(data) == 8 else None

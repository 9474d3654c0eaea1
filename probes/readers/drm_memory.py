"""A card's video memory, asked of the kernel through its render node. This needs no root."""

import ctypes
import os
import struct
from collections.abc import Callable

I915_QUERY, I915_MEMORY_REGIONS, I915_HEADER_SIZE = 0xC0106479, 4, 16
XE_QUERY, XE_MEMORY_REGIONS, XE_HEADER_SIZE = 0xC0286440, 1, 8
REGION = struct.Struct("<H6xQ72x")
VIDEO_MEMORY = 1


def vram_bytes(node: str, driver: str | None) -> int | None:
    if driver not in ("i915", "xe"):
        return None
    query, header_size = (_ask_xe, XE_HEADER_SIZE) if driver == "xe" else (_ask_i915, I915_HEADER_SIZE)
    try:
        descriptor = os.open(node, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return total_vram(_reply(query, descriptor), header_size)
        finally:
            os.close(descriptor)
    except OSError:
        return None


def total_vram(reply: bytes, header_size: int) -> int | None:
    regions = reply[header_size:][: int.from_bytes(reply[:4], "little") * REGION.size]
    regions = regions[: len(regions) - len(regions) % REGION.size]
    return sum(size for kind, size in REGION.iter_unpack(regions) if kind == VIDEO_MEMORY) or None


def _reply(query: Callable[[int, int, int], int], descriptor: int) -> bytes:
    size = query(descriptor, 0, 0)
    if size <= 0:
        return b""
    reply = ctypes.create_string_buffer(size)
    query(descriptor, size, ctypes.addressof(reply))
    return reply.raw


def _ask_xe(descriptor: int, size: int, address: int) -> int:
    answer = _ioctl(descriptor, XE_QUERY, struct.pack("<QIIQ16x", 0, XE_MEMORY_REGIONS, size, address))
    return struct.unpack_from("<I", answer, 12)[0]


def _ask_i915(descriptor: int, size: int, address: int) -> int:
    item = ctypes.create_string_buffer(struct.pack("<QiIQ", I915_MEMORY_REGIONS, size, 0, address))
    _ioctl(descriptor, I915_QUERY, struct.pack("<IIQ", 1, 0, ctypes.addressof(item)))
    return struct.unpack_from("<i", item.raw, 8)[0]


def _ioctl(descriptor: int, request: int, argument: bytes) -> bytes:
    import fcntl  # Windows has none, and imports every probe.

    return fcntl.ioctl(descriptor, request, argument)

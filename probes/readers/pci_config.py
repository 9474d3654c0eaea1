"""BAR sizes from sysfs and from PCI configuration space."""

import struct
from typing import NamedTuple

MIB = 1 << 20
FIRST_EXTENDED_CAPABILITY = 0x100
RESIZABLE_BAR_CAPABILITY = 0x15


class ResizableBar(NamedTuple):
    size: int
    supported: tuple[int, ...]


def sizes_in_mask(mask: int) -> tuple[int, ...]:
    return tuple(MIB << bit for bit in range(28) if mask >> bit & 1)


def assigned_size(resource: str, bar: int) -> int | None:
    """From `resource`, which has a line of start, end and flags for each BAR."""
    try:
        start, end, _ = (
            int(field, 16) for field in resource.replace("\0", "").split()[bar * 3 : bar * 3 + 3]
        )
    except ValueError:
        return None
    return end - start + 1 if 0 <= start < end < 1 << 64 else None


def resizable_bar(config: bytes, bar: int) -> ResizableBar | None:
    """From the Resizable BAR capability. Only root, or a capture, has that much of `config`."""
    offset, seen = FIRST_EXTENDED_CAPABILITY, set[int]()
    while FIRST_EXTENDED_CAPABILITY <= offset <= len(config) - 12 and offset not in seen:
        seen.add(offset)
        header, _, first_control = struct.unpack_from("<3I", config, offset)
        if header & 0xFFFF == RESIZABLE_BAR_CAPABILITY:
            entries = config[offset + 4 :][: 8 * (first_control >> 5 & 7)]
            for capability, control in struct.iter_unpack("<2I", entries[: len(entries) // 8 * 8]):
                if control & 7 == bar:
                    return ResizableBar(MIB << (control >> 8 & 0x1F), sizes_in_mask(capability >> 4))
        offset = header >> 20 & 0xFFC  # A capability with id 0 still points on.
    return None

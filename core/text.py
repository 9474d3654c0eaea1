"""Text from the machine, made safe to store and to show."""

import re
from typing import Any, cast

from .units import byte_size

CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def plain(text: str) -> str:
    """File names and variables need not be UTF-8, and what Python makes of those cannot be encoded."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Text from the machine must not steer a terminal, or turn the text around it backwards."""
    return re.sub(CONTROL_CHARACTER, lambda match: ascii(match[0])[1:-1], plain(text))


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def value_text(field: str, value: object) -> str:
    """A fact's value as people read it, told by its field's name."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and field.endswith("_bytes"):
        return byte_size(value)
    if isinstance(value, int) and field in ("vendor_id", "device_id", "ip_version"):
        return f"{value:#06x}"
    return str(value)


def plain_data(value: Any) -> Any:
    if isinstance(value, dict):
        return {plain_data(key): plain_data(each) for key, each in cast(dict[Any, Any], value).items()}
    if isinstance(value, list | tuple):
        return [plain_data(each) for each in cast(list[Any], value)]
    return plain(value) if isinstance(value, str) else value

"""Text from the machine, made safe to store."""

from typing import Any, cast


def plain(text: str) -> str:
    """File names and variables need not be UTF-8, and what Python makes of those cannot be encoded."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def plain_data(value: Any) -> Any:
    if isinstance(value, dict):
        return {plain_data(key): plain_data(each) for key, each in cast(dict[Any, Any], value).items()}
    if isinstance(value, list | tuple):
        return [plain_data(each) for each in cast(list[Any], value)]
    return plain(value) if isinstance(value, str) else value

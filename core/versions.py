"""Version strings of the layers, made comparable."""

import re

Version = tuple[int, ...]


def parse_version(text: str | None) -> Version:
    """The leading dotted numbers: `1:6.8.0-41-generic` is (6, 8, 0). Empty where there are none."""
    match = re.match(r"(?:\d+:|v)?(\d{1,18}(?:\.\d{1,18})*)", text or "")
    return tuple(map(int, match[1].split("."))) if match else ()


def driver_build(text: str | None) -> int | None:
    """The compute runtime's build number, the one part that all its spellings share.

    It is 39122 in the package's `26.27.39122.11` and in Level Zero's `1.15.39122+11`.
    """
    version = parse_version(text)
    return version[2] if len(version) > 2 and version[2] >= 10000 else None

"""Version strings of the layers, made comparable."""

import re
from collections.abc import Callable, Iterable

Version = tuple[int, ...]


def parse_version(text: str | None) -> Version:
    """The leading dotted numbers: `1:6.8.0-41-generic` is (6, 8, 0). Empty where there are none."""
    match = re.match(r"(?:\d+:|v)?(\d{1,18}(?:\.\d{1,18})*)", text or "")
    return tuple(map(int, match[1].split("."))) if match else ()


def kernel_version(text: str | None) -> Version:
    """With the distribution's own number, by which it backports: `6.8.0-41-generic` is (6, 8, 0, 41)."""
    return parse_version(re.sub(r"^(\d+\.\d+\.\d+)-", r"\1.", text or ""))


def within(version: Version, ranges: Iterable[str], parse: Callable[[str], Version] = parse_version) -> bool:
    """Ranges read `6.18`, `from 6.8`, `before 6.2` or `6.8.5 to 6.9.3`. A bound covers all that it begins."""

    def side(bound: str) -> int:
        limit = parse(bound)
        ours, theirs = version[: len(limit)], limit[: len(version)]
        return (ours > theirs) - (ours < theirs)

    def inside(words: list[str]) -> bool:
        match words:
            case ["from", low]:
                return side(low) >= 0
            case ["before", high]:
                # Where our version is too short to tell, it may be either.
                return side(high) < 0 or (side(high) == 0 and len(version) < len(parse(high)))
            case [low, "to", high]:
                return side(low) >= 0 >= side(high)
            case [only]:
                return side(only) == 0
            case _:
                raise ValueError(f"“{' '.join(words)}” is no range of versions.")

    return bool(version) and any(inside(each.split()) for each in ranges)


def driver_version(text: str | None) -> Version:
    """The compute runtime's build and, where the text has it, its hotfix."""
    return parse_version((text or "").replace("+", "."))[2:4] if driver_build(text) else ()


def driver_build(text: str | None) -> int | None:
    """The compute runtime's build number, the one part that all its spellings share.

    It is 39122 in the package's `26.27.39122.11` and in Level Zero's `1.15.39122+11`.
    """
    version = parse_version(text)
    return version[2] if len(version) > 2 and version[2] >= 10000 else None

"""The SYCL runtime's persistent cache of compiled kernels."""

from typing import Literal

from msgspec import Struct

from . import Fact

Flaw = Literal["zeroed", "payload-cut", "bad-source", "cut", "orphaned", "locked", "unreadable"]

# The runtime throws on these at every run, with no fallback.
FATAL_FLAWS: tuple[Flaw, ...] = ("zeroed", "payload-cut", "bad-source")


class FlawedEntry(Struct, frozen=True):
    stem: str
    """Its path below the cache's folder, without `.bin` or `.src`."""
    flaw: Flaw
    device: str = ""
    driver: str = ""


class CacheShare(Struct, frozen=True):
    device: str
    driver: str
    entries: int
    size_bytes: int
    payloads: dict[str, int]
    """How many entries hold each format of binary."""


class Cache(Fact, frozen=True):
    key = "cache"
    folder: str
    shares: tuple[CacheShare, ...]
    flawed: tuple[FlawedEntry, ...]
    stale_size_lock: bool = False

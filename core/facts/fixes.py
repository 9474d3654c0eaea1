"""The fixes in force."""

from msgspec import Struct

from . import Fact


class FixStatus(Struct, frozen=True):
    id: int
    remedy: str
    title: str
    scope: str
    """A scope, or "guided" for steps that the user carries out."""
    usage: str
    """How the user gets its effect, or what the check is waiting for."""
    applied: str
    rules: tuple[str, ...] = ()
    stale: str | None = None
    """Why it no longer takes effect."""
    covers_target: bool = False
    """Whether the scan examined the target with it."""
    inherited: bool = False
    """Whether the target's own environment already has it."""
    needed: bool | None = None
    """Whether what it was made for comes back without it. None where that was not tried."""


class Fixes(Fact, frozen=True):
    key = "fixes"
    fixes: tuple[FixStatus, ...]

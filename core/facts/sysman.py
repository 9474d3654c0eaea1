"""Whether Sysman starts, through which programs learn how much GPU memory is free."""

from ..trials import Ending
from . import Fact


class SysmanStart(Fact, frozen=True):
    key = "sysman"
    ending: Ending

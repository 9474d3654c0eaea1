"""What Windows lends a WSL2 guest."""

from . import Fact


class Wsl(Fact, frozen=True):
    key = "wsl"
    device: bool | None
    """Whether /dev/dxg is there. None in a copy of the system that has no /dev."""
    dxcore: bool | None
    """Whether libdxcore.so is, through which the compute driver reaches that device."""
    intel_drivers: tuple[str, ...] | None
    """Intel's graphics drivers in Windows' driver store. None where the store is not mounted."""

"""The system's OpenCL registrations, where the target is led away from them."""

from . import Fact


class SystemIcds(Fact, frozen=True):
    key = "system-icds"
    intel_gpu: tuple[str, ...]
    """The files that register Intel's GPU driver."""

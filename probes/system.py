"""The kernel, the distribution, and what the target runs inside."""

import re

from ..core.facts.hardware import System
from ..core.machine import Machine
from .engine import Inquiry, probe

CONTAINER_MARKS = {"/.flatpak-info": "flatpak", "/.dockerenv": "docker", "/run/.containerenv": "podman"}
GPU_ARGUMENT = re.compile(
    r"i915\.|xe\.|pci=|pcie_|nomodeset|(intel_|amd_)?iommu=|(modprobe\.|module_)blacklist="
)


@probe(System)
def system(inquiry: Inquiry) -> System:
    machine = inquiry.machine
    banner = re.match(r"Linux version (\S+)", machine.read_text("/proc/version") or "")
    kernel = machine.read_text("/proc/sys/kernel/osrelease") or (banner[1] if banner else None)
    release = _os_release(machine)
    container = next((name for mark, name in CONTAINER_MARKS.items() if machine.exists(mark)), None)
    return System(
        kernel=kernel,
        distribution=release.get("PRETTY_NAME", ""),
        distribution_ids=tuple(f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()),
        kernel_arguments=tuple(
            filter(GPU_ARGUMENT.match, (machine.read_text("/proc/cmdline") or "").split())
        ),
        wsl="microsoft" in (kernel or "").lower(),
        container="snap" if "SNAP_NAME" in inquiry.target.env else container,
    )


def _os_release(machine: Machine) -> dict[str, str]:
    text = machine.read_text("/etc/os-release") or machine.read_text("/usr/lib/os-release") or ""
    return {name: value.strip("\"'\r ") for name, value in re.findall(r"^(\w+)=(.*)", text, re.M)}

"""An OpenCL loader or driver that is called for and not there."""

from collections.abc import Iterator

from ..core.facts.devices import Devices
from ..core.facts.hardware import System
from ..core.facts.software import Adapters, Icds, Libraries
from ..core.findings import Finding, Severity
from ..core.knowledge import finding
from ..core.snapshot import Snapshot
from .common import is_windows, selector_in_force
from .engine import rule


@rule
def opencl_loader_missing(snapshot: Snapshot) -> Iterator[Finding]:
    libraries, adapters = snapshot.need(Libraries), snapshot.get(Adapters)
    adapter, driver = adapters.get("opencl") if adapters else None, libraries.get("opencl-driver")
    # The graphics driver installs Windows' loader, so from another system it is not known.
    unknown = is_windows(snapshot) and snapshot.get(System) is None
    if libraries.get("opencl-loader") or not (adapter or driver) or unknown:
        return
    name = "OpenCL.dll" if is_windows(snapshot) else "libOpenCL.so.1"
    evidence = [f"{name} is nowhere on the target's library path."]
    evidence += [f"The runtime's OpenCL adapter needs it ({adapter.path})."] if adapter else []
    evidence += [f"Intel's OpenCL driver is installed ({driver.path})."] if driver else []
    yield finding("opencl-loader-missing", _severity(snapshot, gpu_driver=driver is not None), evidence)


@rule
def opencl_icd_dangling(snapshot: Snapshot) -> Iterator[Finding]:
    entries, devices = snapshot.need(Icds).entries, snapshot.get(Devices)
    served = {_file_name(icd.library) for icd in entries if icd.path and icd.consulted}
    cpu_listed = devices is not None and any(device.kind == "cpu" for device in devices.all)
    for icd in entries:
        if icd.path or _file_name(icd.library) in served or (cpu_listed and "intelocl" in icd.library):
            continue
        evidence = [f"{icd.source} names {icd.library or 'nothing'}, which does not exist."]
        evidence += [f"The library is at {icd.replacement}."] if icd.replacement else []
        if not icd.consulted:
            severity = "note"
        elif "igdrcl" in icd.library and not snapshot.gpu_works:
            severity = _severity(snapshot, gpu_driver=True)
        else:
            severity = "warning"
        remedies = ["repair-icd"] if icd.replacement else ["install-opencl-driver"]
        yield finding("opencl-icd-dangling", severity, evidence, remedies=remedies)


def _severity(snapshot: Snapshot, gpu_driver: bool) -> Severity:
    """A problem only where OpenCL is the one way left to the GPU."""
    level_zero = selector_in_force(snapshot).allows_gpus_of("level_zero")
    if snapshot.gpu_works and level_zero:
        return "note"
    only_way = not level_zero or (gpu_driver and not snapshot.need(Libraries).get("level-zero-driver"))
    return "problem" if only_way else "warning" if gpu_driver else "note"


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].partition(".so")[0]

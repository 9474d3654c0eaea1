"""Questions that several rules ask of a snapshot."""

from ..core.facts.devices import Device, Devices
from ..core.facts.software import Environment, Libraries
from ..core.selector import Selector, SelectorError
from ..core.snapshot import Snapshot
from ..core.versions import Version, driver_build, parse_version


def sycl_release(snapshot: Snapshot) -> Version:
    libraries = snapshot.get(Libraries)
    runtime = libraries and (libraries.get("sycl") or libraries.get("ur-loader"))
    return parse_version(runtime.version if runtime else None)


def compute_runtime_build(snapshot: Snapshot) -> int | None:
    libraries, devices = snapshot.get(Libraries), snapshot.get(Devices)
    versions: list[str | None] = (
        [each.driver_version for each in devices.all if each.intel_gpu] if devices else []
    )
    for library in libraries.files if libraries else ():
        if library.role in ("level-zero-driver", "opencl-driver"):
            versions += [library.version, library.package.version if library.package else None]
    return next(filter(None, map(driver_build, versions)), None)


def selector_in_force(snapshot: Snapshot) -> Selector:
    """The target's device selector. One that SYCL rejects is left out, so that what lies behind it shows."""
    try:
        return Selector(snapshot.need(Environment).variables, sycl_release(snapshot))
    except SelectorError:
        return Selector({})


def selected_devices(snapshot: Snapshot) -> list[Device]:
    """What a SYCL program of the target sees."""
    return selector_in_force(snapshot).select(snapshot.need(Devices).sycl)

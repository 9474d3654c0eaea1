"""No GPU reaches the target's programs, and no rule knows why."""

from collections.abc import Iterator

from ..core.facts.devices import Devices
from ..core.facts.hardware import Gpus
from ..core.facts.software import Adapters, Environment, Libraries
from ..core.findings import Finding, Layer
from ..core.knowledge import finding
from ..core.snapshot import Snapshot
from ..core.trials import BACKEND_TITLES
from .engine import rule
from .verdict import has_runtime

NO_CARD = "No Intel GPU was found in this computer"


@rule
def no_gpu(snapshot: Snapshot) -> Iterator[Finding]:
    devices, gpus, runtime = snapshot.get(Devices), snapshot.get(Gpus), has_runtime(snapshot)
    cards = gpus.intel if gpus else []
    listings = (
        [each for each in devices.listings if each.api.startswith("ur-") or not runtime] if devices else []
    )
    if any(device.intel_gpu or device.backend == "ur-cuda" for each in listings for device in each.devices):
        return
    # A listing that crashed or was skipped says nothing of what is there.
    asked = devices is not None and all(each.ending.outcome in ("passed", "error") for each in listings)
    evidence = [
        f"{card.name} is at {card.address}; its kernel driver is {card.driver or 'not loaded'}."
        for card in cards
    ]
    evidence += ["No Intel GPU is on the PCI bus."] if gpus and not cards else []
    if devices and asked and (runtime or cards):
        for listing in devices.listings:
            names = ", ".join(device.name for device in listing.devices) or "no device"
            evidence.append(f"{BACKEND_TITLES[listing.api]} lists {names}.")
        layer, why = _where_it_vanishes(snapshot, devices, bool(cards))
        title = NO_CARD if layer == "hardware" else "Programs cannot see the GPU"
        errors = [trial for trial in snapshot.failures if trial.step == "list" or trial.backend == "sycl"]
        yield finding(
            "no-gpu", "problem", [*evidence, *why], trials=errors, reproduced=True, layer=layer, title=title
        )
    elif gpus and not cards and not runtime:
        yield finding("no-gpu", "note", evidence, title=NO_CARD, layer="hardware", remedies=())


def _where_it_vanishes(snapshot: Snapshot, devices: Devices, on_bus: bool) -> tuple[Layer, list[str]]:
    libraries, adapters = snapshot.need(Libraries), snapshot.get(Adapters)
    files = [*libraries.files, *(adapters.adapters if adapters else ())]
    faults = list(dict.fromkeys(str(fault) for file in files for fault in file.faults))
    if any(device.intel_gpu for device in devices.listed_by("level-zero")):
        return "adapter", faults
    if mask := snapshot.need(Environment).variables.get("ZE_AFFINITY_MASK"):
        return "driver", [f"ZE_AFFINITY_MASK={mask} hides every GPU that it does not number.", *faults]
    loader = libraries.get("level-zero-loader")
    if on_bus and not any(card.driver in ("i915", "xe") for card in snapshot.need(Gpus).intel):
        return "kernel", faults
    if loader is None or loader.faults:
        return "loader" if on_bus or loader else "hardware", faults or ["No Level Zero loader is installed."]
    return "driver" if on_bus else "hardware", faults

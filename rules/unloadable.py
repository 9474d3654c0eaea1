"""A part of the stack that is there, and cannot be loaded."""

from collections.abc import Iterator

from ..core.facts.software import AdapterChoice, Adapters, Libraries, Role
from ..core.findings import Finding, Layer
from ..core.knowledge import finding
from ..core.snapshot import Snapshot
from .common import selector_in_force
from .engine import rule

# Programs cannot do without these, so long as they use Level Zero.
ESSENTIAL: dict[Role, Layer] = {
    "sycl": "sycl",
    "ur-loader": "adapter",
    "level-zero-loader": "loader",
    "level-zero-driver": "driver",
}


@rule
def library_cannot_load(snapshot: Snapshot) -> Iterator[Finding]:
    libraries, adapters, choice = (
        snapshot.need(Libraries),
        snapshot.get(Adapters),
        snapshot.get(AdapterChoice),
    )
    parts = [(layer, library.faults) for role, layer in ESSENTIAL.items() if (library := libraries.get(role))]
    for adapter in adapters.adapters if adapters and choice else ():
        if choice and adapter.kind.startswith("level-zero") and choice.adapter in (None, adapter.kind):
            parts.append(("adapter", adapter.faults))
    level_zero_works = any(
        each.proves_work and each.in_use and each.backend.startswith("level-zero") for each in snapshot.trials
    )
    trials = [trial for trial in snapshot.failures if trial.step == "list" or trial.backend == "sycl"]
    for layer, faults in parts:
        # Our trials speak to the adapters directly, so they say nothing for libsycl.
        if faults and (layer == "sycl" or not level_zero_works):
            severity = (
                "warning"
                if layer != "sycl" and snapshot.gpu_works and not trials and not _needs_level_zero(snapshot)
                else "problem"
            )
            yield finding("library-cannot-load", severity, map(str, faults), trials=trials, layer=layer)


def _needs_level_zero(snapshot: Snapshot) -> bool:
    return snapshot.get(Adapters) is not None and selector_in_force(snapshot).allows_gpus_of("level_zero")

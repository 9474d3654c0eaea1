"""A script that repeats a failed trial without XPU Doctor."""

import base64
import pprint
from string import Template

from ..core.facts.devices import SELECTOR_NAMES
from ..core.facts.software import Environment, Libraries
from ..core.snapshot import Snapshot
from ..core.trials import Trial
from ..native.backends import ENTRY_ROLES, route_to
from ..native.compute import kernel_file
from ..native.ur_abi import Backend
from ..rules.common import sycl_release
from .files import report_asset
from .redaction import HOME_ALIAS

KERNEL_FILES = {"opencl": "trial.cl", "ur-cuda": "trial.ptx"}


def trial_to_reproduce(snapshot: Snapshot) -> Trial | None:
    """A crash before any other failure, and one on the target's own path first."""
    ours = (each for each in snapshot.trials if each.backend in (*SELECTOR_NAMES, *ENTRY_ROLES))
    failed = [each for each in ours if each.counts_against or each.ending.outcome == "crashed"]
    return min(failed, key=lambda each: (not each.in_use, each.ending.outcome != "crashed"), default=None)


def reproducer(snapshot: Snapshot) -> str | None:
    trial = trial_to_reproduce(snapshot)
    route = trial and route_to(trial.backend, snapshot.get(Libraries) or Libraries(()))
    if not trial or not route:
        return None
    passed_alone = (
        each.index
        for each in snapshot.trials
        if each.backend == trial.backend and each.proves_work and each.in_use
    )
    settings: dict[str, object] = {
        "RECORDED": str(trial),
        "STEP": trial.step,
        "DEVICES": [trial.index] if trial.index is not None else sorted({each or 0 for each in passed_alone}),
        "HOME": HOME_ALIAS,
        "LIBRARY": route.library,
        "PRELOAD": list(route.preload),
        "VARIABLES": snapshot.need(Environment).variables,
        "FORCED": route.environment({}, switch_adapter=not trial.in_use),
    }
    if trial.backend in SELECTOR_NAMES:
        settings["UR_BACKEND"] = Backend[SELECTOR_NAMES[trial.backend].upper()].value
        settings["BINARY_FOR_ONE_DEVICE"] = sycl_release(snapshot)[:2] == (2025, 0)
    if trial.backend != "level-zero":
        settings["KERNEL"] = base64.b64encode(
            kernel_file(KERNEL_FILES.get(trial.backend, "trial.spv"))
        ).decode()
    # Recorded text enters the script only as literals.
    literals = "\n".join(f"{name} = {pprint.pformat(value, width=100)}" for name, value in settings.items())
    api = trial.backend if trial.backend in ENTRY_ROLES else "ur"
    return Template(report_asset("reproduce.py.txt")).substitute(
        settings=literals, trial=report_asset(f"{api}.py.txt")
    )

"""Runs workloads on one device, in a child."""

import importlib

from ..core.errors import Unavailable
from ..core.trials import Ending
from ..native.backends import open_devices
from ..native.library import Failure
from .catalog import WORKLOADS
from .events import BenchJob, Event, Events


def run_workloads(job: BenchJob) -> Events:
    """Wrong results end one workload. A failed call ends the child, whose device may be in any state."""
    from .rig import Rig

    computes = open_devices(job.route, (job.index, *job.peers))
    own = next(each for each in computes if each.device.index == job.index)
    rig = Rig(own, [each for each in computes if each is not own], job.pace)
    yield Event(unit_gigahertz=rig.traits.compute_units * rig.traits.clock_mhz / 1000)
    for name in job.workloads:
        workload, ending = WORKLOADS[name], Ending("passed")
        try:
            yield from getattr(
                importlib.import_module(f"{__package__}.{workload.module}"), workload.function
            )(rig)
        except Unavailable as why:
            ending = Ending("skipped", detail=str(why))
        except Failure as failure:
            if failure.ending.outcome != "wrong-results":
                raise
            ending = failure.ending
        rig.release()
        yield Event(ending=ending)

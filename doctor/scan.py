"""The scan: probes, trials and rules give findings; then the findings' remedies are tried."""

from msgspec.structs import replace

from ..core.findings import Report
from ..core.machine import Machine
from ..core.target import Target
from ..rules.engine import diagnose
from .examine import examine
from .progress import Watcher


def scan_without_trials(
    target: Target, machine: Machine, watcher: Watcher, why: str, quick: bool = False
) -> Report:
    """Loads and runs nothing."""
    return diagnose(replace(examine(target, machine, watcher, withheld=why), quick=quick))


def scan(
    target: Target, machine: Machine, watcher: Watcher, *, quick: bool = False, confirmed: bool = False
) -> Report:
    """Raises Cancelled, and LastScanUnfinished unless the user has `confirmed` that trials may run again."""
    if quick:
        return scan_without_trials(target, machine, watcher, "A quick scan loads no GPU library.", quick=True)
    if not machine.live:
        return scan_without_trials(target, machine, watcher, "Nothing is loaded or run from another system.")

    # A quick scan is spared these imports.
    from ..remedies.catalog import PLANNERS
    from ..remedies.plan import Choices
    from .attempts import run_trials, try_remedy
    from .session import gpu_session

    with gpu_session(watcher.cancel, confirmed) as supervisor:
        first = report = diagnose(run_trials(target, supervisor, watcher))
        problems = (finding for finding in first.findings if finding.severity == "problem")
        for remedy in dict.fromkeys(
            each.id for finding in problems for each in finding.remedies if each.id in PLANNERS
        ):
            watcher.on_report(report)
            attempt = try_remedy(remedy, first, target, supervisor, watcher, Choices())
            report = diagnose(replace(report.snapshot, attempts=(*report.snapshot.attempts, attempt)))
            if any(trial.ending.outcome == "hung" and trial.step != "client" for trial in attempt.trials):
                break
    return report

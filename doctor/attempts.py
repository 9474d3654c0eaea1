"""Tries a remedy in scratch space, and judges it by what the GPU then does."""

import tempfile
from collections.abc import Sequence

from msgspec.structs import replace

from ..core.errors import Unavailable
from ..core.findings import SEVERITIES, Report
from ..core.knowledge import offer
from ..core.machine import Machine
from ..core.snapshot import Snapshot
from ..core.target import Target
from ..core.trials import BACKEND_TITLES, Attempt
from ..native.supervisor import Supervisor
from ..remedies.catalog import NEED_A_CLIENT, PLANNERS
from ..remedies.plan import Case, Choices, Plan
from ..remedies.private_files import make_private_files
from ..rules.engine import diagnose
from .examine import examine
from .progress import Watcher
from .trials import TrialRunner


def run_trials(
    target: Target, supervisor: Supervisor, watcher: Watcher, only: Sequence[str] | None = None
) -> Snapshot:
    snapshot = examine(target, Machine(), watcher, supervisor)
    watcher.on_report(diagnose(snapshot))
    return replace(snapshot, trials=TrialRunner(snapshot, target, supervisor, watcher.begin).run(only))


def stage_remedy(remedy: str, snapshot: Snapshot, target: Target, scratch: str, choices: Choices) -> Plan:
    """The remedy's plan, with its private files made under `scratch`. Raises Unavailable."""
    plan = PLANNERS[remedy](Case(snapshot, target, Machine(), tempfile.mkdtemp(dir=scratch), choices))
    make_private_files(plan.private)
    return plan


def try_remedy(
    remedy: str, before: Report, target: Target, supervisor: Supervisor, watcher: Watcher, choices: Choices
) -> Attempt:
    failures = before.snapshot.failures
    if (
        any(trial.ending.outcome == "hung" and trial.step != "client" for trial in failures)
        and not choices.consent
    ):
        return Attempt(remedy, None, "Not tried, because the GPU hung.")
    try:
        plan = stage_remedy(remedy, before.snapshot, target, supervisor.scratch, choices)
    except (Unavailable, OSError) as why:
        return Attempt(remedy, None, str(why))
    if plan.moves or (remedy in NEED_A_CLIENT and not any(trial.step == "client" for trial in failures)):
        return Attempt(remedy, None, "No trial here can tell whether it helps.")
    watcher.begin(f"Trying a remedy: {offer(remedy).title}")
    changed = target.with_env(plan.environment(target.env))
    return judge(plan, before, run_trials(changed, supervisor, Watcher(cancel=watcher.cancel), plan.backends))


def judge(plan: Plan, before: Report, snapshot: Snapshot) -> Attempt:
    """Proven means that the GPU is found, gives right answers, and the finding has gone or eased.

    A problem that was there before and calls for another remedy is not held against this one.
    """
    after = diagnose(snapshot)
    treated = [each for each in before.findings if any(remedy.id == plan.remedy for remedy in each.remedies)]
    others = {each.rule for each in before.findings if each not in treated}
    severities = {each.rule: SEVERITIES.index(each.severity) for each in after.findings}
    client = next((trial for trial in snapshot.trials if trial.step == "client"), None)
    client_failed = any(trial.step == "client" for trial in before.snapshot.failures)
    working = [trial for trial in snapshot.trials if trial.proves_work and trial.in_use]

    def attempt(proven: bool | None, why: str) -> Attempt:
        return Attempt(plan.remedy, proven, why, snapshot.trials)

    if client and client.ending.outcome == "hung" and working and len(snapshot.failures) == 1:
        return attempt(None, f"The GPU passed, and your program was still running ({client.ending.detail}).")
    if client and client.ending.failed:
        return attempt(False, f"Your program {client.ending}.")
    for finding in after.findings:
        if finding.severity == "problem" and finding.rule not in others:
            return attempt(False, finding.evidence[0] if finding.trials else f"{finding.title}.")
    if not working and not client:
        if any(trial.ending.outcome == "skipped" for trial in snapshot.trials) or not (
            plan.backends or before.snapshot.gpu_works
        ):
            return attempt(None, "The GPU could not be tried with it.")
        through = " or ".join(BACKEND_TITLES[each] for each in plan.backends) or "any backend"
        return attempt(False, f"With it, no GPU is found through {through}.")
    passed = f"The GPU gave right answers through {BACKEND_TITLES[working[0].backend]}." if working else ""
    passed = f"{passed} Your program passed.".strip() if client else passed
    eased = [
        each
        for each in treated
        if severities.get(each.rule, len(SEVERITIES)) > SEVERITIES.index(each.severity)
    ]
    if client_failed or any(each.reproduced or each.severity == "problem" for each in eased):
        return attempt(True, passed)
    return attempt(None, f"{passed} No trial failed without it, so none can show that it helps.")

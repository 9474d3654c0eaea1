"""The last healthy snapshot of each target, and what has changed since."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError
from ..core.facts.history import SinceHealthy
from ..core.findings import Report
from ..core.snapshot import reading_of
from ..core.target import Subject
from ..rules.engine import diagnose

CHANGES_KEPT = 20


def with_history(report: Report) -> Report:
    """Keeps a report whose trials passed. To one with a problem, adds what has changed since."""
    snapshot = report.snapshot
    if report.verdict == "healthy" and snapshot.gpu_works and not snapshot.failures:
        _keep(report)
    elif report.verdict == "problem" and (healthy := last_healthy(snapshot.subject)):
        from ..bundle.compare import compare

        since = SinceHealthy(healthy.snapshot.taken, compare(healthy, report).causes[:CHANGES_KEPT])
        return diagnose(snapshot.with_readings({since.key: reading_of(since)}))
    return report


def last_healthy(subject: Subject) -> Report | None:
    with suppress(OSError, UserError):
        content = _file(subject).read_bytes()
        from ..bundle.stored import replay

        return replay(content)
    return None


def _keep(report: Report) -> None:
    from ..bundle.files import write_whole
    from ..bundle.stored import encode_snapshot

    file = _file(report.snapshot.subject)
    with suppress(OSError):  # A read-only home.
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(file, encode_snapshot(report.snapshot))


def _file(subject: Subject) -> Path:
    from ..core.folders import state_folder

    # Machines may share a home, and one's health says nothing of another's.
    name = os.fsencode(f"{os.uname().nodename}\0{subject.kind}\0{subject.path}")
    return state_folder() / "healthy" / f"{hashlib.sha256(name).hexdigest()[:24]}.json"

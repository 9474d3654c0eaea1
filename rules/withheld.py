"""Findings that came from a program's output, in a bundle that leaves the output out."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..core.facts.export import Export
from ..core.findings import Finding
from ..core.knowledge import finding
from ..core.snapshot import Snapshot
from .engine import rule


@rule
def recognised_before_export(snapshot: Snapshot) -> Iterator[Finding]:
    for each in snapshot.need(Export).recognised:
        keys = set(each.trials)
        found = finding(
            each.rule,
            each.severity,
            ["Recognised in the program's output when this bundle was made."],
            trials=[trial for trial in snapshot.trials if trial.key in keys],
            remedies=dict.fromkeys(each.remedies),
            layer=each.layer,
        )
        yield replace(found, reproduced=each.reproduced, symptoms=each.symptoms)

"""What has become of the fixes in force."""

from collections.abc import Iterator

from ..core.facts.fixes import Fixes
from ..core.findings import Finding
from ..core.knowledge import finding
from ..core.snapshot import Snapshot
from .engine import rule


@rule
def fixes_in_force(snapshot: Snapshot) -> Iterator[Finding]:
    for fix in snapshot.need(Fixes).fixes:
        name, undo = f"Fix {fix.id} ({fix.title})", f"“xpu-doctor undo {fix.id}” removes it."
        if fix.stale:
            yield finding("fix-stale", "warning", [f"{name}: {fix.stale}", undo])
        elif fix.scope == "guided" and fix.needed is False:
            yield finding("guided-fix-worked", "note", [f"{name}: the finding has gone.", undo])
        elif fix.scope == "guided" and fix.covers_target:
            yield finding("guided-fix-waiting", "note", [f"{name}: {fix.usage}"])
        elif fix.needed is False:
            yield finding("fix-not-needed", "note", [f"{name}: the trials pass without it.", undo])
        elif fix.covers_target and not fix.inherited:
            yield finding("fix-not-active", "warning", [f"{name}: {fix.usage}"])
        elif fix.covers_target:
            yield finding("fix-in-force", "note", [f"{name} is in force."])

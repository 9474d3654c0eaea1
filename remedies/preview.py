"""The exact change that a fix makes, before it is made."""

import difflib
import shlex
from collections.abc import Iterator

from ..core.win32 import USER_VARIABLES
from . import dialects, files, user_variables
from .fix import Fix
from .plan import Copy, Plan, Text

MOVES_SHOWN = 30


def preview(fix: Fix) -> str:
    return "\n".join([*_own_files(fix.plan), *_run_variables(fix), *_user_variables(fix), *_diffs(fix)])


def undo_commands(fix: Fix) -> list[str]:
    return [
        shlex.join(files.privileged_command(files.REMOVE_UNIT, each.path))
        for each in fix.edits
        if each.privileged
    ]


def snippets(plan: Plan) -> dict[str, str]:
    """For a container. A plan with files of its own has none: they belong to this computer's runtime."""
    if not plan.variables or plan.private or plan.prepend or plan.drop:
        return {}
    return {
        "docker": dialects.docker_flags(plan.variables),
        "compose": dialects.compose_lines(plan.variables),
    }


def _own_files(plan: Plan) -> Iterator[str]:
    for file in plan.private:
        if isinstance(file, Copy):
            patch = f", with {file.patch[0]} changed to {file.patch[1]}" if file.patch else ""
            yield f"Copy {file.source}\n  to {file.path}{patch}"
        elif isinstance(file, Text):
            yield from _diff(file.path, None, file.content)
    yield from (f"Move {source}\n  to {destination}" for source, destination in plan.moves[:MOVES_SHOWN])
    if more := len(plan.moves[MOVES_SHOWN:]):
        yield f"… and {more:,} more files of damaged entries, in the same way."


def _run_variables(fix: Fix) -> Iterator[str]:
    if fix.place.scope == "run" and fix.plan.names:
        yield from ("--- the environment under xpu-doctor run", "+++ with this fix")
        yield from (f"+{name}={value}" for name, value in fix.plan.variables.items())
        yield from (
            f"+{name} starts with {each}" for name, folders in fix.plan.prepend.items() for each in folders
        )
        yield from (f"-{name} holds {each}" for name, folders in fix.plan.drop.items() for each in folders)


def _user_variables(fix: Fix) -> Iterator[str]:
    if fix.user_variables:
        yield from (f"--- {USER_VARIABLES}", "+++ with this fix")
    for each in fix.user_variables:
        if (present := user_variables.current(each.name)) is not None:
            yield f"-{each.name}={present}"
        yield f"+{each.name}={each.value}"


def _diffs(fix: Fix) -> Iterator[str]:
    for path in dict.fromkeys(edit.path for edit in fix.edits):
        edits = [edit for edit in fix.edits if edit.path == path]
        before = files.read(path)
        after = edits[0].skeleton if before is None else before
        for edit in edits:
            after = edit.added_to(after, fix.id)
        yield from _diff(path, before, after)
        if edits[0].privileged:
            command = shlex.join(files.privileged_command(files.INSTALL_UNIT, path))
            yield f"That file is written, as administrator, by:\n  {command}"


def _diff(path: str, before: str | None, after: str) -> Iterator[str]:
    old = "/dev/null" if before is None else path
    return difflib.unified_diff((before or "").splitlines(), after.splitlines(), old, path, n=1, lineterm="")

"""`xpu-doctor undo`."""

import argparse
import sys

from ..core.errors import UserError
from ..core.text import printable
from ..doctor.fixes.in_force import fixes_to_undo, status_of, undo
from ..remedies.preview import undo_commands
from .options import add_json_option
from .terminal import confirm, print_json, watched


def configure(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("id", nargs="?", type=int, metavar="ID", help="by default the newest fix")
    which.add_argument("--all", action="store_true", help="every fix, newest first")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    fixes, out = fixes_to_undo(arguments.id, arguments.all), sys.stderr if arguments.json else sys.stdout
    for fix in fixes:
        lines = [f"Fix {fix.id}: {status_of(fix).title} ({fix.place.scope})", *undo_commands(fix)]
        print(printable("\n  ".join(lines)), file=out)
    if fixes and not arguments.yes and not confirm("Undo?"):
        raise UserError("Nothing was undone." + ("" if sys.stdin.isatty() else " Add --yes to agree."))
    if fixes:
        watched(lambda watcher: undo(fixes, watcher.cancel))
    print(
        "Undone. Shells and programs that are running keep what they have."
        if fixes
        else "No fix is in force.",
        file=out,
    )
    if arguments.json:
        print_json({"schema": 1, "undone": [fix.id for fix in fixes]})
    return 0

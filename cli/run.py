"""`xpu-doctor run -- CMD…`."""

import argparse
import os
import sys

from ..core.errors import UserError
from ..core.machine import Machine
from ..doctor.running import calls_for_diagnosis, run_program, under_fixes
from .options import add_target_options
from .program import program_target
from .terminal import printable

NOT_FOUND, NOT_EXECUTABLE = 127, 126


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- CMD…"
    parser.set_defaults(takes_program=True)
    add_target_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.program:
        raise UserError("Give the program to run after “--”.")
    target, notices = under_fixes(program_target(arguments))
    for notice in notices:
        print(f"xpu-doctor: {printable(notice)}", file=sys.stderr)
    try:
        status = run_program(arguments.program, target)
    except OSError as error:
        print(
            f"xpu-doctor: {printable(arguments.program[0])}: {os.strerror(error.errno or 0)}", file=sys.stderr
        )
        return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE
    if calls_for_diagnosis(status):
        from msgspec.structs import replace

        from .report import show_report
        from .scan import full_scan

        print(f"xpu-doctor: the program failed with status {status}. Looking for the cause.", file=sys.stderr)
        show_report(
            full_scan(replace(target, client=()), Machine(), confirmed=False), as_json=False, stderr=True
        )
    return status

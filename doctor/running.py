"""Runs the user's program with the fixes in force."""

import signal
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from ..core.target import Target
from .fixes_in_force import covers, current_fixes, with_fixes

FORWARDED = (signal.SIGTERM, signal.SIGHUP)
# The terminal sends these to the program itself.
LEFT_TO_PROGRAM = (signal.SIGINT, signal.SIGQUIT)
STOPPED_BY_USER = (*FORWARDED, *LEFT_TO_PROGRAM, signal.SIGPIPE)


class Prepared(NamedTuple):
    target: Target
    notices: list[str]


def under_fixes(target: Target) -> Prepared:
    fixes = [fix for fix in current_fixes() if covers(fix, target, under_run=True)]
    notices = [f"Fix {fix.id} is left out. {why}" for fix in fixes if (why := fix.staleness())]
    return Prepared(with_fixes(target, fixes), notices)


def run_program(command: Sequence[str], target: Target) -> int:
    """Returns its exit status as a shell would. Must be called on the main thread."""
    with subprocess.Popen(command, env=target.env, close_fds=False) as process:
        previous = {
            each: signal.signal(each, lambda number, _: process.send_signal(number)) for each in FORWARDED
        }
        previous |= {each: signal.signal(each, signal.SIG_IGN) for each in LEFT_TO_PROGRAM}
        status = process.wait()
    for each, handler in previous.items():
        signal.signal(each, handler)
    return 128 - status if status < 0 else status


def calls_for_diagnosis(status: int) -> bool:
    return status != 0 and status - 128 not in STOPPED_BY_USER

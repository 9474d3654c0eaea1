"""The target of a command that takes the user's program after `--`."""

import argparse

from ..core.target import Target
from ..doctor.targets.commands import with_command
from .options import chosen_target


def program_target(arguments: argparse.Namespace) -> Target:
    return with_command(chosen_target(arguments)[0], arguments.program)

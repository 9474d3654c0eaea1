"""The target of a command that takes the user's program after `--`."""

import argparse

from msgspec.structs import replace

from ..core.target import Target
from .options import chosen_target


def program_target(arguments: argparse.Namespace) -> Target:
    """A target option wins; otherwise the program stands for itself."""
    target, _ = chosen_target(arguments)
    if not arguments.program:
        return target
    return replace(target, client=arguments.program)

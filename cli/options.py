"""Options that several commands share."""

import argparse

from ..core.machine import Machine
from ..core.target import Subject, Target
from ..doctor.targets import machine_at, target_for

EXIT_STATUS = {"healthy": 0, "problem": 1, "inconclusive": 3}


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document and nothing else")


def add_target_options(parser: argparse.ArgumentParser, read_only: bool = False) -> None:
    """With `read_only`, also the sources from which nothing can be run."""
    group = parser.add_argument_group("target (this shell by default)")
    one_of = group.add_mutually_exclusive_group()
    one_of.add_argument("--runtime", metavar="DIR", help="a oneAPI toolkit, prefix or library folder")
    if read_only:
        group.add_argument("--root", metavar="DIR", help="a mounted or unpacked system; nothing in it is run")
    parser.set_defaults(root=None)


def chosen_target(arguments: argparse.Namespace) -> tuple[Target, Machine]:
    machine = machine_at(arguments.root)
    subject = Subject("shell") if arguments.runtime is None else Subject("runtime", arguments.runtime)
    return target_for(subject, machine), machine

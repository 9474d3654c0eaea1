"""`xpu-doctor scan`."""

import argparse

from ..core.errors import LastScanUnfinished
from ..core.findings import Report
from ..core.machine import Machine
from ..core.target import Target
from ..doctor.progress import Watcher
from ..doctor.scan import scan, scan_without_trials
from .options import add_json_option, add_target_options, chosen_target
from .report import show_report
from .terminal import confirm, watched


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="run no trials")
    parser.add_argument("--yes", action="store_true", help="run trials even if the last scan never finished")
    add_json_option(parser)
    add_target_options(parser, read_only=True)


def run(arguments: argparse.Namespace) -> int:
    target, machine = chosen_target(arguments)
    report = (
        scan(target, machine, Watcher(), quick=True)
        if arguments.quick
        else full_scan(target, machine, arguments.yes)
    )
    return show_report(report, arguments.json)


def full_scan(target: Target, machine: Machine, confirmed: bool) -> Report:
    try:
        return watched(lambda watcher: scan(target, machine, watcher, confirmed=confirmed))
    except LastScanUnfinished as unfinished:
        if confirm(f"{unfinished} Run trials again?"):
            return full_scan(target, machine, confirmed=True)
        return scan_without_trials(target, machine, Watcher(), f"{unfinished} Add --yes to run them again.")

"""Turns what the user named into a target."""

import os

from ..core.errors import UserError
from ..core.machine import Machine
from ..core.target import Subject, Target, runtime_target, shell_target


def machine_at(root: str | None) -> Machine:
    if root is not None and not os.path.isdir(root):
        raise UserError(f"{root} is not a folder.")
    return Machine(root or "/")


def target_for(subject: Subject, machine: Machine) -> Target:
    """Another system's programs do not run with this shell's variables, so its target has none."""
    env = dict(os.environ) if machine.live else {}
    if subject.kind == "runtime":
        folder = os.path.abspath(subject.path)
        return runtime_target(machine, folder.removeprefix(machine.root) or "/", env)
    return shell_target(env)

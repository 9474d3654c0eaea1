"""Remedies that decide which runtime a program loads."""

import posixpath

from ..core.errors import Unavailable
from ..core.target import holds_runtime, runtime_folders
from .plan import Case, Plan, Scope

# A library path for the whole login would reach programs that bring their own runtime.
NARROW_SCOPES: tuple[Scope, ...] = ("run", "app", "env", "service")


def use_runtime(case: Case) -> Plan:
    if not case.choices.runtime:
        raise Unavailable("Name the runtime to use, with --use DIR.")
    folders = runtime_folders(case.machine, case.choices.runtime)
    return Plan("use-runtime", prepend={"LD_LIBRARY_PATH": tuple(folders)}, scopes=NARROW_SCOPES)


def clean_library_path(case: Case) -> Plan:
    machine, own = case.machine, {case.machine.real_path(each) for each in case.target.own_folders}
    if not any(holds_runtime(machine, each) for each in own):
        raise Unavailable("The target brings no runtime of its own.")
    entries = [each for each in case.target.env.get("LD_LIBRARY_PATH", "").split(":") if each]
    others = [each for each in entries if holds_runtime(machine, each) and machine.real_path(each) not in own]
    if not others:
        raise Unavailable("No other runtime is on the library path.")
    # A toolkit's other components, such as oneMKL and UMF, must go with its runtime.
    toolkits = tuple(
        f"{root}/" for each in others if (root := posixpath.normpath(each).rpartition("/compiler/")[0])
    )
    dropped = tuple(each for each in entries if each in others or each.startswith(toolkits))
    return Plan("clean-library-path", drop={"LD_LIBRARY_PATH": dropped}, scopes=NARROW_SCOPES)

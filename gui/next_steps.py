"""Where to go from a scan, however it ended."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QFrame, QPushButton

from ..core.findings import Report
from ..core.target import Subject
from .state import AppState
from .widgets import STRETCH, button, card, column, label, panel, row

MOST_FOUND_SHOWN = 4
OWN_RUNTIME = (
    "Programs such as llama.cpp, PyTorch, Ollama and Blender have their own GPU libraries, and those are "
    "the ones that matter. Choose your program or its Python environment, or drop it on this window."
)
NO_RUNTIME = ("runtime-not-activated", "ur-adapter-not-on-path", "windows-dll-load")
AFTER_SETVARS = "Then this is not what stops it. Examine it with the oneAPI that you load."
FROM_A_TERMINAL = (
    "If you start it from a terminal, say so at the top: a terminal may set variables of its own."
)
ELSEWHERE = "If the trouble is on another computer, you can still look into it from here."
NOT_CURED = "The report has what the makers of the faulty part will ask for, with private names replaced."
SCAN_INSTEAD = "A scan of the program that printed it can find what its words do not tell."
FROM_A_BUNDLE = "Nothing can be fixed from a bundle. Its sender can press “Fix…”, or run “xpu-doctor fix”."


def next_steps(state: AppState, report: Report | None) -> QFrame:
    """There is no report where the scan could not run."""

    def page(text: str, title: str) -> QPushButton:
        return button(text, partial(state.page_requested.emit, title))

    explain = page("&Explain an error", "Explain an error")
    if report is None:
        return _card("What now?", "", button("Choose another &program", state.picker_requested.emit), explain)
    if state.bundle:
        actions = page("&Compare it with another", "Compare"), page("See &all its facts", "Facts")
        return _card("What now?", FROM_A_BUNDLE if report.verdict == "problem" else "", *actions)
    if report.verdict == "problem":
        return _card("If no remedy helps", NOT_CURED, page("Write the bug &report", "Report"), explain)
    if lacks_a_gpu(report):
        return _card("What now?", ELSEWHERE, button("&Open a bundle…", state.bundle_requested.emit), explain)
    actions = [page("&Measure the GPU's speed", "Workloads")] if report.snapshot.gpu_works else []
    hint = FROM_A_TERMINAL if state.subject.kind in ("app", "python") and not state.subject.within else ""
    return _card("Still having trouble?", hint, explain, *actions, page("Write a bug &report", "Report"))


def unexplained(state: AppState) -> QFrame:
    report = button("Write a bug &report", partial(state.page_requested.emit, "Report"))
    return _card("What now?", SCAN_INSTEAD, button("Choose my &program", state.picker_requested.emit), report)


def lacks_a_gpu(report: Report) -> bool:
    return any(each.rule == "no-gpu" and each.layer == "hardware" for each in report.findings)


def _card(title: str, text: str, *actions: QPushButton) -> QFrame:
    return card(label(title, "title"), *([label(text)] if text else []), row(*actions, STRETCH))


def other_targets(state: AppState) -> QFrame:
    """A double-clicked app has none of a shell's variables, so its first scan may miss what matters."""
    found = [each for each in state.found if each.kind != "shell"]
    more = len(found[MOST_FOUND_SHOWN:])
    choose = button(f"Choose from {more} more" if more else "Choose my &program", state.picker_requested.emit)
    return card(
        label("Which program has the trouble?", "title"),
        label(OWN_RUNTIME),
        *(_found_row(state, each, each) for each in found[:MOST_FOUND_SHOWN]),
        row(choose, STRETCH),
    )


def other_starts(state: AppState) -> QFrame | None:
    """For a program that finds no runtime here, and may well find it where its user starts it."""
    report, subject = state.report, state.subject
    if not report or subject.kind not in ("app", "python") or subject.within:
        return None
    runtimes = [each for each in state.found if each.kind == "runtime"][:MOST_FOUND_SHOWN]
    if not runtimes or not any(each.rule in NO_RUNTIME for each in report.findings):
        return None
    rows = (_found_row(state, each, replace(subject, within=each)) for each in runtimes)
    return card(label("Do you start it after oneAPI's setvars script?", "title"), label(AFTER_SETVARS), *rows)


def _found_row(state: AppState, found: Subject, subject: Subject) -> QFrame:
    examine = button("Examine", partial(state.choose, subject))
    examine.setAccessibleName(f"Examine {subject.label}")
    line = row(label(state.found[found]), examine)
    line.setStretch(0, 1)
    return panel(column(line, margin=8), "row")

"""Where to go from a scan that found no problem."""

from PySide6.QtWidgets import QFrame

from ..core.findings import Report
from .state import AppState
from .widgets import STRETCH, button, card, label, row

OWN_RUNTIME = (
    "Programs such as PyTorch, Ollama and Blender bring their own GPU libraries, and those are the ones "
    "that matter. Choose your program or its Python environment, or drop it on this window."
)


def next_steps(state: AppState, report: Report) -> QFrame:
    actions = [
        button("Choose my &program", state.picker_requested.emit),
        button("&Explain an error", lambda: state.page_requested.emit("Explain an error")),
    ]
    if report.snapshot.gpu_works:
        actions.append(button("&Measure the GPU's speed", lambda: state.page_requested.emit("Workloads")))
    return card(label("Still having trouble?", "title"), label(OWN_RUNTIME), row(*actions, STRETCH))

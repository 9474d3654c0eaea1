"""A snapshot as rows for the trees of the facts page."""

from typing import Any, cast

from ..core.facts.devices import ExtensionFunction, Extensions
from ..core.snapshot import Snapshot
from ..core.trials import STEP_TITLES, Trial
from ..core.units import byte_size
from .trees import Node

NAMING_FIELDS = ("role", "name", "kind", "api", "device", "stem", "source", "driver_version")


def fact_nodes(snapshot: Snapshot) -> list[Node]:
    return [
        _node(name, reading.value)
        if reading.state == "read"
        else Node((name, f"{reading.state}: {reading.why}"), tones=("", "muted"))
        for name, reading in snapshot.readings.items()
    ]


def _node(name: str, value: Any) -> Node:
    if isinstance(value, dict):
        fields = cast(dict[str, Any], value)
        children = [_node(key, each) for key, each in fields.items() if each not in (None, "", [], (), {})]
        summary = fields.get("version") or fields.get("release") or ""
        return Node((name, str(summary)), children)
    if isinstance(value, list | tuple):
        items = cast(list[Any], value)
        if len(items) < 8 and not any(isinstance(each, dict) for each in items):
            return Node((name, ", ".join(_text(name, each) for each in items)))
        return Node(
            (name, str(len(items))), [_node(_name(each, number), each) for number, each in enumerate(items)]
        )
    return Node((name, _text(name, value)))


def _name(value: Any, number: int) -> str:
    fields = cast(dict[str, Any], value) if isinstance(value, dict) else {}
    return str(next((fields[key] for key in NAMING_FIELDS if fields.get(key)), number))


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and name.endswith("_bytes"):
        return byte_size(value)
    return (
        f"{value:#06x}"
        if isinstance(value, int) and name in ("vendor_id", "device_id", "ip_version")
        else str(value)
    )


def extension_nodes(snapshot: Snapshot) -> list[Node]:
    extensions = snapshot.get(Extensions)
    return [
        Node((f"{each.name} {each.version}",), [_function(function) for function in each.functions])
        for driver in (extensions.drivers if extensions else ())
        for each in sorted(driver.extensions, key=lambda each: all(f.through_loader for f in each.functions))
    ]


def _function(function: ExtensionFunction) -> Node:
    ways = (function.through_driver, function.through_loader)
    # Drivers need not answer by name for what the loader exports.
    null_tones = ("warning" if function.through_loader else "problem", "problem")
    return Node(
        (function.name, *("✓ resolves" if resolves else "✗ null" for resolves in ways)),
        tones=("", *("good" if resolves else tone for resolves, tone in zip(ways, null_tones, strict=True))),
    )


def trial_nodes(snapshot: Snapshot) -> list[Node]:
    nodes = _by_place(snapshot.trials)
    return nodes + [
        Node((f"With {each.remedy}", each.why), _by_place(each.trials)) for each in snapshot.attempts
    ]


def _by_place(trials: tuple[Trial, ...]) -> list[Node]:
    places: dict[tuple[str, bool], list[Node]] = {}
    for trial in trials:
        tone = "problem" if trial.ending.failed else "good" if trial.ending.outcome == "passed" else "muted"
        output = [Node(("", line)) for line in trial.ending.output.splitlines()[-20:]]
        step = Node((STEP_TITLES.get(trial.step, trial.step), str(trial.ending)), output, ("", tone))
        places.setdefault((trial.place, trial.in_use), []).append(step)
    return [
        Node((place, "" if used else "not used by this target"), steps, ("", "muted"))
        for (place, used), steps in places.items()
    ]

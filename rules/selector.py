"""Variables that hide the GPU from a program which could otherwise use it."""

from collections.abc import Iterator

from ..core.facts.devices import Devices
from ..core.facts.software import Environment
from ..core.findings import Finding
from ..core.knowledge import finding
from ..core.selector import VARIABLE, Selector, SelectorError
from ..core.snapshot import Snapshot
from .common import failed_clients, sycl_release
from .engine import rule


@rule
def device_selector_mistake(snapshot: Snapshot) -> Iterator[Finding]:
    variables = snapshot.need(Environment).variables
    if VARIABLE not in variables:
        return
    setting, devices = f"{VARIABLE}={variables[VARIABLE]}", snapshot.get(Devices)
    listed = devices.sycl if devices else []
    choices = [f"{device.selector} is {device.name}." for device in listed]
    clients = failed_clients(snapshot)
    try:
        selector = Selector(variables, sycl_release(snapshot))
    except SelectorError as error:
        title = "SYCL programs stop at once, because the device selector is malformed"
        yield finding(
            "device-selector-mistake", "problem", [setting, str(error), *choices], trials=clients, title=title
        )
        return

    selected = selector.select(listed)
    if not any(each.kind == "gpu" for each in listed) or any(each.kind == "gpu" for each in selected):
        return
    evidence = [setting, *choices]
    if selector.drops_adapter("level_zero") or selector.drops_adapter("opencl"):
        evidence.append(
            "A “!” with a number makes the runtime drop that whole backend, not only that device."
        )
    if selected and "cpu" in variables[VARIABLE].lower():  # That looks meant.
        yield finding(
            "device-selector-mistake",
            "warning",
            evidence,
            title="The device selector leaves SYCL only the CPU",
        )
    else:
        yield finding("device-selector-mistake", "problem", evidence, trials=clients, reproduced=True)

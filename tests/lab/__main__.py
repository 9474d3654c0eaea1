"""Opens XPU Doctor inside a staged setup: `python tests/lab SETUP [ARGS...]`."""

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Run as a folder, the lab has only its inside on the path.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from lab import SETUPS, Setup, parts, stage

# What the window and the terminal need from the contributor's own session.
SESSION_VARIABLES = (
    "COLORTERM",
    "COLUMNS",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "NO_COLOR",
    "QT_",
    "SSL_CERT_",
    "TERM",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_CURRENT_DESKTOP",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_TYPE",
)


def describe(setup: Setup) -> str:
    base = dataclasses.asdict(Setup())
    changes = [f"{key}={value}" for key, value in dataclasses.asdict(setup).items() if value != base[key]]
    return ", ".join(changes) or "the base"


def list_setups() -> None:
    print(f"Base: {Setup()}\n")
    for name, setup in SETUPS.items():
        print(f"{name:30}{describe(setup)}")


def run_doctor(setup: Setup, arguments: list[str]) -> int:
    session = {"XAUTHORITY": str(Path.home() / ".Xauthority")}
    session |= {name: value for name, value in os.environ.items() if name.startswith(SESSION_VARIABLES)}
    doctor = Path(sys.executable).with_name("xpu-doctor")
    with tempfile.TemporaryDirectory(prefix="xpu-doctor-lab-") as folder:
        return subprocess.call([doctor, *arguments], env=session | stage(setup, Path(folder)).env)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/lab", description="With no arguments, lists the setups.")
    parser.add_argument("--build", action="store_true", help="build every part now, not at its first use")
    parser.add_argument("setup", nargs="?", choices=SETUPS, metavar="SETUP")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for xpu-doctor; none opens the window")
    options = parser.parse_args()
    if options.build:
        for part in parts.build_all():
            print(part)
    if options.setup:
        return run_doctor(SETUPS[options.setup], options.arguments)
    if not options.build:
        list_setups()
    return 0


sys.exit(main())

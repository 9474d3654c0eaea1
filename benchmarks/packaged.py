"""What the single Linux file costs, beside the installed command in the same run.

tools/package-app && uv run python benchmarks/packaged.py        (needs inxi, xdotool, and a display)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scan import HERE, XPU_DOCTOR, lab, run, side_by_side, wall

EMPTY_WINDOW = """
from PySide6.QtWidgets import QApplication, QWidget
app, window = QApplication([]), QWidget(windowTitle="XPU Doctor")
window.show()
app.exec()
"""


def until_shown(command: list[str], env: dict[str, str]):
    def measure() -> float:
        start = time.perf_counter()
        with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as app:
            search = ["xdotool", "search", "--all", "--onlyvisible", "--pid", str(app.pid), "--name", "XPU"]
            while subprocess.run(search, stdout=subprocess.DEVNULL).returncode:
                if app.poll() is not None:
                    sys.exit(f"{command[0]} showed no window")
                time.sleep(0.005)
            seconds = time.perf_counter() - start
            time.sleep(0.3)  # By then it ends in good order.
            app.terminate()
        return seconds

    return measure


def main(image: str, scratch: Path) -> None:
    display = {name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY") if name in os.environ}
    env = lab.stage(lab.SETUPS["healthy-new-loader"], scratch).env | display
    first = [run([image, "--version"], env | {"XDG_CACHE_HOME": f"{scratch}/{n}"})[0] for n in range(3)]
    unpacked = sum(path.stat().st_size for path in (scratch / "0").rglob("*") if path.is_file())
    print(f"file: {os.path.getsize(image) / 1e6:.0f} MB; unpacked: {unpacked / 1e6:.0f} MB")
    print(f"first start, which unpacks it: {sorted(first)[1]:.2f} s")
    for words in (["--version"], ["scan", "--quick"], ["scan"]):
        side_by_side(
            " ".join(words), wall([image, *words], env), "installed", wall([XPU_DOCTOR, *words], env)
        )
    side_by_side("scan --quick", wall([image, "scan", "--quick"], env), "inxi -G", wall(["inxi", "-G"], env))
    for name, command in (
        ("installed", [XPU_DOCTOR]),
        ("empty Qt window", [sys.executable, "-c", EMPTY_WINDOW]),
    ):
        side_by_side("window shown", until_shown([image], env), name, until_shown(command, env))


if __name__ == "__main__":
    # An X server resets, and turns clients away meanwhile, whenever its last client leaves.
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(["xdotool", "sleep", "3600"]) as client:
        try:
            main(str(max(HERE.parent.glob("dist/*.AppImage"), key=os.path.getmtime)), Path(folder))
        finally:
            client.terminate()

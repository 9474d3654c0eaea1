"""What a fix costs: applying and undoing it, a login shell's start, and a start under `run`.

uv run python benchmarks/fixes.py
"""

import shutil
import tempfile
from pathlib import Path

from scan import XPU_DOCTOR, lab, run, side_by_side, wall

with tempfile.TemporaryDirectory() as folder:
    fixed, plain = (lab.stage(lab.SETUPS["graph-crash"], Path(folder, name)).env for name in "ab")
    print(f"fix, with its scan and check: {run([XPU_DOCTOR, 'fix', 'v1-adapter', '--yes'], fixed)[0]:.2f} s")
    for shell in filter(shutil.which, ("sh", "bash", "zsh", "fish")):
        login = [shell, "-l", "-c", "true"]
        side_by_side(f"{shell} login with the fix", wall(login, fixed), "without", wall(login, plain))
    side_by_side("run -- true", wall([XPU_DOCTOR, "run", "--", "true"], fixed), "true", wall(["true"], plain))
    print(f"undo: {run([XPU_DOCTOR, 'undo', '--yes'], fixed)[0]:.2f} s")

"""What writing and opening a bundle cost: `uv run python benchmarks/bundle.py`.

Commands are timed whole and in turn, on the lab's graph-crash setup. Trials vary by more than a bundle
costs, so the quick pair is the steadier measure.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from lab import SETUPS, stage
from support.command import XPU_DOCTOR

ROUNDS = 11


def seconds(arguments, env):
    start = time.perf_counter()
    done = subprocess.run([XPU_DOCTOR, *map(str, arguments)], env=env, stdout=subprocess.DEVNULL)
    assert done.returncode in (0, 1), arguments
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        env, path = stage(SETUPS["graph-crash"], Path(folder)).env, Path(folder, "bundle.zip")
        commands = {
            "scan": ["scan"],
            "bundle": ["bundle", "-o", path],
            "scan --quick": ["scan", "--quick"],
            "bundle --quick": ["bundle", "--quick", "-o", path.with_stem("quick")],
            "scan --bundle": ["scan", "--bundle", path],
            "diff": ["diff", path, path],
        }
        times = {name: [] for name in commands}
        for _ in range(ROUNDS):
            for old in path.parent.glob("*.zip"):
                old.unlink()
            for name, arguments in commands.items():
                times[name].append(seconds(arguments, env))
        size = path.stat().st_size
    for name, each in times.items():
        print(f"{name:<14} median {statistics.median(each):.3f} s, best {min(each):.3f} s")
    print(f"The bundle has {size / 1000:.0f} kB.")
    for option in ("", " --quick"):
        added = statistics.median(
            b - a for a, b in zip(times[f"scan{option}"], times[f"bundle{option}"], strict=True)
        )
        print(f"Writing it adds {added:.3f} s to scan{option} (median of pairs).")


if __name__ == "__main__":
    main()

"""The scan and window goals, each beside its peer in the same run.

uv run python benchmarks/scan.py        (needs inxi, and a display: xvfb-run will do)
"""

import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import lab

HERE = Path(__file__).resolve().parent
XPU_DOCTOR = str(Path(sys.executable).with_name("xpu-doctor"))
ROUNDS = 9


def run(command: list[str], env: dict[str, str]) -> tuple[float, str, float]:
    """Seconds, output, and peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        output = process.stdout.read()
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    return time.perf_counter() - start, output, peak


def side_by_side(title: str, ours, peer_name: str, peer) -> None:
    """Each argument measures once and returns seconds. They alternate, after one warm-up."""
    pairs = [(ours(), peer()) for _ in range(ROUNDS + 1)][1:]
    mine, theirs = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(f"{title}: {mine:.3f} s; {peer_name}: {theirs:.3f} s; ratio {mine / theirs:.2f}")


def wall(command: list[str], env: dict[str, str]):
    return lambda: run(command, env)[0]


def reported(script: str, mode: str, env: dict[str, str]):
    """The figure that a helper script prints."""
    return lambda: float(run([sys.executable, str(HERE / script), mode, str(time.time())], env)[1])


def fill_cache(folder: Path, entries: int) -> None:
    fields = (b"Level-Zero/Arc B580/20.1.0/1.15.39122", b"", b"", os.urandom(2000))
    source = b"".join(struct.pack("<Q", len(field)) + field for field in fields)
    for number in range(entries):
        entry = folder / f"1/{number}/2/3"
        entry.mkdir(parents=True)
        (entry / "0.src").write_bytes(source)
        (entry / "0.bin").write_bytes(struct.pack("<QQ", 1, 2000) + fields[-1])


def main(scratch: Path) -> None:
    display = {
        name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY") if name in os.environ
    }
    healthy = lab.stage(lab.SETUPS["healthy-new-loader"], scratch / "healthy").env | display
    crashing = lab.stage(lab.SETUPS["graph-crash-new"], scratch / "crashing").env | display
    several = lab.stage(
        lab.Setup("2026.2.1", gpus=("uhd770", "b70", "b70"), opencl="cpu"), scratch / "several"
    ).env

    for name, env in (("healthy", healthy), ("with a finding", crashing)):
        side_by_side(
            f"scan --quick, {name}",
            wall([XPU_DOCTOR, "scan", "--quick"], env),
            "inxi -G",
            wall(["inxi", "-G"], env),
        )
    for name, env in (("one GPU", healthy), ("three GPUs and a CPU", several)):
        side_by_side(
            f"scan, {name}",
            wall([XPU_DOCTOR, "scan"], env),
            "its trials alone",
            reported("bare_trials.py", "", env),
        )
    side_by_side(
        "window painted",
        reported("window_times.py", "paint", healthy),
        "empty Qt window",
        reported("window_times.py", "empty", healthy),
    )
    stalls = [reported("window_times.py", "stall", crashing)() * 1000 for _ in range(5)]
    print(
        f"longest stall during a scan: median {statistics.median(stalls):.0f} ms, worst {max(stalls):.0f} ms"
    )
    for page in ("Explain an error", "Workloads", "Fixes", "Report", "Compare", "Facts"):
        stall = statistics.median(reported("window_times.py", page, healthy)() for _ in range(3))
        print(f"longest stall in opening {page}: {stall * 1000:.0f} ms")
    for entries in (10_000, 100_000):
        fill_cache(scratch / str(entries), entries)
        env = healthy | {"SYCL_CACHE_DIR": str(scratch / str(entries))}
        seconds, _, peak = min(run([XPU_DOCTOR, "scan", "--quick"], env) for _ in range(3))
        print(f"scan --quick with a cache of {entries:,} entries: {seconds:.2f} s, {peak:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

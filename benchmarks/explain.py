"""Times `xpu-doctor explain` on a pasted message and on large logs, beside grep on the same logs.

uv run python benchmarks/explain.py [MEGABYTES...]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXPLAIN = [str(Path(sys.executable).with_name("xpu-doctor")), "explain"]
# What a user would run instead. It names no cause.
GREP = ["grep", "--count", "--ignore-case", "--extended-regexp", "error|fail|abort|not found|segmentation"]
MESSAGE = "RuntimeError: Required aspect fp64 is not supported on the device\n"
LINES = {
    "server log": [
        "{time} INFO slot update_slots: id {n} | task {m} | prompt processing progress, n_tokens = {n}",
        "{time} INFO [worker.py:{n}] GET /v1/chat/completions?id={m:x} 200 OK in {n} ms on SYCL0",
        '{time} DEBUG   File "/opt/venv/lib/python3.12/site-packages/torch/nn.py", line {n}, in forward',
    ],
    "coloured errors": [
        "\x1b[31m{time} ERROR\x1b[0m Native API failed. Native API returns: 40 in request {m}",
        "\x1b[33m{time} WARN\x1b[0m get_memory_info: ext_intel_free_memory is not supported ({n})",
    ],
}


def write_log(path, templates, megabytes):
    generator = random.Random(0)
    with open(path, "w") as log:
        while log.tell() < megabytes * 1_000_000:
            log.writelines(
                generator.choice(templates).format(
                    time=f"{generator.random() * 1e5:.6f}",
                    n=generator.randrange(9999),
                    m=generator.getrandbits(40),
                )
                + "\n"
                for _ in range(5000)
            )
        log.write(MESSAGE)


def measure(command, runs):
    """The median seconds, the peak memory in MB, and the output."""
    seconds, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
            peak = max(peak, os.wait4(process.pid, 0)[2].ru_maxrss / 1000)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), peak, output


def main():
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        log.write_text(MESSAGE)
        for options in ([], ["--json"]):
            seconds, peak, _ = measure([*EXPLAIN, *options, log], runs=11)
            print(f"one message {' '.join(options):<14}{seconds:6.3f} s {peak:4.0f} MB")
        for megabytes in map(int, sys.argv[1:] or (100, 1000)):
            for name, templates in LINES.items():
                write_log(log, templates, megabytes)
                runs = 3 if megabytes <= 100 else 1
                seconds, peak, output = measure([*EXPLAIN, "--json", log], runs)
                assert json.loads(output)["findings"][0]["rule"] == "fp64-unsupported"
                grep = measure([*GREP, log], runs)[0]
                print(f"{megabytes:>5} MB {name:<17}{seconds:6.2f} s {peak:5.0f} MB   grep {grep:5.2f} s")


if __name__ == "__main__":
    main()

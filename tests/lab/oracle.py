"""Runs a real client and says how it ended."""

import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence

import psutil

OUTCOME_OF_STATUS = {0: "ok", 3: "no-device", 4: "wrong"}
# A hang is a process that uses no CPU, so that a busy machine cannot pass for one.
IDLE_SECONDS = 3
LIMIT_SECONDS = 60


def observe(argv: Sequence[str], env: Mapping[str, str]) -> str:
    # dpctl swallows many SYCL exceptions unless it is told to print them.
    env = {"DPCTL_VERBOSITY": "error", **env}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        psutil.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as client,
    ):
        client.rlimit(resource.RLIMIT_CORE, (0, 0))
        status = _wait_while_busy(client)
        if status is None:
            for process in (*client.children(recursive=True), client):
                process.kill()
            return "hang"
        output.seek(0)
        text = output.read()
    print(text, end="")
    uncaught = status == -signal.SIGABRT and "terminate called" in text
    if status < 0 and not uncaught:
        return "crash"
    if status == 4 and "[ERR]" in text:
        return "exception"
    return OUTCOME_OF_STATUS.get(status, "exception")


def _wait_while_busy(client: psutil.Popen) -> int | None:
    deadline = time.monotonic() + LIMIT_SECONDS
    used = -1.0
    while time.monotonic() < deadline:
        try:
            return client.wait(IDLE_SECONDS)
        except psutil.TimeoutExpired:
            before, used = used, _cpu_seconds(client)
            if used - before < 0.05:
                break
    return None


def _cpu_seconds(client: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in (client, *client.children(recursive=True)))

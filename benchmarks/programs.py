"""Times `targets`, and the resolving of a program with 200 libraries and 1 GB of code, beside ldd.

uv run python benchmarks/programs.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from xpu_doctor.core.linking.linker import Linker
from xpu_doctor.core.machine import Machine

LIBRARIES, EXPORTS, IMPORTS, CODE_BYTES = 200, 2000, 300, 5_000_000
HOME_FOLDERS, ENVIRONMENTS = 50_000, 50
XPU_DOCTOR = str(Path(sys.executable).with_name("xpu-doctor"))


def symbol(library: int, number: int) -> str:
    return f"_ZN9framework7library{library:03}9operators8function{number:05}ERKNS_6TensorE"


def build_program(folder: Path) -> Path:
    """Each library calls into the one before it."""
    assemble = [
        "gcc",
        "-x",
        "assembler",
        "-",
        "-x",
        "none",
        f"-L{folder}",
        "-Wl,--no-as-needed,-z,noexecstack",
    ]
    for each in range(LIBRARIES):
        lines = [f".globl {symbol(each, n)}\n{symbol(each, n)}: ret" for n in range(EXPORTS)]
        lines += [f"call {symbol(each - 1, n)}@PLT" for n in range(IMPORTS if each else 0)]
        flags = ["-shared", "-nostdlib", "-o", folder / f"lib{each}.so", *([f"-l{each - 1}"] if each else [])]
        source = "\n".join([*lines, f".fill {CODE_BYTES}\n"])
        subprocess.run([*assemble, *flags], input=source, text=True, check=True)
    flags = ["-Wl,-rpath,$ORIGIN", "-o", folder / "app", *(f"-l{each}" for each in range(LIBRARIES))]
    subprocess.run([*assemble, *flags], input=".globl main\nmain: ret\n", text=True, check=True)
    return folder / "app"


def build_home(home: Path) -> None:
    for each in range(HOME_FOLDERS):
        (home / f"data/{each % 40}/{each % 1600}/{each}").mkdir(parents=True)
    for each in range(ENVIRONMENTS):
        prefix = home / f"code/project{each}/.venv"
        (prefix / "lib/python3.11/site-packages/dpctl").mkdir(parents=True)
        (prefix / "bin").mkdir()
        (prefix / "bin/python").write_text("")
        (prefix / "pyvenv.cfg").write_text("")


def report(name: str, work) -> None:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"{name:<44} {statistics.median(seconds):.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        app, home = build_program(Path(scratch)), Path(scratch, "home")
        build_home(home)

        def output(*command) -> str:
            env = {"HOME": str(home), "PATH": os.defpath}
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout

        def resolve() -> None:
            linker = Linker(Machine(), {}, str(app))
            assert len(linker.files) > LIBRARIES and not linker.program.all_faults()

        assert output(XPU_DOCTOR, "targets").count("dpctl") == ENVIRONMENTS
        report("libraries and symbols resolved", resolve)
        report("xpu-doctor scan --quick --app", lambda: output(XPU_DOCTOR, "scan", "--quick", "--app", app))
        report("ldd -r", lambda: output("ldd", "-r", app))
        report("xpu-doctor targets", lambda: output(XPU_DOCTOR, "targets"))
        report(
            "find, for the same files",
            lambda: output("find", home, "-name", "pyvenv.cfg", "-o", "-name", "libsycl.so*"),
        )


if __name__ == "__main__":
    main()

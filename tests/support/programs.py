"""Small real programs and Python environments for the linker and the rules to read."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from .systems import shared_library, write

SITE = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"


def library(path, *flags, source="int nothing;", versions=None):
    """A shared library whose soname is its file's name. `versions` is a version script."""
    path = Path(path)
    script = [f"-Wl,--version-script={write(f'{path}.map', versions)}"] if versions else []
    return shared_library(path, f"-Wl,-soname,{path.name}", *script, *flags, source=source)


def program(path, *flags, source="int main() { return 0; }"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    linking = ["-Wl,--no-as-needed,--allow-shlib-undefined", *flags]
    subprocess.run(
        ["gcc", "-w", "-o", path, "-x", "c", "-", "-x", "none", *linking], input=source, text=True, check=True
    )
    return path


def rpath(folders):
    return f"-Wl,--disable-new-dtags,-rpath,{folders}"


def runpath(folders):
    return f"-Wl,--enable-new-dtags,-rpath,{folders}"


def linked_copy(source, destination):
    """The files of a folder of libraries, without the cost of copying them."""
    destination.mkdir(parents=True, exist_ok=True)
    for file in Path(source).glob("*.so*"):
        try:
            os.link(file.resolve(), destination / file.name)
        except OSError:  # Another file system.
            (destination / file.name).write_bytes(file.read_bytes())
    return destination


def toolkit(root, runtime, release):
    """A real runtime in the toolkit's layout, with a setvars.sh of our own."""
    linked_copy(runtime / "lib", root / f"compiler/{release}/lib")
    (root / "compiler/latest").symlink_to(release)
    write(
        root / "setvars.sh",
        'export ONEAPI_ROOT="$(dirname "${BASH_SOURCE[0]}")" SETVARS_COMPLETED=1\n'
        'echo ":: initializing oneAPI environment ..."\n'
        'export LD_LIBRARY_PATH="$ONEAPI_ROOT/compiler/latest/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"\n',
    )
    return root


def python_environment(prefix, **packages):
    """A virtualenv with these packages' records: each a version, or a version and then its requirements."""
    venv.create(prefix, symlinks=True)
    for name, record in packages.items():
        version, *requirements = [record] if isinstance(record, str) else record
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requirements)]
        write(prefix / SITE / f"{name}-{version}.dist-info/METADATA", "\n".join(lines) + "\n")
        if name == "torch":
            build = {"xpu": "xpu = '20250301'", "cu128": "cuda: Optional[str] = '12.8'"}.get(
                version.partition("+")[2]
            )
            write(
                prefix / SITE / "torch/version.py", f"__version__ = '{version}'\nhip = None\n{build or ''}\n"
            )
            write(prefix / SITE / "torch/__init__.py", "")
    return prefix

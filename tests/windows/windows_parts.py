"""The Windows software that the tests run on. Each part is fetched or built at its first use."""

import asyncio
import tomllib
from pathlib import Path

from lab.store import ROOT, cached, run

PYTHON = "3.12"
# Later releases of Qt import icuuc.dll, which Wine 8 lacks.
QT = "PySide6-Essentials==6.8.3"


def python() -> Path:
    """conda-forge's Python for Windows, with Microsoft's C and C++ runtimes beside it."""
    return cached("windows-python", [PYTHON], lambda prefix: asyncio.run(_install_python(prefix)))


def app_packages() -> Path:
    """What the app depends on, as a folder for PYTHONPATH."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    return _wheels("windows-packages", sorted({*project["dependencies"], "pefile", QT}))


def runtime(release: str) -> Path:
    """This oneAPI release as pip installs it, with its DLLs in Library/bin."""
    return _wheels(f"windows-oneapi-{release}", [f"intel-sycl-rt=={release}"])


def cpu_runtime() -> Path:
    return _wheels("windows-opencl-cpu", ["intel-opencl-rt==2026.1.1"])


def _wheels(name: str, packages: list[str]) -> Path:
    def build(folder: Path) -> None:
        platform = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON)
        run("uv", "pip", "install", "--only-binary=:all:", *platform, "--target", folder, *packages)

    return cached(name, [PYTHON, *packages], build)


async def _install_python(prefix: Path) -> None:
    import rattler

    downloads, platform = ROOT / "conda-downloads", rattler.Platform("win-64")
    records = await rattler.solve(
        ["conda-forge"],
        [f"python={PYTHON}"],
        platforms=[platform, rattler.Platform("noarch")],
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
            )
        ],
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", platform=platform, show_progress=False
    )

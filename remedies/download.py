"""Fetches a private Level Zero loader from conda-forge. This is the app's only use of the network."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..core.errors import Cancelled, Unavailable
from ..core.units import byte_size
from .loader import download_folder

LOADER = "level-zero >=1.32"


def download_loader(on_activity: Callable[[str], None]) -> None:
    """`on_activity` is called several times a second, and may raise Cancelled."""
    destination = Path(download_folder())
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix="download-", dir=destination.parent, ignore_cleanup_errors=True
    ) as staging:
        try:
            asyncio.run(_fetch(Path(staging), on_activity))
        except Cancelled:
            raise
        except Exception as error:  # The library's errors share no base class.
            raise Unavailable(f"The download failed: {error}") from error
        shutil.rmtree(destination, ignore_errors=True)
        os.rename(f"{staging}/prefix", destination)


async def _fetch(staging: Path, on_activity: Callable[[str], None]) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    stage = "Looking for the newest loader on conda-forge"

    async def work() -> None:
        nonlocal stage
        gateway = Gateway(cache_dir=staging / "index")
        records = await solve(
            ["conda-forge"], [LOADER], gateway=gateway, virtual_packages=VirtualPackage.detect()
        )
        size = byte_size(sum(each.size or 0 for each in records))
        stage = f"Downloading the loader and its C++ library ({size})"
        await install(records, staging / "prefix", cache_dir=staging / "packages", show_progress=False)

    task = asyncio.create_task(work())
    while not task.done():
        on_activity(f"{stage}: {byte_size(_size_of(staging))} on disk")
        await asyncio.wait([task], timeout=0.2)
    task.result()


def _size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total

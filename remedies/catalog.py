"""The remedies that the app can carry out itself. All others are guided."""

from collections.abc import Callable

from . import adapters, library_path, loader, repairs, settings
from .plan import Case, Plan

PLANNERS: dict[str, Callable[[Case], Plan]] = {
    "newer-loader": loader.newer_loader,
    "patched-adapter": adapters.patched_adapter,
    "own-adapter": adapters.own_adapter,
    "v1-adapter": settings.v1_adapter,
    "opencl-backend": settings.opencl_backend,
    "select-device": settings.select_device,
    "disable-cache": settings.disable_cache,
    "quarantine-cache": repairs.quarantine_cache,
    "repair-icd": repairs.repair_icd,
    "use-runtime": library_path.use_runtime,
    "clean-library-path": library_path.clean_library_path,
}

# Our own trials run below the SYCL runtime, so only a real program can show that these help.
NEED_A_CLIENT = ("disable-cache", "quarantine-cache")

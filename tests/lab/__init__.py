"""Staged machines, made of Intel's real runtimes and loaders over a simulated GPU. See docs/lab.md."""

from . import parts
from .setups import SETUPS, Setup
from .staging import Staged, stage

__all__ = ["SETUPS", "Setup", "Staged", "parts", "stage"]

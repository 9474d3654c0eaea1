"""XPU Doctor: finds out why an Intel GPU crashes, vanishes or crawls."""

__version__ = "0.1.0"

"""Kernels, icons and the tables of what we know."""

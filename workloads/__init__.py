"""Test kernels, expected results and measurement."""

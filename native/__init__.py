"""Bindings to the GPU libraries, and the child process that loads them."""

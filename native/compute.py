"""The small interface over which trials and workloads are written once."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from ctypes import c_float, c_int32, c_uint32, c_uint64, c_void_p
from typing import NamedTuple

from ..core.facts.devices import Device
from ..core.knowledge import ASSETS


class Buffer(NamedTuple):
    handle: c_void_p
    size: int


Argument = Buffer | c_uint32 | c_int32 | c_uint64 | c_float


def kernel_file(name: str) -> bytes:
    with open(os.path.join(ASSETS, "kernels", name), "rb") as file:
        return file.read()


class Compute(ABC):
    """One device in a context, with a current queue. Copies block; launches do not."""

    device: Device

    @abstractmethod
    def open_queue(self, in_order: bool = True) -> None: ...

    @abstractmethod
    def allocate(self, size: int) -> Buffer: ...

    @abstractmethod
    def write(self, buffer: Buffer, data: bytes) -> None: ...

    @abstractmethod
    def read(self, buffer: Buffer) -> bytes: ...

    @abstractmethod
    def build(self, module: str) -> c_void_p:
        """The program of `assets/kernels/<module>.cl`, built once."""

    @abstractmethod
    def kernel(self, program: c_void_p, name: str) -> c_void_p: ...

    @abstractmethod
    def launch(
        self,
        kernel: c_void_p,
        arguments: Sequence[Argument],
        items: tuple[int, ...],
        group: tuple[int, ...] | None = None,
    ) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...

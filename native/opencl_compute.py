"""Work on a device through plain OpenCL, which needs no oneAPI."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p

from .compute import Argument, Buffer, Compute, kernel_file
from .library import SLOW_CALL_SECONDS, CallFailed, sizes
from .opencl import ClDevice, OpenCl

QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1
MEM_READ_WRITE = 1
PROGRAM_BUILD_LOG = 0x1183
NO_EVENTS = (0, None, None)


class ClCompute(Compute):
    def __init__(self, cl: OpenCl, device: ClDevice) -> None:
        self.cl = cl
        self.handle = device.handle
        self.device = device.description
        self.context = cl.create(
            "clCreateContext", None, 1, byref(self.handle), None, None, seconds=SLOW_CALL_SECONDS
        )
        self._programs: dict[str, c_void_p] = {}
        self.open_queue()

    def open_queue(self, in_order: bool = True) -> None:
        properties = c_uint64(0 if in_order else QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        self.queue = self.cl.create("clCreateCommandQueue", self.context, self.handle, properties)

    def allocate(self, size: int) -> Buffer:
        handle = self.cl.create(
            "clCreateBuffer", self.context, c_uint64(MEM_READ_WRITE), c_size_t(size), None
        )
        return Buffer(handle, size)

    def write(self, buffer: Buffer, data: bytes) -> None:
        self._copy("clEnqueueWriteBuffer", buffer, data, len(data))

    def read(self, buffer: Buffer) -> bytes:
        data = ctypes.create_string_buffer(buffer.size)
        self._copy("clEnqueueReadBuffer", buffer, data, buffer.size)
        return data.raw

    def build(self, module: str) -> c_void_p:
        if module in self._programs:
            return self._programs[module]
        source = c_char_p(kernel_file(f"{module}.cl"))
        program = self.cl.create("clCreateProgramWithSource", self.context, 1, byref(source), None)
        build = (program, 1, byref(self.handle), b"", None, None)
        if code := self.cl.attempt("clBuildProgram", *build, seconds=SLOW_CALL_SECONDS):
            log = self.cl.text("clGetProgramBuildInfo", program, self.handle, PROGRAM_BUILD_LOG)
            raise CallFailed("cl", "clBuildProgram", code, log)
        return self._programs.setdefault(module, program)

    def kernel(self, program: c_void_p, name: str) -> c_void_p:
        return self.cl.create("clCreateKernel", program, name.encode())

    def launch(
        self,
        kernel: c_void_p,
        arguments: Sequence[Argument],
        items: tuple[int, ...],
        group: tuple[int, ...] | None = None,
    ) -> None:
        for index, argument in enumerate(arguments):
            value = argument.handle if isinstance(argument, Buffer) else argument
            self.cl.call("clSetKernelArg", kernel, index, c_size_t(ctypes.sizeof(value)), byref(value))
        shape = (len(items), None, sizes(items), sizes(group))
        self.cl.call("clEnqueueNDRangeKernel", self.queue, kernel, *shape, *NO_EVENTS)

    def finish(self) -> None:
        self.cl.call("clFinish", self.queue)

    def _copy(self, call: str, buffer: Buffer, host: object, size: int) -> None:
        self.cl.call(call, self.queue, buffer.handle, True, c_size_t(0), c_size_t(size), host, *NO_EVENTS)

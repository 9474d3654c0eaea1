"""A real SYCL program: launches a kernel four times on the default queue of every device.

It runs under a staged runtime's interpreter. Exit status: 0 a GPU was found and every number was
right, 1 an exception, 3 no GPU, 4 wrong numbers.
"""

import ctypes
import sys
from pathlib import Path

import dpctl
import dpctl.memory
import dpctl.program
import numpy as np

NO_DEVICE, WRONG = 3, 4
ITEMS, LAUNCHES, FACTOR = 1024, 4, 3


def computes_right(device: dpctl.SyclDevice) -> bool:
    queue = dpctl.SyclQueue(device)
    spirv = Path(__file__).with_name("affine.spv").read_bytes()
    kernel = dpctl.program.create_program_from_spirv(queue, spirv).get_sycl_kernel("affine")
    indices = np.arange(ITEMS, dtype=np.uint32)
    expected = indices.copy()
    values = dpctl.memory.MemoryUSMDevice(expected.nbytes, queue=queue)
    values.copy_from_host(expected.view(np.uint8))
    for _ in range(LAUNCHES):
        queue.submit(kernel, [values, ctypes.c_uint32(FACTOR)], [ITEMS]).wait()
        expected = expected * FACTOR + indices
    return np.array_equal(values.copy_to_host().view(np.uint32), expected)


def main() -> int:
    devices = dpctl.get_devices()
    for device in devices:
        print(f"{device.sycl_platform.name}: {device.name}", flush=True)
        if not computes_right(device):
            print("Wrong results", file=sys.stderr)
            return WRONG
    if not any(device.is_gpu for device in devices):
        print("No device of requested type available", file=sys.stderr)
        return NO_DEVICE
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""The workloads by name. Their code, which needs NumPy, is imported only in a child."""

from typing import NamedTuple


class Workload(NamedTuple):
    title: str
    description: str
    module: str
    function: str
    on_request: bool = False


WORKLOADS = {
    "memory-bandwidth": Workload(
        "Memory bandwidth", "Reads a buffer far larger than the caches.", "memory", "bandwidth"
    ),
    "fp32": Workload("FP32", "Single-precision multiply-adds.", "arithmetic", "fp32"),
    "fp16": Workload("FP16", "Half-precision multiply-adds, without matrix units.", "arithmetic", "fp16"),
    "fp64": Workload("FP64", "Double-precision multiply-adds.", "arithmetic", "fp64"),
    "int8": Workload("INT8", "8-bit multiply-adds, without matrix units.", "arithmetic", "int8"),
    "int32": Workload("INT32", "32-bit and 24-bit multiply-adds.", "arithmetic", "int32"),
    "transfer": Workload(
        "Transfer", "Copies each way. A small BAR or a narrow link shows here.", "transfer", "transfer"
    ),
    "launch": Workload(
        "Launch", "The cost of starting a kernel. The V1 and V2 adapters differ here.", "launch", "launch"
    ),
    "token-generation": Workload(
        "Token generation (stand-in)",
        "A chain of 4-bit matrix-vector products, shaped like llama.cpp's.",
        "language_model",
        "token_generation",
    ),
    "prompt-processing": Workload(
        "Prompt processing (stand-in)",
        "A tiled matrix product over 512 tokens, shaped like llama.cpp's.",
        "language_model",
        "prompt_processing",
    ),
    "graph-order": Workload(
        "Graph order", "Whether a graph's kernels wait for one another.", "launch", "graph_order"
    ),
    "device-to-device": Workload(
        "Device to device", "Copies from each GPU to each other one.", "transfer", "device_to_device"
    ),
    "memory-integrity": Workload(
        "Memory integrity",
        "Fills most of the memory with a pattern and its opposite, and reads both back.",
        "memory",
        "integrity",
        on_request=True,
    ),
    "stress": Workload(
        "Stress",
        "Arithmetic and memory traffic for a long time, checked throughout.",
        "arithmetic",
        "stress",
        on_request=True,
    ),
}
USUAL = tuple(name for name, workload in WORKLOADS.items() if not workload.on_request)

"""Stand-ins for the two phases of llama.cpp: the same shapes of work, with no model."""

import math
from ctypes import c_uint32

import numpy as np

from ..core.units import byte_size
from ..native.compute import Buffer, Command
from .events import Events
from .measure import Exercise, measure
from .memory import working_set
from .rig import Array, Rig, compare

LAYERS = 4
BLOCK_WEIGHTS, BLOCK_BYTES = 32, 18
ROWS_A_GROUP = 4
DISTINCT_ROWS = 13
"""A matrix repeats these, which spares the reference nearly all the work and the device none."""
TOKENS = 512
WIDTHS = (512, 1024, 2048, 4096)
PRODUCT_SECONDS = 0.004


def token_generation(rig: Rig) -> Events:
    fitting = math.isqrt(working_set(rig) // LAYERS * BLOCK_WEIGHTS // BLOCK_BYTES)
    width = fitting - fitting % (4096 if fitting > 4096 else 256)
    blocks = width // BLOCK_WEIGHTS
    words = rig.random.integers(2**32, size=(DISTINCT_ROWS, blocks, 4), dtype=np.uint32)
    scales = rig.random.integers(2**16, size=(DISTINCT_ROWS, blocks), dtype=np.uint16)
    values = [rig.random.integers(256, size=width, dtype=np.uint16)]
    for _ in range(LAYERS):
        values.append(layer_output(words, scales, values[-1]))
    matrices = [(_repeated(rig, words, width), _repeated(rig, scales, width)) for _ in range(LAYERS)]
    vectors = [rig.holding(values[0]) for _ in values]

    def chain(group: int) -> list[Command]:
        return [
            rig.compute.prepare(
                rig.kernel("token", "layer"),
                [*matrix, *vectors[layer : layer + 2], c_uint32(blocks)],
                (width // ROWS_A_GROUP * group,),
                (group,),
            )
            for layer, matrix in enumerate(matrices)
        ]

    def check() -> None:
        for vector, expected in zip(vectors[1:], values[1:], strict=True):
            compare(rig.take(vector, np.uint16, width), expected)

    launches = chain(rig.fastest(rig.group_choices("token", "layer"), chain))
    for vector in vectors[1:]:
        rig.spoil(vector, vector.size)
    size = LAYERS * width * blocks * BLOCK_BYTES
    detail = f"{byte_size(size)} of weights in {LAYERS} layers of {width} × {width}"
    yield from measure(rig, Exercise("GB/s", size / 1e9, rig.repeating(launches), check, detail=detail))


def layer_output(words: Array, scales: Array, inputs: Array) -> Array:
    """Inputs lie by word, block and pair. A pair meets the nibbles n + 4 and n of its word."""
    shifts = np.array([16, 0, 20, 4, 24, 8, 28, 12], np.uint32)
    weights = (words[..., None] >> shifts & 15).astype(np.int32)
    by_block = np.einsum("rbwn,wbn->rb", weights, inputs.reshape(4, -1, 8).astype(np.int32))
    sums = (by_block.astype(np.int64) * scales).sum(axis=1)
    return ((np.resize(sums, inputs.size) + np.arange(inputs.size)) % 2**32 % 251).astype(np.uint16)


def prompt_processing(rig: Rig) -> Events:
    """The layer widens until one product takes a moment. Each width is four times the work of the last."""
    for width in WIDTHS:
        rig.release()
        exercise = _product(rig, width)
        if width == WIDTHS[-1] or min(exercise.run(1), exercise.run(1)) > PRODUCT_SECONDS:
            yield from measure(rig, exercise)
            return


def _product(rig: Rig, width: int) -> Exercise:
    # Whole numbers this small keep every sum exact in single precision.
    left, right = (
        rig.random.integers(-32, 32, (width, columns), np.int8).astype(np.float32)
        for columns in (TOKENS, width)
    )
    product = rig.allocate(TOKENS * width * 4)
    arguments = [rig.holding(left), rig.holding(right), product, c_uint32(width)]

    def launch(side: int) -> list[Command]:
        kernel = rig.kernel("prompt", "multiply")
        return [rig.compute.prepare(kernel, arguments, (width // 8, TOKENS // 4), (side, side))]

    def check() -> None:
        """Freivalds' test: both sides times a vector with no zero, which any one wrong value upsets."""
        probe = rig.random.integers(1, 64, width).astype(np.float32)
        found = rig.take(product, np.float32, TOKENS * width).reshape(TOKENS, width)
        compare(found @ probe.astype(np.float64), (right @ probe).astype(np.float64) @ left)

    limit = rig.compute.group_sizes(rig.kernel("prompt", "multiply")).limit
    side = rig.fastest([each for each in (16, 8, 4, 2, 1) if each * each <= limit][:2], launch)
    rig.spoil(product, product.size)
    chosen = launch(side)
    return Exercise(
        "GFLOPS",
        2 * TOKENS * width * width / 1e9,
        rig.repeating(chosen),
        check,
        detail=f"{TOKENS} tokens through {width} × {width}, work-groups of {side} × {side}",
    )


def _repeated(rig: Rig, rows: Array, count: int) -> Buffer:
    whole = rig.allocate(rows[0].nbytes * count)
    arguments = [rig.holding(rows), c_uint32(rows.nbytes // 16), whole]
    rig.compute.launch(rig.kernel("token", "repeat"), arguments, (whole.size // 16,))
    return whole

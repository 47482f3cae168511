"""Launches of the tests' Triton kernels, written once for a GPU and for `bankmodel.triton.capture`."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton
from triton.tools.tensor_descriptor import TensorDescriptor

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/python"))
import triton_kernels as kernels  # noqa: E402

# Makes a tensor from its shape and the name of its type.
Maker = Callable[[tuple[int, ...], str], Any]

# Rows, columns, depth, stages and warps.
TILES = [
    (256, 128, 64, 3, 8),
    (128, 256, 64, 3, 8),
    (128, 256, 32, 4, 8),
    (128, 128, 64, 4, 8),
    (128, 128, 64, 3, 4),
    (128, 128, 32, 4, 4),
    (128, 128, 32, 2, 4),
    (64, 256, 32, 4, 4),
    (128, 64, 64, 3, 4),
    (128, 64, 32, 4, 4),
    (64, 128, 32, 4, 4),
    (64, 64, 64, 3, 4),
    (64, 64, 32, 1, 4),
    (128, 32, 32, 4, 4),
    (64, 32, 32, 5, 2),
    (32, 64, 32, 5, 2),
]
CONFIGS = {
    f"{rows}x{columns}x{depth}, {stages} stages, {warps} warps": triton.Config(
        {"ROWS": rows, "COLUMNS": columns, "DEPTH": depth}, num_stages=stages, num_warps=warps
    )
    for rows, columns, depth, stages, warps in TILES
}
# M, N and K.
SHAPES = {"4096x4096x4096": (4096, 4096, 4096), "1024x1024x2048": (1024, 1024, 2048)}


def matmul_arguments(make: Maker, m: int, n: int, k: int) -> dict[str, Any]:
    def grid(meta: dict[str, int]) -> tuple[int, int]:
        return m // meta["ROWS"], n // meta["COLUMNS"]

    c, a, b = (make(shape, "float16") for shape in ((m, n), (m, k), (k, n)))
    return {"grid": grid, "c": c, "a": a, "b": b, "n": n, "k": k}


def matmul(config: triton.Config, grid: object, **arguments: object) -> None:
    kernels.matmul[grid](**arguments, **config.all_kwargs())


def counted(make: Maker) -> dict[str, Callable[[], object]]:
    """The launches whose wavefronts are compared."""
    rows, heads = make((64, 1000), "float32"), [make((512, 64), "float16") for _ in range(4)]
    square = matmul_arguments(make, 512, 512, 512)
    tiles = [TensorDescriptor.from_tensor(square[name], [64, 64]) for name in "cab"]
    return {
        "softmax, 4 warps": lambda: kernels.softmax[(64,)](rows, rows, 1000, num_warps=4),
        "softmax, 8 warps": lambda: kernels.softmax[(64,)](rows, rows, 1000, num_warps=8),
        "attention, 1 stage": lambda: kernels.attention[(8,)](*heads, 512, 0.125, num_stages=1),
        "attention, 3 stages": lambda: kernels.attention[(8,)](*heads, 512, 0.125, num_stages=3),
        "attention with `mma`": lambda: kernels.attention[(8,)](*heads, 512, 0.125, TILE=32),
        "matmul with tensor descriptors": lambda: kernels.described_matmul[(8,)](*tiles, 512),
        **{f"matmul, {name}": functools.partial(matmul, each, **square) for name, each in CONFIGS.items()},
    }

"""Triton and PyTorch work to record. With a folder as its argument, it saves Triton's PTX there."""

import sys
from pathlib import Path

import torch
import triton
import triton.language as tl


@triton.jit
def tri_matmul(out: tl.tensor, source: tl.tensor, n: tl.tensor, rows: tl.constexpr) -> None:
    """One tile, pipelined. Triton uses mma for 32 rows and wgmma for 64."""
    i, j, k = tl.arange(0, rows), tl.arange(0, 64), tl.arange(0, 32)
    left = source + i[:, None] * n + k[None, :]
    right = source + 64 * n + k[:, None] * 64 + j[None, :]
    total = tl.zeros((rows, 64), tl.float32)
    for first in range(0, n, 32):
        total += tl.dot(tl.load(left + first), tl.load(right + first * 64))
    tl.store(out + i[:, None] * 64 + j[None, :], total)


@triton.jit
def tri_softmax(out: tl.tensor, source: tl.tensor, n: tl.tensor) -> None:
    columns = tl.arange(0, 1024)
    at = tl.program_id(0) * n + columns
    row = tl.load(source + at, mask=columns < n, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, weights / tl.sum(weights, 0), mask=columns < n)


def main() -> None:
    torch.manual_seed(1)
    numbers = torch.randn(128 * 256)
    out, halves, floats = torch.empty(64 * 64, device="cuda"), numbers.half().cuda(), numbers.cuda()
    compiled = {
        "tri_matmul": tri_matmul[(1,)](out, halves, 256, 32, num_stages=3),
        "tri_wgmma": tri_matmul[(1,)](out, halves, 256, 64, num_stages=3),
        "tri_softmax": tri_softmax[(4,)](out, floats, 1000, num_warps=8),
    }
    torch.sort(floats.view(-1, 1024)[:8])
    torch.softmax(floats.view(-1, 4096), 1)
    torch.cuda.synchronize()
    for folder in sys.argv[1:]:
        for name, kernel in compiled.items():
            (Path(folder) / f"{name}.ptx").write_text(kernel.asm["ptx"])


if __name__ == "__main__":
    main()

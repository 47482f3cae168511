"""Profiles and times the launches of workloads.py, and prints measurements/triton.json.

It needs a Hopper GPU, ncu, PyTorch and Triton.
"""

import functools
import json
import sys
from pathlib import Path

import torch
import triton
import workloads

sys.path.append(str(Path(__file__).resolve().parents[1]))
from profiling import COUNTS, gpu_and_driver, profile  # noqa: E402

SEED = 20270101
OURS = ("-k", "regex:^(matmul|described_matmul|softmax|attention)$")
# bankmodel's totals include the operands of `wgmma`, which have counters of their own.
FIGURES = {
    figure: names + [name.replace("op_ld", "op_gmma") for name in names if "op_ld" in name]
    for figure, names in COUNTS.items()
}
CYCLES = {"cycles": ["sm__cycles_active.max"], "nanoseconds": ["gpu__time_duration.sum"]}


def make(shape: tuple[int, ...], kind: str) -> torch.Tensor:
    return torch.randn(shape, dtype=getattr(torch, kind), device="cuda")


def timed() -> dict[tuple[str, str], functools.partial[None]]:
    arguments = {shape: workloads.matmul_arguments(make, *sizes) for shape, sizes in workloads.SHAPES.items()}
    return {
        (shape, name): functools.partial(workloads.matmul, config, **arguments[shape])
        for shape in workloads.SHAPES
        for name, config in workloads.CONFIGS.items()
    }


def main() -> None:
    torch.manual_seed(SEED)
    parts = {"counted": workloads.counted(make), "timed": timed()}
    if sys.argv[1:]:
        for launch in parts[sys.argv[1]].values():
            launch()
        torch.cuda.synchronize()
        return
    # This is how Triton's autotuner times a configuration.
    benchmarks = [triton.testing.do_bench(launch, return_mode="median") for launch in timed().values()]
    counts = profile([sys.executable, __file__, "counted"], FIGURES, *OURS)
    times = profile([sys.executable, __file__, "timed"], CYCLES, *OURS)
    rows = {
        "counted": [{"name": name, **row} for name, row in zip(parts["counted"], counts, strict=True)],
        "timed": [
            {"shape": shape, "config": name, **row, "do_bench_ms": round(milliseconds, 5)}
            for (shape, name), row, milliseconds in zip(timed(), times, benchmarks, strict=True)
        ],
    }
    origin = json.dumps({"gpu": gpu_and_driver(), "triton": triton.__version__, "seed": SEED})[:-1]
    lists = (f'"{name}": [\n ' + ",\n ".join(map(json.dumps, each)) + "]" for name, each in rows.items())
    print(",\n".join([origin, *lists]) + "}")


if __name__ == "__main__":
    main()

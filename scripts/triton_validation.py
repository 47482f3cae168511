#!/usr/bin/env python3
"""Captures the launches of measurements/triton.json, and regenerates their tables in docs/validation.md.

It needs the Python package and the release of Triton that was measured, and no GPU.
"""

import argparse
import importlib
import json
import statistics
import sys

import numpy

from validation import PAGE, ROOT, Json, publish, table

sys.path.append(str(ROOT / "cuda_validate/triton_launches"))
# These are not installed where the scripts' types are checked.
bankmodel, without_gpu, triton, workloads = map(
    importlib.import_module, ("bankmodel", "bankmodel.triton", "triton", "workloads")
)

COUNTERS = ("wavefronts", "conflicts")
COUNTS = (*COUNTERS, "source_wavefronts", "ideal")
KEPT = 3


def make(shape: tuple[int, ...], kind: str) -> object:
    return without_gpu.tensor(numpy.zeros(shape, kind))


def counts_of(launch: object) -> Json:
    """The counters that were read leave out `cp.async`."""
    analysis = bankmodel.analyze(launch).to_dict()
    parts = [part for site in analysis["launches"][0]["sites"] for part in site.get("parts", [site])]
    copies = [part["totals"] for part in parts if part["access"].startswith("cp.async")]
    return {
        key: analysis["totals"][key] - sum(copy[key] for copy in copies if key in COUNTERS) for key in COUNTS
    }


def counts_table(measured: list[Json]) -> str:
    groups: dict[str, list[tuple[Json, Json]]] = {}
    for row, launch in zip(measured, workloads.counted(make).values(), strict=True):
        with without_gpu.capture() as launches:
            launch()
        groups.setdefault(row["name"].split(",")[0], []).append((counts_of(launches[0]), row))
    rows = [
        [
            name,
            *(f"{sum(ours[key] == theirs[key] for ours, theirs in pairs)} of {len(pairs)}" for key in COUNTS),
        ]
        for name, pairs in groups.items()
    ]
    return table(["Kernel", "Wavefronts", "Conflicts", "Source page", "Its ideal"], rows)


def predicted_milliseconds(row: Json) -> float:
    arguments = workloads.matmul_arguments(make, *workloads.SHAPES[row["shape"]])
    model = without_gpu.perf_model(workloads.kernels.matmul)
    return float(model(**arguments, **workloads.CONFIGS[row["config"]].all_kwargs()))


def ranking_table(measured: list[Json]) -> str:
    rows = []
    for shape in workloads.SHAPES:
        pairs = [
            (predicted_milliseconds(row), row["do_bench_ms"]) for row in measured if row["shape"] == shape
        ]
        timed = [theirs for _, theirs in sorted(pairs)]
        places = [sorted(timed).index(time) for time in timed]
        rows.append(
            [
                shape,
                f"{statistics.correlation(range(len(places)), places):.2f}",
                str(places.index(0) + 1),
                *(f"{min(timed[:kept]) / min(timed) - 1:.1%}" for kept in (1, KEPT)),
                f"{statistics.mean(ours / theirs - 1 for ours, theirs in pairs):.1%}",
            ]
        )
    headings = [
        "M x N x K",
        "Rank correlation",
        "Place of the fastest",
        "Loss with 1 kept",
        f"With {KEPT} kept",
    ]
    return table([*headings, "Mean error"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the tables have changed")
    check = parser.parse_args().check
    measured = json.loads((ROOT / "measurements/triton.json").read_text())
    if triton.__version__ != measured["triton"]:
        sys.exit(f"this needs Triton {measured['triton']}, and not {triton.__version__}")
    tables = {
        "triton counts": counts_table(measured["counted"]),
        "triton ranking": ranking_table(measured["timed"]),
    }
    publish(PAGE, tables, check)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Replays the measured launches with `bankmodel time`, and regenerates their tables in docs/validation.md.

It needs nvcc and nvdisasm, and no GPU.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from validation import PAGE, ROOT, Json, publish, table

SWITCHES: dict[str, dict[str, int]] = {
    "nothing": {},
    "the 16 lanes of a pipe": {"pipe_interval": 1, "fp64_interval": 1},
    "the tensor cores' rate and latency": {"mma_interval": 1, "wgmma_latency": 0},
    "`wgmma`'s use of the registers": {"wgmma_register_cycles": 0},
    "the cost of jumps and joins": {"branch_latency": 0, "join_latency": 0, "return_cycles": 0},
    "arithmetic that leaves a barrier early": {"barrier_lead": 0},
    "the LD/ST unit's operand reads": {"operand_cycles": 0},
    "the gap between blocks": {"block_latency": 0},
    "the SMs that take no large clusters": {"unclustered_sms": 0},
    "the link from the SM": {"link_write_bytes": 10000},
    "the merging of stores": {"open_store_lines": 0},
    "L2's bandwidth": {"l2_read_bytes": 10000, "l2_write_bytes": 10000},
    "the merging of neighbours' reads": {"l2_common_bytes": 1},
    "the far half of L2": {"far_latency": 0},
    "DRAM's bandwidth": {"dram_gbps": 1000000},
    "DRAM's queues and turns": {"dram_queue_cycles": 0, "dram_turn_cycles": 0, "dram_turn_percent": 0},
    "DRAM's rows": {"dram_row_bytes": 0},
    "DRAM's refresh": {"refresh_percent": 0},
}
SHAPES = ["one block", "full grid", "Hopper"]
# Another release of nvcc 13 may schedule the code a little differently.
TOLERANCE = 1.0


@dataclass
class Launch:
    group: str
    source: Path
    entry: Json

    @property
    def shape(self) -> str:
        if "hopper" in str(self.source.relative_to(ROOT)):
            return "Hopper"
        return "one block" if math.prod(self.entry["grid"]) == 1 else "full grid"

    def options(self) -> list[str]:
        entry = self.entry
        arguments = [f"2={entry['n']}", *([f"3={entry['m']}"] if "m" in entry else [])]
        if form := entry.get("tensor_map"):
            sizes = ["x".join(map(str, form[key])) for key in ("dims", "box")]
            arguments.append(f"3=tensormap:{form['type']}:{sizes[0]}:{sizes[1]}:{form['swizzle']}")
        return [
            f"--kernel={entry['kernel']}",
            *(f"--{key}={','.join(map(str, entry[key]))}" for key in ("block", "grid")),
            f"--shared={entry.get('dynamic_shared_bytes', 0)}",
            *(f"--arg={argument}" for argument in arguments),
        ]


@dataclass
class Result:
    launch: Launch
    cycles: int
    naive: float
    measured: float

    @property
    def error(self) -> float:
        return self.cycles / self.measured - 1


def launches_in(name: str, group: str) -> list[Launch]:
    def source(file: str) -> Path:
        if name == "timing":
            return ROOT / "benchmarks/timing_kernels.cu"
        return ROOT / ("cuda_validate/samples/hopper" if name == "hopper" else "") / file

    entries = json.loads((ROOT / f"measurements/{name}.json").read_text())
    return [Launch(group, source(entry["file"]), entry) for entry in entries]


class Replayer:
    def __init__(self, folder: Path, launches: list[Launch]) -> None:
        self.folder = folder
        self.pool = ThreadPoolExecutor(os.cpu_count())
        sources = {launch.source for launch in launches}
        self.cubins = dict(zip(sources, self.pool.map(self.compile, sources), strict=True))

    def compile(self, source: Path) -> Path:
        cubin = self.folder / source.with_suffix(".cubin").name
        target = "sm_90" if source.name == "timing_kernels.cu" else "sm_90a"
        subprocess.run(
            ["nvcc", "-std=c++17", "-w", f"-arch={target}", "-cubin", str(source), "-o", str(cubin)],
            check=True,
        )
        return cubin

    def replay(self, launches: list[Launch], values: dict[str, int], warm: bool = False) -> list[Result]:
        profile = self.folder / "profile.json"
        profile.write_text(json.dumps({"base": "sm_90", "values": values}))
        shared = [f"--arch={profile}", "--zero-memory", "--max-savings=0", "--threads=1", "--json"]

        def one(launch: Launch) -> Result:
            call = [str(ROOT / "build/bankmodel"), "time", str(self.cubins[launch.source]), *launch.options()]
            call += shared + (["--warm"] if warm else [])
            time = json.loads(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout)["launches"][0]
            if time["cycles"] is None:
                sys.exit(f"{launch.entry['kernel']} has no time: {time['why_not']}")
            busiest = max(share for name, share in time["limits"].items() if name != "latency")
            measured = launch.entry["measured"]["warm_cycles" if warm else "cycles"]
            return Result(launch, time["cycles"], busiest * time["cycles"], measured)

        return list(self.pool.map(one, launches))


def summary(errors: Iterable[float]) -> list[str]:
    """The mean, the 90th percentile and the worst."""
    sizes = sorted(abs(error) for error in errors)
    return [
        f"{size:.1%}" for size in (statistics.mean(sizes), sizes[math.ceil(0.9 * len(sizes)) - 1], sizes[-1])
    ]


def errors_table(cold: list[Result], warm: list[Result]) -> str:
    rows = []
    for group in dict.fromkeys(result.launch.group for result in cold):
        for shape in SHAPES:
            own, again = (
                [r for r in results if (r.launch.group, r.launch.shape) == (group, shape)]
                for results in (cold, warm)
            )
            if own:
                warmed = summary(r.error for r in again)[0] if again else ""
                naive = summary(r.naive / r.measured - 1 for r in own)[0]
                rows.append([group, shape, str(len(own)), *summary(r.error for r in own), warmed, naive])
    return table(["Kernels", "Launches", "Cases", "Mean", "90th", "Worst", "Warm mean", "Naive mean"], rows)


def savings_table(results: list[Result]) -> str:
    grids = {r.launch.entry["kernel"]: r for r in results if r.launch.shape == "full grid"}
    misses: dict[str, list[tuple[float, float, float]]] = {}
    for name, before in grids.items():
        if name.endswith("_before"):
            after = grids[name.removesuffix("before") + "after"]
            saved = 1 - after.measured / before.measured
            profiler = before.launch.entry["measured"].get("ncu_estimated_saving", 0)
            miss = (
                1 - after.cycles / before.cycles - saved,
                profiler - saved,
                1 - after.naive / before.naive - saved,
            )
            misses.setdefault(before.launch.group, []).append(miss)
    rows = [
        [
            group,
            str(len(pairs)),
            *("{0} ({2})".format(*summary(each)).replace("%", "") for each in zip(*pairs, strict=True)),
        ]
        for group, pairs in misses.items()
    ]
    return table(["Kernels", "Pairs", "`time`", "Nsight Compute", "Naive"], rows)


def ablation_table(replayer: Replayer, launches: list[Launch]) -> str:
    rows = []
    for label, values in SWITCHES.items():
        results = replayer.replay(launches, values)
        errors = [summary(r.error for r in results if r.launch.shape == shape) for shape in SHAPES]
        rows.append([label, *(f"{mean} ({worst})" for mean, _, worst in errors)])
    return table(["Switched off", *(shape.capitalize() for shape in SHAPES)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the errors have changed")
    check = parser.parse_args().check
    kernels = [each for name in ("timing", "studied", "hopper") for each in launches_in(name, "First set")]
    kernels += launches_in("later", "Second set") + launches_in("third", "Third set")
    kernels += launches_in("fourth", "Fourth set")
    probes = launches_in("probes", "Microbenchmarks")
    with tempfile.TemporaryDirectory() as folder:
        replayer = Replayer(Path(folder), kernels + probes)
        cold = replayer.replay(kernels + probes, {})
        warm = replayer.replay(kernels, {}, warm=True)
        tables = {"kernel times": errors_table(cold, warm), "savings": savings_table(cold)}
        if not check:
            tables["time ablation"] = ablation_table(replayer, kernels)
    publish(PAGE, tables, check, TOLERANCE)


if __name__ == "__main__":
    main()

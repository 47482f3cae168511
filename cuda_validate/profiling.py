"""What the measuring scripts need of Nsight Compute and of the GPU's driver."""

import csv
import subprocess
from collections.abc import Iterable
from pathlib import Path

Program = Iterable[str | Path]

PARTS = ("ld", "st", "atom")
# The totals of the two hardware counters include other traffic, so their parts are summed.
COUNTS = {
    "wavefronts": [f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{part}.sum" for part in PARTS],
    "conflicts": [f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{part}.sum" for part in PARTS],
    "source_wavefronts": ["memory_l1_wavefronts_shared"],
    "ideal": ["memory_l1_wavefronts_shared_ideal"],
}


def output_of(*call: str | Path) -> str:
    return subprocess.run(call, check=True, stdout=subprocess.PIPE, text=True).stdout


def gpu_and_driver() -> str:
    return output_of("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").splitlines()[0]


def export(program: Program, *options: str) -> list[dict[str, str]]:
    """The rows that Nsight Compute prints for a run of the program, with the GPU's clock left alone."""
    lines = output_of("ncu", "--csv", "--clock-control", "none", *options, *program).splitlines()
    return [row for row in csv.DictReader(line for line in lines if line.startswith('"')) if row["ID"]]


def profile(program: Program, figures: dict[str, list[str]], *options: str) -> list[dict[str, int]]:
    """For each launch of the program, each figure as the sum of its metrics."""
    metrics = ",".join(name for names in figures.values() for name in names)
    return [
        {
            figure: round(sum(float(row[name].replace(",", "")) for name in names))
            for figure, names in figures.items()
        }
        for row in export(program, "--page", "raw", "--print-units", "base", "--metrics", metrics, *options)
    ]

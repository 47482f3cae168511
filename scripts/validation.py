#!/usr/bin/env python3
"""Regenerates the tables and plots of docs/validation.md from measurements/ and build/bankmodel."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/validation.md"

COUNTED = [
    "accesses",
    "suite_accesses",
    "kernels",
    "fixes",
    "source_page",
    "copies",
    "suite_copies",
    "suite_global",
    "suite_sparse",
    "suite_atomics",
    "wgmma",
    "units",
    "suite_units",
]
COUNTS = ["wavefronts", "conflicts", "source_wavefronts", "source_ideal", "sectors"]
TIMED = [
    "programs",
    "warp_sweeps",
    "suite_mixed",
    "suite_mixed_more",
    "suite_short",
    "suite_later",
    "suite_third",
    "suite_fourth",
    "suite_fifth",
    "wide_stores",
    "suite_throughput",
    "suite_mechanisms",
    "fixes",
]
ABLATED = ["programs", "warp_sweeps", "suite_mixed", "suite_short", "suite_mechanisms"]
SWITCHES: dict[str, dict[str, int]] = {
    "nothing": {},
    "a warp's issue interval": {"issue_interval": 1},
    "operand reads": {"operand_cycles": 0},
    "two slots of 2 cycles a wavefront (one of 1 instead)": {"bank_slots": 1, "wavefront_cycles": 1},
    "the bound on the SMSP queue": {"smsp_queue": 200},
    "the bound on the SM queue": {"sm_queue": 200, "store_buffer": 2000},
    "the bound on store data": {"store_buffer": 2000},
    "the delay before an entry is reused": {"credit_latency": 0},
    "passing within the reorder window": {"reorder_window": 1},
    "the bound on `ldmatrix` in flight": {"matrix_loads_in_flight": 1000},
    "the return latency": {"return_latency": 0},
    "barrier costs": {"barrier_interval": 0, "barrier_latency": 1},
}

Json = dict[str, Any]


def compare(name: str, *options: str) -> Json:
    """The figures of `bankmodel compare` for one measurement file."""
    call = [
        str(ROOT / "build/bankmodel"),
        "compare",
        str(ROOT / f"measurements/{name}.jsonl"),
        "--json",
        *options,
    ]
    done = subprocess.run(call, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    figures: Json = json.loads(done.stdout)["figures"]
    return figures


def table(headings: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def with_tables(page: str, tables: dict[str, str]) -> str:
    for name, text in tables.items():
        page = re.sub(f"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", f"\n{text}\n", page, count=1)
    return page


def publish(page: Path, tables: dict[str, str], check: bool, tolerance: float = 0) -> None:
    """Writes the tables into the page. A check fails instead if a figure has moved by over `tolerance`."""
    old = page.read_text()
    new = with_tables(old, tables)
    if not check:
        page.write_text(new)
        return
    before, after = (re.split(r"(\d+\.\d+)", text) for text in (old, new))
    figures = zip(before[1::2], after[1::2], strict=True)
    if before[::2] != after[::2] or any(abs(float(a) - float(b)) > tolerance for a, b in figures):
        sys.exit(f"{page} is out of date; run {sys.argv[0]}\n" + "\n".join(tables.values()))


def errors(figure: Json, *kinds: str) -> list[str]:
    return [f"{100 * figure[f'{kind}_error']:.2f}%" for kind in kinds]


def counts_table(results: dict[str, Json]) -> str:
    def cell(figure: Json | None) -> str:
        return f"{figure['exact']:,} of {figure['compared']:,}" if figure else ""

    rows = [[f"`{name}`", *(cell(results[name].get(count)) for count in COUNTS)] for name in COUNTED]
    return table(["File", *(f"`{count}`" for count in COUNTS)], rows)


def times_table(results: dict[str, Json]) -> str:
    rows = []
    single = [
        (name, key) for key in ("latency", "saturated_cycles") for name in ("accesses", "suite_accesses")
    ]
    single += [(name, "saturated_cycles") for name in ("units", "suite_units")]
    for name, key in [(name, "cycles") for name in TIMED] + single:
        figure = results[name][key]
        naive = errors(figure["naive"], "mean", "p95") if "naive" in figure else ["", ""]
        rows.append(
            [
                f"`{name}`",
                f"`{key}`",
                f"{figure['compared']:,}",
                *errors(figure, "mean", "p95", "worst"),
                *naive,
            ]
        )
    return table(["File", "Figure", "Cases", "Mean", "95th", "Worst", "Naive mean", "Naive 95th"], rows)


def ablation_table() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "profile.json"
        for label, values in SWITCHES.items():
            profile.write_text(json.dumps({"base": "sm_90", "values": values}))
            figures = [compare(name, "--arch", str(profile))["cycles"] for name in ABLATED]
            rows.append([label, *("{} ({})".format(*errors(figure, "mean", "worst")) for figure in figures)])
    return table(["Switched off", *(f"`{name}`" for name in ABLATED)], rows)


def plot_throughput(cases: list[Json]) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    for number, access in enumerate(["load 4 B", "store 4 B", "load 16 B", "dependent load 4 B"]):
        series = [case for case in cases if case["launch"].startswith(f"{access},")]
        warps = range(1, len(series) + 1)
        repeats = 1024 if access.startswith("dependent") else 4096
        for key, style, label in (("predicted", "-", access), ("measured", "o", None)):
            rates = [count * repeats / case[key] for count, case in zip(warps, series, strict=True)]
            axes.plot(warps, rates, style, color=f"C{number}", markersize=4, label=label)
    axes.set(xlabel="warps", ylabel="accesses per cycle", title="Lines: model. Dots: H100.", ylim=(0, 1.05))
    axes.legend(loc="center right")
    return figure


def plot_agreement(results: dict[str, Json]) -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    both, error = figure.subplots(1, 2)
    for name in ("programs", "suite_mixed", "suite_short"):
        cases = results[name]["cycles"]["cases"]
        measured = [case["measured"] for case in cases]
        both.loglog(measured, [case["predicted"] for case in cases], ".", label=name)
        error.semilogx(measured, [100 * case["error"] for case in cases], ".")
    both.axline((100, 100), (1000, 1000), color="grey", linewidth=0.5)
    both.set(xlabel="measured cycles", ylabel="predicted cycles")
    both.legend()
    error.axhline(0, color="grey", linewidth=0.5)
    error.set(xlabel="measured cycles", ylabel="error, %")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if the tables are out of date"
    )
    check = parser.parse_args().check
    results = {name: compare(name) for name in {*COUNTED, *TIMED}}
    tables = {"counts": counts_table(results), "times": times_table(results), "ablation": ablation_table()}
    publish(PAGE, tables, check)
    if check:
        return
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bankmodel"})
    throughput = plot_throughput(results["suite_throughput"]["cycles"]["cases"])
    for name, figure in (("throughput", throughput), ("agreement", plot_agreement(results))):
        figure.savefig(ROOT / f"docs/images/{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Checks what `fix --patch` promises against a GPU, on the kernels of tests/patches. It needs no GPU itself.

It applies the patches of measurements/patches.json, and regenerates their tables in docs/patches.md.
With `--prepare FOLDER`, it instead patches each kernel anew, and puts the cubins and their launches there for
cuda_validate/patches/measure.py, which makes that file of them.
"""

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from validation import ROOT, Json, publish, table

PAGE = ROOT / "docs/patches.md"
CORPUS = ROOT / "tests/patches"
FULL_GRIDS = ROOT / "cuda_validate/patches/full_grids.txt"
# Another release of nvcc 13 may schedule the code a little differently.
TOLERANCE = 0.2
SIDES = ("before", "after")
COUNTS = ("wavefronts", "conflicts", "source_wavefronts", "ideal")
# The first word that fits a parameter's declaration decides. The corpus loads halves through `uint4`.
ELEMENTS = {"half|uint4": "float16", "double|real": "float64", "unsigned": "uint32", "float|T": "float32"}


@dataclass
class Launch:
    """A line of a file such as tests/patches/launches.txt."""

    line: str

    @property
    def file(self) -> str:
        return self.line.split()[0]

    def values(self, option: str) -> list[str]:
        return [value for key, value in itertools.pairwise(self.line.split()) if key == option]

    def extent(self, option: str) -> list[int]:
        return [int(size) for size in (self.values(option) or ["1"])[0].split(",")]

    def ask(self, command: str, folder: Path, *more: str) -> Json:
        call = [str(ROOT / "build/bankmodel"), command, "--json", *more, *self.line.split()]
        answer: Json = json.loads(run(folder, *call))
        return answer

    def arguments(self) -> list[Json]:
        declared = re.findall(r"__global__ .*\((.*)\) \{", (CORPUS / self.file).read_text())[0].split(",")
        given = dict(text.split("=") for text in self.values("--arg"))
        arguments = []
        for number, declaration in enumerate(declared):
            kind = next((kind for words, kind in ELEMENTS.items() if re.search(words, declaration)), "int32")
            value = given.get(str(number), "").split(":")[-1]
            arguments.append({"type": kind, "is_buffer": "*" in declaration, "value": value})
        return arguments


def run(folder: Path, *call: str | Path, text: str | None = None) -> str:
    return subprocess.run(call, check=True, stdout=subprocess.PIPE, text=True, cwd=folder, input=text).stdout


def listed(path: Path) -> list[Launch]:
    return [Launch(line) for line in path.read_text().splitlines() if not line.startswith("#")]


def sources(launch: Launch, diff: str, folder: Path) -> dict[str, Path]:
    """A folder for each side, with the kernel as it is there."""
    folders = {side: folder / side for side in SIDES}
    for each in folders.values():
        each.mkdir()
        shutil.copy(CORPUS / launch.file, each)
    run(folders["after"], "git", "apply", text=diff)
    return folders


def compiled(launch: Launch, diff: str, stem: Path) -> Json:
    cubins = {side: stem.with_suffix(f".{side}.cubin") for side in SIDES}
    with tempfile.TemporaryDirectory() as scratch:
        for side, folder in sources(launch, diff, Path(scratch)).items():
            flags = ["-arch=sm_90", "-cubin", "-lineinfo", *launch.values("--")]
            run(folder, "nvcc", *flags, launch.file, "-o", cubins[side])
    symbols = re.findall(r"STO_ENTRY +(\S+)", run(ROOT, "cuobjdump", "-symbols", cubins["before"]))
    name = "".join(launch.values("--kernel"))
    (symbol,) = (symbol for symbol in symbols if name in run(ROOT, "c++filt", symbol))
    return {
        "cubins": {side: cubin.name for side, cubin in cubins.items()},
        "symbol": symbol,
        "block": launch.extent("--block"),
        "grid": launch.extent("--grid"),
        "shared": int((launch.values("--shared") or ["0"])[0]),
        "arguments": launch.arguments(),
    }


def prepare(folder: Path) -> None:
    def patched(number: int, launch: Launch, others: list[Launch]) -> list[Json]:
        patch = launch.ask("fix", CORPUS)["patch"]
        if patch is None:
            return []
        promised = {side: {key: patch[side][key] for key in (*COUNTS, "cycles")} for side in SIDES}
        entries: list[Json] = [{"launch": launch.line, "diff": patch["diff"], "promised": promised}]
        entries += [{"launch": other.line} for other in others if other.file == launch.file]
        return [
            entry | {"run": compiled(Launch(entry["launch"]), patch["diff"], folder / f"{number}-{place}")}
            for place, entry in enumerate(entries)
        ]

    others = listed(CORPUS / "other_launches.txt")
    jobs = [(launch, others) for launch in listed(CORPUS / "launches.txt")]
    jobs += [(launch, []) for launch in listed(FULL_GRIDS)]
    groups = ThreadPoolExecutor(os.cpu_count()).map(patched, itertools.count(), *zip(*jobs, strict=True))
    (folder / "launches.json").write_text(json.dumps([entry for group in groups for entry in group]))


def speed_up(entry: Json) -> tuple[float, float]:
    """As predicted now, and as measured."""
    launch = Launch(entry["launch"])
    with tempfile.TemporaryDirectory() as scratch:
        folders = sources(launch, entry["diff"], Path(scratch)).values()
        old, new = (launch.ask("time", each, "--max-savings=0")["launches"][0]["cycles"] for each in folders)
    before, after = (entry["measured"][side]["cycles"] for side in SIDES)
    return old / new, before / after


def speed_table(entries: list[Json]) -> str:
    pairs = ThreadPoolExecutor(os.cpu_count()).map(speed_up, entries)
    rows = [
        [
            f"`{Path(Launch(entry['launch']).file).stem}`",
            *(f"{entry['measured'][side]['cycles']:,}" for side in SIDES),
            *(f"{ratio:.2f}" for ratio in pair),
        ]
        for entry, pair in sorted(zip(entries, pairs, strict=True), key=lambda each: -each[1][1])
    ]
    return table(["Kernel", "Cycles before", "After", "Predicted speed-up", "Measured"], rows)


def agreement(entries: list[Json]) -> list[str]:
    """How many launches wrote the same words before and after, and how many had each promised figure."""
    measured = [entry["measured"] for entry in entries]
    checks = [[each["words_written"] > 0 and each["words_that_differ"] == 0 for each in measured]]
    checks += [
        [
            all(entry["promised"][side][key] == entry["measured"][side][key] for side in SIDES)
            for entry in entries
            if "promised" in entry
        ]
        for key in COUNTS
    ]
    return [f"{sum(passed)} of {len(passed)}" if passed else "" for passed in checks]


def tables(entries: list[Json]) -> dict[str, str]:
    lists = {"The patch's own": CORPUS / "launches.txt", "Others": CORPUS / "other_launches.txt"}
    groups = {
        name: [entry for entry in entries if Launch(entry["launch"]) in listed(path)]
        for name, path in (lists | {"Full grids": FULL_GRIDS}).items()
    }
    headings = ["Launches", "Same output", "Wavefronts", "Conflicts", "Source page", "Its ideal"]
    return {
        "promises": table(headings, [[name, *agreement(group)] for name, group in groups.items()]),
        "speed-ups": speed_table(groups["Full grids"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prepare", type=Path, metavar="FOLDER")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the tables have changed")
    options = parser.parse_args()
    if options.prepare:
        options.prepare.mkdir(parents=True, exist_ok=True)
        prepare(options.prepare.resolve())
    else:
        publish(
            PAGE,
            tables(json.loads((ROOT / "measurements/patches.json").read_text())),
            options.check,
            TOLERANCE,
        )


if __name__ == "__main__":
    main()

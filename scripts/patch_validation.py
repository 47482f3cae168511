#!/usr/bin/env python3
"""Checks what `fix --patch` promises against a GPU, on the kernels of tests/patches. It needs no GPU itself.

`prepare FOLDER` patches each kernel, and puts the cubins and their launches there for
cuda_validate/patches/measure.py, which makes measurements/patches.json of them.
`replay` applies the patches in that file, checks their counts, and regenerates the table of docs/patches.md.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from validation import ROOT, Json

PAGE = ROOT / "docs/patches.md"
CORPUS = ROOT / "tests/patches"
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
    jobs += [(launch, []) for launch in listed(ROOT / "cuda_validate/patches/full_grids.txt")]
    groups = ThreadPoolExecutor(os.cpu_count()).map(patched, itertools.count(), *zip(*jobs, strict=True))
    (folder / "launches.json").write_text(json.dumps([entry for group in groups for entry in group]))


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    prepare(Path(sys.argv[2]).resolve())

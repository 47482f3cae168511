#!/usr/bin/env python3
"""Checks the recorder and the SASS interpreter against a GPU, on the kernels of cuda_validate/samples.

`compile FOLDER` needs no GPU. It puts cubins there, and rewrites tests/listings.
`measure FOLDER` runs those cubins under `bankmodel record` and ncu, and rewrites measurements/samples.json.
It needs CuPy, Triton and PyTorch.
"""

import argparse
import json
import re
import sys
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent
ROOT = SAMPLES.parents[1]
sys.path.append(str(SAMPLES.parent))
from profiling import COUNTS, gpu_and_driver, output_of, profile  # noqa: E402


def save_listing(cubin: Path, with_lines: bool) -> None:
    """Without the debugging sections, the spacing and the folders of this computer."""
    text = output_of("nvdisasm", *(["-gi"] if with_lines else []), cubin)
    parts = re.split(r"^//-{10,}.*\n", text, flags=re.M)
    text = "".join(part for part in parts if not re.match(r"\s*\.section\s+\.(\w*debug|note)", part))
    text = re.sub(r" inlined at .*", "", text).replace(f'"{SAMPLES}/', '"../../cuda_validate/samples/')
    text = re.sub(r'"/[^"]*/include/', '"toolkit/cuda/include/', text)
    lines = (" ".join(line.split()) for line in text.splitlines())
    (ROOT / "tests" / "listings" / f"{cubin.stem}.sass").write_text(
        "".join(f"{line}\n" for line in lines if line)
    )


def compile_samples(folder: Path, cutlass: Path) -> None:
    flags = ["-cubin", "-lineinfo", "-std=c++17", "--expt-relaxed-constexpr", f"-I{cutlass}"]
    launched = {launch["file"] for launch in json.loads((SAMPLES / "launches.json").read_text())}
    for source in sorted(SAMPLES / name for name in {*launched, "tri_wgmma.ptx"}):
        cubin = folder / f"{source.stem}.cubin"
        compiler = ["nvcc", "-arch=sm_90", *flags] if source.suffix == ".cu" else ["ptxas", "-arch=sm_90a"]
        output_of(*compiler, source, "-o", cubin)
        save_listing(cubin, with_lines=source.stem == "everyday")
    output_of("nvcc", "-arch=sm_80", *flags, SAMPLES / "semantics.cu", "-o", folder / "semantics_sm_80.cubin")
    save_listing(folder / "semantics_sm_80.cubin", with_lines=False)


def checksums(trace: Path) -> list[int]:
    """For each launch, a sum that changes with any lane or address of its loads, stores and atomics."""
    sums: list[int] = []
    for record in map(json.loads, trace.read_text().splitlines()):
        if "op" not in record:
            sums.append(0)
        elif record["op"] != "cp.async":
            first = 1024 * record.get("block_index", 0) + 32 * record.get("warp", 0) + 1
            lanes = enumerate(record.get("addresses", []), first)
            sums[-1] += sum(thread * (address % 1024 + 1) for thread, address in lanes if address is not None)
    return sums


def measure_program(bankmodel: Path, trace: Path, script: str, *arguments: Path) -> list[dict[str, object]]:
    program: list[str | Path] = [sys.executable, SAMPLES / script, *arguments]
    output_of(bankmodel, "record", "-o", trace, "--", *program)
    profiled = profile(program, COUNTS)
    launches = json.loads(output_of(bankmodel, "analyze", trace, "--json"))["launches"]
    with_shared = [figures for figures in profiled if figures["ideal"] > 0]
    return [
        {
            "kernel": launch["name"].split("<")[0],
            "ncu": figures,
            "checksum": checksum,
            "recorded": {name: launch["totals"][name] for name in ("instructions", *COUNTS, "not_modelled")},
        }
        for launch, figures, checksum in zip(launches, with_shared, checksums(trace), strict=True)
    ]


def measure_samples(folder: Path, bankmodel: Path) -> None:
    gpu, driver = gpu_and_driver().split(", ")
    parts = {
        "samples": measure_program(bankmodel, folder / "samples.jsonl", "launch.py", folder),
        "frameworks": measure_program(bankmodel, folder / "frameworks.jsonl", "frameworks.py"),
    }
    origin = json.dumps(
        {"gpu": gpu, "driver": driver, "ncu": output_of("ncu", "--version").splitlines()[-1]}
    )[:-1]
    lists = (f'"{name}": [\n ' + ",\n ".join(map(json.dumps, rows)) + "]" for name, rows in parts.items())
    (ROOT / "measurements" / "samples.json").write_text(",\n".join([origin, *lists]) + "}\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["compile", "measure"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cutlass", type=Path, default=Path("/usr/include"), help="CUTLASS's include folder")
    parser.add_argument("--bankmodel", type=Path, default=ROOT / "build" / "bankmodel")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    if arguments.step == "compile":
        compile_samples(arguments.folder.resolve(), arguments.cutlass.resolve())
    else:
        measure_samples(arguments.folder.resolve(), arguments.bankmodel.resolve())


if __name__ == "__main__":
    main()

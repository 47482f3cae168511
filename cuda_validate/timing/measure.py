"""Times the launches of tables such as measurements/probes.json, and writes each table anew into a folder.

    python measure.py FOLDER TABLE...

It needs a Hopper GPU, nvcc, ncu and CuPy. Cubins that are already in FOLDER are used as they are.
"""

import ctypes
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import cupy
import numpy

sys.path.append(str(Path(__file__).resolve().parents[1]))
from profiling import export, gpu_and_driver, output_of, profile  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
BUFFER_BYTES = 256 << 20
RUNS = 3
FIGURES = {
    "cycles": ["sm__cycles_active.max"],
    "nanoseconds": ["gpu__time_duration.sum"],
    "instructions": ["smsp__inst_executed.sum"],
}

Launch = dict[str, Any]


def cubin_of(launch: Launch, folder: Path) -> Path:
    return folder / Path(launch["file"]).with_suffix(".cubin").name


def tensor_map(form: dict[str, Any], tensor: cupy.ndarray) -> numpy.ndarray:
    kind, size = {"f16": (6, 2), "f32": (7, 4)}[form["type"]]
    room = numpy.zeros(192, numpy.uint8)
    aligned = room[-room.ctypes.data % 64 :][:128]
    sizes, strides = (ctypes.c_uint64 * 2)(*form["dims"]), (ctypes.c_uint64 * 1)(size * form["dims"][0])
    box, steps = (ctypes.c_uint32 * 2)(*form["box"]), (ctypes.c_uint32 * 2)(1, 1)
    swizzle = (form["swizzle"] // 32).bit_length()
    map_at, tensor_at = ctypes.c_void_p(aligned.ctypes.data), ctypes.c_void_p(tensor.data.ptr)
    encode = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled
    assert encode(map_at, kind, 2, tensor_at, sizes, strides, box, steps, 0, swizzle, 0, 0) == 0
    return aligned.view([("bytes", numpy.uint8, 128)])


def launch_all(launches: list[Launch], folder: Path, times: int) -> None:
    """Each kernel takes (out, in, n), then m, a tensor map, or Triton's two pointers to scratch memory."""
    out, source, tensor = (cupy.zeros(BUFFER_BYTES, cupy.uint8) for _ in range(3))
    modules = {path: cupy.RawModule(path=str(path)) for path in {cubin_of(each, folder) for each in launches}}
    for launch in launches:
        kernel = modules[cubin_of(launch, folder)].get_function(launch["kernel"])
        shared = launch.get("dynamic_shared_bytes", 0)
        kernel.max_dynamic_shared_size_bytes = shared
        rest = (cupy.int32(launch["m"]),) if "m" in launch else (tensor, tensor)
        if "tensor_map" in launch or "hopper" in launch["file"] and launch["file"].endswith(".cu"):
            unused = {"type": "f32", "dims": [32, 32], "box": [32, 32], "swizzle": 0}
            rest = (tensor_map(launch.get("tensor_map", unused), tensor),)
        for _ in range(times):
            arguments = (out, source, cupy.int32(launch["n"]), *rest)
            kernel(tuple(launch["grid"]), tuple(launch["block"]), arguments, shared_mem=shared)
    cupy.cuda.Device().synchronize()


def launcher(table: Path, folder: Path, times: int) -> list[str | Path]:
    return [sys.executable, __file__, "--launch", str(times), folder, table]


def runs_of(table: Path, folder: Path, caches: str, times: int) -> list[list[dict[str, int]]]:
    """For each launch, the FIGURES of each of its runs."""
    runs = profile(launcher(table, folder, times), FIGURES, "--cache-control", caches)
    return [runs[first : first + times] for first in range(0, len(runs), times)]


def add_estimated_savings(launches: list[Launch], folder: Path) -> None:
    """What Nsight Compute's rule promises for curing each launch's conflicts."""
    table = folder / "conflicting.json"
    table.write_text(json.dumps(launches))
    sections = (f"--section={name}" for name in ("SourceCounters", "SpeedOfLight", "LaunchStats"))
    rows = export(launcher(table, folder, 1), *sections)
    rule = {int(row["ID"]): row for row in rows if row.get("Rule Name") == "UncoalescedSharedAccess"}
    for number, launch in enumerate(launches):
        percent = float(rule[number]["Estimated Speedup"]) if number in rule else 0
        launch["measured"]["ncu_estimated_saving"] = round(percent / 100, 3)


def measure(table: Path, folder: Path) -> None:
    launches = json.loads(table.read_text())
    for launch in launches:
        if not (cubin := cubin_of(launch, folder)).exists():
            output_of("nvcc", "-std=c++17", "-arch=sm_90a", "-cubin", ROOT / launch["file"], "-o", cubin)
    gpu = gpu_and_driver()
    cold_runs, warm_runs = runs_of(table, folder, "all", RUNS), runs_of(table, folder, "none", 2)
    for launch, cold, warm in zip(launches, cold_runs, warm_runs, strict=True):
        cycles, nanoseconds, instructions = ([run[name] for run in cold] for name in FIGURES)
        launch["measured"] = {
            "cycles": statistics.median(cycles),
            "spread": round((max(cycles) - min(cycles)) / statistics.median(cycles), 3),
            "warm_cycles": warm[1]["cycles"],
            "nanoseconds": statistics.median(nanoseconds),
            "instructions_executed": instructions[0],
            "gpu": gpu,
        }
    if conflicting := [
        each for each in launches if each["kernel"].endswith("_before") and each["grid"] != [1]
    ]:
        add_estimated_savings(conflicting, folder)
    (folder / table.name).write_text("[\n " + ",\n ".join(map(json.dumps, launches)) + "\n]\n")


def main() -> None:
    if sys.argv[1] == "--launch":
        launch_all(json.loads(Path(sys.argv[4]).read_text()), Path(sys.argv[3]), int(sys.argv[2]))
        return
    for table in sys.argv[2:]:
        measure(Path(table), Path(sys.argv[1]))


if __name__ == "__main__":
    main()

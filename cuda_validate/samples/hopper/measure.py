"""Runs the kernels of machinery.cu and tri_specialised.ptx, and prints measurements/machinery.json.

It needs a Hopper GPU, nvcc, ncu and CuPy. With --launch FOLDER it only runs the cubins there.
"""

import ctypes
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import cupy
import numpy

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1]))
from profiling import COUNTS, gpu_and_driver, output_of, profile  # noqa: E402
from samples.launch import words  # noqa: E402

OUTPUT_WORDS = 1024
FIGURES = {"wavefronts": COUNTS["source_wavefronts"], "source_ideal": COUNTS["ideal"]}


def launch_of(kernel: str, grid: list[int], block: int, n: int, **more: object) -> dict[str, Any]:
    shape = {"grid": grid, "block": [block], "dynamic_shared_bytes": 0}
    return {"file": "machinery.cu", "kernel": kernel, **shape, "n": n, "input": "random:1", **more}


def map_of(rows: int) -> dict[str, object]:
    return {"type": "u32", "dims": [80, 60], "box": [16, rows], "swizzle": 64, "input": "random:2"}


LAUNCHES = [
    launch_of("wide_tiles", [1], 256, 0),
    launch_of("whole_grid", [6], 64, 3),
    launch_of("handover", [1], 128, 0),
    launch_of("small_tiles", [1], 64, 0),
    launch_of("zero_filling", [1], 32, 0),
    launch_of("pipeline", [1], 128, 7),
    launch_of("dropping", [1], 96, 0),
    launch_of("pending", [1], 32, 9),
    launch_of("launch_facts", [6, 4], 32, 0, dynamic_shared_bytes=1000),
    launch_of("round_trip", [1], 128, 7, tensor_map=map_of(32)),
    launch_of("bulk_reductions", [1], 128, 0),
    launch_of("multicast", [8], 64, 5, tensor_map=map_of(8)),
    launch_of("next_door", [6], 64, 0),
    launch_of("wide_atomics", [1], 32, 0),
    launch_of("other_products", [1], 256, 10),
    launch_of(
        "tri_specialised",
        [3],
        384,
        320,
        file="tri_specialised.ptx",
        dynamic_shared_bytes=131672,
        input="zeros",
    ),
]


def tensor_map(form: dict[str, Any], tensor: cupy.ndarray) -> numpy.ndarray:
    room = numpy.zeros(192, numpy.uint8)
    aligned = room[-room.ctypes.data % 64 :][:128]
    sizes, strides = (ctypes.c_uint64 * 2)(*form["dims"]), (ctypes.c_uint64 * 1)(4 * form["dims"][0])
    box, steps = (ctypes.c_uint32 * 2)(*form["box"]), (ctypes.c_uint32 * 2)(1, 1)
    u32, swizzle = 2, (form["swizzle"] // 32).bit_length()
    map_at, tensor_at = ctypes.c_void_p(aligned.ctypes.data), ctypes.c_void_p(tensor.data.ptr)
    encode = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled
    assert encode(map_at, u32, 2, tensor_at, sizes, strides, box, steps, 0, swizzle, 0, 0) == 0
    return aligned.view([("bytes", numpy.uint8, 128)])


def checksum_after(launch: dict[str, Any], folder: Path) -> int:
    module = cupy.RawModule(path=str(folder / f"{launch['file']}.cubin"))
    kernel = module.get_function(launch["kernel"])
    kernel.max_dynamic_shared_size_bytes = launch["dynamic_shared_bytes"]
    form = launch.get("tensor_map", map_of(8))
    out, source, tensor = words("zeros"), words(launch["input"]), words(form["input"])
    # Triton's last two arguments point to scratch memory.
    rest = (tensor, tensor) if launch["file"].endswith(".ptx") else (tensor_map(form, tensor),)
    kernel.kernel(
        tuple(launch["grid"]),
        tuple(launch["block"]),
        (out, source, cupy.int32(launch["n"]), *rest),
        shared_mem=launch["dynamic_shared_bytes"],
        enable_cooperative_groups=launch["kernel"] == "whole_grid",
    )
    checksum = 0
    for word in out[:OUTPUT_WORDS].tolist():
        checksum = (checksum * 31 + word) % 2**32
    return checksum


def measure(folder: Path) -> None:
    for file in {launch["file"] for launch in LAUNCHES}:
        output_of(
            "nvcc",
            "-std=c++17",
            "-arch=sm_90a",
            "-lineinfo",
            "-cubin",
            HERE / file,
            "-o",
            folder / f"{file}.cubin",
        )
    program = [sys.executable, str(HERE / "measure.py"), "--launch", str(folder)]
    checksums = json.loads(output_of(*program))
    names = "|".join(launch["kernel"] for launch in LAUNCHES)
    profiled = profile(program, FIGURES, "-k", f"regex:^({names})$")
    gpu = gpu_and_driver()
    lines = []
    for launch, checksum, figures in zip(LAUNCHES, checksums, profiled, strict=True):
        lines.append(json.dumps(launch | {"measured": figures | {"output": checksum, "gpu": gpu}}))
    print("[\n " + ",\n ".join(lines) + "\n]")


def main() -> None:
    if sys.argv[1:2] == ["--launch"]:
        print([checksum_after(launch, Path(sys.argv[2])) for launch in LAUNCHES])
        return
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))


if __name__ == "__main__":
    main()

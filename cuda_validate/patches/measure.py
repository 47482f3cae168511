"""Runs the old and the patched kernels that `scripts/patch_validation.py prepare` left in a folder.

    python measure.py FOLDER > measurements/patches.json

It needs a Hopper GPU, ncu and CuPy.
"""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

import cupy
import cupyx.profiler
import numpy

sys.path.append(str(Path(__file__).resolve().parents[1]))
from profiling import COUNTS, gpu_and_driver, profile  # noqa: E402
from samples.launch import words  # noqa: E402

SIDES = ("before", "after")
BUFFER_BYTES = 128 << 20
SEED = 20270101
RUNS = 3
OURS = ("--profile-from-start", "off")

Json = dict[str, Any]


def buffer_for(argument: Json, number: int) -> cupy.ndarray:
    """Keys are those that `fix` was given. Reals are new ones, from -1 to 1."""
    kind = numpy.dtype(argument["type"])
    if kind == numpy.uint32:
        return words(f"random:{argument['value'] or SEED}", BUFFER_BYTES // kind.itemsize)
    return (2 * cupy.random.default_rng(SEED + number).random(BUFFER_BYTES // kind.itemsize) - 1).astype(kind)


def arguments_of(run: Json) -> list[Any]:
    return [
        buffer_for(each, number) if each["is_buffer"] else numpy.dtype(each["type"]).type(each["value"])
        for number, each in enumerate(run["arguments"])
    ]


def buffers_after(run: Json, side: str, folder: Path, times: int = 1) -> list[cupy.ndarray]:
    kernel = cupy.RawModule(path=str(folder / run["cubins"][side])).get_function(run["symbol"])
    arguments = arguments_of(run)
    with cupyx.profiler.profile():
        for _ in range(times):
            kernel(tuple(run["grid"]), tuple(run["block"]), tuple(arguments), shared_mem=run["shared"])
        cupy.cuda.Device().synchronize()
    return as_words(arguments)


def as_words(arguments: list[Any]) -> list[cupy.ndarray]:
    return [each.view(cupy.uint32) for each in arguments if isinstance(each, cupy.ndarray)]


def differences(first: list[cupy.ndarray], second: list[cupy.ndarray]) -> int:
    return sum(int(cupy.count_nonzero(one != other)) for one, other in zip(first, second, strict=True))


def outputs(run: Json, folder: Path) -> Json:
    old, new = (buffers_after(run, side, folder) for side in SIDES)
    return {
        "words_written": differences(as_words(arguments_of(run)), old),
        "words_that_differ": differences(old, new),
    }


def measure(entries: list[Json], folder: Path) -> None:
    program = [sys.executable, __file__, str(folder)]
    counts = iter(profile([*program, "1"], COUNTS, *OURS))
    times = iter(profile([*program, str(RUNS)], {"cycles": ["sm__cycles_active.max"]}, *OURS))
    origin = {"gpu": gpu_and_driver(), "seed": SEED}
    for entry in entries:
        entry["measured"] = outputs(entry.pop("run"), folder)
        for side in SIDES if "promised" in entry else ():
            cycles = statistics.median(next(times)["cycles"] for _ in range(RUNS))
            entry["measured"][side] = next(counts) | {"cycles": cycles}
        entry["measured"] |= origin
    print("[\n " + ",\n ".join(map(json.dumps, entries)) + "\n]")


def main() -> None:
    folder = Path(sys.argv[1])
    entries = json.loads((folder / "launches.json").read_text())
    if len(sys.argv) == 2:
        measure(entries, folder)
        return
    for entry in entries:
        for side in SIDES if "promised" in entry else ():
            buffers_after(entry["run"], side, folder, int(sys.argv[2]))


if __name__ == "__main__":
    main()

"""Launches each kernel of launches.json once, from the cubins in the given folder. It needs CuPy."""

import json
import sys
from pathlib import Path

import cupy


def words(contents: str, count: int = 1 << 20) -> cupy.ndarray:
    """What `--arg 1=zeros` or `--arg 1=random:SEED` puts in a buffer."""
    if contents == "zeros":
        return cupy.zeros(count, cupy.uint32)
    state = cupy.arange(1, count + 1, dtype=cupy.uint64) * cupy.uint64(0x9E3779B97F4A7C15)
    state += int(contents.split(":")[1])
    state = (state ^ (state >> 30)) * cupy.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> 27)) * cupy.uint64(0x94D049BB133111EB)
    return ((state ^ (state >> 31)) >> 32).astype(cupy.uint32)


def main() -> None:
    for launch in json.loads((Path(__file__).parent / "launches.json").read_text()):
        cubin = (Path(sys.argv[1]) / launch["file"]).with_suffix(".cubin")
        kernel = cupy.RawModule(path=str(cubin)).get_function(launch["kernel"])
        out, source = words("zeros"), words(launch["input"])
        # Triton adds two pointers to scratch memory, which these kernels do not use.
        arguments = (out, source, cupy.int32(launch["n"]), out, out)
        kernel(tuple(launch["grid"]), tuple(launch["block"]), arguments, shared_mem=launch["shared"])
        cupy.cuda.Device().synchronize()


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures what wgmma, TMA, mbarriers and remote accesses take from the banks of a Hopper GPU.

`compile FOLDER` needs no GPU, and puts cubins there. `measure FOLDER` runs them, alone and under ncu, and
rewrites wgmma.jsonl and units.jsonl of measurements/. It needs CuPy.
"""

import argparse
import ctypes
import json
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1]))
from profiling import gpu_and_driver, output_of, profile  # noqa: E402

Json = dict[str, Any]

SHARED_BYTES = 200 * 1024
DESCRIPTORS = 256  # pairs of them in a launch
REPEATS = 16  # of each pair
# K of the dense shape, the operand types, and whether the operands can be scaled and transposed.
TYPES = {
    "f16": (16, "f32.f16.f16", True, True),
    "bf16": (16, "f32.bf16.bf16", True, True),
    "tf32": (8, "f32.tf32.tf32", True, False),
    "fp8": (32, "f32.e4m3.e5m2", True, False),
    "s8": (32, "s32.s8.s8", False, False),
    "b1": (256, "s32.b1.b1.and.popc", False, False),
}
INACTIVE = 0xFFFFFFFF

WAVEFRONTS, CONFLICTS = "l1tex__data_pipe_lsu_wavefronts", "l1tex__data_bank_conflicts"
WGMMA_METRICS = {
    "wavefronts": f"{WAVEFRONTS}_mem_shared_op_gmma.sum",
    "conflicts": f"{CONFLICTS}_pipe_lsu_mem_shared_op_gmma.sum",
    "source_wavefronts": "memory_l1_wavefronts_shared",
    "source_ideal": "memory_l1_wavefronts_shared_ideal",
}
UNIT_METRICS = {
    "shared_wavefronts": f"{WAVEFRONTS}_mem_shared.sum",
    "shared_conflicts": f"{CONFLICTS}_pipe_lsu_mem_shared.sum",
    "lgds_wavefronts": f"{WAVEFRONTS}_mem_lgds.sum",
    "gds_conflicts": f"{CONFLICTS}_pipe_lsu_mem_gds.sum",
    "dshared_sectors": "l1tex__t_sectors_pipe_lsu_mem_dshared.sum",
    "bank_reads": "l1tex__data_bank_reads.sum",
    "bank_writes": "l1tex__data_bank_writes.sum",
}
# What keeps the banks busy beside an operation: its lane stride, its block, and whether it stores.
RIVALS = {
    "loads": (16, 0, 0),
    "conflicting_loads": (128, 0, 0),
    "stores": (16, 0, 1),
    "target_loads": (16, 1, 0),
    "target_stores": (16, 1, 1),
}


@dataclass
class Form:
    """One wgmma instruction."""

    type: str
    n: int
    sparse: bool
    a_in_registers: bool
    transposed: tuple[bool, bool]

    def instruction(self) -> str:
        k, types, scales, transposes = TYPES[self.type]
        operands = ["{" + ",".join(f"d{i}" for i in range(self.n // 2)) + "}"]
        operands += ["{x,x,x,x}" if self.a_in_registers else "a", "b"]
        operands += ["pairs", "0", "1"] if self.sparse else ["1"]
        operands += ["1", "1"] if scales else []
        operands += [str(int(each)) for each in self.transposed[self.a_in_registers :] if transposes]
        shape = f"m64n{self.n}k{k * (1 + self.sparse)}"
        return f"wgmma.mma_async{'.sp' * self.sparse}.sync.aligned.{shape}.{types} {', '.join(operands)};\n"

    def kernel(self, name: str) -> str:
        accumulators = range(self.n // 2)
        return f""".visible .entry {name}(.param .u64 table_in, .param .u64 cycles_in) .maxntid 128, 1, 1 {{
.reg .b32 d<128>, x, pairs, left, start, end; .reg .b64 table, cycles, a, b; .reg .pred p;
ld.param.u64 table, [table_in]; ld.param.u64 cycles, [cycles_in]; mov.u32 left, {DESCRIPTORS};
mov.u32 x, %tid.x; mov.b32 pairs, 0x44444444; {"".join(f"mov.b32 d{i}, 0; " for i in accumulators)}
again: .pragma "nounroll";
ld.global.v2.u64 {{a, b}}, [table]; setp.eq.u64 p, a, 0; @p trap;
bar.sync 0; bar.sync 0; mov.u32 start, %clock; wgmma.fence.sync.aligned;
{self.instruction() * REPEATS}wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
bar.sync 0; bar.sync 0; mov.u32 end, %clock; sub.u32 end, end, start; st.global.u32 [cycles], end;
add.u64 table, table, 16; add.u64 cycles, cycles, 4;
sub.u32 left, left, 1; setp.ne.u32 p, left, 0; @p bra.uni again;
{"".join(f"st.global.u32 [cycles+{4 * i}], d{i}; " for i in accumulators)}
ret; }}
"""


def forms(seed: int) -> list[Form]:
    chance = random.Random(seed)
    found = []
    for name, (_, _, scales, transposes) in TYPES.items():
        for sparse in (False, True)[: 1 if name == "b1" else 2]:
            for a_in_registers in (False, True):
                step = 8 if scales else 16
                sizes = [8, chance.choice([16, 24, 32]), chance.randrange(48, 256, step), 256]
                for n in sizes + (sizes[:3] if transposes else []):
                    flips = [transposes and chance.random() < 0.5 for _ in "ab"]
                    found.append(
                        Form(name, n, sparse, a_in_registers, (flips[0] and not a_in_registers, flips[1]))
                    )
    return found


def descriptor(chance: random.Random) -> int:
    """Any swizzle and base offset, with a start and strides that are 0, aligned, odd or arbitrary."""

    def units(most: int) -> int:
        return chance.choice(
            [0, 1, 1 << chance.randrange(8), chance.randrange(most) | 1, chance.randrange(most)]
        )

    start = 64 + chance.choice([units(1024), 64 * chance.randrange(16)])
    base_offset = chance.choice([0, chance.randrange(8)])
    return start | units(128) << 16 | units(128) << 32 | base_offset << 49 | chance.randrange(4) << 62


@dataclass
class Operation:
    """One kernel of contend.cu, with its addresses."""

    kernel: str
    offsets: list[int]
    bytes: int = 0
    box: list[int] = field(default_factory=list)  # bytes in a row, rows, and swizzle

    @property
    def rounds(self) -> int:
        return 16 if self.bytes else 8

    @property
    def executions(self) -> int:
        return 16 * self.rounds * (1 if self.bytes else 8)

    def statement(self) -> Json:
        unit, action, *width = self.kernel.split("_")
        if self.bytes:
            tile = {
                "bytes": self.bytes,
                "address": self.offsets[0],
                "swizzle": self.box[2] if self.box else 0,
            }
            return {"op": f"tma_{action}", "tiles": [tile]}
        lanes = {"addresses": [None if each == INACTIVE else each for each in self.offsets]}
        if unit == "mbarrier":
            return {"op": unit, "access": "load" if action == "wait" else "atomic", **lanes}
        access = {"access": action} if action in ("load", "store") else {"access": "atomic", "kind": action}
        return {"op": unit, **access, "width": int(width[0]), **lanes}


def lane_patterns(chance: random.Random, width: int, scattered: int) -> Iterator[list[int]]:
    for stride in sorted({0, width, 2 * width, 32, 64, 128, 128 + width}):
        yield [lane * stride for lane in range(32)]
    yield [0] + [INACTIVE] * 31
    yield [lane // 2 * width for lane in range(32)]
    yield [(lane + 1) * width for lane in range(32)]
    for _ in range(scattered):
        units, share = chance.choice([8, 32, 128, 1024]), chance.choice([0.3, 1, 1])
        yield [
            width * chance.randrange(units) if lane == 0 or chance.random() < share else INACTIVE
            for lane in range(32)
        ]


def operations(seed: int) -> list[Operation]:
    chance = random.Random(seed)
    found = []
    for name in ("load_4", "load_8", "load_16", "store_4", "store_8", "store_16", "add_4", "cas_4"):
        found += [
            Operation(f"remote_{name}", each) for each in lane_patterns(chance, int(name.split("_")[1]), 8)
        ]
    for name in ("arrive", "wait"):
        found += [Operation(f"mbarrier_{name}", each) for each in lane_patterns(chance, 8, 6)]
    alone = [INACTIVE] * 31
    for way in ("load", "store"):
        for offset, size in ((0, 16384), (0, 2048), (16, 8192), (64, 8192), (0, 256), (0, 16)):
            found.append(Operation(f"bulk_{way}", [offset, *alone], size))
        for row, swizzle in (
            (256, 0),
            (128, 0),
            (128, 128),
            (64, 0),
            (64, 64),
            (64, 128),
            (32, 32),
            (32, 0),
            (16, 0),
        ):
            found.append(Operation(f"tensor_{way}", [0, *alone], 64 * row, [row, 64, swizzle]))
    return found


def compile_kernels(folder: Path, seed: int) -> None:
    header = ".version 8.3\n.target sm_90a\n.address_size 64\n"
    kernels = (form.kernel(f"form_{number}") for number, form in enumerate(forms(seed)))
    (folder / "wgmma.ptx").write_text(header + "".join(kernels))
    output_of("ptxas", "-arch=sm_90a", folder / "wgmma.ptx", "-o", folder / "wgmma.cubin")
    output_of(
        "nvcc",
        "-arch=sm_90",
        "-cubin",
        Path(__file__).with_name("contend.cu"),
        "-o",
        folder / "contend.cubin",
    )


def tensor_map(address: int, row: int, rows: int, swizzle: int) -> bytes:
    """Of bytes, in rows 512 apart."""
    room = ctypes.create_string_buffer(256)
    place = ctypes.addressof(room) + -ctypes.addressof(room) % 128
    wide, narrow = ctypes.c_uint64 * 2, ctypes.c_uint32 * 2
    status = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        *(ctypes.c_void_p(place), 0, 2, ctypes.c_void_p(address), wide(512, 256), wide(512, 0)),
        *(narrow(row, rows), narrow(1, 1), 0, [0, 32, 64, 128].index(swizzle), 0, 0),
    )
    if status != 0:
        sys.exit(f"cuTensorMapEncodeTiled failed with status {status}")
    return ctypes.string_at(place, 128)


def launch_wgmma(folder: Path, seed: int, timed: bool) -> Iterator[Json]:
    import cupy

    module = cupy.RawModule(path=str(folder / "wgmma.cubin"))
    chance = random.Random(seed)
    cycles = cupy.empty(DESCRIPTORS + 128, "u4")
    for number in range(len(forms(seed))):
        kernel = module.get_function(f"form_{number}")
        kernel.max_dynamic_shared_size_bytes = SHARED_BYTES
        table = cupy.array([descriptor(chance) for _ in range(2 * DESCRIPTORS)], "u8")
        kernel((1,), (128,), (table, cycles), shared_mem=SHARED_BYTES)
        each = cycles.get().tolist()[1:DESCRIPTORS]  # the first fills the instruction cache
        yield {"least_cycles": min(each), "most_cycles": max(each)} if timed else {}


def launch_units(folder: Path, seed: int, timed: bool) -> Iterator[Json]:
    import cupy

    module = cupy.RawModule(path=str(folder / "contend.cubin"))
    memory, cycles = cupy.empty(1 << 20, "u1"), cupy.empty(64, "u4")
    maps = []  # TMA caches a map by its address, so none is freed

    def time(operation: Operation, rounds: int, rival: tuple[int, int, int] | None) -> int:
        """The cycles of the rival, or else of the operations."""
        kernel = module.get_function(operation.kernel)
        kernel.max_dynamic_shared_size_bytes = SHARED_BYTES
        beside = [8192 * 16 // rival[0], *rival] if rival else [0, 0, 0, 0]
        setup = cupy.array([*operation.offsets, rounds, operation.bytes, *beside], "u4")
        maps.append(
            cupy.array(list(tensor_map(memory.data.ptr, *operation.box) if operation.box else b"0"), "u1")
        )
        for _ in range(2 if timed else 1):
            kernel((2,), (512,), (setup, memory, maps[-1], cycles), shared_mem=SHARED_BYTES)
        first = 16 * rival[1] if rival else 8
        return int(max(cycles.get().tolist()[first : first + 8]))

    for each in operations(seed):
        cycles_of = {"alone": time(each, each.rounds, None)}
        for name, rival in RIVALS.items() if timed else []:
            cycles_of[name] = time(each, each.rounds, rival) - time(each, 0, rival)
        yield {name: round(total / each.executions, 1) for name, total in cycles_of.items()}


def counters_of(folder: Path, seed: int, part: str, metrics: dict[str, str]) -> list[dict[str, int]]:
    """The counters of each launch."""
    program: list[str | Path] = [sys.executable, __file__, part, folder, "--seed", str(seed)]
    ours = "regex:form_|remote_|mbarrier_|bulk_|tensor_"
    return profile(
        program, {key: [name] for key, name in metrics.items()}, "--cache-control", "none", "-k", ours
    )


def wgmma_launches(folder: Path, seed: int, origin: Json) -> Iterator[Json]:
    counted = counters_of(folder, seed, "wgmma", WGMMA_METRICS)
    for form, counters, cycles in zip(forms(seed), counted, launch_wgmma(folder, seed, True), strict=True):
        shape = {"n": form.n, "sparse": form.sparse, "a_in_registers": form.a_in_registers}
        yield {
            "name": form.instruction().split()[0],
            "measured": origin | counters,
            "meta": {"transposed": form.transposed, **cycles},
            "accesses": [{"op": "wgmma", **shape, "repeat": DESCRIPTORS * REPEATS}],
        }


def unit_launches(folder: Path, seed: int, origin: Json) -> Iterator[Json]:
    """`meta` has figures for one execution: the counters, its own cycles, and those that each rival lost."""
    counted = counters_of(folder, seed, "units", UNIT_METRICS)
    for each, totals, cycles in zip(operations(seed), counted, launch_units(folder, seed, True), strict=True):
        counters = {name: round(total / each.executions, 2) for name, total in totals.items()}
        statement = each.statement()
        if statement["op"] == "remote":
            statement["measured"] = {
                "sectors": round(counters["dshared_sectors"]),
                "saturated_cycles": cycles["alone"],
            }
        elif statement["op"] == "tma_store":
            statement["measured"] = {"saturated_cycles": cycles["alone"]}
        meta = {"counters": counters, "cycles": cycles} | ({"box": each.box} if each.box else {})
        yield {"name": each.kernel, "measured": origin, "meta": meta, "accesses": [statement]}


def measure(folder: Path, seed: int, output: Path, only: str | None) -> None:
    gpu, driver = gpu_and_driver().split(", ")
    origin = {"gpu": gpu, "driver": driver, "source": "cuda_validate/units/units.py", "seed": seed}
    for name, launches in (("units", unit_launches), ("wgmma", wgmma_launches)):
        if only not in (None, name):
            continue
        lines = [
            json.dumps(launch, separators=(",", ":")) + "\n" for launch in launches(folder, seed, origin)
        ]
        (output / f"{name}.jsonl").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "step", choices=["compile", "measure", "wgmma", "units"], help="ncu runs the last two"
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=20261226)
    parser.add_argument("--output", type=Path, default=Path(__file__).resolve().parents[2] / "measurements")
    parser.add_argument("--only", choices=["wgmma", "units"], help="measure for one of the files")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(exist_ok=True)
    if arguments.step == "compile":
        compile_kernels(folder, arguments.seed)
    elif arguments.step == "measure":
        measure(folder, arguments.seed, arguments.output, arguments.only)
    else:
        list((launch_wgmma if arguments.step == "wgmma" else launch_units)(folder, arguments.seed, False))


if __name__ == "__main__":
    main()

"""What nvcc makes of the kernels that hold restarts in registers. It needs no GPU, and times nothing."""

import importlib.metadata
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.command import Data

ROOT = Path(__file__).parents[2]
SOLVER = ROOT / "kernels/cuda/register_solver.cuh"
# The rank, the threads of a restart, and the tile's sides.
KERNEL = r"restarts_in_registers\w*?RegisterSolverILi(\d+)ELi(\d+)ELi(\d+)ELi(\d+)E"
# What an iteration leaves out: rare steps, and those of momentum.
LEFT_OUT = {"normalize", "extrapolate"}


def function_of_each_line() -> list[str]:
    names = [""]
    for line in SOLVER.read_text().splitlines():
        begun = re.match(r"  \S*\s?SNMF_MATH [^(]*?(\w+)\(", line)
        names.append(begun[1] if begun else names[-1])
    return names


def count_iteration(listing: str) -> Counter[str]:
    """Each instruction is counted once, so that is one sweep of each factor, and one pass of a projection."""
    names = function_of_each_line()
    counts: Counter[str] = Counter()
    callers: set[str] = set()
    for marks, _instruction in re.findall(r"((?:\s*//## File .*\n)*)(?:\.L_\w+:\n)*\s+(/\*[0-9a-f]{4,}\*/)", listing):
        if marks:
            callers = {names[int(line)] for line in re.findall(rf'{SOLVER.name}", line (\d+)', marks)}
        if "iterate" in callers and not callers & LEFT_OUT:
            side = "longer" if "update_longer" in callers else "shorter"
            counts[f"projecting_{side}" if "project" in callers else "free"] += 1
    return counts


def cases_of(source: Path, cubin: Path) -> Iterator[dict[str, object]]:
    flags = ["-std=c++20", "-O2", "-arch=sm_90", "-cubin", "-lineinfo", "-Xptxas=-v", f"-I{ROOT}", f"-I{ROOT}/include"]
    report = subprocess.run(["nvcc", *flags, source, "-o", cubin], check=True, capture_output=True, text=True).stderr
    nvdisasm = next(file for file in importlib.metadata.files("nvidia-cuda-nvdisasm") or () if file.name == "nvdisasm")
    listing = subprocess.check_output([nvdisasm.locate(), "--print-line-info-inline", "-c", cubin], text=True)
    sections = {re.findall(KERNEL, part)[0]: part for part in listing.split(".section\t.text.")[1:]}
    for entry in report.split("Compiling entry function")[1:]:
        sizes = re.findall(KERNEL, entry)[0]
        rank, threads, shorter, longer = map(int, sizes)
        yield {
            "tile": f"{shorter} x {longer}",
            "rank": rank,
            "threads": threads,
            "registers": int(re.findall(r"Used (\d+) registers", entry)[0]),
            "spilled_bytes": sum(map(int, re.findall(r"(\d+) bytes spill stores", entry))),
            "instructions": dict(count_iteration(sections[sizes])),
        }


def measure(_program: Path, _data: Data) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as name:
        for source in sorted(ROOT.glob("kernels/cuda/register_tile_*.cu")):
            yield from cases_of(source, Path(name, "tile.cubin"))

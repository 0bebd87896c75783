"""Time an iteration and peak memory on Yale B at rank 100, and on a generated set ten times its size."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.command import ONE_CORE, Data, timed

RANK = 100


def iteration_seconds(program: Path, path: Path, flags: str, iterations: int) -> tuple[float, float]:
    """And peak megabytes. The difference of two runs leaves out the start and the final check."""
    settings = [*ONE_CORE, *flags.split(), "--path", "general", "--tol", "0"]
    short, long = (
        timed([program, "factorize", path, *settings, "--max-iter", str(count)]) for count in (1, 1 + iterations)
    )
    return (long.summary["solve_seconds"] - short.summary["solve_seconds"]) / iterations, long.peak_megabytes


def case(program: Path, name: str, path: Path, iterations: int) -> dict[str, object]:
    rows, columns = np.load(path, mmap_mode="r").shape
    seconds, peak = iteration_seconds(program, path, f"--rank {RANK} --sparseness-w 0.75", iterations)
    return {
        "work": name,
        "shape": (rows, columns),
        "seconds_an_iteration": round(seconds, 4),
        "peak_megabytes": round(peak),
        "x_in_float32_megabytes": round(4e-6 * rows * columns),
        "factors_in_float32_megabytes": round(4e-6 * (rows + columns) * RANK),
    }


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    yield case(program, "Yale B", data.yale, 40)
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "x.npy"
        np.save(
            path,
            random.random((8064, RANK), dtype=np.float32) ** 8 @ random.random((RANK, 24140), dtype=np.float32),
        )
        yield case(program, "Ten times its size", path, 14)

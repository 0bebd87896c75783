"""Runs the snmf command, and checks its result in float64 before any time is believed."""

import csv
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Arguments = list[str | Path]

# With "cuda", snmf and the PyTorch peers run on the same card.
DEVICE = os.environ.get("SNMF_BENCH_DEVICE", "cpu")
SEEDS = range(3)
# Another build of the command to compare with, such as the last release.
EARLIER = Path(os.environ["SNMF_BENCH_EARLIER"]) if "SNMF_BENCH_EARLIER" in os.environ else None
ONE_CORE = ["--threads", "1", "--device", "cpu"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]


@dataclass(frozen=True)
class Data:
    """The faces have one in each column, and a maximum of 1."""

    cbcl: Array
    orl: Array
    articles: Path
    yale: Path
    folder: Path


@dataclass(frozen=True)
class Fit:
    error: float
    seconds: float
    iterations: list[int]
    errors: list[float]
    w: Array
    h: Array


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    summary: dict[str, Any]


def timed(command: Sequence[str | Path], out: Path | None = None) -> Run:
    """A whole command, from the program's start to its end. Its folder is kept only if `out` names it."""
    with tempfile.TemporaryDirectory() as name:
        peak, out = Path(name, "peak"), out or Path(name, "out")
        start = time.perf_counter()
        # A child of this process would be charged with PyTorch's memory.
        subprocess.run(["time", "-f", "%M", "-o", peak, *command, "--out", out], check=True, capture_output=True)
        seconds = time.perf_counter() - start
        return Run(seconds, int(peak.read_text()) * 1024 / 1e6, json.loads((out / "summary.json").read_text()))


def beside_earlier(program: Path, work: str, arguments: Arguments) -> dict[str, object]:
    runs = {name: timed([each, *arguments]) for name, each in (("snmf", program), ("earlier", EARLIER)) if each}
    return {
        "work": work,
        "seconds": {name: round(run.seconds, 1) for name, run in runs.items()},
        "errors": {name: run.summary.get("relative_error") for name, run in runs.items()},
    }


def spread(values: list[float]) -> dict[str, float]:
    figures = {"median": statistics.median(values), "least": min(values), "most": max(values)}
    return {name: float(f"{value:.4g}") for name, value in figures.items()}


def checked_error(x: Array, w: Array, h: Array, sparseness_w: float | None, tolerance: float) -> float:
    """The relative error of factors that must be feasible."""
    if not ((w >= 0).all() and (h >= 0).all()):
        raise ValueError("a factor is negative or NaN")
    if sparseness_w is not None:
        root = np.sqrt(len(w))
        actual = (root - w.sum(axis=0) / np.linalg.norm(w, axis=0)) / (root - 1)
        if not (abs(actual - sparseness_w) <= tolerance).all():
            raise ValueError(f"the sparseness is {actual}, not {sparseness_w}")
    return float(np.linalg.norm(x - w @ h) / np.linalg.norm(x))


def factorize(program: Path, x: Array, **settings: float | str | None) -> Fit:
    """Settings are config keys. The job has one CPU thread, with no verdict, unless they say otherwise."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "x.npy", x.astype(np.float32))
        config = {"input": "x.npy", "device": DEVICE, "threads": 1, "verdict": "never", **settings}
        (folder / "job.json").write_text(json.dumps(config))
        out = folder / "out"
        subprocess.run([program, "run", folder / "job.json", "--out", out], check=True, capture_output=True)
        sparseness_w = settings.get("sparseness_w")
        target = None if sparseness_w is None else float(sparseness_w)
        with (out / "restarts.csv").open() as file:
            rows = list(csv.DictReader(file))
        w, h = np.load(out / "W.npy"), np.load(out / "H.npy")
        return Fit(
            checked_error(x, w, h, target, 1e-5),
            json.loads((out / "summary.json").read_text())["solve_seconds"],
            [int(row["iterations"]) for row in rows],
            [float(row["relative_error"]) for row in rows],
            w,
            h,
        )

"""Certificates and bands: whole commands on one thread, each proof checked by snmf verify."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.command import SEEDS, Array, Data, factorize, spread
from bench.solvers.studies import PHASE_MAP


def timed(program: Path, out: Path, *arguments: str | Path) -> tuple[float, dict[str, Any]]:
    start = time.perf_counter()
    command = [program, *arguments, "--threads", "1", "--device", "cpu", "--out", out]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, json.loads((out / "summary.json").read_text())


def certify(program: Path, w: Array, h: Array, verdict: str, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "w.npy", w)
        np.save(folder / "h.npy", h)
        seconds, summary = timed(
            program, folder / "out", "certify", "--w", folder / "w.npy", "--h", folder / "h.npy", *flags
        )
        if summary["verdict"] != verdict:
            raise ValueError(f"the verdict is {summary['verdict']}, not {verdict}")
        subprocess.run([program, "verify", folder / "out"], check=True, capture_output=True)
        return seconds


def sparse_rows(program: Path, rows: Array, sparseness: float) -> Array:
    with tempfile.TemporaryDirectory() as name:
        given, projected = Path(name, "given.npy"), Path(name, "projected.npy")
        np.save(given, rows)
        flags = ["--sparseness", str(sparseness), "--along", "rows"]
        subprocess.run([program, "project", given, *flags, "--out", projected], check=True, capture_output=True)
        return np.asarray(np.load(projected))


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as name:
        _, summary = timed(program, Path(name, "out"), "run", PHASE_MAP)
    yield {"case": "phase map", **{key: summary[key] for key in ("verdicts", "solve_seconds", "analysis_seconds")}}

    randoms = [np.random.default_rng(seed) for seed in SEEDS]
    for sparseness in (0.25, 0.3):
        factors = [(r.random((30, 10)), sparse_rows(program, r.random((10, 1000)), sparseness)) for r in randoms]
        seconds = [certify(program, w, h, "unique", "--fixed", "h") for w, h in factors]
        yield {"case": "rank 10, 1000 samples", "sparseness_h": sparseness, "seconds": spread(seconds)}

    fits = [factorize(program, data.cbcl, rank=49, sparseness_w=0.85, seed=seed) for seed in SEEDS]
    seconds = [certify(program, fit.w, fit.h, "unique", "--fixed", "w") for fit in fits]
    yield {"case": "CBCL, rank 49, s_W 0.85", "seconds": spread(seconds)}

    flags = ("--fixed", "none", "--restarts", "0", "--bands")
    seconds = [certify(program, r.random((100, 4)), r.random((4, 200)), "not_unique", *flags) for r in randoms]
    yield {"case": "bands at rank 4, 100 x 200", "seconds": spread(seconds)}

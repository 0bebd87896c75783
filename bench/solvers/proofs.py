"""Certificates and bands: whole commands on one thread, each proof checked by snmf verify."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.command import ONE_CORE, SEEDS, Array, Data, Run, factorize, spread, timed
from bench.solvers.studies import PHASE_MAP


def certified(program: Path, w: Array, h: Array, *flags: str) -> Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "w.npy", w)
        np.save(folder / "h.npy", h)
        run = timed(
            [program, "certify", "--w", folder / "w.npy", "--h", folder / "h.npy", *flags, *ONE_CORE], folder / "out"
        )
        if run.summary["verdict"] in ("unique", "not_unique"):
            subprocess.run([program, "verify", folder / "out"], check=True, capture_output=True)
        return run


def certify(program: Path, w: Array, h: Array, verdict: str, *flags: str) -> float:
    run = certified(program, w, h, *flags)
    if run.summary["verdict"] != verdict:
        raise ValueError(f"the verdict is {run.summary['verdict']}, not {verdict}")
    return run.seconds


def sparse_rows(program: Path, rows: Array, sparseness: float) -> Array:
    with tempfile.TemporaryDirectory() as name:
        given, projected = Path(name, "given.npy"), Path(name, "projected.npy")
        np.save(given, rows)
        flags = ["--sparseness", str(sparseness), "--along", "rows"]
        subprocess.run([program, "project", given, *flags, "--out", projected], check=True, capture_output=True)
        return np.asarray(np.load(projected))


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    summary = timed([program, "run", PHASE_MAP, *ONE_CORE]).summary
    yield {"case": "phase map", **{key: summary[key] for key in ("verdicts", "solve_seconds", "analysis_seconds")}}

    randoms = [np.random.default_rng(seed) for seed in SEEDS]
    for sparseness in (0.25, 0.3):
        factors = [(r.random((30, 10)), sparse_rows(program, r.random((10, 1000)), sparseness)) for r in randoms]
        seconds = [certify(program, w, h, "unique", "--fixed", "h") for w, h in factors]
        yield {"case": "rank 10, 1000 samples", "sparseness_h": sparseness, "seconds": spread(seconds)}

    fits = [factorize(program, data.cbcl, rank=49, sparseness_w=0.85, seed=seed) for seed in SEEDS]
    # Whether there is a proof depends on the local minimum that the fit reaches.
    runs = [certified(program, fit.w, fit.h, "--fixed", "w", "--restarts", "0") for fit in fits]
    verdicts = [run.summary["verdict"] for run in runs]
    yield {"case": "CBCL, rank 49, s_W 0.85", "seconds": spread([run.seconds for run in runs]), "verdicts": verdicts}

    flags = ("--fixed", "none", "--restarts", "0", "--bands")
    seconds = [certify(program, r.random((100, 4)), r.random((4, 200)), "not_unique", *flags) for r in randoms]
    yield {"case": "bands at rank 4, 100 x 200", "seconds": spread(seconds)}

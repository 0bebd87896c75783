"""Every job and model through each interface, on one thread, beside the fastest peer. The worst ratio is first.

It needs the package, which `make test-packages` installs.
"""

import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from bench.breadth.cases import SIZES, Case, Settings, beta_of, cases_in, least_seconds, loaded
from bench.breadth.peers import Factors, Peer, peers_for
from bench.command import Data, timed

# A peer counts as the fastest only among those whose objective is this near to the peers' lowest.
AS_GOOD = 1.005
# The restarts of a survey's folds and of its comparison, and its halves.
FITS_IN_A_SURVEY = 5 * 2 + 16 + 10 // 2


def objective(x: Any, factors: Factors, config: Settings) -> float:
    w, h = (np.asarray(factor, float) for factor in factors)
    x, fit, beta = np.asarray(x.toarray() if sparse.issparse(x) else x, float), w @ h, beta_of(config)
    if beta < 2:
        fit = np.maximum(fit, 1e-30)
    if beta == 1:
        terms = x * np.log(np.maximum(x, 1e-30) / fit) - x + fit
    elif beta == 0:
        terms = x / fit - np.log(x / fit) - 1
    else:
        terms = (x**beta + (beta - 1) * fit**beta - beta * x * fit ** (beta - 1)) / (beta * (beta - 1))
    weights = np.load(config["weights"]) if "weights" in config else 1
    penalties = config.get("l1_w", 0) * w.sum() + config.get("l1_h", 0) * h.sum()
    return float(np.where(np.isnan(x), 0, weights * terms).sum() + penalties)


def raced(peer: Peer, x: Any, config: Settings) -> tuple[float, float | None]:
    found: list[Factors | None] = []
    seconds = least_seconds(lambda: found.append(peer()))
    return seconds, None if found[-1] is None else objective(x, found[-1], config)


def own_seconds(program: Path, config: Settings, folder: Path) -> dict[str, float]:
    """By interface. The factors are left in the folder's `out`."""
    file = folder / "job.json"
    file.write_text(json.dumps(config))

    def printed(*command: str | Path, out: str) -> float:
        one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return float(subprocess.check_output([*command, file, folder / out], env=one_thread))

    python = program.absolute().parent / "user-env/bin/python"
    seconds = {"python": printed(python, "-m", "bench.breadth.timed_call", out="out")}
    if config["job"] != "NMF":
        seconds["c++"] = printed(program.with_name("snmf_timed_call"), out="by_cpp")
        seconds["command"] = timed([program, "run", file], folder / "out").seconds
    return seconds


def compared(program: Path, case: Case, plain_seconds: float | None) -> dict[str, Any]:
    config, x = case.config, loaded(Path(case.config["input"]))
    races = {name: raced(peer, x, config) for name, peer in peers_for(x, config).items()}
    lowest = min((value for _, value in races.values() if value is not None), default=0)
    good = {name: race for name, race in races.items() if race[1] is None or race[1] <= AS_GOOD * lowest}
    row: dict[str, Any] = {"work": case.work, "size": case.size}
    with tempfile.TemporaryDirectory() as name:
        seconds, out = own_seconds(program, config, Path(name)), Path(name, "out")
        if good:
            row["beside"], (theirs, their_objective) = min(good.items(), key=lambda each: each[1][0])
        else:
            fits = FITS_IN_A_SURVEY if config["job"] == "rank" else 1
            row["beside"], theirs, their_objective = f"{fits} of snmf's plain fits", fits * (plain_seconds or 0), None
        if their_objective is not None:
            factors = np.load(config.get("model", out / "W.npy")), np.load(out / "H.npy")
            row["objective_ratio"] = round(objective(x, factors, config) / their_objective, 4)
    # Starting a process takes longer than a small job, and no peer is charged for that.
    calls = [value for interface, value in seconds.items() if interface != "command" or case.size == "large"]
    times = {key: float(f"{value:.3g}") for key, value in {**seconds, "theirs": theirs}.items()}
    return {"ratio": float(f"{max(calls) / theirs:.3g}"), **row, "has_peer": bool(good), "seconds": times}


def measure(program: Path, _data: Data) -> Iterator[dict[str, object]]:
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name, threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            plain_seconds = None
            for case in cases_in(Path(name), size):
                rows.append(compared(program, case, plain_seconds))
                # The first case is the plain fit.
                plain_seconds = plain_seconds or rows[-1]["seconds"]["python"]
    yield from sorted(rows, key=lambda row: (not row["has_peer"], -row["ratio"]))

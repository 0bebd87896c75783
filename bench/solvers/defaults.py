"""How near the best known fit a default one ends, on kinds of data where a plain descent often does not."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse
from scipy.special import kl_div

from bench.command import DEVICE, Array, Data, checked_error
from bench.solvers.families import FAMILIES, Drawn, Family

SEEDS = range(10)
# Misfits below this are all exact, as far as float32 can tell.
EXACT = 1e-6


@dataclass(frozen=True)
class Ending:
    misfit: float
    has_converged: bool
    seconds: float


def misfit_of(family: Family, drawn: Drawn, w: Array, h: Array) -> float:
    """From the model's definition. Under Huber's loss the outliers would hide any difference, so there it is the
    distance from the planted product."""
    x, fitted = drawn.x, w @ h
    if family.loss == "huber":
        return float(np.linalg.norm(fitted - drawn.w @ drawn.h) / np.linalg.norm(drawn.w @ drawn.h))
    if family.loss == "is":
        terms, sizes = x / fitted - np.log(x / fitted) - 1, np.ones(x.shape)
    else:
        terms, sizes = (kl_div(x, fitted), x) if family.loss == "kl" else ((x - fitted) ** 2 / 2, x**2)
    weights = 1 if drawn.weights is None else drawn.weights / drawn.weights.mean()
    penalty = sum(
        family.model.get(f"l1_{name}", 0) * factor.sum() + family.model.get(f"l2_{name}", 0) * (factor**2).sum() / 2
        for name, factor in (("w", w), ("h", h))
    )
    return float(np.sqrt(2 * max(0, (weights * terms).sum() + penalty) / (weights * sizes).sum()))


def fit(program: Path, family: Family, drawn: Drawn, **settings: float | str) -> Ending:
    x = drawn.x
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "x.npy", x)
        scipy.sparse.save_npz(folder / "x.npz", scipy.sparse.csc_array(x))
        np.save(folder / "w.npy", drawn.w)
        np.save(folder / "h.npy", drawn.h)
        config = {
            "input": "x.npz" if family.is_sparse else "x.npy",
            "rank": len(drawn.h),
            "loss": family.loss,
            "sparseness_w": family.sparseness_w,
            "device": DEVICE,
            "verdict": "never",
            **family.model,
        }
        if "fixed_w" in family.model:
            np.save(folder / "known.npy", drawn.w[:, : int(family.model["fixed_w"])])
            config["init_w"] = "known.npy"
            settings.pop("init", None)
        if drawn.weights is not None:
            np.save(folder / "weights.npy", drawn.weights)
            config["weights"] = "weights.npy"
        (folder / "job.json").write_text(json.dumps(config | settings))
        out = folder / "out"
        subprocess.run([program, "run", folder / "job.json", "--out", out], check=True, capture_output=True)
        w, h = np.load(out / "W.npy"), np.load(out / "H.npy")
        summary = json.loads((out / "summary.json").read_text())
    checked_error(x, w, h, family.sparseness_w, 1e-5)
    return Ending(
        max(misfit_of(family, drawn, w, h), EXACT), summary["status"] == "converged", summary["solve_seconds"]
    )


def tally(finished_restarts: list[Ending], best: list[float]) -> dict[str, float]:
    ratios = [ending.misfit / lowest for ending, lowest in zip(finished_restarts, best, strict=True)]
    return {
        "within_1_percent": sum(ratio <= 1.01 for ratio in ratios),
        "converged_over_10_percent": sum(
            ending.has_converged and not ratio <= 1.1 for ending, ratio in zip(finished_restarts, ratios, strict=True)
        ),
        "worst_ratio": round(max(ratios), 3),
        "median_seconds": round(statistics.median(ending.seconds for ending in finished_restarts), 4),
    }


def measure(program: Path, _data: Data) -> Iterator[dict[str, object]]:
    everything: tuple[list[Ending], list[Ending], list[float]] = ([], [], [])
    for name, family in FAMILIES.items():
        defaults, plain, best = [], [], []
        for seed in SEEDS:
            drawn = family.draw(np.random.default_rng(seed))
            defaults.append(fit(program, family, drawn, seed=seed, threads=1))
            plain.append(fit(program, family, drawn, seed=seed, threads=1, refine="off"))
            others = [
                fit(program, family, drawn, precision="float64", tol=2e-4, init_w="w.npy", init_h="h.npy"),
                fit(program, family, drawn, precision="float64", tol=2e-4, init="nndsvd"),
                fit(program, family, drawn, seed=seed, first_restart=1, restarts=8),
            ]
            best.append(min(ending.misfit for ending in (defaults[-1], plain[-1], *others)))
        yield {"family": name, "default": tally(defaults, best), "refine off": tally(plain, best)}
        everything = (everything[0] + defaults, everything[1] + plain, everything[2] + best)
    defaults, plain, best = everything
    yield {"family": f"all {len(best)}", "default": tally(defaults, best), "refine off": tally(plain, best)}

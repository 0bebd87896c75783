"""The breadth benchmark's inputs and jobs. Nothing was tuned to these inputs."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

Settings = dict[str, Any]
# Rows, columns and rank.
SIZES = {"small": (24, 60, 3), "large": (500, 24_000, 9)}
LOSSES: dict[str, Settings] = {
    "frobenius": {},
    "kl": {"loss": "kl"},
    "is": {"loss": "is"},
    "beta 1.5": {"loss": "beta", "beta": 1.5},
}


@dataclass(frozen=True)
class Case:
    work: str
    size: str
    config: Settings


def beta_of(config: Settings) -> float:
    named = {"frobenius": 2, "kl": 1, "is": 0}
    given = config.get("beta_loss", config.get("beta"))
    return float(named.get(config.get("loss", "frobenius"), 2) if given is None else given)


def loaded(path: Path) -> Any:
    return sparse.load_npz(path) if path.suffix == ".npz" else np.load(path)


def least_seconds(call: Callable[[], object]) -> float:
    """A short call is repeated, as it would be in a program."""
    times: list[float] = []
    while sum(times) < 0.3 and len(times) < 5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def write_inputs(folder: Path, rows: int, columns: int, rank: int) -> None:
    random = np.random.default_rng(11)
    w = random.lognormal(0, 1, (rows, rank)) * (random.random((rows, rank)) < 0.6) + 0.02
    product = w @ random.dirichlet(np.full(rank, 0.4), columns).T
    x = product * random.gamma(25, 1 / 25, product.shape)
    arrays = {
        "x": x,
        "w": w,
        "holed": np.where(random.random(x.shape) < 0.1, np.nan, x),
        "by_sample": random.uniform(0.5, 2, (1, columns)),
        "by_entry": random.uniform(0.5, 2, x.shape),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array.astype(np.float32))
    counts = random.poisson(0.25 * product / product.mean()).astype(np.float32)
    sparse.save_npz(folder / "counts.npz", sparse.csc_array(counts), compressed=False)


def cases_in(folder: Path, size: str) -> Iterator[Case]:
    rows, columns, rank = SIZES[size]
    write_inputs(folder, rows, columns, rank)
    x, counts = str(folder / "x.npy"), str(folder / "counts.npz")
    models: dict[str, Settings] = {
        **LOSSES,
        "huber": {"loss": "huber"},
        "sparse": {"input": counts},
        "sparse, kl": {"input": counts, "loss": "kl"},
        "sparseness_w": {"sparseness_w": 0.5},
        "sparseness_h": {"sparseness_h": 0.5},
        "penalties": {"l1_w": 1e-4 * columns, "l1_h": 1e-4 * rows},
        "sample weights": {"weights": str(folder / "by_sample.npy")},
        "entry weights": {"weights": str(folder / "by_entry.npy")},
        "10% missing": {"input": str(folder / "holed.npy")},
    }
    usual = {"input": x, "rank": rank, "threads": 1}
    for name, model in models.items():
        yield Case(f"factorize, {name}", size, {"job": "factorize", **usual, "device": "cpu", **model})
    for name, loss in LOSSES.items():
        encoding = {"job": "transform", "input": x, "model": str(folder / "w.npy"), "threads": 1}
        yield Case(f"transform, {name}", size, encoding | loss)
        drop_in = {"n_components": rank, "beta_loss": beta_of(loss), "solver": "mu" if loss else "cd"}
        yield Case(f"NMF, {name}", size, {"job": "NMF", "input": x, "random_state": 0, **drop_in})
    yield Case("pca", size, {"job": "pca", **usual})
    yield Case("pca, sparse", size, {"job": "pca", **usual, "input": counts})
    yield Case("vq", size, {"job": "vq", **usual})
    yield Case("rank", size, {"job": "rank", "input": x, "ranks": [rank], "threads": 1, "device": "cpu"})

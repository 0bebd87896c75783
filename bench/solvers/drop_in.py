"""snmf.NMF beside scikit-learn's, with the same arguments and one thread. It is run where the wheel is installed."""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import decomposition
from sklearn.decomposition._nmf import _beta_divergence
from sklearn.feature_extraction.text import TfidfVectorizer

import snmf

KL: dict[str, Any] = {"solver": "mu", "beta_loss": "kullback-leibler"}
SPARSE: dict[str, Any] = {"alpha_W": 5e-5, "l1_ratio": 0.5}


def timed_fit(kind: Any, x: Any, settings: dict[str, Any], repeats: int = 1) -> tuple[float, float]:
    """The least seconds, and scikit-learn's objective."""
    model, seconds = kind(random_state=0, **settings), []
    for _ in range(repeats):
        start = time.perf_counter()
        codes = model.fit_transform(x)
        seconds.append(time.perf_counter() - start)
    terms = ((codes, x.shape[1]), (model.components_, x.shape[0]))
    penalty = sum(size * (model.l1_ratio * f.sum() + (1 - model.l1_ratio) * (f**2).sum() / 2) for f, size in terms)
    return min(seconds), float(_beta_divergence(x, codes, model.components_, model.beta_loss) + model.alpha_W * penalty)


def compare(name: str, x: Any, repeats: int = 1, **settings: Any) -> dict[str, object]:
    their_seconds, theirs = timed_fit(decomposition.NMF, x, settings, repeats)
    seconds, ours = timed_fit(snmf.NMF, x, settings, repeats)
    found = {"data": name, **settings, "their_seconds": round(their_seconds, 4), "objective": round(ours / theirs, 5)}
    found["sooner"] = round(their_seconds / seconds, 1)
    for max_iter in (8, 12, 16, 20, 24, 32, 48, 64, 96, 128) if name.startswith("CBCL") else ():
        seconds, ours = timed_fit(snmf.NMF, x, {**settings, "max_iter": max_iter}, repeats)
        if ours <= theirs:
            return {**found, "iterations_to_their_result": max_iter, "sooner_to_it": round(their_seconds / seconds, 1)}
    return found


def cases(data: Path) -> Iterator[dict[str, object]]:
    cbcl = np.load(data / "cbcl/cbcl.npy").T / 255
    texts = [json.loads(line)["text"] for line in (data / "britannica/eb11.jsonl").read_text("utf-8").splitlines()]
    words = TfidfVectorizer(max_features=2000, stop_words="english").fit_transform(texts)
    yield compare("CBCL", cbcl, 2, n_components=49)
    yield compare("CBCL in float32", cbcl.astype(np.float32), 2, n_components=49)
    yield compare("CBCL", cbcl, n_components=49, **SPARSE)
    yield compare("CBCL", cbcl, n_components=49, **KL)
    yield compare("CBCL + 0.01", cbcl + 0.01, n_components=49, solver="mu", beta_loss="itakura-saito")
    yield compare("ORL", snmf.read(data / "orl").X.T / 255, n_components=25)
    yield compare("ALL-AML", np.loadtxt(data / "all_aml/ALL_AML_data.txt").T, 3, n_components=3)
    yield compare("Britannica", words, n_components=20, **SPARSE)
    yield compare("Britannica", words, n_components=20, **SPARSE, **KL)
    yield compare("100 x 50", np.random.default_rng(0).random((100, 50)), 20, n_components=5)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for case in cases(Path(sys.argv[1])):
        print(json.dumps(case), flush=True)

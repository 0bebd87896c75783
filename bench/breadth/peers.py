"""What other libraries offer for a job, with their default settings. Each call gives W and H, or nothing."""

from collections.abc import Callable
from typing import Any

import nmf_rs
import numpy as np
import pyplanc
from scipy import sparse
from sklearn import cluster, decomposition

from bench.breadth.cases import Settings, beta_of

Factors = tuple[Any, Any]
Peer = Callable[[], Factors | None]
# These have no stopping rule by default, so they get scikit-learn's limit.
ITERATIONS = 200


def by_sklearn(x: Any, rank: int, beta: float, **more: Any) -> Factors:
    model = decomposition.NMF(rank, beta_loss=beta, solver="cd" if beta == 2 else "mu", random_state=0, **more)
    codes = model.fit_transform(x.T)
    return model.components_.T, codes.T


def codes_by_sklearn(x: Any, w: Any, beta: float) -> Factors:
    solver = "cd" if beta == 2 else "mu"
    codes, _, _ = decomposition.non_negative_factorization(x.T, H=w.T, update_H=False, beta_loss=beta, solver=solver)
    return w, codes.T


def by_planc(x: Any, rank: int, algorithm: str) -> Factors:
    held = sparse.csc_matrix(x, dtype=float) if sparse.issparse(x) else np.asfortranarray(x, float)
    fit = pyplanc.nmf(held, rank, algo=algorithm, ncores=1)
    return np.array(fit.W), np.array(fit.H).T


def by_nmf_rs(x: Any, rank: int, method: str, **more: Any) -> Factors:
    fit = nmf_rs.nmf(x, rank, method, seed=0, max_iter=ITERATIONS, num_threads=1, **more)
    return fit.W, fit.H


def fitters(x: Any, config: Settings) -> dict[str, Peer]:
    rank = config["rank"]
    if config.keys() & {"sparseness_w", "sparseness_h"} or config.get("loss") == "huber":
        return {}
    is_dense, beta = not sparse.issparse(x), beta_of(config)
    if "weights" in config or (is_dense and np.isnan(x).any()):
        weights = np.load(config["weights"]) * np.ones(x.shape) if "weights" in config else 1.0 * ~np.isnan(x)
        return {"nmf-rs": lambda: by_nmf_rs(np.nan_to_num(x), rank, "lsnmf", weight=weights)}
    if "l1_w" in config:
        alphas = {"alpha_W": config["l1_h"] / x.shape[0], "alpha_H": config["l1_w"] / x.shape[1]}
        return {"scikit-learn": lambda: by_sklearn(x, rank, beta, l1_ratio=1, **alphas)}
    peers: dict[str, Peer] = {"scikit-learn": lambda: by_sklearn(x, rank, beta)}
    if beta == 2:
        peers["pyplanc"] = lambda: by_planc(x, rank, "anlsbpp")
    if is_dense and beta in (1, 2):
        peers["nmf-rs"] = lambda: by_nmf_rs(x, rank, "ehals" if beta == 2 else "brunet")
    return peers


def peers_for(x: Any, config: Settings) -> dict[str, Peer]:
    def without_factors(model: Any) -> None:
        model.fit_transform(x.T)

    match config["job"]:
        case "factorize":
            return fitters(x, config)
        case "NMF":
            return {"scikit-learn": lambda: by_sklearn(x, config["n_components"], beta_of(config))}
        case "transform":
            w = np.load(config["model"])
            return {"scikit-learn": lambda: codes_by_sklearn(x, w, beta_of(config))}
        case "pca":
            return {"scikit-learn": lambda: without_factors(decomposition.PCA(config["rank"]))}
        case "vq":
            return {"scikit-learn": lambda: without_factors(cluster.KMeans(config["rank"], n_init=4, random_state=0))}
    return {}

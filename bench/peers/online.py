"""The libraries that learn from one batch of samples at a time. Each gives its seconds and its factors."""

import time
import warnings

import numpy as np
import torch
from nmf import run_nmf
from numpy.typing import NDArray
from sklearn.decomposition import MiniBatchNMF
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bench.command import Array

PASSES = 3


def nmf_torch(samples: NDArray[np.float32], rank: int, seed: int) -> tuple[float, Array, Array]:
    torch.set_num_threads(1)
    start = time.perf_counter()
    codes, parts, _ = run_nmf(
        samples, rank, mode="online", algo="halsvar", init="random", online_max_pass=PASSES, random_state=seed, n_jobs=1
    )
    return time.perf_counter() - start, parts.T.astype(float), codes.T.astype(float)


def mini_batch(samples: NDArray[np.float32], rank: int, seed: int) -> tuple[float, Array, Array]:
    """With its default settings."""
    model = MiniBatchNMF(rank, random_state=seed)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        start = time.perf_counter()
        # fit_transform leaves their starts as the codes of samples that an early stop never reached.
        codes = model.fit(samples).transform(samples)
    return time.perf_counter() - start, model.components_.T.astype(float), codes.T.astype(float)

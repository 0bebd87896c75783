"""How far the stopping rule alone, without refinement, ends above a long run from the same start."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.command import Array, Data, factorize

LONG_RUN = 10_240


def gaps(program: Path, x: Array, **settings: float) -> dict[str, object]:
    stopped = factorize(program, x, threads=0, refine="off", **settings)
    long = factorize(program, x, threads=0, tol=0, max_iter=max(LONG_RUN, 2 * max(stopped.iterations)), **settings)
    percent = [100 * (early / late - 1) for early, late in zip(stopped.errors, long.errors, strict=True)]
    return {
        **settings,
        "first_error": round(stopped.errors[0], 5),
        "median_iterations": statistics.median(stopped.iterations),
        "median_gap_percent": round(statistics.median(percent), 2),
        "worst_gap_percent": round(max(percent), 2),
        "over_one_percent": sum(not gap <= 1 for gap in percent),
        "best_gap_percent": round(100 * (stopped.error / long.error - 1), 2),
    }


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    cbcl, orl = data.cbcl, data.orl
    random = np.random.default_rng(0)
    planted = random.random((60, 8)) @ random.random((8, 100)) + 0.1 * random.random((60, 100))
    yield {"data": "CBCL", **gaps(program, cbcl, rank=49, sparseness_w=0.8, restarts=4)}
    yield {"data": "CBCL", **gaps(program, cbcl, rank=49, restarts=2)}
    yield {"data": "CBCL", **gaps(program, cbcl, rank=10, sparseness_w=0.5, sparseness_h=0.4, restarts=8)}
    yield {"data": "ORL", **gaps(program, orl, rank=25, sparseness_w=0.75, restarts=1)}
    yield {"data": "ORL", **gaps(program, orl, rank=25, sparseness_w=0.5, restarts=1)}
    yield {"data": "planted", **gaps(program, planted, rank=8, restarts=32)}
    yield {"data": "planted", **gaps(program, planted, rank=8, sparseness_w=0.3, restarts=32)}

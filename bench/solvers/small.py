"""Small restarts a second on one thread, or on a GPU, at 200 iterations, beside a batched PyTorch HALS."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.command import DEVICE, EARLIER, SEEDS, Data, factorize, spread
from bench.peers.torch_hals import Method, best_size, timed_batch

ITERATIONS = 200
METHODS = {
    "PyTorch, bmm": Method(),
    "PyTorch, batch last": Method(batch_last=True),
    "PyTorch, batch last, compiled": Method(batch_last=True, is_compiled=True),
}


def race(program: Path, shape: tuple[int, int], rank: int) -> dict[str, object]:
    """The sides take turns, so that all meet the same load. Only ours can hold a sparseness."""
    random = np.random.default_rng(0)
    x = random.random((shape[0], rank)) @ random.random((rank, shape[1]))
    restarts = (100 if DEVICE == "cuda" else 1) * 4_000_000 // x.size
    sizes = {name: best_size(x, rank, method) for name, method in METHODS.items()}
    ours: dict[str, list[float]] = {"snmf": [], "snmf, s_H 0.5": []}
    theirs: dict[str, list[float]] = {name: [] for name in METHODS}
    for seed in SEEDS:
        free, held = (
            factorize(
                program,
                x,
                rank=rank,
                restarts=restarts,
                sparseness_h=value,
                seed=seed,
                max_iter=ITERATIONS,
                tol=0,
            )
            for value in (None, 0.5)
        )
        for rates, fit in zip(ours.values(), (free, held), strict=True):
            rates.append(restarts / fit.seconds)
        for name, method in METHODS.items():
            rate, error = timed_batch(x, rank, ITERATIONS, sizes[name], method)
            if not free.error <= 1.01 * error + 1e-5:
                raise ValueError(f"snmf reached {free.error}, and the peer {error}")
            theirs[name].append(rate)
    return {
        "work": f"{shape[0]} x {shape[1]}, rank {rank}",
        "cells": x.size,
        "peer_batches": sizes,
        "per_second": {name: spread(rates) for name, rates in (ours | theirs).items()},
        "times_as_many": {
            f"{us} / {peer}": spread([a / b for a, b in zip(ours[us], theirs[peer], strict=True)])
            for us in ours
            for peer in theirs
        },
    }


def cost_of_momentum(program: Path, sparseness_h: float | None) -> dict[str, object]:
    """The difference of two lengths leaves out the starts and the tally."""
    random = np.random.default_rng(0)
    x = random.random((4, 4)) @ random.random((4, 10))
    restarts = 100_000

    def nanoseconds(build: Path, momentum: str) -> float:
        settings = {"rank": 4, "restarts": restarts, "sparseness_h": sparseness_h, "tol": 0, "momentum": momentum}
        short, long = (factorize(build, x, max_iter=length, **settings).seconds for length in (16, 16 + ITERATIONS))
        return 1e9 * (long - short) / (restarts * ITERATIONS)

    builds = {"snmf": program} | ({"earlier": EARLIER} if EARLIER else {})
    return {
        "work": f"An iteration at 4 x 10, rank 4, s_H {sparseness_h}",
        "nanoseconds": {
            f"{name}, momentum {momentum}": spread([nanoseconds(build, momentum) for _ in SEEDS])
            for name, build in builds.items()
            for momentum in ("off", "on")
        },
    }


def measure(program: Path, _data: Data) -> Iterator[dict[str, object]]:
    for shape, rank in (((4, 10), 4), ((10, 50), 5), ((20, 200), 5)):
        yield race(program, shape, rank)
    for sparseness_h in (None, 0.5):
        yield cost_of_momentum(program, sparseness_h)

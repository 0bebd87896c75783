"""Races one peer to an error, and prints the result as a line of JSON. Only that peer's library is imported."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.command import DEVICE
from bench.peers.batch import race_of_best
from bench.peers.hals import Settings
from bench.peers.library import Library
from bench.peers.race import Curve, Goal

# On CBCL and ORL, less momentum needs more iterations, and more momentum can diverge.
WITH_PROJECTION = Settings(momentum=0.75, w_sweeps=2)
WITHOUT_PROJECTION = Settings(momentum=0.5, w_sweeps=4)


def torch_library(is_compiled: bool) -> Library:
    from bench.peers.torch_library import Torch

    return Torch(is_compiled)


def jax_library() -> Library:
    from bench.peers.jax_library import Jax

    return Jax()


def cupy_library() -> Library:
    if DEVICE != "cuda":
        return Library()
    from bench.peers.cupy_library import CuPy

    return CuPy()


def hals(library: Callable[[], Library], goal: Goal, restarts: int) -> Curve:
    settings = WITHOUT_PROJECTION if goal.sparseness_w is None else WITH_PROJECTION
    return race_of_best(library(), settings, goal, restarts, 0)


def torchnmf(goal: Goal, _restarts: int) -> Curve:
    from bench.peers import torchnmf_fit

    return torchnmf_fit.curve(goal, 0)


def nmf_torch(algorithm: str, mode: str, goal: Goal, _restarts: int) -> Curve:
    from bench.peers import nmf_torch_fit

    return nmf_torch_fit.curve(goal, 0, algorithm, mode)


@dataclass(frozen=True)
class Peer:
    packages: tuple[str, ...]
    race: Callable[[Goal, int], Curve]
    is_batched: bool = True


PEERS = {
    "torch_compiled": Peer(("torch",), partial(hals, partial(torch_library, True))),
    "torch_graphs": Peer(("torch",), partial(hals, partial(torch_library, False))),
    "jax": Peer(("jax",), partial(hals, jax_library)),
    "cupy": Peer(("cupy",), partial(hals, cupy_library)),
    "torchnmf": Peer(("torch", "tqdm", "torchnmf"), torchnmf, is_batched=False),
    "nmf_torch_hals": Peer(("torch", "nmf"), partial(nmf_torch, "hals", "batch"), is_batched=False),
    "nmf_torch_mu": Peer(("torch", "nmf"), partial(nmf_torch, "mu", "batch"), is_batched=False),
    "nmf_torch_online": Peer(("torch", "nmf"), partial(nmf_torch, "halsvar", "online"), is_batched=False),
}


def main(name: str, path: str, restarts: str, goal_as_json: str) -> None:
    goal = Goal(np.load(path), **json.loads(goal_as_json))
    curve = PEERS[name].race(goal, int(restarts))
    print(json.dumps({"error": curve.errors[-1], "seconds": curve.spent, "compile_seconds": curve.compiling}))


if __name__ == "__main__":
    main(*sys.argv[1:])

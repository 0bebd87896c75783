"""nmf-torch, until it first reports the goal's error. It holds no sparseness, and fits one restart at a time."""

import io
from contextlib import redirect_stdout
from typing import Any
from unittest.mock import patch

import torch
from nmf import run_nmf

from bench.command import DEVICE
from bench.peers.race import Curve, Goal, checked_in_parts, now
from bench.peers.torch_library import to_device

# Its stopping rule is asked every ten iterations, or after each online pass.
STOPPING_RULE = "nmf.nmf_models._nmf_base.NMFBase._is_converged"
ENDLESS = 10**9


def curve(goal: Goal, seed: int, algorithm: str, mode: str) -> Curve:
    if DEVICE == "cuda":
        torch.backends.cuda.matmul.allow_tf32 = True
    settings = {"algo": algorithm, "mode": mode, "init": "random", "random_state": seed, "n_jobs": 1}
    settings |= {"use_gpu": DEVICE == "cuda", "batch_max_iter": ENDLESS, "online_max_pass": ENDLESS}
    result = Curve()
    start = now()

    def ends(model: Any, *_losses: Any) -> bool:
        """In TF32 its own loss is too rough to race by, so the clock stops while the error is measured."""
        nonlocal start
        result.spent += now() - start
        has_ended = result.ends_at(goal, float((model.H @ model.W - model.X).norm() / model.X.norm()))
        start = now()
        return has_ended

    with redirect_stdout(io.StringIO()):
        with patch(STOPPING_RULE, return_value=True):
            run_nmf(to_device(goal.x.T[: 4 * goal.rank]), goal.rank, **settings | {"algo": "mu"})
        result.compiling = now() - start
        start = now()
        with patch(STOPPING_RULE, ends):
            codes, parts, _ = run_nmf(to_device(goal.x.T), goal.rank, **settings)
        result.spent += now() - start
    result.reaches(goal, checked_in_parts(goal.x, parts.T.astype(float), codes.T.astype(float), None, 0))
    return result

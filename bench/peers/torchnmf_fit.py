"""torchnmf's sparse_fit, until it first reports the goal's error."""

from contextlib import nullcontext, suppress
from unittest.mock import patch

import numpy as np
import torch
import torchnmf

from bench.command import DEVICE
from bench.peers.race import Curve, Goal, checked_in_parts, now


class RaceEnded(Exception):
    pass


class LossWatcher:
    """Takes the place of the progress bar, to which sparse_fit reports |X - WH| every ten iterations."""

    def __init__(self, goal: Goal, norm: float) -> None:
        self.goal = goal
        self.norm = norm
        self.curve = Curve()
        self.start = now()

    def set_postfix(self, loss: float) -> None:
        self.curve.spent = now() - self.start
        if self.curve.ends_at(self.goal, loss / self.norm):
            raise RaceEnded

    def update(self, _count: int) -> None:
        pass


def curve(goal: Goal, seed: int) -> Curve:
    torch.set_num_threads(1)
    # Without this, subnormal numbers from the multiplicative updates can slow it down.
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    samples = torch.tensor(np.ascontiguousarray(goal.x.T), dtype=torch.float32, device=DEVICE)
    # Its start and its first step size suit entries of about 1.
    scale = float(samples.max())
    samples /= scale
    warm, model = (torchnmf.nmf.NMF(samples.shape, rank=goal.rank).to(DEVICE) for _ in range(2))
    # The first calls compile its projection.
    start = now()
    warm.sparse_fit(samples, beta=2, max_iter=3, sW=goal.sparseness_w)
    compiling = now() - start
    watcher = LossWatcher(goal, float(samples.double().norm()))
    watcher.curve.compiling = compiling
    with patch("torchnmf.nmf.tqdm", return_value=nullcontext(watcher)), suppress(RaceEnded):
        model.sparse_fit(samples, beta=2, max_iter=20_000, sW=goal.sparseness_w)
    torch.set_flush_denormal(False)
    w, h = (factor.detach().double().cpu().numpy() for factor in (model.W, model.H))
    error = checked_in_parts(goal.x, w, scale * h.T, goal.sparseness_w, 1e-3)
    if not abs(error - watcher.curve.errors[-1]) < 1e-4:
        raise ValueError("torchnmf's factors do not have the error that it reports")
    watcher.curve.errors[-1] = error
    return watcher.curve

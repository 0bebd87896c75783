"""HALS (Cichocki and Phan 2009) over a batch of restarts, written once for every array library.

A factor is (batch, rank, length), or (rank, length, batch), which vectorises across small restarts.
"""

import math
from dataclasses import dataclass

import numpy as np

from bench.peers import hoyer
from bench.peers.library import Library, State, Tensor

# While W moves, its projections need not have settled. Those of the result must.
WARM_PASSES = 1
FINAL_PASSES = 12
# The most vectors that are updated in one pass over memory.
WIDEST_BLOCK = 8


@dataclass(frozen=True)
class Settings:
    batch_last: bool = False
    # For each product with X.
    w_sweeps: int = 1
    # The share of its last change by which W is extrapolated (Ang and Gillis 2019).
    momentum: float = 0


class Hals:
    def __init__(self, library: Library, settings: Settings, l1_w: float | None) -> None:
        self.library, self.xp, self.settings, self.l1_w = library, library.xp, settings, l1_w
        self.before_rank = () if settings.batch_last else (slice(None),)
        self.rank_axis = len(self.before_rank)
        # Small factors are fused whole. With large ones that would unroll the rank, and compile for minutes.
        self.fast_update = library.fuse(self.update) if settings.batch_last else self.update
        self.fast_block = self.update_block if settings.batch_last else library.fuse(self.update_block)

    def at(self, *components: slice) -> tuple[slice, ...]:
        return (*self.before_rank, *components)

    def batch_first(self, factor: Tensor) -> Tensor:
        return self.xp.moveaxis(factor, 2, 0) if self.settings.batch_last else factor

    def gram(self, b: Tensor) -> Tensor:
        return (b[:, None] * b[None]).sum(axis=2) if self.settings.batch_last else b @ self.xp.swapaxes(b, 1, 2)

    def diagonal(self, gram: Tensor) -> Tensor:
        """As a column."""
        entries = self.xp.diagonal(gram, 0, self.rank_axis, self.rank_axis + 1)
        return entries.T[:, None] if self.settings.batch_last else entries[:, :, None]

    def times_data(self, b: Tensor, x: Tensor) -> Tensor:
        if self.settings.batch_last:
            return x.T @ b
        return (b.reshape(-1, b.shape[2]) @ x).reshape(*b.shape[:2], -1)

    def mix(self, weights: Tensor, a: Tensor) -> Tensor:
        return (weights[:, :, None] * a[None]).sum(axis=1) if self.settings.batch_last else weights @ a

    def update_block(self, old: Tensor, targets: Tensor, coupling: Tensor, l1: float | None) -> Tensor:
        """The targets were made from the old vectors, so each is corrected for the changes before it."""
        each = [slice(k, k + 1) for k in range(old.shape[self.rank_axis])]
        new: list[Tensor] = []
        for k in each:
            target = targets[self.at(k)]
            for j, updated in zip(each, new, strict=False):
                target = target + coupling[self.at(k, j)] * (updated - old[self.at(j)])
            if l1 is None:
                new.append(self.xp.clip(target, 0, None))
            else:
                new.append(hoyer.project(self.xp, target, old[self.at(k)], l1, WARM_PASSES, self.rank_axis + 1))
        return new[0] if len(new) == 1 else self.xp.concatenate(new, axis=self.rank_axis)

    def update(self, a: Tensor, b: Tensor, x: Tensor, identity: Tensor, l1: float | None, sweeps: int) -> Tensor:
        """Improves A, where X is about B' A."""
        gram = self.gram(b)
        curvature = self.xp.clip(self.diagonal(gram), hoyer.TINY, None)
        coupling = identity - gram / curvature
        alone = self.times_data(b, x)
        alone /= curvature
        rank = a.shape[self.rank_axis]
        in_blocks = self.library.fuses_entrywise and l1 is None and not self.settings.batch_last
        width = math.ceil(rank / math.ceil(rank / WIDEST_BLOCK)) if in_blocks else 1
        for block in [slice(first, first + width) for first in range(0, rank, width)] * sweeps:
            # a_k = (b_k X - sum over j != k of G_kj a_j) / G_kk
            targets = self.mix(coupling[self.at(block)], a)
            targets += alone[self.at(block)]
            if l1 is None and width == 1:
                a = self.library.assign_positive_part(a, self.at(block), targets)
            else:
                new = self.fast_block(a[self.at(block)], targets, coupling[self.at(block, block)], l1)
                a = self.library.assign(a, self.at(block), new)
        return a

    def iterate(self, x: Tensor, state: State) -> State:
        w, h, w_before, identity = state
        if self.settings.momentum:
            w, w_before = w + self.settings.momentum * (w - w_before), w
        h = self.fast_update(h, w, x, identity, None, 1)
        w = self.fast_update(w, h, x.T, identity, self.l1_w, self.settings.w_sweeps)
        return w, h, w_before, identity

    def start(self, x: Tensor, rank: int, size: int, seed: int) -> State:
        def uniform(length: int, stream: int) -> Tensor:
            shape = (rank, length, size) if self.settings.batch_last else (size, rank, length)
            return self.library.uniform(shape, 2 * seed + stream)

        w = self.feasible(uniform(x.shape[0], 0))
        h = uniform(x.shape[1], 1) * (2 * x.mean() / (rank * w.mean()))
        identity = self.library.upload(np.eye(rank))
        return w, h, w + 0, identity[..., None] if self.settings.batch_last else identity[None]

    def feasible(self, w: Tensor) -> Tensor:
        return w if self.l1_w is None else hoyer.project(self.xp, w, w, self.l1_w, FINAL_PASSES, self.rank_axis + 1)

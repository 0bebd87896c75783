"""Hoyer's projection of many vectors at once, with no branch on the data, so that it can be compiled and recorded.

The nearest vector of a given sparseness is a multiple of max(0, t - threshold) (Thom, Rapp and Palm 2015).
"""

import math
from typing import Any

from bench.peers.library import Tensor

TINY = 1e-12


def unit_l1(length: int, sparseness: float) -> float:
    """L, the sum of a unit vector of this sparseness."""
    return math.sqrt(length) * (1 - sparseness) + sparseness


def threshold_on(xp: Any, count: Tensor, entries: Tensor, l1: float, axis: int) -> Tensor:
    """The threshold if the support were these `count` entries, which lie among zeros."""
    total = entries.sum(axis=axis, keepdims=True)
    mean = total / count
    spread = xp.clip((entries * entries).sum(axis=axis, keepdims=True) - total * mean, 0, None)
    # A support of L^2 entries or fewer is too small, and this then lowers the threshold.
    excess = xp.where(count > l1 * l1, count - l1 * l1, 1.0)
    # mean - L sqrt(spread / (count (count - L^2)))
    return mean - l1 * xp.sqrt(spread / (count * excess))


def project(xp: Any, target: Tensor, previous: Tensor, l1: float, passes: int, axis: int) -> Tensor:
    """The search starts from the support of `previous`. The result is exact if that settles within the passes."""

    def size(support: Tensor) -> Tensor:
        return xp.clip(support.sum(axis=axis, keepdims=True, dtype=xp.float32), 1, None)

    support = previous > 0
    above = target - threshold_on(xp, size(support), target * support, l1, axis)
    for _ in range(passes - 1):
        above = above - threshold_on(xp, size(above > 0), xp.clip(above, 0, None), l1, axis)
    direction = xp.clip(above, 0, None)
    overlap = xp.clip((direction * target).sum(axis=axis, keepdims=True), TINY, None)
    return direction * (overlap / xp.clip((direction * direction).sum(axis=axis, keepdims=True), TINY, None))

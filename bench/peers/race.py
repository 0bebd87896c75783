"""What the peers share: a goal, and a clock that leaves out the measuring of errors."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.command import DEVICE, Array, checked_error

CELLS_IN_A_PART = 1 << 24


@dataclass(frozen=True)
class Goal:
    """X may be of any type of number. A peer gives up after `most_seconds`."""

    x: NDArray[Any]
    rank: int
    sparseness_w: float | None
    error: float
    most_seconds: float = math.inf


def checked_in_parts(x: NDArray[Any], w: Array, h: Array, sparseness_w: float | None, tolerance: float) -> float:
    """`checked_error`, for an X that would be slow to hold whole in float64."""
    width = max(1, CELLS_IN_A_PART // len(x))

    def norms(first: int) -> tuple[float, float]:
        part = x[:, first : first + width].astype(float)
        norm = float(np.linalg.norm(part))
        return norm * checked_error(part, w, h[:, first : first + width], sparseness_w, tolerance), norm

    with ThreadPoolExecutor() as threads:
        residuals, wholes = zip(*threads.map(norms, range(0, x.shape[1], width)), strict=True)
    return math.hypot(*residuals) / math.hypot(*wholes)


def wait_for_torch() -> None:
    if DEVICE == "cuda":
        import torch

        torch.cuda.synchronize()


def now(wait: Callable[[], None] = wait_for_torch) -> float:
    wait()
    return time.perf_counter()


@dataclass
class Curve:
    """Errors against seconds. It ends at the goal, if that was reached."""

    seconds: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    spent: float = 0
    # Compiling and warming up, which `spent` leaves out.
    compiling: float = 0

    @contextmanager
    def timing(self, share: float = 1, wait: Callable[[], None] = wait_for_torch) -> Iterator[None]:
        start = now(wait)
        yield
        self.spent += share * (now(wait) - start)

    def reaches(self, goal: Goal, error: float) -> bool:
        self.seconds.append(self.spent)
        self.errors.append(error)
        return error <= goal.error

    def ends_at(self, goal: Goal, error: float) -> bool:
        return self.reaches(goal, error) or self.spent > goal.most_seconds or math.isnan(error)

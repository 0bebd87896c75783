"""What the batched HALS needs of an array library. NumPy is the plainest, and the others say how they differ."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.command import Array

# An array of whichever library is in use.
Tensor = Any
State = tuple[Tensor, ...]
Iteration = Callable[[Tensor, State], State]


def copied(state: State) -> State:
    return tuple(part + 0 for part in state)


class Library:
    xp: Any = np
    # Whether `fuse` joins a chain of entrywise operations into one pass over memory.
    fuses_entrywise = False

    def upload(self, values: NDArray[Any]) -> Tensor:
        """Gives float32, but the numbers travel in their own type."""
        return self.xp.asarray(values).astype(self.xp.float32)

    def download(self, values: Tensor) -> Array:
        return np.asarray(values, dtype=float)

    def uniform(self, shape: tuple[int, ...], seed: int) -> Tensor:
        return self.xp.random.default_rng(seed).random(shape, dtype=self.xp.float32)

    def assign(self, whole: Tensor, index: tuple[slice, ...], values: Tensor) -> Tensor:
        """In place, if the library's arrays can be changed."""
        whole[index] = values
        return whole

    def assign_positive_part(self, whole: Tensor, index: tuple[slice, ...], values: Tensor) -> Tensor:
        """A library that does not fuse is spared a copy."""
        if self.fuses_entrywise:
            return self.assign(whole, index, self.xp.clip(values, 0, None))
        self.xp.clip(values, 0, None, out=whole[index])
        return whole

    def fuse(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """A quicker form of a function that is called many times in an iteration."""
        return function

    def record(self, iteration: Iteration, x: Tensor, state: State) -> Callable[[State], State]:
        """Warms up an iteration. The result's first call takes this state, and each later one what the last gave."""
        iteration(x, copied(state))
        return partial(iteration, x)

    def wait(self) -> None:
        """For all the work that was given to the device."""

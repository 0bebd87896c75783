"""JAX, with each iteration compiled whole. On a GPU it takes its products in TF32 by default."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

from bench.command import DEVICE
from bench.peers.library import Iteration, Library, State, Tensor, copied


class Jax(Library):
    xp = jnp
    fuses_entrywise = True

    def __init__(self) -> None:
        # Otherwise it would fall back on the CPU with only a warning.
        jax.config.update("jax_platforms", DEVICE)

    def uniform(self, shape: tuple[int, ...], seed: int) -> Tensor:
        return jax.random.uniform(jax.random.key(seed), shape)

    def assign(self, whole: Tensor, index: tuple[slice, ...], values: Tensor) -> Tensor:
        return whole.at[index].set(values)

    def record(self, iteration: Iteration, x: Tensor, state: State) -> Callable[[State], State]:
        # Giving up the old state lets it be updated in place.
        compiled = jax.jit(iteration, donate_argnums=1)
        compiled(x, compiled(x, copied(state)))
        return partial(compiled, x)

    def wait(self) -> None:
        jax.block_until_ready(jax.live_arrays())

"""The batched HALS in PyTorch: in the two layouts that suit it, and under torch.compile."""

from dataclasses import dataclass

import torch

from bench.command import DEVICE, Array
from bench.peers.batch import Batch
from bench.peers.hals import Settings
from bench.peers.race import Curve, Goal
from bench.peers.torch_library import Torch


@dataclass(frozen=True)
class Method(Settings):
    is_compiled: bool = False


def compiled_batch(goal: Goal, size: int, method: Method, seed: int) -> Batch:
    batch = Batch(Torch(method.is_compiled), method, goal, size, seed)
    batch.compile()
    return batch


def error_at(batch: Batch, place: float) -> float:
    return batch.checked(*batch.factors(batch.ranked(place)[1]))


def timed_batch(x: Array, rank: int, iterations: int, size: int, method: Method) -> tuple[float, float]:
    """Restarts a second, and the best one's error. Compiling is not timed."""
    batch = compiled_batch(Goal(x, rank, None, 0), size, method, 0)
    clock = Curve()
    with clock.timing():
        batch.iterate(iterations)
        error = error_at(batch, 0)
    return size / clock.spent, error


def best_size(x: Array, rank: int, method: Method) -> int:
    torch.compiler.reset()
    on_cpu = (128, 1024, 8192) if method.is_compiled else (128, 512, 2048, 8192, 16384)
    sizes, most_cells = ((1 << 14, 1 << 20), 1e9) if DEVICE == "cuda" else (on_cpu, 1e7)
    return max(
        (size for size in sizes if size * x.size < most_cells),
        key=lambda size: timed_batch(x, rank, 20, size, method)[0],
    )


def curve(goal: Goal, seed: int, method: Method) -> Curve:
    """The median restart of a batch, against the batch's time for each restart."""
    size = 256 if DEVICE == "cuda" else 4
    batch = compiled_batch(goal, size, method, seed)
    result = Curve()
    for _ in range(60):
        with result.timing(1 / size):
            batch.iterate(25)
        if result.reaches(goal, error_at(batch, 0.5)):
            break
    return result

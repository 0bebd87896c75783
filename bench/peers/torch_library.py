"""PyTorch: under torch.compile if asked, and on a GPU with each iteration replayed as one CUDA graph."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray

from bench.command import DEVICE, Array
from bench.peers.library import Iteration, Library, State, Tensor, copied
from bench.peers.race import wait_for_torch


def to_device(values: NDArray[Any]) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(values).to(DEVICE).float()


class Torch(Library):
    xp = torch

    def __init__(self, is_compiled: bool) -> None:
        self.fuses_entrywise = is_compiled
        torch.set_num_threads(1)
        if DEVICE == "cuda":
            torch.backends.cuda.matmul.allow_tf32 = True

    def upload(self, values: NDArray[Any]) -> Tensor:
        return to_device(values)

    def download(self, values: Tensor) -> Array:
        return super().download(values.cpu().numpy())

    def uniform(self, shape: tuple[int, ...], seed: int) -> Tensor:
        torch.manual_seed(seed)
        return torch.rand(shape, device=DEVICE)

    def fuse(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return torch.compile(function, dynamic=False, fullgraph=True) if self.fuses_entrywise else function

    def record(self, iteration: Iteration, x: Tensor, state: State) -> Callable[[State], State]:
        if DEVICE != "cuda":
            return super().record(iteration, x, state)
        # Compiling, and cuBLAS's setting up for a stream, cannot happen during a capture.
        stream = torch.cuda.Stream()
        self.wait()
        with torch.cuda.stream(stream):
            iteration(x, iteration(x, copied(state)))
        self.wait()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            # Last first, since the new state's earlier W is the old state's W.
            for kept, new in reversed(list(zip(state, iteration(x, state), strict=True))):
                if new is not kept:
                    kept.copy_(new)

        def replay(_state: State) -> State:
            graph.replay()
            return state

        return replay

    def wait(self) -> None:
        wait_for_torch()

"""CuPy. It refuses cuBLAS calls in a CUDA graph, so only the projection, which has the most launches, is one."""

from collections.abc import Callable

import cupy

from bench.command import Array
from bench.peers.library import Library, Tensor


class Graph:
    """A function of arrays of fixed shapes, and of one number. Each result lasts until the next call."""

    def __init__(self, function: Callable[..., Tensor], arrays: list[Tensor], number: float) -> None:
        self.inputs = [array.copy() for array in arrays]
        # A replay writes to its temporaries again, so no other array may ever be given their memory.
        self.pool = cupy.cuda.MemoryPool()
        self.stream = cupy.cuda.Stream(non_blocking=True)
        cupy.cuda.Device().synchronize()
        with self.stream, cupy.cuda.using_allocator(self.pool.malloc):
            function(*self.inputs, number)
            self.stream.synchronize()
            self.stream.begin_capture()
            self.result = function(*self.inputs, number)
            self.graph = self.stream.end_capture()

    def __call__(self, arrays: list[Tensor]) -> Tensor:
        for kept, array in zip(self.inputs, arrays, strict=True):
            cupy.copyto(kept, array)
        self.graph.launch()
        return self.result


class CuPy(Library):
    xp = cupy

    def download(self, values: Tensor) -> Array:
        return super().download(values.get())

    def fuse(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """For `Hals.update_block`, whose last argument is a number if it projects."""
        graphs: dict[tuple[int, ...], Graph] = {}

        def fused(*arguments: Tensor) -> Tensor:
            *arrays, l1 = arguments
            if l1 is None:
                return function(*arguments)
            if arrays[0].shape not in graphs:
                graphs[arrays[0].shape] = Graph(function, arrays, l1)
            return graphs[arrays[0].shape](arrays)

        return fused

    def wait(self) -> None:
        cupy.cuda.Device().synchronize()

"""Prints the card's rates for copying and for large products in each type, as PyTorch reaches them."""

import json
import sys
from collections.abc import Callable

import torch

from bench.command import DEVICE
from bench.peers.race import now

REPEATS = 10


def seconds_for(work: Callable[[], object]) -> float:
    work()
    start = now()
    for _ in range(REPEATS):
        work()
    return (now() - start) / REPEATS


def main(size: int) -> None:
    source = torch.rand(8 * size, size, device=DEVICE)
    target = torch.empty_like(source)
    rates = {"copy_tb_per_s": 2e-12 * source.nbytes / seconds_for(lambda: target.copy_(source))}
    floats = source[:size]
    halves, octets = floats.bfloat16(), (100 * floats).to(torch.int8)
    products = {
        "float32": lambda: floats @ floats,
        "tf32": lambda: floats @ floats,
        "bf16": lambda: halves @ halves,
        "int8": lambda: torch._int_mm(octets, octets.T),
    }
    for name, product in products.items():
        torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
        rates[f"{name}_tera_operations_per_s"] = 2e-12 * size**3 / seconds_for(product)
    print(json.dumps(rates))


if __name__ == "__main__":
    main(int(sys.argv[1]))

"""What a call from Python costs beyond the solve, and the benchmarks that use the package.

It needs the package, which `make test-packages` installs.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.command import Data, spread

SCRIPT = """
import json, sys, time, numpy, snmf
x = numpy.load(sys.argv[1])
shares = []
for seed in range(3):
    start = time.perf_counter()
    result = snmf.factorize(x, 49, sparseness_w=0.8, seed=seed, max_iter=int(sys.argv[2]), threads=1, device="cpu")
    shares.append((time.perf_counter() - start) / result.summary["solve_seconds"] - 1)
print(json.dumps(shares))
"""


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    python = program.absolute().parent / "user-env/bin/python"
    if not python.exists():
        return
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, data.cbcl)
        for name, iterations in (("CBCL, default settings", 20000), ("CBCL, 100 iterations", 100)):
            shares = json.loads(subprocess.check_output([python, "-c", SCRIPT, file.name, str(iterations)]))
            yield {"work": name, "overhead_over_solve": spread(shares)}
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for module in ("drop_in", "occlusion"):
        command: list[str | Path] = [python, "-m", f"bench.solvers.{module}", data.articles.parents[1]]
        yield from map(json.loads, subprocess.check_output(command, env=one_thread).splitlines())

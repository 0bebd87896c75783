"""What a change of model or layout costs beside the plain fit, in whole commands on one thread. The worst is first."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from bench.command import EARLIER, ONE_CORE, SEEDS, Array, Data, spread, timed


@dataclass(frozen=True)
class Variation:
    work: str
    # Each is a file's name, and flags.
    plain: str
    varied: str


VARIATIONS = (
    Variation("a weight for each sample, on counts", "counts.npz --rank 10", "counts.npz --rank 10 --weights w.npy"),
    Variation("the cube, transposed", "cube.npy --rank 6", "tall.npy --rank 6"),
    Variation("the cube, with 1% noise", "cube.npy --rank 6", "close.npy --rank 6"),
    Variation("the cube, with a penalty", "cube.npy --rank 6", "cube.npy --rank 6 --l1-h 0.01"),
    Variation("CBCL, with 10% missing", "cbcl.npy --rank 49", "holed.npy --rank 49"),
    Variation("ratings, with 90% missing", "all_ratings.npy --rank 10", "ratings.npy --rank 10"),
)


def write_inputs(folder: Path, cbcl: Array) -> None:
    random = np.random.default_rng(7)

    def product(rows: int, rank: int, columns: int, shape: float, mean: float) -> Array:
        x: Array = random.gamma(shape, 1, (rows, rank)) @ random.gamma(shape, 1, (rank, columns))
        return x * (mean / float(x.mean()))

    def holed(x: Array, share: float) -> Array:
        return np.where(random.random(x.shape) < share, np.nan, x)

    def noisy(x: Array, size: float) -> Array:
        return np.maximum(0, x + random.normal(0, size * np.sqrt(np.mean(x**2)), x.shape))

    counts = sparse.csc_array(random.poisson(product(2000, 10, 20_000, 0.3, 0.1)).astype(np.float32))
    sparse.save_npz(folder / "counts.npz", counts, compressed=False)
    spectra = product(200, 6, 100_000, 0.5, 1)
    cube = noisy(spectra, 0.05)
    ratings = np.clip(np.rint(noisy(product(1000, 10, 2000, 1, 3), 0.15)), 1, 5)
    arrays = {
        "w": random.uniform(0.2, 5, (1, 20_000)),
        "cube": cube,
        "tall": cube.T,
        "close": noisy(spectra, 0.01),
        "cbcl": cbcl,
        "holed": holed(cbcl, 0.1),
        "all_ratings": ratings,
        "ratings": holed(ratings, 0.9),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(array, np.float32))


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, data.cbcl)

        def fit(which: Path, words: str, seed: int) -> tuple[float, float]:
            arguments = [folder / word if ".np" in word else word for word in words.split()]
            run = timed([which, "factorize", *arguments, "--seed", str(seed), *ONE_CORE])
            return run.seconds, run.summary["misfit"]

        cases: list[tuple[float, dict[str, object]]] = []
        for variation in VARIATIONS:
            pairs = [(fit(program, variation.plain, seed), fit(program, variation.varied, seed)) for seed in SEEDS]
            over_plain = spread([varied[0] / plain[0] for plain, varied in pairs])
            seconds, misfit = pairs[0][1]
            case: dict[str, object] = {"work": variation.work, "seconds": round(seconds, 2), "over_plain": over_plain}
            if EARLIER:
                earlier_seconds, earlier_misfit = fit(EARLIER, variation.varied, SEEDS[0])
                case["sooner_than_earlier"] = round(earlier_seconds / seconds, 2)
                case["misfit_over_earlier"] = round(misfit / earlier_misfit, 5)
            cases.append((over_plain["median"], case))
        yield from (case for _, case in sorted(cases, key=lambda each: -each[0]))

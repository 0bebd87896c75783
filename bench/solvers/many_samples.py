"""Whole commands on large sets of faces, at rank 49 on one thread."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bench.command import MPIRUN, ONE_CORE, SEEDS, Data, Run, checked_error, spread, timed
from bench.peers import online
from bench.solvers.faces import write_faces

RANK = 49


def fit(program: Sequence[str | Path], faces: Path, *flags: str) -> Run:
    return timed([*program, "factorize", faces, "--rank", str(RANK), *ONE_CORE, *flags])


def figures(runs: list[Run]) -> dict[str, object]:
    return {
        "seconds": spread([run.seconds for run in runs]),
        "errors": [round(run.summary["relative_error"], 6) for run in runs],
        "peak_megabytes": round(max(run.peak_megabytes for run in runs)),
    }


def over_seeds(program: Path, faces: Path, *flags: str) -> dict[str, object]:
    runs = [fit([program], faces, *flags, "--seed", str(seed)) for seed in SEEDS]
    return {"work": faces.stem, "flags": flags, **figures(runs)}


def soonest_to(program: Path, faces: Path, error: float, seed: int) -> Run:
    """The run with the loosest `tol` that reaches this error."""
    for tol in ("1", "0.3", "0.1", "0.03", "0.01", "0.002"):
        run = fit([program], faces, "--tol", tol, "--seed", str(seed))
        if run.summary["relative_error"] <= error:
            return run
    raise ValueError(f"snmf did not reach {error}")


def beside_online_peers(program: Path, faces: Path) -> Iterator[dict[str, object]]:
    samples = np.load(faces).T.astype(np.float32) / 255
    for name, peer in (("nmf-torch", online.nmf_torch), ("MiniBatchNMF", online.mini_batch)):
        seconds, errors, ours = [], [], []
        for seed in SEEDS:
            spent, w, h = peer(samples, RANK, seed)
            seconds.append(spent)
            errors.append(checked_error(samples.T.astype(float), w, h, None, 0))
            ours.append(soonest_to(program, faces, errors[-1], seed))
        sooner = spread([spent / run.seconds for spent, run in zip(seconds, ours, strict=True)])
        yield {"peer": name, "seconds": spread(seconds), "errors": errors, "snmf": figures(ours), "sooner": sooner}


def two_ranks_over_one(program: Path, faces: Path, *flags: str) -> dict[str, object]:
    one, two = (fit([*MPIRUN, ranks, program], faces, *flags) for ranks in "12")
    if one.summary["relative_error"] != two.summary["relative_error"]:
        raise ValueError("the results depend on the number of ranks")
    ratio = round(one.seconds / two.seconds, 2)
    return {"work": faces.stem, "flags": flags, "one_rank": figures([one]), "two_ranks_over_one": ratio}


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as name:
        for count in (60_000, 100_000, 1_000_000, 1_100_000):  # the last has over 2^31 entries
            faces = Path(name, f"{count} faces.npy")
            write_faces(data.yale, count, faces)
            if count == 60_000:
                yield over_seeds(program, faces)
                yield over_seeds(program, faces, "--sparseness-w", "0.7")
                yield from beside_online_peers(program, faces)
            else:
                yield {"work": faces.stem, **figures([fit([program], faces)])}
            if count in (60_000, 1_000_000) and shutil.which("mpirun"):
                yield two_ranks_over_one(program, faces)
            if count == 60_000 and shutil.which("mpirun"):
                yield two_ranks_over_one(program, faces, "--tol", "0", "--max-iter", "60")
            faces.unlink()

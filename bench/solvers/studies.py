"""Whole studies: the phase map, mid-sized matrices, a million direct verdicts, ten million restarts, and MPI."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.command import EARLIER, MPIRUN, Data, Run, spread, timed

PHASE_MAP = Path(__file__).parents[2] / "configs/studies/phase_map.json"
MID_SIZED = "grid.rows=50 grid.columns=500 grid.rank=10 grid.planted_sparseness_h=0.5 restarts=16 max_iter=10000"
ON_ONE_THREAD = {"phase map": "", "50 x 500": MID_SIZED, "50 x 500 with noise": f"{MID_SIZED} grid.noise=0.02"}
CASES = {
    "phase map": "",
    "phase map without restarts": "restarts=0",
    "a million instances": "grid.rank=4 grid.planted_sparseness_h=0.1:0.55:0.05 instances=1e5 restarts=0",
    "ten million restarts": "grid.rows=4 grid.columns=10 grid.rank=4 grid.planted_sparseness_h=0.5 instances=100 "
    "restarts=1e5 max_iter=200",
}


def run(program: Sequence[str | Path], settings: str, out: Path) -> Run:
    """The phase map with these changes."""
    changes = [word for setting in settings.split() for word in ("--set", setting)]
    return timed([*program, "run", PHASE_MAP, "--device", "cpu", *changes], out)


def two_ranks_over_one(program: Path) -> float:
    with tempfile.TemporaryDirectory() as name:
        one, two = (run([*MPIRUN, ranks, program], "threads=1", Path(name, ranks)) for ranks in "12")
        if Path(name, "1/instances.csv").read_text() != Path(name, "2/instances.csv").read_text():
            raise ValueError("the results depend on the number of ranks")
    return one.seconds / two.seconds


def measure(program: Path, _data: Data) -> Iterator[dict[str, object]]:
    for study, settings in ON_ONE_THREAD.items():
        with tempfile.TemporaryDirectory() as name:
            builds = {"snmf": program} | ({"earlier": EARLIER} if EARLIER else {})
            runs = {build: run([each], f"threads=1 {settings}", Path(name, build)) for build, each in builds.items()}
        yield {
            "study": f"{study}, on one thread",
            "seconds": {build: round(done.seconds, 2) for build, done in runs.items()},
            "verdicts": {build: done.summary["verdicts"] for build, done in runs.items()},
        }
    for study, settings in CASES.items():
        with tempfile.TemporaryDirectory() as name:
            done = run([program], f"threads=2 {settings}", Path(name))
            store_bytes = Path(name, "store.sqlite").stat().st_size
        yield {
            "study": study,
            "seconds": round(done.seconds, 1),
            "peak_megabytes": round(done.peak_megabytes),
            "store_megabytes": round(store_bytes / 1e6, 1),
            "verdicts": done.summary["verdicts"],
        }
    if shutil.which("mpirun"):
        yield {"study": "phase map", "two_ranks_over_one": spread([two_ranks_over_one(program) for _ in range(3)])}

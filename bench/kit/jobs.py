"""The jobs that the rounds time, at their real sizes and at a rehearsal's, and how one is run."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.kit.inputs import input_path
from bench.kit.node import ROOT, Command, Node
from bench.peers.batch import SPARSENESS_TOLERANCE
from bench.peers.race import checked_in_parts

TINY_RANK = 3
TINY_ITERATIONS = 24
TINY_STUDY = "grid.planted_sparseness_h=0.5 instances=1 restarts=2 max_iter=4"


@dataclass(frozen=True)
class Fit:
    input_name: str
    real_rank: int
    sparseness_w: float | None
    real_restarts: int = 1

    def rank(self, node: Node) -> int:
        return node.sized(self.real_rank, TINY_RANK)

    def restarts(self, node: Node) -> int:
        return node.sized(self.real_restarts, min(self.real_restarts, 2))

    def arguments(self, node: Node, flags: Mapping[str, object]) -> list[str]:
        own = {"rank": self.rank(node), "sparseness-w": self.sparseness_w, "restarts": self.restarts(node)}
        # A card takes each real size on the general path.
        tiny = {"path": "general", "max-iter": TINY_ITERATIONS} if node.is_rehearsal else {}
        words = [f"--{flag}={value}" for flag, value in {**own, **tiny, **flags}.items() if value is not None]
        return ["factorize", str(input_path(node, self.input_name)), *words]


@dataclass(frozen=True)
class Study:
    """phase_map.json, with these settings changed."""

    settings: str = ""

    def arguments(self, node: Node, flags: Mapping[str, object]) -> list[str]:
        changes = node.sized(self.settings, f"grid.rank=2 {self.settings} {TINY_STUDY}")
        settings = dict(change.split("=") for change in changes.split())
        words = [f"--set={key}={value}" for key, value in {**settings, **flags}.items()]
        return ["run", str(ROOT / "configs/studies/phase_map.json"), *words]


PHASE_MAP = Study()
SHORT_STUDY = Study(
    "grid.rows=12 grid.columns=24 grid.rank=9 grid.planted_sparseness_h=0.6 instances=100 max_iter=200 polish=0"
)
MID_SIZED_STUDY = Study("grid.rows=50 grid.columns=500 grid.rank=10 grid.planted_sparseness_h=0.5 restarts=1024")
TINY_RESTARTS = Study(
    "grid.rows=4 grid.columns=10 grid.rank=4 grid.planted_sparseness_h=0.5 instances=10 restarts=200000 max_iter=200"
)
CBCL_1 = Fit("cbcl.npy", 49, 0.8)
CBCL_256 = Fit("cbcl.npy", 49, 0.8, 256)
ORL_1 = Fit("orl.npy", 25, 0.75)
ORL_16 = Fit("orl.npy", 25, 0.75, 16)
ORL_16_FROM_IMAGES = Fit("orl", 25, 0.75, 16)
FACES_60_000 = Fit("60000_faces.npy", 49, 0.7)
FACES_200_000 = Fit("200000_faces.npy", 100, 0.75)
COUNTS = Fit("counts.npz", 20, None)


@dataclass(frozen=True)
class Finished:
    seconds: float
    summary: dict[str, Any]
    folder: Path


def only_solving(iterations: int) -> dict[str, object]:
    return {"tol": 0, "max-iter": iterations, "refine": "off", "verdict": "never", "path": "general"}


def run_job(
    node: Node,
    job: Fit | Study,
    flags: Mapping[str, object] | None = None,
    *,
    device: str = "cuda",
    variants: Iterable[str] = (),
    trace: Path | None = None,
    under: Command = (),
) -> Finished:
    """A whole command, from the program's start to its end."""
    folder = node.new_folder() / "out"
    arguments = job.arguments(node, {"device": device, "threads": node.sized(0, 1), **(flags or {})})
    variables = {"SNMF_VARIANTS": ",".join(sorted(variants)), "SNMF_TRACE": str(trace or "")}
    ended = node.run_ours(
        [*under, node.program("snmf"), *arguments, "--out", folder],
        {name: value for name, value in variables.items() if value},
    )
    summary = json.loads((folder / "summary.json").read_text())
    is_stand_in = "stand-in" in summary["device_description"]
    if summary["device"] != device or is_stand_in != (node.is_rehearsal and device == "cuda"):
        raise ValueError(f"the job ran on {summary['device_description']}")
    return Finished(ended.seconds, summary, folder)


def checked_error_of(node: Node, fit: Fit, finished: Finished) -> float:
    """From the files of the best restart, which must be feasible."""
    x = np.load(input_path(node, fit.input_name), mmap_mode="r")
    w, h = (np.load(finished.folder / name).astype(float) for name in ("W.npy", "H.npy"))
    return checked_in_parts(x, w, h, fit.sparseness_w, SPARSENESS_TOLERANCE)


def time_iteration(
    node: Node, fit: Fit, iterations: int, flags: Mapping[str, object] | None = None, **options: Any
) -> tuple[float, float]:
    """Milliseconds, and the error at the end. The difference of two lengths leaves out the start and the end."""
    # The first iterations take the exact sweep, and their projections start cold.
    lengths = node.sized((8, 8 + iterations), (2, 4))
    short, long = (
        run_job(node, fit, only_solving(length) | dict(flags or {}), **options).summary for length in lengths
    )
    if (short["iterations"], long["iterations"]) != lengths:
        raise ValueError(f"the fits ran {short['iterations']} and {long['iterations']} iterations, not {lengths}")
    seconds = long["solve_seconds"] - short["solve_seconds"]
    if not (node.is_rehearsal or seconds > 0):
        raise ValueError("the longer fit took no longer, so start-up varies too much for these lengths")
    return 1e3 * seconds / (lengths[1] - lengths[0]), long["relative_error"]

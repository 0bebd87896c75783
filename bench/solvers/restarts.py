"""Many restarts on faces as whole commands, beside an earlier build, and what threads and refinement make of them."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.command import ONE_CORE, SEEDS, Arguments, Array, Data, beside_earlier, spread, timed

ORL: Arguments = ["--rank", "25", "--sparseness-w", "0.75"]
CBCL: Arguments = ["--rank", "49", "--sparseness-w", "0.8"]


def traced(program: Path, arguments: Arguments, threads: int) -> dict[str, dict[str, Any]]:
    """The phases by their names, with the whole process under the empty name."""
    with tempfile.NamedTemporaryFile() as file:
        timed(["env", f"SNMF_TRACE={file.name}", program, *arguments, "--device", "cpu", "--threads", str(threads)])
        trace = json.loads(Path(file.name).read_text())
    return {"": trace} | {phase["name"].partition("/")[2] or "job": phase for phase in trace["phases"]}


def on_two_threads(program: Path, arguments: Arguments) -> dict[str, object]:
    pairs = [[traced(program, [*arguments, "--seed", str(seed)], threads) for threads in (1, 2)] for seed in SEEDS]

    def speed_up(phase: str) -> dict[str, float]:
        return spread([one[phase]["seconds"] / two[phase]["seconds"] for one, two in pairs])

    iterations = [two["solve/advance"] for _, two in pairs]
    return {
        "work": "One ORL restart on two threads",
        "whole_command": speed_up(""),
        "iterations": speed_up("solve/advance"),
        "serial_share_of_an_iteration": spread([phase["serial_seconds"] / phase["seconds"] for phase in iterations]),
    }


def cost_of_refinement(program: Path, work: str, arguments: Arguments) -> dict[str, object]:
    """The trials' checks are not counted. They are under a tenth of their iterations' time."""
    phases = traced(program, arguments, 1)
    trials = sum(phases[name]["seconds"] for name in ("solve/trial_starts", "solve/advance_trials") if name in phases)
    return {"work": f"Refinement, {work}", "share_of_solve": round(trials / phases["solve"]["seconds"], 3)}


def not_whole(faces: Array) -> Array:
    """Noise of a grey level and a camera's gamma leave no trace of whole numbers."""
    return (faces + np.random.default_rng(0).random(faces.shape) / 255) ** 2.2


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    orl: Arguments = ["factorize", data.folder / "orl", *ORL]
    cbcl: Arguments = ["factorize", data.folder / "cbcl/cbcl.npy", *CBCL]
    yield beside_earlier(program, "16 ORL restarts", [*orl, "--restarts", "16", *ONE_CORE])
    yield on_two_threads(program, orl)
    yield cost_of_refinement(program, "ORL", [*orl, "--restarts", "4"])
    yield cost_of_refinement(program, "CBCL", [*cbcl, "--restarts", "8"])
    yield cost_of_refinement(program, "Britannica", ["topics", data.articles, "--rank", "20", "--restarts", "3"])
    with tempfile.TemporaryDirectory() as name:
        for work, faces, flags, restarts in (("ORL", data.orl, ORL, 16), ("CBCL", data.cbcl, CBCL, 32)):
            np.save(path := Path(name, "x.npy"), not_whole(faces).astype(np.float32))
            arguments: Arguments = ["factorize", path, *flags, "--restarts", str(restarts), *ONE_CORE]
            yield beside_earlier(program, f"{restarts} {work} restarts, not whole numbers", arguments)
    many = [*cbcl, "--restarts", "256"]
    yield beside_earlier(program, "256 CBCL restarts", [*many, *ONE_CORE])
    whole = traced(program, many, 2)[""]
    yield {
        "work": "256 CBCL restarts on two threads",
        **{key: round(whole[key], 2) for key in ("seconds", "serial_seconds")},
    }

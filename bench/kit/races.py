"""Steps that race the GPU peers to the error at which snmf stops."""

import json
from dataclasses import dataclass, replace
from functools import partial

from bench.kit import jobs
from bench.kit.inputs import input_path
from bench.kit.jobs import Fit, checked_error_of, run_job
from bench.kit.node import Node
from bench.kit.peer import PEERS
from bench.kit.steps import Result, Step, Target

# This stops CBCL and ORL a few per cent above their final errors. At those, the luckier local minimum would win.
TOLERANCE = 0.4
TARGET_LEAD = 5
# A peer stops once it has taken this long, and the lead that is then reported is a lower bound.
PATIENCE_SECONDS = 6


@dataclass
class Race:
    name: str
    fit: Fit
    # The error and the seconds of snmf's fit, once it has run.
    ours: tuple[float, float] | None = None

    def our_side(self, node: Node) -> tuple[float, float]:
        if self.ours is None:
            finished = run_job(node, self.fit, {"tol": TOLERANCE, "refine": "off", "verdict": "never"})
            self.ours = checked_error_of(node, self.fit, finished), finished.summary["solve_seconds"]
        return self.ours


def run_peer(race: Race, name: str, node: Node) -> Result:
    peer, fit = PEERS[name], race.fit
    our_error, our_seconds = race.our_side(node)
    goal = {
        "rank": fit.rank(node),
        "sparseness_w": fit.sparseness_w,
        # A tiny problem's local minima lie far apart, and a rehearsal only has to see each peer converge.
        "error": node.sized(our_error, 1.05 * our_error),
        "most_seconds": PATIENCE_SECONDS,
    }
    restarts = fit.restarts(node) if peer.is_batched else 1
    numpy_stands_in = node.is_rehearsal and name == "cupy"
    arguments = (name, str(input_path(node, fit.input_name)), str(restarts), json.dumps(goal))
    theirs = node.run_python("bench.kit.peer", () if numpy_stands_in else peer.packages, *arguments)
    has_reached = theirs["error"] <= goal["error"]
    if node.is_rehearsal and not has_reached:
        raise ValueError(f"it ended at error {theirs['error']}, short of {goal['error']}")
    return Result(
        {"goal": goal["error"], "error": theirs["error"], "reached": has_reached, "restarts": restarts},
        {
            "seconds": theirs["seconds"],
            "compile_seconds": theirs["compile_seconds"],
            "snmf_seconds": our_seconds,
            "lead": (theirs["seconds"] / restarts) / (our_seconds / fit.restarts(node)),
        },
    )


def racing_steps() -> list[Step]:
    """The likeliest winners come first, and each library has a turn before any has all of its own."""
    cbcl, orl = Race("cbcl_256", jobs.CBCL_256), Race("orl_16", jobs.ORL_16)
    faces = Race("60000_faces", jobs.FACES_60_000)
    free_cbcl, free_faces = (Race(f"{race.name}_free", replace(race.fit, sparseness_w=None)) for race in (cbcl, faces))
    order = (
        ("torch_compiled", (cbcl, orl, faces, free_cbcl)),
        ("torch_graphs", (cbcl, free_cbcl)),
        ("torchnmf", (cbcl,)),
        ("nmf_torch_mu", (free_cbcl,)),
        ("nmf_torch_hals", (free_cbcl,)),
        ("cupy", (cbcl, free_cbcl)),
        ("jax", (cbcl, free_cbcl)),
        ("nmf_torch_online", (free_faces,)),
        ("torch_graphs", (orl, faces)),
        ("torchnmf", (orl,)),
        ("cupy", (orl, faces)),
        ("jax", (orl, faces)),
    )
    return [
        Step(f"race.{race.name}.{peer}", 45, Target("lead", at_least=TARGET_LEAD), partial(run_peer, race, peer))
        for peer, races in order
        for race in races
    ]

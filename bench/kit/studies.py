"""Steps that race the card against the node's cores, on studies that take those about a minute."""

import math
from functools import partial

from bench.kit.jobs import Study, run_job
from bench.kit.node import Node
from bench.kit.steps import Result, Step, Target

MINUTE = 60
# The settings, and instances that should take the cores some seconds.
STUDIES = {
    "rank_4": ("grid.rank=4 grid.planted_sparseness_h=0.5 grid.noise=0.01 restarts=16384", 256),
    "rank_10": ("grid.rows=50 grid.columns=500 grid.rank=10 grid.planted_sparseness_h=0.5 restarts=256", 128),
}


def race_the_cores(settings: str, instances: int, node: Node) -> Result:
    """The cores run only the first instances, and their time is scaled up. The card runs them all."""
    part = run_job(node, Study(f"{settings} instances={instances}"), device="cpu")
    parts = math.ceil(MINUTE / part.seconds)
    whole = run_job(node, Study(f"{settings} instances={parts * instances}"))
    return Result(
        {"verdicts_of_the_cores": part.summary["verdicts"], "verdicts": whole.summary["verdicts"]},
        {
            "parts": parts,
            "cores_seconds_for_one_part": part.seconds,
            "seconds": whole.seconds,
            "lead": parts * part.seconds / whole.seconds,
        },
    )


STUDY_STEPS = [
    Step(f"study.{name}", 40, Target("lead", at_least=10), partial(race_the_cores, settings, instances))
    for name, (settings, instances) in STUDIES.items()
]

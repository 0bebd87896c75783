"""Steps that time whole commands, and steps that trace them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from bench.kit import jobs
from bench.kit.jobs import Fit, Study, only_solving, run_job, time_iteration
from bench.kit.node import Node
from bench.kit.steps import Result, Step, Target

COSTLIEST = 6


@dataclass(frozen=True)
class WholeJob:
    name: str
    job: Fit | Study
    most_seconds: float
    target_seconds: float
    target_device: str = "cuda"


WHOLE_JOBS = (
    WholeJob("cbcl_256", jobs.CBCL_256, 40, 3),
    WholeJob("orl_16", jobs.ORL_16_FROM_IMAGES, 25, 2),
    WholeJob("60000_faces", jobs.FACES_60_000, 30, 1.7),
    WholeJob("phase_map", jobs.PHASE_MAP, 20, 1.4),
    WholeJob("tiny_restarts", jobs.TINY_RESTARTS, 15, 1.0),
    WholeJob("short_study", jobs.SHORT_STUDY, 10, 0.24, "cpu"),
)


def time_whole(job: Fit | Study, device: str, node: Node) -> Result:
    finished = run_job(node, job, device=device)
    facts = ("device_description", "threads", "relative_error", "verdict", "verdicts")
    return Result(
        {name: finished.summary[name] for name in facts if name in finished.summary},
        {"seconds": finished.seconds, "solve_seconds": finished.summary["solve_seconds"]},
    )


def timing_steps(device: str) -> list[Step]:
    return [
        Step(
            f"job.{whole.name}.{device}",
            whole.most_seconds,
            Target("seconds", whole.target_seconds) if device == whole.target_device else "the job ends without error",
            partial(time_whole, whole.job, device),
        )
        for whole in WHOLE_JOBS
    ]


def trace(job: Fit | Study, flags: Mapping[str, object], node: Node) -> Result:
    """A traced job runs without graphs, so its time is not the job's."""
    path = node.result_file(".json")
    run_job(node, job, flags, trace=path)
    traced = json.loads(path.read_text())
    if not traced["phases"]:
        raise ValueError("the trace has no phases")
    costliest = {
        f"costliest_{kind}": sorted(traced[kind], key=lambda entry: -entry["seconds"])[:COSTLIEST]
        for kind in ("phases", "kernels")
    }
    return Result(
        {"launches": sum(kernel["calls"] for kernel in traced["kernels"])},
        {"traced_seconds": traced["seconds"], "serial_seconds": traced["serial_seconds"], **costliest},
    )


def tracing_steps() -> list[Step]:
    actions = [(whole.name, whole.most_seconds, partial(trace, whole.job, {})) for whole in WHOLE_JOBS]
    actions.append(("sparse_counts", 25, partial(trace, jobs.COUNTS, only_solving(20))))
    return [Step(f"trace.{name}", seconds, "the job writes a trace", action) for name, seconds, action in actions]


def time_counts(node: Node) -> Result:
    finished = run_job(node, jobs.COUNTS, only_solving(node.sized(20, 2)))
    return Result(
        {"relative_error": finished.summary["relative_error"]},
        {"seconds": finished.seconds, "solve_seconds": finished.summary["solve_seconds"]},
    )


def time_threads(fit: Fit, iterations: int, node: Node) -> Result:
    counts = {"one": 1, "two": 2, "all": node.sized(0, 2)}
    timed = {
        name: time_iteration(node, fit, iterations, {"threads": count}, device="cpu") for name, count in counts.items()
    }
    if not all(error == timed["one"][1] for _, error in timed.values()):
        raise ValueError(f"the error depends on the threads: {[error for _, error in timed.values()]}")
    milliseconds = {name: each for name, (each, _) in timed.items()}
    gains = {f"gain_on_{name}": milliseconds["one"] / milliseconds[name] for name in ("two", "all")}
    return Result({"relative_error": timed["one"][1]}, {"milliseconds": milliseconds, **gains})


COUNTS_STEP = Step("job.sparse_counts.cuda", 25, Target("solve_seconds", 0.3), time_counts)
THREAD_STEPS = (
    Step("threads.orl_1", 15, Target("gain_on_two", at_least=1.85), partial(time_threads, jobs.ORL_1, 400)),
    Step("threads.orl_16", 20, "the error is the same on any threads", partial(time_threads, jobs.ORL_16, 60)),
)

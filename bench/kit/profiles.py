"""Steps that read the costliest kernels' hardware counters with Nsight Compute."""

from dataclasses import dataclass
from functools import partial

from bench.kit import jobs
from bench.kit.jobs import Fit, Study, only_solving, run_job
from bench.kit.node import Node
from bench.kit.steps import Result, Step


@dataclass(frozen=True)
class Profile:
    name: str
    # A regular expression for a part of the kernels' names.
    kernels: str
    job: Fit | Study
    # The first launches of a job are not like the later ones.
    skipped_launches: int
    launches: int


PROFILES = (
    Profile("sweep", "thread_per_row", jobs.CBCL_256, 12, 3),
    Profile("short_vectors", "per_vector", jobs.CBCL_256, 60, 10),
    Profile("long_vectors", "per_vector", jobs.ORL_16, 60, 10),
    # Some of cuBLAS's kernels for tensor cores are named nvjet.
    Profile("products", "gemm|nvjet", jobs.CBCL_256, 24, 4),
    Profile("small_restarts", "restarts_in_registers", jobs.TINY_RESTARTS, 0, 1),
    Profile("mid_sized_restarts", "team_per_restart", jobs.MID_SIZED_STUDY, 0, 1),
    Profile("gram", "gram_of_segments", jobs.CBCL_256, 24, 3),
    Profile("residual", "residual_partials", jobs.CBCL_256, 0, 1),
)


def profile(wanted: Profile, node: Node) -> Result:
    report = node.result_file(".ncu-rep")
    options = {
        "clock-control": "none",
        "kernel-name": f"regex:{wanted.kernels}",
        "launch-skip": wanted.skipped_launches,
        "launch-count": wanted.launches,
        "set": "detailed",
        "page": "details",
        "export": report,
    }
    ncu = [node.nvidia_tool("ncu"), *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
    flags = only_solving(32) if isinstance(wanted.job, Fit) else {"instances": 1, "polish": 0}
    run_job(node, wanted.job, flags, under=ncu)
    if not report.exists():
        raise ValueError(f"the job had too few launches of {wanted.kernels}")
    return Result({"report": report.name})


PROFILING_STEPS = [
    Step(f"profile.{wanted.name}", 25, "ncu writes a report", partial(profile, wanted)) for wanted in PROFILES
]

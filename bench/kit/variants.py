"""Steps that check the kernels' variants against the baseline, and steps that time an iteration of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from bench.kit import jobs
from bench.kit.jobs import Fit, checked_error_of, only_solving, run_job, time_iteration
from bench.kit.node import Node
from bench.kit.steps import Result, Step, Target

# What SNMF_VARIANTS may name. Each turns one kernel back to its plain form.
VARIANTS = ("exact_sweep", "float_products", "projection_in_memory", "narrow_sweep")

Choice = frozenset[str]
DEFAULT: Choice = frozenset()
BASELINE: Choice = frozenset(VARIANTS)

ERROR_SHARE = 0.002
# Enough for fits that take different steps to have come close to where they end.
CHECKED_ITERATIONS = 256


@dataclass(frozen=True)
class Iteration:
    name: str
    fit: Fit
    # Enough that the variation of start-up is small beside them.
    count: int
    target_milliseconds: float
    most_seconds: float = 12


ITERATIONS = (
    Iteration("cbcl_256", jobs.CBCL_256, 400, 0.9),
    Iteration("orl_16", jobs.ORL_16, 800, 0.3),
    Iteration("cbcl_1", jobs.CBCL_1, 1000, 0.2),
)
LARGEST = Iteration("200000_faces", jobs.FACES_200_000, 100, 8, most_seconds=60)


def name_of(choice: Choice) -> str:
    return {DEFAULT: "default", BASELINE: "baseline"}.get(choice) or "+".join(sorted(choice))


def near(choice: Choice) -> list[Choice]:
    """This choice, and each that differs from it in one variant."""
    return [choice, *(choice ^ {variant} for variant in VARIANTS)]


def checking_steps(name: str, fit: Fit) -> list[Step]:
    errors: dict[Choice, float] = {}

    def error_of(choice: Choice, node: Node) -> float:
        if choice not in errors:
            flags = only_solving(node.sized(CHECKED_ITERATIONS, 4 * jobs.TINY_ITERATIONS))
            errors[choice] = checked_error_of(node, fit, run_job(node, fit, flags, variants=choice))
        return errors[choice]

    def check(choice: Choice, node: Node) -> Result:
        baseline, error = error_of(BASELINE, node), error_of(choice, node)
        if not abs(error - baseline) <= ERROR_SHARE * baseline:
            raise ValueError(f"the error is {error}, and the baseline's {baseline}")
        return Result({"error": error, "baseline_error": baseline})

    predicted = f"the error is within {ERROR_SHARE:.1%} of the baseline's"
    return [Step(f"check.{name}.{name_of(choice)}", 20, predicted, partial(check, choice)) for choice in near(DEFAULT)]


def all_checking_steps() -> list[Step]:
    return [*checking_steps("cbcl_256", jobs.CBCL_256), *checking_steps("orl_16", jobs.ORL_16)]


def time_choice(iteration: Iteration, choice: Choice, node: Node) -> Result:
    milliseconds, error = time_iteration(node, iteration.fit, iteration.count, variants=choice)
    return Result({"relative_error": error}, {"milliseconds": milliseconds})


def timing_steps(choices: Iterable[Choice], iterations: Iterable[Iteration] = ITERATIONS) -> list[Step]:
    return [
        Step(
            f"iteration.{iteration.name}.{name_of(choice)}",
            iteration.most_seconds,
            Target("milliseconds", iteration.target_milliseconds),
            partial(time_choice, iteration, choice),
        )
        for choice in choices
        for iteration in iterations
    ]

"""What each round does, and how it shares out its time."""

from collections.abc import Callable, Sequence

from bench.kit import machine, suite, variants, whole_jobs
from bench.kit.profiles import PROFILING_STEPS
from bench.kit.races import racing_steps
from bench.kit.steps import Part, Step
from bench.kit.studies import STUDY_STEPS
from bench.kit.variants import BASELINE, DEFAULT, Choice, near

# The rounds end within 9, 7 and 7 minutes. Their parts leave 20 s of that for unpacking and for the archive.


def measure(building: Sequence[Step], _winner: Choice) -> list[Part]:
    return [
        Part(140, [*building, *machine.DESCRIBING_STEPS, *machine.MEASURING_STEPS]),
        Part(55, [suite.SUITE_STEP, *variants.all_checking_steps()]),
        Part(85, [*whole_jobs.tracing_steps(), *whole_jobs.THREAD_STEPS]),
        Part(70, variants.timing_steps([BASELINE, *near(DEFAULT)])),
        Part(90, PROFILING_STEPS),
        Part(80, [*variants.timing_steps([DEFAULT], [variants.LARGEST]), machine.CROSSOVERS_STEP]),
    ]


def race(building: Sequence[Step], winner: Choice) -> list[Part]:
    return [
        Part(125, [*building, *machine.DESCRIBING_STEPS]),
        Part(30, variants.all_checking_steps()),
        Part(45, variants.timing_steps(near(winner))),
        Part(200, racing_steps()),
    ]


def conclude(building: Sequence[Step], _winner: Choice) -> list[Part]:
    return [
        Part(125, [*building, *machine.DESCRIBING_STEPS]),
        Part(65, [*variants.all_checking_steps(), suite.SUITE_STEP]),
        Part(35, [*whole_jobs.timing_steps("cuda"), *variants.timing_steps([DEFAULT]), whole_jobs.COUNTS_STEP]),
        Part(40, STUDY_STEPS),
        Part(75, suite.SANITIZER_STEPS),
        Part(60, [machine.KERNELS_STEP, *whole_jobs.timing_steps("cpu")]),
    ]


ROUNDS = {1: measure, 2: race, 3: conclude}


def only(parts: Sequence[Part], is_wanted: Callable[[Step], bool]) -> list[Part]:
    """The chosen steps share the whole round's time."""
    return [
        Part(sum(part.seconds for part in parts), [step for part in parts for step in part.steps if is_wanted(step)])
    ]

"""A step has a time limit and a predicted result, and ends in one line of JSON whatever happens to it."""

import json
import math
import signal
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bench.kit.node import Node, Skipped

FAILURES = ("failed", "out_of_time", "not_run")
# A step with less time than this would only be cut short.
FEWEST_SECONDS = 2


@dataclass(frozen=True)
class Result:
    """`figures` holds whatever comes from a clock, so that a rehearsal can withhold it."""

    facts: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    """For one of a step's figures, on an H100 with 16 cores."""

    figure: str
    at_most: float = math.inf
    at_least: float = 0

    def is_met_by(self, result: Result) -> bool:
        return bool(self.at_least <= result.figures[self.figure] <= self.at_most)

    def __str__(self) -> str:
        return f"{self.figure} >= {self.at_least:g}" if self.at_least else f"{self.figure} <= {self.at_most:g}"


@dataclass(frozen=True)
class Step:
    """The prediction is a target, or the words for a check. An action whose check fails raises an exception."""

    name: str
    most_seconds: float
    predicted: Target | str
    action: Callable[[Node], Result]


@dataclass(frozen=True)
class Part:
    """Steps that share a part of the round's time. What they leave over goes to the next part."""

    seconds: float
    steps: Sequence[Step]


class OutOfTime(BaseException):
    """Not an Exception, so that no library swallows it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def end(*_signal: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGALRM, end)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def outcome_of(node: Node, step: Step, seconds: float) -> dict[str, Any]:
    if seconds < FEWEST_SECONDS:
        return {"outcome": "not_run", "reason": "its part of the round had no time left"}
    try:
        with time_limit(seconds):
            result = step.action(node)
        json.dumps([result.facts, result.figures], allow_nan=False)  # a NaN fails the step
        is_met = isinstance(step.predicted, str) or step.predicted.is_met_by(result)
    except Skipped as reason:
        return {"outcome": "skipped", "reason": str(reason)}
    except OutOfTime:
        return {"outcome": "out_of_time", "reason": f"it was stopped after {seconds:.0f} s"}
    except Exception as error:
        with node.result_file(".log").open("a") as log:
            traceback.print_exc(file=log)
        return {"outcome": "failed", "reason": f"{type(error).__name__}: {error}"}
    if node.is_rehearsal:
        return {"outcome": "rehearsed", **result.facts, **dict.fromkeys(result.figures)}
    return {"outcome": "passed" if is_met else "missed", **result.facts, **result.figures}


def run_parts(node: Node, parts: Sequence[Part]) -> Iterator[dict[str, Any]]:
    """One step at a time, so that no two jobs are ever timed at once."""
    deadline = time.monotonic()
    for part in parts:
        deadline += part.seconds
        for step in part.steps:
            node.step_name = step.name
            start = time.monotonic()
            outcome = outcome_of(node, step, min(step.most_seconds, deadline - start))
            yield {
                "step": step.name,
                **outcome,
                "predicted": str(step.predicted),
                "module": node.module_origin,
                "step_seconds": node.sized(round(time.monotonic() - start, 1), None),
            }

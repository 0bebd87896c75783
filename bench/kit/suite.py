"""Steps that run the tests on the card, alone and under compute-sanitizer's four tools."""

import re
from collections.abc import Sequence
from functools import partial

from bench.kit.node import SKIPS_STATUS, Command, Node
from bench.kit.steps import Result, Step

SUITE = ("*/cuda_*", "*OnTheCudaBackEnd", "RealFaces.*")
TINY_SUITE = ("Projection.GivesTheKnownAnswers/cuda_float32",)


def in_float32(names: str) -> list[str]:
    return [f"{name}/cuda_float32*" for name in names.split()]


# Solvers.Follow* is left out: it alone takes 108 s under memcheck on an H100.
MEMCHECK = in_float32("Steps.* Lagged.* Projection.* Waves.Retiring* Fused.Unlike* Blocks.APass* Tiles.*")
MEMCHECK_MODELS = in_float32("Fused.Momentum* Sieves.Dist* LeeSeung.Updates* Models.* Missing.Free*")
RACECHECK = in_float32("Steps.* Lagged.* Projection.G* Projection.Breaks* Waves.Retiring* Fused.Unlike*")
SYNCCHECK = in_float32("Steps.* Lagged.* Projection.* Waves.Retiring* Fused.Unlike*")
INITCHECK = in_float32("Steps.* Lagged.* Projection.* Waves.Retiring* Sieves.Dist*")


def run_tests(node: Node, patterns: Sequence[str], under: Command = ()) -> Result:
    command = [*under, node.program("snmf_tests"), "--gtest_brief=1", f"--gtest_filter={':'.join(patterns)}"]
    output = node.run_ours(command, passing=(0, SKIPS_STATUS)).output
    counts = {kind: re.findall(rf"\[ +{kind.upper()} +\] (\d+) test", output) for kind in ("passed", "skipped")}
    facts = {f"tests_{kind}": int(found[-1]) if found else 0 for kind, found in counts.items()}
    if not facts["tests_passed"]:
        raise ValueError("no test passed")
    return Result(facts)


def require_tests(node: Node, patterns: Sequence[str]) -> None:
    """A test that was renamed would otherwise drop out of a filter unseen."""
    for pattern in patterns:
        listed = node.run_ours([node.program("snmf_tests"), "--gtest_list_tests", f"--gtest_filter={pattern}"])
        if not re.search(r"^  \w", listed.output, re.MULTILINE):
            raise ValueError(f"no test matches {pattern}")


def sanitize(tool: str, patterns: Sequence[str], node: Node) -> Result:
    if node.is_rehearsal:
        require_tests(node, patterns)
    return run_tests(node, patterns, [node.nvidia_tool("compute-sanitizer"), "--tool", tool, "--error-exitcode", "1"])


SUITE_STEP = Step("suite", 70, "every test passes", lambda node: run_tests(node, node.sized(SUITE, TINY_SUITE)))
SANITIZER_STEPS = [
    Step(f"sanitizer.{name}", seconds, "it finds nothing", partial(sanitize, name.partition(".")[0], patterns))
    for name, seconds, patterns in (
        ("memcheck", 45, MEMCHECK),
        ("racecheck", 45, RACECHECK),
        ("synccheck", 25, SYNCCHECK),
        ("initcheck", 25, INITCHECK),
        ("memcheck.models", 30, MEMCHECK_MODELS),
    )
]

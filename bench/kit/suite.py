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


# A test spends most of its time on the host, so several processes share the card.
MOST_SHARDS = 12
EACH_SHARD = f"""seq 0 $((GTEST_TOTAL_SHARDS - 1)) | xargs -P 0 -I NUMBER env GTEST_SHARD_INDEX=NUMBER \
sh -c '"$@" || [ $? = {SKIPS_STATUS} ]' - "$@" """


def count_tests(node: Node, pattern: str) -> int:
    listed = node.run_ours([node.program("snmf_tests"), "--gtest_list_tests", f"--gtest_filter={pattern}"])
    return len(re.findall(r"^  \w", listed.output, re.MULTILINE))


def run_tests(node: Node, patterns: Sequence[str], under: Command = ()) -> Result:
    pattern = ":".join(patterns)
    command = [*under, node.program("snmf_tests"), "--gtest_brief=1", f"--gtest_filter={pattern}"]
    shards = min(MOST_SHARDS, count_tests(node, pattern))
    variables = {"GTEST_TOTAL_SHARDS": str(shards), "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    output = node.run_ours(["sh", "-c", EACH_SHARD, "-", *command], variables).output
    facts = {
        f"tests_{kind}": sum(map(int, re.findall(rf"\[ +{kind.upper()} +\] (\d+) test", output)))
        for kind in ("passed", "skipped")
    }
    if not facts["tests_passed"]:
        raise ValueError("no test passed")
    return Result(facts)


def require_tests(node: Node, patterns: Sequence[str]) -> None:
    """A test that was renamed would otherwise drop out of a filter unseen."""
    for pattern in patterns:
        if not count_tests(node, pattern):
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

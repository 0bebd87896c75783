"""Runs one round of the GPU kit, one step at a time, and packs its results into one archive."""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path

from bench.kit.module import building_step
from bench.kit.node import ROOT, Node
from bench.kit.rounds import ROUNDS, only
from bench.kit.steps import FAILURES, Part, run_parts
from bench.kit.variants import BASELINE, DEFAULT, VARIANTS, Choice


def absolute(text: str) -> Path:
    return Path(text).resolve()


def choice_of(text: str) -> Choice:
    if unknown := set(text.split(",")) - BASELINE:
        raise argparse.ArgumentTypeError(f"there is no variant {min(unknown)!r}; use {', '.join(VARIANTS)}")
    return frozenset(text.split(","))


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser("run.sh", description=__doc__)
    add = result.add_argument
    add("round", type=int, choices=ROUNDS, help="1 measures and profiles, 2 races the peers, 3 takes final figures")
    add("folder", type=absolute, help="for the lines of JSON and the archive")
    add("--rehearse", action="store_true", help="run at tiny sizes on the CUDA stand-in, and report no times")
    add("--only", metavar="PATTERN", action="append", help="run the steps that match, such as 'race.*.jax'")
    add("--near", metavar="VARIANTS", type=choice_of, default=DEFAULT, help="the variants around which round 2 sweeps")
    module = result.add_mutually_exclusive_group().add_argument
    module("--sources", type=absolute, default=ROOT, help="the folder with the module's kernels/ and include/")
    module("--packed-module", action="store_true", help="use the module that was packed, and build none")
    add("--programs", type=absolute, default=ROOT / "bin", help="a build folder to use in place of the kit's programs")
    add("--data", type=absolute, default=ROOT / "data", help="the folder with cbcl/ and orl/")
    return result


def chosen_parts(arguments: argparse.Namespace) -> list[Part]:
    building = [] if arguments.packed_module else [building_step(arguments.sources)]
    parts = ROUNDS[arguments.round](building, arguments.near)
    if arguments.only is None:
        return parts
    for pattern in arguments.only:
        if not any(fnmatch(step.name, pattern) for part in parts for step in part.steps):
            parser().error(f"no step of round {arguments.round} matches {pattern!r}")
    return only(parts, lambda step: step in building or any(fnmatch(step.name, each) for each in arguments.only))


def run_round(node: Node, parts: Sequence[Part], lines: Path) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    with lines.open("w") as file:

        def say(line: dict[str, object]) -> None:
            for stream in (file, sys.stdout):
                print(json.dumps(line), file=stream, flush=True)

        revision = (ROOT / "revision").read_text().strip() if (ROOT / "revision").exists() else None
        date = datetime.now(UTC).isoformat(timespec="seconds")
        say({"round": lines.stem, "is_rehearsal": node.is_rehearsal, "revision": revision, "date": date})
        for line in run_parts(node, parts):
            say(line)
            outcomes[line["outcome"]] += 1
        say({"round": lines.stem, "outcomes": outcomes})
    return outcomes


def main() -> int:
    arguments = parser().parse_args()
    parts = chosen_parts(arguments)
    if not (arguments.programs / "snmf").exists():
        parser().error(f"{arguments.programs} has no snmf")
    name = f"{'rehearsal' if arguments.rehearse else 'round'}-{arguments.round}"
    module, origin = ("libsnmf_stand_in.so", "stand-in") if arguments.rehearse else ("libsnmf_cuda.so", "packed")
    # Each step sets these for itself.
    for variable in ("SNMF_VARIANTS", "SNMF_TRACE"):
        os.environ.pop(variable, None)
    # A round that is told to stop still ends its job and packs what it has.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    lines = arguments.folder / f"{name}.jsonl"
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, name)
        results.mkdir()
        programs = arguments.programs
        node = Node(programs, arguments.data, Path(scratch), results, arguments.rehearse, programs / module, origin)
        try:
            outcomes = run_round(node, parts, lines)
        finally:
            shutil.copy(lines, results)
            shutil.make_archive(str(arguments.folder / name), "gztar", scratch, name)
    return 1 if any(outcomes[failure] for failure in FAILURES) else 0


if __name__ == "__main__":
    sys.exit(main())

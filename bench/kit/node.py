"""The machine on which a round runs: its programs, its folders, and how a command is run there."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

# The kit is laid out as the checkout is.
ROOT = Path(__file__).parents[2]
SKIPS_STATUS = 77  # of a suite in which nothing failed

T = TypeVar("T")
Command = Sequence[str | Path]


class Skipped(Exception):
    """The step cannot run here. The message says why."""


@dataclass(frozen=True)
class Ended:
    seconds: float
    output: str
    status: int

    def json_lines(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]


@dataclass
class Node:
    programs: Path
    data: Path
    # For files that are thrown away, and for those that go into the archive.
    scratch: Path
    results: Path
    is_rehearsal: bool
    module: Path
    module_origin: str
    step_name: str = ""

    def sized(self, real: T, tiny: T) -> T:
        return tiny if self.is_rehearsal else real

    def result_file(self, suffix: str) -> Path:
        return self.results / f"{self.step_name}{suffix}"

    def program(self, name: str) -> Path:
        if not (self.programs / name).exists():
            raise Skipped(f"there is no {name}")
        return self.programs / name

    def need_card(self, what: str) -> None:
        if self.is_rehearsal:
            raise Skipped(f"{what} needs a real card")

    def nvidia_tool(self, name: str) -> str:
        self.need_card(name)
        if (path := shutil.which(name)) is None:
            raise FileNotFoundError(f"{name} is not on the PATH")
        return path

    def run(self, command: Command, variables: Mapping[str, str] | None = None, passing: Sequence[int] = (0,)) -> Ended:
        """Its output goes to the step's log as it comes. If the step's time runs out, its process group is killed."""
        with self.result_file(".log").open("a+", errors="replace") as log:
            print("$", shlex.join(map(str, command)), file=log, flush=True)
            first = log.tell()
            start = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=self.scratch,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                status = process.wait()
                seconds = time.perf_counter() - start
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            log.seek(first)
            output = log.read()
        if status not in passing:
            raise RuntimeError(f"{Path(command[0]).name} ended with {status}: {output.strip()[-300:]}")
        return Ended(seconds, output, status)

    def run_ours(self, command: Command, variables: Mapping[str, str] | None = None, **options: Any) -> Ended:
        """With the kit's libraries, which Python and the compiler must not see."""
        ours = {
            "LD_LIBRARY_PATH": os.environ.get("SNMF_KIT_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", "")),
            "SNMF_DATA_DIR": str(self.data),
            # With the module named, the suite fails without a GPU instead of skipping.
            "SNMF_CUDA_MODULE": str(self.module),
        }
        return self.run(command, ours | dict(variables or {}), **options)

    def run_python(self, module: str, packages: Sequence[str], *arguments: str) -> dict[str, Any]:
        """Runs a module in a process of its own, which frees the card at its end, and gives its last line of JSON."""
        if absent := [package for package in packages if find_spec(package) is None]:
            raise Skipped(f"Python has no {', '.join(absent)}")
        variables = {
            "PYTHONPATH": os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]),
            "SNMF_BENCH_DEVICE": self.sized("cuda", "cpu"),
            "CUPY_TF32": "1",
        }
        return self.run([sys.executable, "-m", module, *arguments], variables).json_lines()[-1]

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

"""tidy.py BUILD SOURCE...: runs clang-tidy on the units that hold these sources, unless they have passed as they are.

What has passed is remembered in the folder SNMF_LINT_CACHE, by a hash of the unit, its headers, its command and
clang-tidy's own version and settings. SNMF_ANALYZER_MODE=deep lets the analyzer follow calls further.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

Command = dict[str, str]


def sources_in(unit: str) -> list[str]:
    """See cmake/Sources.cmake."""
    is_unified = Path(unit).name.startswith("UnifiedSource")
    return re.findall(r'#include "(.*)"', Path(unit).read_text()) if is_unified else [unit]


def commands_in(folders: list[Path]) -> dict[str, Command]:
    """For each source, the first that is not nvcc's, so CUDA files are read as the stand-in builds them."""
    commands: dict[str, Command] = {}
    for folder in folders:
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            for source in [] if "nvcc" in entry["command"].split()[0] else sources_in(entry["file"]):
                commands.setdefault(source, entry)
    return commands


def settings_for(source: str) -> list[str]:
    """A unit lies outside the tree, so clang-tidy would not find the settings of its sources' folder."""
    own = Path(Path(source).parts[0], ".clang-tidy")
    changes = re.findall(r"^Checks: (.*)", own.read_text(), re.MULTILINE) if own.exists() else []
    depth = ["-Xclang", "-analyzer-config", "-Xclang", f"mode={os.environ.get('SNMF_ANALYZER_MODE', 'shallow')}"]
    return [
        "--config-file=.clang-tidy",
        *(f"--checks={change}" for change in changes),
        *(f"--extra-arg={word}" for word in depth),
    ]


@cache
def hash_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(command: Command, linter: list[str]) -> str:
    words = shlex.split(command["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    rule = subprocess.check_output([*words, "-M"], cwd=command["directory"], text=True)
    files = [Path(command["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    return hashlib.sha256(json.dumps([linter, words, [hash_of(file) for file in files]]).encode()).hexdigest()


def main() -> None:
    build = Path(sys.argv[1])
    commands = commands_in([build, build / "wheel"])
    by_unit = {command["file"]: command for command in reversed(commands.values())}
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(list(by_unit.values())))
    passed = Path(os.environ.get("SNMF_LINT_CACHE", build / "tidy/passed"))
    passed.mkdir(parents=True, exist_ok=True)
    linter = [subprocess.check_output(["clang-tidy", "--version"], text=True), hash_of(Path(".clang-tidy"))]
    # A source that this build leaves out is linted alone, with the command of a neighbour.
    units = {commands.get(os.path.abspath(source), {"file": source})["file"]: source for source in sys.argv[2:]}

    def passes(unit: str) -> bool:
        settings = settings_for(units[unit])
        mark = passed / fingerprint(by_unit[unit], linter + settings) if unit in by_unit else None
        if mark and mark.exists():
            return True
        words = ["clang-tidy", "--quiet", *settings, "-p", str(build / "tidy"), unit]
        ran = subprocess.run(words, capture_output=True, check=False)
        if ran.returncode != 0:
            print((ran.stdout + ran.stderr).decode(errors="replace"), flush=True)
        elif mark:
            mark.touch()
        return ran.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(0 if all(list(pool.map(passes, units))) else 1)


if __name__ == "__main__":
    main()

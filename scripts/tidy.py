"""tidy.py BUILD SOURCE...: runs clang-tidy on each source, unless it has passed just as it is now.

What has passed is remembered in the folder SNMF_LINT_CACHE, by a hash of the source, its headers, its command and
clang-tidy's own version and settings.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

Command = dict[str, str]


def commands_in(folders: list[Path]) -> dict[str, Command]:
    """For each source, the first that is not nvcc's, so CUDA files are read as the stand-in builds them."""
    commands: dict[str, Command] = {}
    for folder in folders:
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            if "nvcc" not in entry["command"].split()[0]:
                commands.setdefault(entry["file"], entry)
    return commands


@cache
def hash_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(command: Command, linter: str) -> str:
    words = shlex.split(command["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    rule = subprocess.check_output([*words, "-M"], cwd=command["directory"], text=True)
    files = [Path(command["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    return hashlib.sha256(json.dumps([linter, words, [hash_of(file) for file in files]]).encode()).hexdigest()


def main() -> None:
    build = Path(sys.argv[1])
    commands = commands_in([build, build / "wheel"])
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(list(commands.values())))
    passed = Path(os.environ.get("SNMF_LINT_CACHE", build / "tidy/passed"))
    passed.mkdir(parents=True, exist_ok=True)
    linter = subprocess.check_output(["clang-tidy", "--version"], text=True) + hash_of(Path(".clang-tidy"))

    def passes(source: str) -> bool:
        command = commands.get(os.path.abspath(source))
        mark = passed / fingerprint(command, linter) if command else None
        if mark and mark.exists():
            return True
        ran = subprocess.run(["clang-tidy", "--quiet", "-p", build / "tidy", source], capture_output=True, check=False)
        if ran.returncode != 0:
            print((ran.stdout + ran.stderr).decode(errors="replace"), flush=True)
        elif mark:
            mark.touch()
        return ran.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(0 if all(list(pool.map(passes, sys.argv[2:]))) else 1)


if __name__ == "__main__":
    main()

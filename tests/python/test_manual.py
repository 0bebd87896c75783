"""Runs the manual's examples and those of --help, against the installed package, on generated data."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import snmf

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# An example that cannot run here says why, in a comment just above it.
BLOCK = re.compile(r"(<!-- Not run: [^>]+ -->\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
RUN_AS_ROOT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text())
    return [(language, code) for excuse, language, code in found if language in languages and not excuse]


def shell(script, folder):
    subprocess.run(["bash", "-euc", script], cwd=folder, check=True, env={**os.environ, **RUN_AS_ROOT})


@pytest.fixture
def folder(tmp_path):
    """With a small file under each name that the examples use."""
    random = np.random.default_rng(0)
    w, h = (random.random(shape) * (random.random(shape) < 0.6) for shape in ((30, 3), (3, 24)))
    np.save(tmp_path / "W.npy", w)
    np.save(tmp_path / "H.npy", h)
    genes = pd.DataFrame(w @ h + 0.02 * random.random((30, 24))).add_prefix("sample ").rename(index="gene {}".format)
    genes.iloc[4, 5] = np.nan
    genes.iloc[:, :20].to_csv(tmp_path / "genes.csv")
    genes.iloc[:, 20:].to_csv(tmp_path / "new.csv")
    pixels = (random.random((361, 60)) ** 4 * 255).astype(np.uint8)
    np.save(tmp_path / "cbcl.npy", pixels)
    (tmp_path / "faces").mkdir()
    for number, image in enumerate(pixels.T):
        Image.fromarray(image.reshape(19, 19)[:8, :8]).save(tmp_path / f"faces/{number}.png")
    words = [a + b + "x" for a in "bcdfghjk" for b in "aeiou"]
    lines = [json.dumps({"text": " ".join(random.choice(words, 12))}) for _ in range(60)]
    (tmp_path / "articles.jsonl").write_text("\n".join(lines))
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "python", "json")], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, folder):
    for language, code in blocks(page, "sh", "json"):
        if language == "json":
            (folder / f"{json.loads(code).get('job', 'job')}.json").write_text(code)
        else:
            shell(code, folder)
    subprocess.run(
        [sys.executable, "-c", "\n".join(code for _, code in blocks(page, "python"))], cwd=folder, check=True
    )


def test_every_command_has_examples_that_run(folder):
    def help_for(*command):
        return subprocess.check_output(["snmf", *command, "--help"], text=True)

    commands = re.findall(r"^  ([a-z]+)  ", help_for(), re.MULTILINE)
    assert "factorize" in commands
    for command in sorted(commands, key=lambda name: (name == "verify", name in ("report", "witness", "instance"))):
        examples = re.findall(r"^ *(snmf .*--.*|snmf (?:report|verify) out.*)$", help_for(command), re.MULTILINE)
        assert examples or command in ("devices", "configs", "schema"), command
        assert f"snmf {command}" in (ROOT / "docs/commands.md").read_text()
        shell("\n".join(examples), folder)


def test_the_config_reference_is_the_schemas():
    written = subprocess.check_output([sys.executable, ROOT / "scripts/config_reference.py"], text=True)
    assert (ROOT / "docs/config.md").read_text() == written
    assert (snmf.CONFIGS / "schema.json").read_text() == (ROOT / "configs/schema.json").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                f"{target}#{anchor}"
            )


def test_the_cpp_example_builds_against_a_moved_installation(tmp_path):
    examples = dict(reversed(blocks(ROOT / "docs/api.md", "cpp", "cmake")))
    (tmp_path / "main.cpp").write_text(examples["cpp"])
    (tmp_path / "CMakeLists.txt").write_text(examples["cmake"])
    shell(f"cmake --install '{os.environ['SNMF_BUILD']}' --prefix first && mv first moved", tmp_path)
    shell(
        'cmake -S . -B build -DCMAKE_PREFIX_PATH="$PWD/moved" && cmake --build build && build/my_program >answer',
        tmp_path,
    )
    assert (tmp_path / "answer").read_text() == "not unique\n"
    (tmp_path / "main.cpp").write_text(blocks(ROOT / "docs/api.md", "cpp")[1][1])
    np.savetxt(tmp_path / "genes.csv", np.random.default_rng(0).random((30, 12)), delimiter=",")
    shell("cmake --build build && build/my_program >answer && mv out jobs", tmp_path)
    assert re.match(
        r"rank 2: [\d.]+ not unique\nrank 3: [\d.]+ not unique\n30 features\n", (tmp_path / "answer").read_text()
    )
    assert list(snmf.load(tmp_path / "jobs/survey").table("ranks")["rank"]) == [2, 3, 4]
    shell("moved/bin/snmf run configs/papers/theis_rank2.json --set accepted=100 --out out", tmp_path)
    assert snmf.load(tmp_path / "out").summary["accepted"] == 100


def test_the_cpp_example_builds_with_snmf_as_a_subdirectory(tmp_path):
    examples = dict(reversed(blocks(ROOT / "docs/api.md", "cpp", "cmake")))
    (tmp_path / "main.cpp").write_text(examples["cpp"])
    project = examples["cmake"].replace(
        "find_package(snmf REQUIRED)", f'add_subdirectory("{ROOT}" snmf EXCLUDE_FROM_ALL)'
    )
    (tmp_path / "CMakeLists.txt").write_text(project)
    shell(
        "cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DSNMF_CUDA=OFF -DSNMF_WERROR=ON"
        " && cmake --build build && build/my_program >answer",
        tmp_path,
    )
    assert (tmp_path / "answer").read_text() == "not unique\n"


def test_the_debian_package_holds_a_working_command(tmp_path):
    shell(
        f"cpack --config '{os.environ['SNMF_BUILD']}/CPackConfig.cmake' -B . && dpkg -x snmf_*.deb root",
        tmp_path,
    )
    shell("dpkg -f snmf_*.deb Depends >needs && root/usr/bin/snmf demo --out out", tmp_path)
    needs = (tmp_path / "needs").read_text()
    assert "libopenblas" in needs
    assert "mpi" not in needs

"""The installed wheel needs none of the libraries that it was built with."""

import re
import subprocess
from pathlib import Path

import pytest

import snmf

PACKAGE = Path(snmf.__file__).parent
# What manylinux lets a wheel expect of any system.
EVERYWHERE = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z|expat|atomic)\.so")


def libraries_of(program):
    listed = subprocess.check_output(["ldd", program], text=True)
    return {name: Path(place) for name, place in re.findall(r"(\S+) => (\S+)", listed)}


@pytest.mark.parametrize("program", [snmf._core.__file__, PACKAGE / "snmf"], ids=["extension", "command"])
def test_it_carries_its_libraries(program):
    libraries = libraries_of(program)
    assert any("openblas" in name for name in libraries)
    outside = [name for name, place in libraries.items() if PACKAGE.parent not in place.parents]
    assert [name for name in outside if not EVERYWHERE.match(name)] == []


@pytest.mark.skipif(not (PACKAGE / "libsnmf_cuda.so").exists(), reason="built without CUDA")
def test_the_cuda_module_looks_where_pip_puts_cublas(tmp_path):
    module = tmp_path / "snmf" / "libsnmf_cuda.so"
    module.parent.mkdir()
    module.write_bytes((PACKAGE / module.name).read_bytes())
    name = next(name for name in libraries_of(module) if name.startswith("libcublas.so"))
    folder = tmp_path / "nvidia" / ("cublas" if name.endswith(".12") else "cu13") / "lib"
    folder.mkdir(parents=True)
    (folder / name).symlink_to(next(Path("/usr/local/cuda").resolve().rglob(name)))
    assert libraries_of(module)[name].parent.resolve() == folder.resolve()

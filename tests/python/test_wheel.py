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
def test_the_cuda_module_does_not_link_cublas_but_looks_where_pip_puts_it():
    dynamic = subprocess.check_output(["readelf", "--dynamic", PACKAGE / "libsnmf_cuda.so"], text=True)
    assert "libcublas" not in dynamic
    (run_path,) = re.findall(r"Library r(?:un)?path: \[(.*)\]", dynamic)
    assert run_path.split(":")[:2] == ["$ORIGIN/../nvidia/cu13/lib", "$ORIGIN/../nvidia/cublas/lib"]

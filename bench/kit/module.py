"""The step that builds the CUDA module on the node, so that a kernel can be changed without packing the kit again."""

import os
from functools import partial
from pathlib import Path

from bench.kit.node import ROOT, Node
from bench.kit.steps import Result, Step

FLAGS = "-std=c++20 -O2 -DNDEBUG -Xcompiler=-fPIC,-fvisibility=hidden -Iroot -Iroot/include"


def ninja_file(root: Path, architecture: str) -> str:
    names = sorted(source.stem for source in root.glob("kernels/cuda/*.cu"))
    if not names:
        raise FileNotFoundError(f"{root} has no kernels/cuda/*.cu")
    lines = [
        "rule compile",
        f"  command = nvcc -arch={architecture} {FLAGS} -c $in -o $out",
        "rule link",
        f"  command = nvcc -arch={architecture} -shared $in -ldl -o $out",
        *(f"build {name}.o: compile root/kernels/cuda/{name}.cu" for name in names),
        f"build libsnmf_cuda.so: link {' '.join(f'{name}.o' for name in names)}",
    ]
    return "\n".join(lines) + "\n"


def edited_files(root: Path) -> list[str]:
    names = (path.relative_to(root) for folder in ("kernels", "include") for path in (root / folder).rglob("*.*"))
    return sorted(
        str(name)
        for name in names
        if not (ROOT / name).exists() or (ROOT / name).read_bytes() != (root / name).read_bytes()
    )


def build(root: Path, node: Node, architecture: str = "native") -> Result:
    """If this fails, the round goes on with the packed module, and every line says so."""
    node.nvidia_tool("nvcc")
    folder = node.new_folder()
    # The link spares Ninja and the shell any odd characters in the path.
    (folder / "root").symlink_to(root)
    (folder / "build.ninja").write_text(ninja_file(root, architecture))
    ended = node.run(["ninja", "-C", folder, "-j", str(len(os.sched_getaffinity(0)))])
    node.module, node.module_origin = folder / "libsnmf_cuda.so", "rebuilt"
    return Result({"edited": edited_files(root)}, {"seconds": ended.seconds})


def building_step(root: Path) -> Step:
    return Step("module", 120, "the module compiles and links", partial(build, root))

#!/bin/bash
# build_wheel.sh BUILD [pip's options]: builds BUILD/dist/snmf-*.whl for $PYTHON, or else python3.
# The wheel carries its libraries, except for those that must be the machine's own: NVIDIA's and MPI's.
set -euo pipefail
mkdir -p "$1"
build=$(realpath "$1")
shift
root=$(realpath "$(dirname "$0")/..")
python=${PYTHON:-python3}
tag=$("$python" -c 'import sys; print(sys.implementation.cache_tag)')

"$root/scripts/setup.sh" python3-venv python3-dev
"$python" -m venv --clear "$build/wheel-env"
tools=$build/wheel-env/bin
"$tools/pip" install --quiet --disable-pip-version-check scikit-build-core nanobind auditwheel patchelf
rm -rf "$build/dist" "$build/bare-wheel"
# Objects for one Python are of no use to another.
[ "$(cat "$build/wheel/python" 2>/dev/null)" = "$tag" ] || rm -rf "$build/wheel"
mkdir -p "$build/wheel"
echo "$tag" >"$build/wheel/python"
# Without isolation, nanobind's headers are still there for clang-tidy.
# The compiler goes by the name that CMake gives it, so that a compiler cache knows it.
CXX=${CXX:-c++} "$tools/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
  --wheel-dir "$build/bare-wheel" --config-settings build-dir="$build/wheel" "$@" "$root"
PATH=$tools:$PATH auditwheel repair --wheel-dir "$build/dist" \
  --exclude 'libcuda.so*' --exclude 'libmpi*' "$build"/bare-wheel/*.whl

#!/bin/bash
# test_packages.sh BUILD: builds the wheel, installs it in a fresh environment, and from outside the checkout tests
# it, the installed CMake package, the .deb and the manual's examples.
set -euo pipefail
build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")

"$root/scripts/setup.sh" python3-venv python3-dev dpkg-dev file
python3 -m venv "$build/wheel-env"
"$build/wheel-env/bin/pip" install --quiet --disable-pip-version-check scikit-build-core nanobind
rm -rf "$build/dist"
# Without isolation, nanobind's headers are still there for clang-tidy.
# The compiler goes by the name that CMake gives it, so that a compiler cache knows it.
CXX=${CXX:-c++} "$build/wheel-env/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir "$build/dist" \
  --config-settings build-dir="$build/wheel" --config-settings cmake.define.SNMF_WERROR=ON "$root"

python3 -m venv --clear "$build/user-env"
"$build/user-env/bin/pip" install --quiet --disable-pip-version-check "$build"/dist/*.whl -r "$root/tests/python/requirements.txt"
cd /
PATH=$build/user-env/bin:$PATH SNMF_BUILD=$build pytest --quiet --numprocesses auto --dist worksteal --durations=5 -p no:cacheprovider "$root/tests/python"

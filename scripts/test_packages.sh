#!/bin/bash
# test_packages.sh BUILD: builds the wheel, installs it in a fresh environment, and from outside the checkout tests
# it, the installed CMake package, the .deb and the manual's examples.
set -euo pipefail
build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")

"$root/scripts/setup.sh" dpkg-dev file
"$root/scripts/build_wheel.sh" "$build" --config-settings cmake.define.SNMF_WERROR=ON

python3 -m venv --clear "$build/user-env"
"$build/user-env/bin/pip" install --quiet --disable-pip-version-check "$build"/dist/*.whl -r "$root/tests/python/requirements.txt"
cd /
PATH=$build/user-env/bin:$PATH SNMF_BUILD=$build pytest --quiet --numprocesses auto --dist worksteal --durations=5 -p no:cacheprovider "$root/tests/python"

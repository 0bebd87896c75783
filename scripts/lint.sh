#!/bin/bash
# lint.sh BUILD: the formatters, linters and the type checker, with warnings as errors.
# It reads the builds of `make test` and `make test-packages`.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."

scripts/setup.sh clang-format clang-tidy libomp-dev libbenchmark-dev shellcheck python3-venv
python3 -m venv "$build/lint-env"
tools=$build/lint-env/bin
"$tools/pip" install --quiet --disable-pip-version-check ruff mypy numpy pillow matplotlib check-jsonschema

sources() { git ls-files --cached --others --exclude-standard "$@"; }

sources '*.cpp' '*.hpp' '*.h' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror
sources '*.sh' .ci | xargs shellcheck
"$tools/ruff" format --check .
"$tools/ruff" check .
sources '*.py' '*.pyi' ':!tests' | xargs "$tools/mypy"
"$tools/check-jsonschema" --check-metaschema configs/schema.json
sources 'configs/*/*.json' | xargs "$tools/check-jsonschema" --schemafile configs/schema.json

sources '*.cpp' '*.cu' | xargs python3 scripts/tidy.py "$build"

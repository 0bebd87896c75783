#!/bin/bash
# run.sh [--rehearse] ROUND FOLDER: unpacks the GPU kit and runs one of its rounds. --help lists the other options.
set -euo pipefail
kit=$(mktemp -d)
trap 'rm -rf "$kit"' EXIT
tar -xf "$(dirname "$0")/kit.tar.xz" -C "$kit"

cuda=${CUDA_HOME:-/usr/local/cuda}
export PATH=$PATH:$cuda/bin
export PYTHONPATH=$kit:$kit/peers${PYTHONPATH:+:$PYTHONPATH}
# Only snmf's programs get these, since Python's packages bring libraries of their own.
export SNMF_KIT_LIBRARY_PATH=$kit/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64
# The node's own C++ runtime is used if it is new enough, since its tools may need a newer one than ours.
LD_LIBRARY_PATH=$SNMF_KIT_LIBRARY_PATH "$kit/bin/snmf" --version >/dev/null 2>&1 ||
  SNMF_KIT_LIBRARY_PATH=$kit/runtime:$SNMF_KIT_LIBRARY_PATH

# -P keeps a bench/ in the current folder from being taken for the kit's.
"${PYTHON:-python3}" -P -m bench.kit "$@"

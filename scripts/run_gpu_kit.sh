#!/bin/bash
# run.sh [FOLDER]: runs the suite, compute-sanitizer and the benchmarks on the first visible GPU, and writes
# FOLDER/gpu-results.txt. The steps' time limits add up to less than 8 minutes.
set -uo pipefail
mkdir -p "${1:-.}" || exit
results=$(realpath "${1:-.}")/gpu-results.txt
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
tar -xf "$(dirname "$0")/kit.tar.xz" -C "$work" || exit
cd "$work" || exit

cuda=${CUDA_HOME:-/usr/local/cuda}
export PATH=$work/bin:$PATH:$cuda/bin
export SNMF_DATA_DIR=$work/data
# With the module named, the suite fails without a GPU instead of skipping.
export SNMF_CUDA_MODULE=$work/bin/libsnmf_cuda.so
libraries=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64
# The node's own C++ runtime is used if it is new enough, since its tools may need a newer one than ours.
mkdir runtime && mv lib/libstdc++* lib/libgcc_s* runtime
export LD_LIBRARY_PATH=$work/lib:$libraries
snmf --version >/dev/null 2>&1 || LD_LIBRARY_PATH=$work/runtime:$LD_LIBRARY_PATH

outcomes=()
failed=0

# step NAME SECONDS COMMAND...
step() {
  local name=$1 limit=$2 start=$SECONDS outcome=passed
  shift 2
  echo "== $name" | tee -a "$results"
  timeout -k 2 "$limit" "$@" 2>&1 | tail -n 200 | tee -a "$results"
  case ${PIPESTATUS[0]} in
    0) ;;
    77) outcome="passed, with skips" ;;
    124 | 137) outcome="FAILED: out of time" failed=1 ;;
    127) outcome="FAILED: not installed, or a library is missing" failed=1 ;;
    *) outcome=FAILED failed=1 ;;
  esac
  outcomes+=("$name: $outcome ($((SECONDS - start)) s)")
}

# sanitize TOOL SECONDS FILTER
sanitize() {
  step "$1" "$2" compute-sanitizer --tool "$1" --error-exitcode 1 snmf_tests --gtest_brief=1 --gtest_filter="$3"
}

echo "snmf GPU kit, revision $(cat revision), $(date -u +%F)" >"$results"
step card 10 nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv
step devices 20 snmf devices
step suite 70 snmf_tests --gtest_brief=1 --gtest_filter='*/cuda_*:*OnTheCudaBackEnd:RealFaces.*'
step benchmarks 100 snmf_gpu_bench
step crossovers 30 snmf bench --threads 0 --seconds 0.05
step phase_map 20 snmf run phase_map.json --set device=cuda --set instances=10 --out phase_map
[ ! -d data/orl ] ||
  step orl 30 snmf factorize data/orl --rank 25 --sparseness-w 0.75 --restarts 16 --device cuda --out orl
sanitize memcheck 60 'Projection.*/cuda_*:Solvers.Follow*/cuda_*:Waves.Retiring*/cuda_*:Fused.*/cuda_float32*:LeeSeung.Updates*/cuda_float32:Missing.Free*/cuda_float32:Tiles.*/cuda_float32'
sanitize racecheck 50 'Projection.G*/cuda_float32:Projection.Breaks*/cuda_float32:Waves.Retiring*/cuda_float32'
sanitize synccheck 30 'Projection.*/cuda_float32:Waves.Retiring*/cuda_float32'
sanitize initcheck 30 'Projection.*/cuda_float32:Fused.Dist*/cuda_float32*:Waves.Retiring*/cuda_float32'

printf '%s\n' "== summary" "${outcomes[@]}" | tee -a "$results"
exit $failed

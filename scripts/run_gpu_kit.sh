#!/bin/bash
# run.sh [FOLDER]: runs whole jobs, the suite, the benchmarks and compute-sanitizer on the GPU, most informative first.
# Each line goes to FOLDER/gpu-results.txt as it comes. It ends within 9 minutes.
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
export SNMF_CUDA_MODULE=${SNMF_CUDA_MODULE:-$work/bin/libsnmf_cuda.so}
libraries=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64
# The node's own C++ runtime is used if it is new enough, since its tools may need a newer one than ours.
mkdir runtime && mv lib/libstdc++* lib/libgcc_s* runtime
export LD_LIBRARY_PATH=$work/lib:$libraries
snmf --version >/dev/null 2>&1 || LD_LIBRARY_PATH=$work/runtime:$LD_LIBRARY_PATH

readonly deadline=$((SECONDS + 520))
outcomes=()
failed=0

say() { printf '%s\n' "$@" | tee -a "$results"; }

# step NAME SECONDS COMMAND...: returns whether it passed, and leaves its time in $milliseconds.
step() {
  local name=$1 limit=$2 start outcome=passed
  shift 2
  ((limit < deadline - SECONDS)) || limit=$((deadline - SECONDS))
  if ((limit <= 0)); then
    outcomes+=("$name: not run, for lack of time") failed=1
    return 1
  fi
  say "== $name"
  start=$(date +%s%3N)
  timeout -k 2 "$limit" "$@" 2>&1 | grep --line-buffered -Ev '^[0-9]+/[0-9]+ restarts' | tee -a "$results"
  case ${PIPESTATUS[0]} in
    0) ;;
    77) outcome="passed, with skips" ;;
    124 | 137) outcome="FAILED: out of time" ;;
    127) outcome="FAILED: not installed, or a library is missing" ;;
    *) outcome=FAILED ;;
  esac
  milliseconds=$(($(date +%s%3N) - start))
  outcomes+=("$name: $outcome ($((milliseconds / 1000)) s)")
  say "${outcomes[-1]}"
  [[ $outcome == passed* ]] || { failed=1; return 1; }
}

# race NAME SECONDS ARGUMENT...: times one whole command on the GPU, and then on all the node's cores.
race() {
  local name=$1 limit=$2 on_gpu
  shift 2
  step "$name.cuda" "$limit" snmf "$@" --device cuda --out "$name.cuda" || return
  on_gpu=$milliseconds
  step "$name.cpu" "$limit" snmf "$@" --device cpu --out "$name.cpu" || return
  say "$(awk -v job="$name" -v gpu="$on_gpu" -v cpu="$milliseconds" -v cores="$(nproc)" 'BEGIN {
    printf "{\"job\": \"%s\", \"cuda_s\": %.2f, \"cpu_s\": %.2f, \"cores\": %d, \"cpu_over_cuda\": %.2f}",
      job, gpu / 1000, cpu / 1000, cores, cpu / gpu }')"
}

# repeat_faces TIMES: an array file of the 400 ORL faces, that many times over. The kit has no room for a large set.
repeat_faces() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '|u1', 'fortran_order': True, 'shape': (10304, $((400 * $1))), }"
  tail -qc 10304 data/orl/*/*.pgm >pixels
  for _ in $(seq "$1"); do cat pixels; done
}

# sanitize TOOL SECONDS FILTER
sanitize() {
  step "$1" "$2" compute-sanitizer --tool "$1" --error-exitcode 1 snmf_tests --gtest_brief=1 --gtest_filter="$3"
}

echo "snmf GPU kit, revision $(cat revision), $(date -u +%F)" >"$results"
step card 10 nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv
step devices 20 snmf devices
race phase_map 25 run phase_map.json
race general_path_study 25 run phase_map.json --set grid.rows=12 --set grid.columns=24 --set grid.rank=9 \
  --set grid.planted_sparseness_h=0.6 --set instances=100 --set max_iter=200 --set polish=0
step suite 70 snmf_tests --gtest_brief=1 --gtest_filter='*/cuda_*:*OnTheCudaBackEnd:RealFaces.*'
step benchmarks 120 snmf_gpu_bench
race tiny_restarts 25 run phase_map.json --set grid.rows=4 --set grid.columns=10 --set grid.rank=4 \
  --set grid.planted_sparseness_h=0.5 --set instances=10 --set restarts=200000 --set max_iter=200
[ ! -d data/cbcl ] || race cbcl 40 factorize data/cbcl/cbcl.npy --rank 49 --sparseness-w 0.8 --restarts 256
[ ! -d data/orl ] || race orl 25 factorize data/orl --rank 25 --sparseness-w 0.75 --restarts 16
if [ -d data/orl ]; then
  repeat_faces 150 >many_faces.npy
  race many_faces 40 factorize many_faces.npy --rank 49 --sparseness-w 0.7
fi
sanitize memcheck 60 'Blocks.APass*/cuda_float32:Projection.*/cuda_*:Solvers.Follow*/cuda_*:Waves.Retiring*/cuda_*:Fused.*/cuda_float32*:LeeSeung.Updates*/cuda_float32:Models.*/cuda_float32:Missing.Free*/cuda_float32:Tiles.*/cuda_float32'
sanitize racecheck 50 'Fused.Unlike*/cuda_float32*:Fused.Polishes*/cuda_float64*:Projection.G*/cuda_float32:Projection.Breaks*/cuda_float32:Waves.Retiring*/cuda_float32'
sanitize synccheck 30 'Fused.Unlike*/cuda_float32*:Projection.*/cuda_float32:Waves.Retiring*/cuda_float32'
sanitize initcheck 30 'Projection.*/cuda_float32:Fused.Dist*/cuda_float32*:Waves.Retiring*/cuda_float32'
step crossovers 30 snmf bench --threads 0 --seconds 0.05

say "== summary" "${outcomes[@]}"
exit $failed

#!/bin/bash
# pack_gpu_kit.sh BUILD DATA KIT: packs what a GPU node needs besides its driver and the CUDA Toolkit.
set -euo pipefail
build=$1 data=$2 kit=$3
readonly most_mib=40

if ! cmake --build "$build" --target help | grep '^snmf_cuda:' >/dev/null; then
  echo "The GPU kit needs nvcc 12 or later, and this build has none." >&2
  exit 1
fi
cmake --build "$build" --target snmf snmf_cuda snmf_tests snmf_gpu_bench

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging"/{bin,lib,data} "$kit"
cp "$build"/{snmf,snmf_tests,snmf_gpu_bench,libsnmf_cuda.so} "$staging/bin"
strip "$staging"/bin/*
cp "$(dirname "$0")/../configs/studies/phase_map.json" "$staging"

# The C library and NVIDIA's own must be the node's.
ldd "$staging"/bin/* | awk '$2 == "=>" && $3 ~ /^\// && !seen[$1]++ { print $3 }' | sort -u |
  grep -Ev '/lib(c|m|dl|rt|pthread|cuda|cublas|cublasLt)\.so' | xargs cp -L -t "$staging/lib"

for name in cbcl/cbcl.npy orl; do
  [ ! -e "$data/$name" ] || (cd "$data" && cp -r --parents --no-preserve=mode "$name" "$staging/data")
done
git describe --always --dirty >"$staging/revision" 2>/dev/null || echo unknown >"$staging/revision"

rm -f "$kit"/kit.tar.*
XZ_OPT="-T0 --x86 --lzma2=preset=6" tar -cJf "$kit/kit.tar.xz" -C "$staging" .
cp "$(dirname "$0")/run_gpu_kit.sh" "$kit/run.sh"
mib=$(du -sm "$kit" | cut -f1)
echo "$kit: $mib MiB. Copy the folder to the GPU node, and run its run.sh."
[ "$mib" -le $most_mib ] || { echo "That is over the limit of $most_mib MiB." >&2; exit 1; }

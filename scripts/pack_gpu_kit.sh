#!/bin/bash
# pack_gpu_kit.sh BUILD DATA KIT: packs what a GPU node needs besides its driver, the CUDA Toolkit and Python.
set -euo pipefail
build=$1 data=$2 kit=$3
root=$(realpath "$(dirname "$0")/..")
readonly most_mib=60

if ! cmake --build "$build" --target help | grep '^snmf_cuda:' >/dev/null; then
  echo "The GPU kit needs nvcc 12 or later, and this build has none." >&2
  exit 1
fi
# The last two are for rehearsals.
cmake --build "$build" --target snmf snmf_tests snmf_gpu_bench snmf_cuda snmf_stand_in snmf_gpu_bench_smoke

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
staging=$work/kit

pack_programs() {
  mkdir -p "$staging"/{bin,lib,runtime}
  cp "$build"/{snmf,snmf_tests,snmf_gpu_bench,snmf_gpu_bench_smoke,libsnmf_cuda.so,libsnmf_stand_in.so} "$staging/bin"
  strip "$staging"/bin/*
  # The C library and NVIDIA's own must be the node's.
  ldd "$staging"/bin/* | awk '$2 == "=>" && $3 ~ /^\// && !seen[$1]++ { print $3 }' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|cuda)\.so' | xargs cp -L -t "$staging/lib"
  mv "$staging"/lib/{libstdc++,libgcc_s}* "$staging/runtime"
}

pack_sources() {
  (cd "$root" && cp -r --parents kernels include configs/studies/phase_map.json \
    bench/command.py bench/kit/*.py bench/peers/*.py "$staging")
  git -C "$root" describe --always --dirty >"$staging/revision" 2>/dev/null || echo unknown >"$staging/revision"
}

pack_faces() {
  mkdir "$staging/data"
  for name in cbcl/cbcl.npy orl; do
    [ ! -e "$data/$name" ] || (cd "$data" && cp -r --parents --no-preserve=mode "$name" "$staging/data")
  done
}

# Only Python sources are packed, so that they suit whichever Python the node has.
pack_peers() {
  local peers=$staging/peers
  mkdir "$peers"
  if ! python3 -m pip download --quiet --disable-pip-version-check --no-deps --dest "$work" \
    --constraint "$root/bench/requirements.txt" torchnmf nmf-torch; then
    echo "torchnmf and nmf-torch could not be downloaded, so the kit will skip their races." >&2
    return
  fi
  python3 -m zipfile -e "$work"/torchnmf-*.whl "$peers"
  # nmf-torch has no wheel. Its one compiled function serves only its bpp solver, which is not raced.
  tar -xf "$work"/nmf?torch-*.tar.gz -C "$work"
  cp -r "$work"/nmf?torch-*/nmf "$peers"
  cp "$work"/nmf?torch-*/LICENSE "$peers/nmf"
  echo '_nnls_bpp = None' >"$peers/nmf/cylib/nnls_bpp_utils.py"
}

pack_programs
pack_sources
pack_faces
pack_peers

mkdir -p "$kit"
rm -f "$kit"/kit.tar.*
XZ_OPT="-T0 --x86 --lzma2=preset=6" tar -cJf "$kit/kit.tar.xz" -C "$staging" .
cp "$root/scripts/run_gpu_kit.sh" "$kit/run.sh"
mib=$(du -sm "$kit" | cut -f1)
echo "$kit: $mib MiB. Copy the folder to the GPU node, and run its run.sh."
[ "$mib" -le $most_mib ] || { echo "That is over the limit of $most_mib MiB." >&2; exit 1; }

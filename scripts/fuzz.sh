#!/bin/bash
# fuzz.sh [SECONDS]: fuzzes the readers with libFuzzer. Copy what it finds from build-fuzz/ to tests/fuzz/corpus/.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

scripts/setup.sh clang libclang-rt-dev
mkdir -p build-fuzz/{objects,corpus}
flags=(-std=c++20 -O1 -g1 "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
cd build-fuzz/objects
find "$root"/host/io "$root"/tests/fuzz "$root"/host/core/{files,json,memory,sparse,spelling}.cpp -name '*.cpp' |
  grep -Ev '/(hdf5|hdf5_file|matlab|dataset|corpus|words|absent_decoders)\.cpp' |
  xargs -P "$(nproc)" -n 1 ${LAUNCHER:+"$LAUNCHER"} clang++ "${flags[@]}" -I"$root" -I"$root/include" -isystem /usr/include/stb -c
cd ..
clang++ "${flags[@]}" objects/*.o -o fuzz_readers -lfmt -lz -larchive -licuuc -lpng -lturbojpeg -lexif -ltiff -lwebp -lwebpdemux
./fuzz_readers -max_total_time="${1:-300}" -max_len=2048 -timeout=10 -malloc_limit_mb=256 corpus "$root/tests/fuzz/corpus"

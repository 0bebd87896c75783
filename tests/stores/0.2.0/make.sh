#!/bin/bash
# How the folders here were made, with the snmf of commit b191f94 on the path. Never make them with a later one.
cd "$(dirname "$0")" || exit
./pixels.sh >pixels.csv
./beside_pixels.sh
paused=(--threads 1 --time-limit 0.03)
snmf factorize pixels.csv --rank 6 --sparseness-w 0.5 --restarts 2 --path general "${paused[@]}" --out general
snmf factorize pixels.csv --rank 4 --path blocks --tol 0 --max-iter 1500 "${paused[@]}" --out blocks
snmf factorize pixels.csv --rank 4 --loss kl "${paused[@]}" --out divergence
snmf factorize pixels.csv --rank 6 --weights weights.csv "${paused[@]}" --out weighted
snmf factorize holed.csv --rank 6 --shrinkage 0.01 "${paused[@]}" --out holed
snmf factorize counts.csv --rank 3 --restarts 2000 --polish 0 --path fused "${paused[@]}" --out fused
snmf factorize holes.csv --rank 3 --restarts 2 --out missing
snmf factorize separable.csv --rank 2 --restarts 4 --out proved
snmf rank counts.csv --ranks 2:3 --restarts 3 --out survey
snmf run study.json --out study
# The rest can be made again from these. A certificate is checked against its factors, so those stay.
find . -mindepth 2 -type f ! -name .snmf.json ! -name store.sqlite ! -name '*.json' ! -path './proved/[WH].npy' -delete
rm pixels.csv weights.csv holed.csv
sed -i "s|$PWD/|../|" ./*/config.json

#!/bin/bash
# How the folders here were made, with the snmf of commit 06777a0 on the path. Never make them with a later one.
cd "$(dirname "$0")" || exit
snmf factorize diagonal.csv --rank 3 --seed 1 --out stalled
snmf factorize identity.csv --rank 2 --loss kl --restarts 4 --out tied
snmf factorize holes.csv --rank 3 --out missing
timeout -s INT 0.3 snmf factorize counts.csv --rank 5 --solver hoyer --path general --precision float64 \
  --tol 1e-12 --max-iter 300000 --restarts 2 --threads 1 --out paused
snmf rank counts.csv --ranks 2:4 --restarts 3 --out survey
snmf run study.json --out study
# The rest can be made again from these.
find . -mindepth 2 -type f ! -name .snmf.json ! -name store.sqlite ! -name '*.json' -delete
sed -i "s|$PWD/|../|" ./*/config.json

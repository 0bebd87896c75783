"""The benchmarks. Each case is checked and then timed; the results are JSON and a page of plots."""

import argparse
import json
import os
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from threadpoolctl import threadpool_info

from bench.breadth import table
from bench.command import DEVICE, Data
from bench.inputs import archives, tables
from bench.limits import copy_rate, sgemm_rate
from bench.page import page, without_curves
from bench.peers import rcppml
from bench.solvers import (
    defaults,
    divergence,
    instructions,
    large,
    limit,
    many_samples,
    own,
    package,
    proofs,
    races,
    restarts,
    small,
    stopping,
    studies,
    variations,
    whole_jobs,
)

PARTS = {
    "races": races.measure,
    "restarts": restarts.measure,
    "limit": limit.measure,
    "small": small.measure,
    "instructions": instructions.measure,
    "divergence": divergence.measure,
    "large": large.measure,
    "many_samples": many_samples.measure,
    "whole_jobs": whole_jobs.measure,
    "variations": variations.measure,
    "breadth": table.measure,
    "package": package.measure,
    "own": own.measure,
    "studies": studies.measure,
    "proofs": proofs.measure,
    "stopping": stopping.measure,
    "defaults": defaults.measure,
    "tables": tables.measure,
    "archives": archives.measure,
}


def load(data: Path) -> Data:
    paths = [data / f"orl/s{person}/{pose}.pgm" for person in range(1, 41) for pose in range(1, 11)]
    orl = np.stack([np.asarray(Image.open(path)).ravel(order="F") for path in paths], axis=1)
    cbcl = np.load(data / "cbcl/cbcl.npy")
    return Data(
        cbcl / cbcl.max(), orl / orl.max(), data / "britannica/eb11.jsonl", data / "yaleb/yaleb_96x84.npy", data
    )


def machine(program: Path) -> dict[str, object]:
    return {
        "cpu": re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1],
        "cores": os.cpu_count(),
        "device": DEVICE,
        "sgemm_gflops": round(sgemm_rate() / 1e9, 1),
        "copy_gb_per_s": round(copy_rate() / 1e9, 1),
        "RcppML": rcppml.version(),
        "devices": subprocess.check_output([program, "devices"], text=True).splitlines(),
        "snmf": subprocess.check_output([program, "--version"], text=True).strip(),
        **{package: version(package) for package in ("numpy", "torch", "torchnmf", "nmf-torch", "scikit-learn")},
        "numpy_blas": [
            f"{pool['version']} {pool['architecture']}" for pool in threadpool_info() if "architecture" in pool
        ],
        "torch_blas": re.findall(r"BLAS_INFO=(\w+)", torch.__config__.show()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the snmf command")
    parser.add_argument("--data", type=Path, required=True, help="the folder of real data")
    parser.add_argument("--only", choices=PARTS, nargs="+", help="run these parts")
    parser.add_argument("--out", type=Path, default=Path("out/bench"), help="for results.json and index.html")
    arguments = parser.parse_args()
    data = load(arguments.data)
    arguments.out.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[dict[str, object]]] = {"machine": [machine(arguments.program)]}
    print(json.dumps(results), flush=True)
    for part in arguments.only or PARTS:
        for case in PARTS[part](arguments.program, data):
            print(part, json.dumps(without_curves(case)), flush=True)
            results.setdefault(part, []).append(case)
            (arguments.out / "results.json").write_text(json.dumps(results))
        (arguments.out / "index.html").write_text(page(results), "utf-8")


if __name__ == "__main__":
    main()

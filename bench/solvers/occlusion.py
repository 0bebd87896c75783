"""Recognising ORL faces from their codes when a white block hides a fifth of each. It needs the wheel."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import snmf

BLOCK = 23
# Three times the fit's usual residual.
OUTLIER_CUT = 54


def scores(data: Path, loss: str, seed: int) -> dict[str, object]:
    faces = np.stack([snmf.read(data / f"orl/s{i // 10 + 1}/{i % 10 + 1}.pgm").X for i in range(400)])
    faces = faces.reshape(400, 56, 2, 46, 2).mean(axis=(2, 4))
    people, is_known = np.arange(400) // 10, np.arange(400) % 10 < 5
    hidden, random = faces[~is_known], np.random.default_rng(seed)
    for face in hidden:
        top, left = random.integers(np.subtract(face.shape, BLOCK - 1))
        face[top : top + BLOCK, left : left + BLOCK] = 255
    start = time.perf_counter()
    model = snmf.factorize(faces[is_known], 40, sparseness_w=0.75, loss=loss, seed=seed)  # type: ignore[arg-type]
    seconds = time.perf_counter() - start
    classifier = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"))
    classifier.fit(model.H.T, people[is_known])
    found: dict[str, object] = {"loss": loss, "seed": seed, "fit_seconds": round(seconds, 1)}
    for name, x in (("clear", faces[~is_known]), ("blocked", hidden)):
        for cut in (None, OUTLIER_CUT):
            codes = snmf.transform(x, model, outlier_cut=cut)
            found[f"{name}, cut {cut}"] = classifier.score(codes.T, people[~is_known])
    return found


if __name__ == "__main__":
    for each in ("frobenius", "huber"):
        for number in range(3):
            print(json.dumps(scores(Path(sys.argv[1]), each, number)), flush=True)

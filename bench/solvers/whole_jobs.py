"""`transform` beside scikit-learn's, on one thread."""

import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import kl_div
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bench.command import Array, Data, timed


def transform(program: Path, x: Array, loss: str, folder: Path) -> dict[str, object]:
    """Ours is a whole command, on the samples ten times over. scikit-learn has its default settings."""
    model, codes, many = folder / f"{loss} model", folder / f"{loss} codes", np.tile(x, 10)
    np.save(folder / "x.npy", x)
    np.save(folder / "many.npy", np.asfortranarray(many))
    timed([program, "factorize", folder / "x.npy", "--rank", "49", "--loss", loss, "--max-iter", "300"], model)
    ours = timed([program, "transform", model, folder / "many.npy", "--threads", "1"], codes)
    w = np.load(model / "W.npy")
    method = {"solver": "mu", "beta_loss": "kullback-leibler"} if loss == "kl" else {}
    samples = np.ascontiguousarray(many.T)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        start = time.perf_counter()
        h = non_negative_factorization(samples, H=w.T.copy(), n_components=49, update_H=False, **method)[0].T
        seconds = time.perf_counter() - start
    our_loss, their_loss = (
        float((kl_div(many, w @ each) if loss == "kl" else (many - w @ each) ** 2).sum())
        for each in (np.load(codes / "H.npy"), h)
    )
    return {
        "work": f"transform, {loss}",
        "seconds": round(ours.seconds, 2),
        "sooner_than_scikit_learn": round(seconds / ours.seconds, 2),
        "its_loss_over_ours": round(their_loss / our_loss, 5),
    }


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for loss in ("frobenius", "kl"):
            yield transform(program, data.cbcl, loss, folder)

"""The jobs that run on arrays in this process. As in the literature, X is features x samples."""

import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snmf import _core, _inputs, _labels
from snmf._core import InputError
from snmf._progress import progress_line
from snmf._result import Result, result_of

# Or one card, such as "cuda:1".
Device = Literal["auto", "cpu", "cuda"] | str
ImageOrder = Literal["column", "row"]
Loss = Literal["frobenius", "kl", "is", "beta", "huber"]
# True or False; None to show it in a notebook or on a terminal; or a function of (finished, restarts).
Progress = bool | Callable[[int, int], object] | None


class NotConverged(UserWarning):
    """The best restart was still moving."""


_interrupted: list[Result] = []


def interrupted_result() -> Result | None:
    """The best factors so far of the latest `factorize`, if that was interrupted."""
    return _interrupted[0] if _interrupted else None


def watched(progress: Progress, job: Callable[[Callable[[int, int, str], object] | None], _core.Outcome]) -> Result:
    if callable(progress):
        outcome = job(lambda finished, restarts, _text: progress(finished, restarts))
    else:
        with progress_line(progress) as line:
            outcome = job(None if line is None else lambda _finished, _restarts, text: line.show(text))
    for warning in outcome.warnings:
        warnings.warn(warning, stacklevel=3)
    result = result_of(outcome)
    if callable(progress):
        progress(result.config["restarts"], result.config["restarts"])
    return result


def given_to(function: Callable[..., object], settings: dict[str, Any]) -> dict[str, Any]:
    """Without the function's own defaults, so that the engine can refuse a setting that was given and has no use."""
    defaults = function.__kwdefaults__ or {}
    return {key: value for key, value in settings.items() if key not in defaults or value is not defaults[key]}


def as_start(start: Any, axis: int, x: Any, transpose: bool) -> _core.Input:
    """W (axis 0) or H (axis 1). Its labels count only where X has some to match them with."""
    has_match = _inputs.is_path(x) or _labels.along(x, axis ^ transpose)
    labels = _labels.along(start, axis) if has_match else []
    return _inputs.as_input("a start factor", start, labels=([], labels) if axis else (labels, []))


def as_weights(weights: Any, x: Any, image_order: str) -> _core.Input:
    """A Series is matched to the samples by its index, if X has labels."""
    labels = _labels.of_table(weights) if np.ndim(weights) == 2 else (_labels.along(weights, 0), [])
    has_match = _inputs.is_path(x) or _labels.of_table(x)
    return _inputs.as_input("weights", weights, image_order, labels if has_match else None)


def factorize(
    X: Any,
    rank: int,
    *,
    sparseness_w: float | None = None,
    sparseness_h: float | None = None,
    loss: Loss = "frobenius",
    beta: float | None = None,
    huber_delta: float | None = None,
    weights: ArrayLike | None = None,
    l1_w: float = 0,
    l1_h: float = 0,
    l2_w: float = 0,
    l2_h: float = 0,
    unit_norm: bool | None = None,
    scale_w: Literal["norm", "sum"] = "norm",
    solver: Literal["auto", "coordinate", "hoyer", "multiplicative", "extrapolated"] = "auto",
    momentum: bool | None = None,
    refine: bool | None = None,
    shrinkage: float | None = None,
    init: Literal["auto", "random", "nndsvd", "nndsvdar"] = "auto",
    init_w: ArrayLike | None = None,
    init_h: ArrayLike | None = None,
    fixed_w: int = 0,
    restarts: int = 1,
    first_restart: int = 0,
    instance: int = 0,
    seed: int = 0,
    max_iter: int = 20000,
    tol: float = 0.002,
    precision: Literal["float32", "float64"] = "float32",
    tf32: bool = False,
    path: Literal["auto", "fused", "general", "blocks"] = "auto",
    time_limit: float | None = None,
    verdict: Literal["auto", "always", "never"] = "auto",
    polish: int = 16,
    rival_t: float = 2,
    rival_loss: float = 0.01,
    rival_cosine: float = 0.95,
    bands: bool = False,
    slack: float = 0,
    bootstrap: int = 0,
    save_filled: bool = False,
    transpose: bool = False,
    normalize: Literal["none", "lee_seung"] = "none",
    negative: Literal["refuse", "zero", "keep"] = "refuse",
    image_shape: tuple[int, int] | None = None,
    image_order: ImageOrder = "column",
    color: Literal["grey", "rgb"] = "grey",
    device: Device = "auto",
    threads: int = 0,
    memory_limit: int | str | None = None,
    progress: Progress = None,
    on_iteration: Callable[[int, float], object] | None = None,
    **reading: Any,
) -> Result:
    """Finds non-negative W and H with X about W @ H, and with more than one restart a verdict on their uniqueness.

    X is an array, a SciPy sparse matrix or a DataFrame, with a sample in each column; or a stack of images
    (count, height, width), or in colour (count, height, width, 3). NaN is missing. `sparseness_w` holds every column
    of W, and `sparseness_h` every row of H, at that value of Hoyer's measure. For images that NumPy has flattened,
    give `image_shape` and `image_order="row"`. `momentum`, `refine` and `unit_norm` are on where they
    apply, unless they are given. The other settings are the command's. X may also be the path
    of any input that `read` takes, with its settings for reading.

    `on_iteration` gets an iteration's number and the lowest misfit so far, whenever the solver reports. If it raises an
    exception, or at Ctrl-C, that exception's `result` has the best factors so far, and so does `interrupted_result()`.
    """
    settings = dict(locals())
    del settings["X"], settings["progress"], settings["on_iteration"], settings["reading"]
    if "input" in reading or "job" in reading:
        raise InputError("factorize takes its input as X, and no job; use snmf.run for a config")
    settings.update(reading, job="factorize", input=X)
    arrays = {}
    for axis, key in enumerate(("init_w", "init_h")):
        if settings[key] is not None and not _inputs.is_path(settings[key]):
            arrays[key] = as_start(settings[key], axis, X, bool(transpose))
    if weights is not None and not _inputs.is_path(weights):
        arrays["weights"] = as_weights(weights, X, image_order)
    if not _inputs.is_path(X):
        values = X if _inputs.is_sparse(X) else _inputs.dense(X, "X", (2, 3, 4))
        arrays["input"] = _inputs.as_input("X", values, image_order, _labels.of_table(X))
        if values.ndim > 2:
            settings.update(image_shape=values.shape[1:3], color="rgb" if values.shape[3:] == (3,) else "grey")
    config = _inputs.config_text(
        {key: value for key, value in given_to(factorize, settings).items() if key not in arrays}
    )
    stopped: list[_core.Outcome] = []
    _interrupted.clear()
    try:
        result = watched(progress, lambda show: _core.factorize(config, arrays, show, on_iteration, stopped.append))
    except BaseException as stop:
        if stopped:
            _interrupted[:] = [result_of(stopped[0])]
            vars(stop)["result"] = _interrupted[0]
        raise
    if on_iteration is not None:
        on_iteration(result.summary["iterations"], result.summary["misfit"])
    if tol > 0 and result.summary["status"] == "max_iter":
        warnings.warn(f"max_iter={max_iter} was reached before convergence; raise it", NotConverged, stacklevel=2)
    if max(l1_w, l1_h, l2_w, l2_h) > 0 and result.summary["dead_components"] == rank:
        warnings.warn("the penalty has removed the whole model, and W @ H is zero; lower it", stacklevel=2)
    return result


def certify(
    W: ArrayLike,
    H: ArrayLike,
    *,
    fixed: Literal["none", "w", "h", "both"],
    restarts: int = 256,
    bands: bool = False,
    slack: float = 0,
    seed: int = 0,
    device: Device = "auto",
    threads: int = 0,
    memory_limit: int | str | None = None,
    progress: Progress = None,
) -> Result:
    """Whether W and H are the only factors of their product. `fixed` says whose sparseness a rival must keep."""
    settings = dict(locals(), job="certify")
    del settings["W"], settings["H"], settings["progress"]
    config, w, h = _inputs.config_text(given_to(certify, settings)), _inputs.dense(W, "W"), _inputs.dense(H, "H")
    return watched(progress, lambda show: _core.certify(config, w, h, show))


def transform(
    X: Any,
    W: ArrayLike | Result,
    *,
    loss: Loss | None = None,
    beta: float | None = None,
    huber_delta: float | None = None,
    l1_h: float | None = None,
    l2_h: float | None = None,
    outlier_cut: float | None = None,
    negative: Literal["refuse", "keep"] | None = None,
    image_order: ImageOrder | None = None,
    threads: int = 0,
) -> NDArray[np.float64]:
    """The best non-negative H for a fixed W, each column on its own. X is as for `factorize`, or one sample.

    Features are matched by label if both have labels, and else by position. W may be the Result of a fit, which
    then gives its labels, its loss and penalties, `negative="keep"` and `image_order`, and X is transposed and
    normalized if the fit's data was. Otherwise `loss` is "frobenius", and `image_order` is "column".
    """
    config, wanted = (W.config, W._feature_labels()) if isinstance(W, Result) else ({}, _labels.along(W, 0))
    settings: dict[str, Any] = {"beta": beta, "huber_delta": huber_delta, "l1_h": l1_h, "l2_h": l2_h}
    if isinstance(W, Result) and loss in (None, config.get("loss")):
        settings = {key: W.summary.get(key, config.get(key)) if own is None else own for key, own in settings.items()}
    settings["outlier_cut"] = outlier_cut
    settings["negative"] = negative or ("keep" if config.get("negative") == "keep" else "refuse")
    job = _inputs.config_text(
        {**settings, "job": "transform", "loss": loss or config.get("loss", "frobenius"), "threads": threads}
    )
    normalizes = config.get("normalize", "none") != "none"
    if isinstance(W, Result) and W.summary.get("images_are_rows") and normalizes:
        raise InputError("W has whole images as its features, so new ones cannot be encoded")
    is_turned = bool(config.get("transpose")) and np.ndim(X) == 2
    present = _labels.along(X, int(is_turned))
    if normalizes or not _inputs.is_sparse(X):
        X = _inputs.dense(X, "X", (1, 2, 3, 4))
    X = X.T if is_turned else X
    is_one_sample = X.ndim == 1 and not _inputs.is_sparse(X)
    if X.ndim > 2:
        X = _inputs.images_as_columns(X, image_order or config.get("image_order", "column"))
    data = _labels.in_models_order(_inputs.data(X[:, None] if is_one_sample else X), present, wanted)
    h = _core.transform(data, _inputs.dense(W.W if isinstance(W, Result) else W, "W"), job, normalizes)
    return h[:, 0] if is_one_sample else h


def as_columns(x: ArrayLike, axis: int) -> tuple[NDArray[Any], int]:
    """The vectors as columns, and how many dimensions they came in."""
    array = _inputs.dense(x, "x", (1, 2))
    vectors = np.moveaxis(array, axis, 0)
    return vectors if array.ndim == 2 else vectors[:, None], array.ndim


def project(
    x: ArrayLike,
    sparseness: float | None = None,
    *,
    l1: float | None = None,
    l2: float | None = None,
    axis: int = 0,
    precision: Literal["float32", "float64"] = "float64",
    device: Device = "auto",
    threads: int = 0,
) -> NDArray[np.float64]:
    """The nearest non-negative vectors with this sparseness and their own 2-norm, or with the norms l1 and l2.

    As in NumPy, the vectors lie along `axis`: 0 for columns.
    """
    settings = dict(locals(), job="project", along="columns")
    del settings["x"], settings["axis"]
    vectors, dimensions = as_columns(x, axis)
    nearest = _core.project(_inputs.config_text(settings), vectors)
    return np.moveaxis(nearest, 0, axis) if dimensions == 2 else nearest[:, 0]


def sparseness(x: ArrayLike, axis: int = 0) -> float | NDArray[np.float64]:
    """Hoyer's measure along `axis`: 0 for a constant vector, 1 for one non-zero entry, NaN for a zero vector."""
    vectors, dimensions = as_columns(x, axis)
    values = _core.column_sparseness(vectors)
    return np.array(values) if dimensions == 2 else values[0]

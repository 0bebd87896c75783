"""scikit-learn's NMF on this engine. As there, X is about W @ H with a sample in each row, so W holds the codes."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from snmf import _core, _inputs
from snmf._functions import NotConverged, factorize, transform
from snmf._result import Result

Array = NDArray[Any]

BETAS = {"frobenius": 2, "kullback-leibler": 1, "itakura-saito": 0}
# The engine's `tol` bounds what is left to gain. This multiple of scikit-learn's stops at a lower loss than it does.
TOL_RATIO = 20
MOST_PLAIN_ITERATIONS = 8


def checked_start(start: Any, shape: tuple[int | None, int | None], name: str, dtype: Any) -> Array:
    """None in `shape` stands for any number of components."""
    array: Array = check_array(start)
    for axis, wanted, given in zip(("first", "second"), shape, array.shape, strict=True):
        if wanted not in (None, given):
            raise ValueError(
                f"Array with wrong {axis} dimension passed to NMF (input {name}). Expected {wanted}, but got {given}."
            )
    check_non_negative(array, f"NMF (input {name})")
    if array.dtype != dtype:
        raise TypeError(f"{name} should have the same dtype as X, which is {dtype}, and not {array.dtype}")
    return array


def balanced(codes: Array, parts: Array) -> tuple[Array, Array]:
    """The same product, with each component's two vectors at one norm."""
    code_norms, part_norms = np.linalg.norm(codes, axis=0), np.linalg.norm(parts, axis=1)
    shift = np.sqrt(np.divide(code_norms, part_norms, out=np.ones(len(parts)), where=code_norms * part_norms > 0))
    return codes / shift, parts * shift[:, None]


class NMF(decomposition.NMF):  # type: ignore[misc]
    """`sklearn.decomposition.NMF`, with its parameters, attributes and objective, solved by snmf.

    It takes other steps toward the minimum, so its factors are not the same numbers. `shuffle` has no effect, and for
    the Frobenius loss both solvers are coordinate descent. For sparseness, restarts or a verdict, see `SparseNMF`.
    """

    def _validated(self, X: Any, reset: bool) -> Any:
        X = validate_data(self, X, reset=reset, accept_sparse=("csr", "csc"), dtype=[np.float64, np.float32])
        check_non_negative(X, "NMF (input X)")
        if self._beta() <= 0 and X.min() == 0:
            raise ValueError("When beta_loss <= 0 and X contains zeros, the solver may diverge; add a small constant")
        return X.toarray() if _inputs.is_sparse(X) and self._beta() not in (1, 2) else X

    def _beta(self) -> float:
        return float(BETAS[self.beta_loss] if isinstance(self.beta_loss, str) else self.beta_loss)

    def _check_settings(self) -> None:
        self._validate_params()
        if self.solver != "mu" and self._beta() != 2:
            raise ValueError(
                f"Invalid beta_loss parameter: solver {self.solver!r} does not handle beta_loss = {self.beta_loss!r}"
            )

    def _model(self, shape: tuple[int, int], factors: str) -> dict[str, Any]:
        """The loss, and the penalties on these of the engine's factors. Its W is scikit-learn's H, transposed."""
        sizes = {
            "h": shape[1] * self.alpha_W,
            "w": shape[0] * (self.alpha_W if self.alpha_H == "same" else self.alpha_H),
        }
        model: dict[str, Any] = {"loss": "beta", "beta": self._beta()}
        for factor in factors:
            model |= {
                f"l1_{factor}": sizes[factor] * self.l1_ratio,
                f"l2_{factor}": sizes[factor] * (1 - self.l1_ratio),
            }
        return model

    def _given_start(self, X: Any, W: Any, H: Any) -> tuple[Array, Array]:
        rank = None if self.n_components == "auto" else self.n_components or X.shape[1]
        parts = checked_start(H, (rank, X.shape[1]), "H", X.dtype)
        codes = checked_start(W, (X.shape[0], len(parts)), "W", X.dtype)
        for name, start in (("H", parts), ("W", codes)):
            if not start.any():
                raise ValueError(f"Array passed to NMF (input {name}) is full of zeros.")
        return codes, parts

    def _drawn_start(self, X: Any) -> tuple[Array, Array]:
        rank = X.shape[1] if self.n_components in (None, "auto") else self.n_components
        init = self.init or ("nndsvda" if rank <= min(X.shape) else "random")
        random, mean = check_random_state(self.random_state), float(X.mean())
        if init == "random":
            parts, codes = (abs(random.standard_normal(shape)) for shape in ((rank, X.shape[1]), (X.shape[0], rank)))
            return codes * np.sqrt(mean / rank), parts * np.sqrt(mean / rank)
        if rank > min(X.shape):
            raise ValueError(f"init = '{init}' can only be used when n_components <= min(n_samples, n_features)")
        if mean == 0:
            return np.zeros((X.shape[0], rank)), np.zeros((rank, X.shape[1]))
        parts, codes = _core.nndsvd(_inputs.data(X.T), rank)
        start = codes, parts.T
        for factor in start if init != "nndsvd" else ():
            zeros = factor <= 1e-12 * factor.max()
            factor[zeros] = mean if init == "nndsvda" else abs(mean * random.standard_normal(zeros.sum()) / 100)
        return start

    def fit_transform(self, X: Any, y: object = None, W: Any = None, H: Any = None) -> Array:
        """Fits the model, and returns the samples' codes. With init="custom" it starts from W and H."""
        self._check_settings()
        X = self._validated(X, reset=True)
        if self.init != "custom" and (W is not None or H is not None):
            warnings.warn("When init!='custom', provided W or H are ignored.", RuntimeWarning, stacklevel=2)
        codes, parts = self._given_start(X, W, H) if self.init == "custom" else self._drawn_start(X)
        if X.max() > 0:
            codes, parts = self._solve(X, codes, parts)
        else:
            codes, self.n_iter_, self.reconstruction_err_ = np.zeros_like(codes), 1, 0.0
        self.n_components_ = self._n_components = len(parts)
        self.components_ = np.array(parts, X.dtype, order="C")
        return np.array(codes, X.dtype, order="C")

    def _solve(self, X: Any, codes: Array, parts: Array) -> tuple[Array, Array]:
        def descend(penalised: str, max_iter: int) -> Result:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", NotConverged)
                return factorize(
                    X.T,
                    len(parts),
                    **self._model(X.shape, penalised),
                    unit_norm=False,
                    init_w=parts.T,
                    init_h=codes.T,
                    # Under other losses, refinement can take several times as long as the descent.
                    refine=None if self.init != "custom" and self._beta() == 2 else False,
                    # The others repay their set-up only with many restarts, or without a given start.
                    path="general",
                    max_iter=max_iter,
                    tol=min(1, TOL_RATIO * self.tol),
                    precision=X.dtype.name,
                    progress=bool(self.verbose),
                )

        # A penalty would make some components of a rough start zero for good.
        is_rough = self.init != "custom" and (self.alpha_W > 0 or self.alpha_H not in (0, "same"))
        plain = min(MOST_PLAIN_ITERATIONS, self.max_iter // 10) if is_rough else 0
        if plain > 0:
            result = descend("", plain)
            codes, parts = balanced(result.H.T, result.W.T)
        result = descend("wh", self.max_iter - plain)
        summary = result.summary
        self.n_iter_ = plain + summary["iterations"]
        # A converged fit may spend its remaining iterations on refinement. One iteration shows nothing.
        if (summary["status"] == "max_iter" or self.max_iter == 1) and self.tol > 0:
            message = f"Maximum number of iterations {self.max_iter} reached. Increase it to improve convergence."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.reconstruction_err_ = float(np.sqrt(2 * (np.inf if summary["loss"] is None else summary["loss"])))
        return (result.H.T, result.W.T) if "penalty" in summary else balanced(result.H.T, result.W.T)

    def transform(self, X: Any) -> Array:
        """Each sample's best code. It is solved exactly, whatever `max_iter` and `tol` are."""
        check_is_fitted(self)
        return self._codes(self._validated(X, reset=False), self.components_)

    def _codes(self, X: Any, parts: Array) -> Array:
        if not parts.any():
            return np.zeros((X.shape[0], len(parts)), X.dtype)
        return np.array(transform(X.T, parts.T, **self._model(X.shape, "h")).T, X.dtype, order="C")


def non_negative_factorization(
    X: Any,
    W: Any = None,
    H: Any = None,
    n_components: int | str | None = "auto",
    *,
    init: str | None = None,
    update_H: bool = True,
    solver: str = "cd",
    beta_loss: float | str = "frobenius",
    tol: float = 1e-4,
    max_iter: int = 200,
    alpha_W: float = 0.0,
    alpha_H: float | str = "same",
    l1_ratio: float = 0.0,
    random_state: int | np.random.RandomState | None = None,
    verbose: int = 0,
    shuffle: bool = False,
) -> tuple[Array, Array, int]:
    """scikit-learn's function of this name. Returns W, H and the iterations. Without `update_H`, it solves for W."""
    settings = {name: value for name, value in locals().items() if name not in ("X", "W", "H", "update_H")}
    model = NMF(**settings).set_output(transform="default")
    if update_H:
        return model.fit_transform(X, W=W, H=H), model.components_, model.n_iter_
    model._check_settings()
    X = model._validated(X, reset=True)
    if W is not None:
        warnings.warn("When update_H=False, the provided initial W is not used.", RuntimeWarning, stacklevel=2)
    parts = checked_start(
        H, (None if n_components == "auto" else model.n_components or X.shape[1], X.shape[1]), "H", X.dtype
    )
    return model._codes(X, parts), parts, 1

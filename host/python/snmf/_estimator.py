"""The engine by scikit-learn's conventions, where a sample is a row."""

import numbers
import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from snmf import _core, _inputs
from snmf._core import InputError
from snmf._functions import Device, Loss, NotConverged, factorize, transform

OWN_NAMES = {
    "rank": "n_components",
    "sparseness_w": "component_sparseness",
    "sparseness_h": "activation_sparseness",
    "restarts": "n_restarts",
    "seed": "random_state",
}
# Learning from sums cannot mend a poor start, and fewer samples than this give one.
FIRST_SAMPLES_PER_COMPONENT = 32


def as_dense(X: Any) -> NDArray[Any]:
    array: NDArray[Any] = X.toarray() if _inputs.is_sparse(X) else X
    return array


class SparseNMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Non-negative matrix factorization with exact sparseness: X is about activations @ components_.

    Parameters
    ----------
    n_components : int or None
        None keeps as many as there are features.
    component_sparseness : float or None
        Hoyer's measure, from 0 to 1, of each row of `components_`: how few features a component has.
    activation_sparseness : float or None
        The same for each component's activations over the training samples: how few samples use it.
        It spans samples, so it shapes the fit and `activations_`, but not `transform`.
    n_restarts : int
        The best is kept. With more than one, there is a verdict.
    loss, solver, init, refine, shrinkage, max_iter, tol, precision, device, threads
        As for `snmf.factorize`.
    random_state : int, RandomState or None
    warm_start : bool
        Whether `fit` starts its first restart from the present `components_`, if there are any.

    Attributes
    ----------
    components_ : (n_components, n_features), with rows of 2-norm 1
    activations_ : (n_samples, n_components), of the training samples as they were fitted
    reconstruction_err_ : the Frobenius norm of the residual, or under kl the root of twice the divergence
    verdict_, verdict_reason_ : whether the fit is unique, and the evidence; None after one restart
    n_components_, n_iter_, n_samples_seen_, n_features_in_, feature_names_in_
    """

    components_: NDArray[Any]

    # Defaults for an estimator pickled by 0.1.0, which has none of these attributes.
    refine: bool = False
    shrinkage: float | None = 0
    warm_start: bool = False
    _huber_delta: float | None = None
    # What `partial_fit` has been given, while that is too little to fit the components well.
    _first_samples: NDArray[Any] | None = None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        component_sparseness: float | None = None,
        activation_sparseness: float | None = None,
        loss: Loss = "frobenius",
        solver: Literal["auto", "coordinate", "hoyer", "multiplicative", "extrapolated"] = "auto",
        init: Literal["random", "nndsvd"] = "random",
        refine: bool = True,
        shrinkage: float | None = None,
        n_restarts: int = 1,
        max_iter: int = 20000,
        tol: float = 0.002,
        precision: Literal["float32", "float64"] = "float32",
        random_state: int | np.random.RandomState | None = None,
        device: Device = "auto",
        threads: int = 0,
        warm_start: bool = False,
    ) -> None:
        self.n_components = n_components
        self.component_sparseness = component_sparseness
        self.activation_sparseness = activation_sparseness
        self.loss = loss
        self.solver = solver
        self.init = init
        self.refine = refine
        self.shrinkage = shrinkage
        self.n_restarts = n_restarts
        self.max_iter = max_iter
        self.tol = tol
        self.precision = precision
        self.random_state = random_state
        self.device = device
        self.threads = threads
        self.warm_start = warm_start

    def _validated(self, X: Any, reset: bool) -> Any:
        if np.ma.is_masked(X):
            X = _inputs.dense(X, "X")
        X = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse=("csr", "csc"),
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
        )
        if np.fmin.reduce(X.data if _inputs.is_sparse(X) else X, axis=None, initial=0) < 0:
            raise InputError("Negative values in data passed to SparseNMF")
        return X

    def fit(self, X: Any, y: object = None) -> "SparseNMF":
        """NaN in X is missing, and is left out of the loss."""
        is_warm = self.warm_start and hasattr(self, "components_")
        return self._fit_checked(self._validated(X, reset=not is_warm), is_warm)

    def _fit_checked(self, X: Any, is_warm: bool) -> "SparseNMF":
        if self.component_sparseness is not None and X.shape[1] < 2:
            raise InputError("component_sparseness is undefined for n_features = 1")
        if self.activation_sparseness is not None and X.shape[0] < 2:
            raise InputError("activation_sparseness is undefined for n_samples = 1")
        is_seed = isinstance(self.random_state, numbers.Integral)
        settings = {key: getattr(self, name) for key, name in OWN_NAMES.items()}
        settings["rank"] = X.shape[1] if self.n_components is None else self.n_components
        settings["seed"] = self.random_state if is_seed else check_random_state(self.random_state).randint(2**31)
        for key in (
            "loss",
            "solver",
            "init",
            "shrinkage",
            "max_iter",
            "tol",
            "precision",
            "device",
            "threads",
        ):
            settings[key] = getattr(self, key)
        settings["refine"] = None if self.refine else False
        if is_warm:
            if settings["rank"] != len(self.components_):
                raise InputError(f"warm_start needs n_components to stay at {len(self.components_)}")
            codes = transform(X.T, self.components_.T, loss=self.loss, threads=self.threads)
            settings.update(init="auto", init_w=self.components_.T, init_h=codes)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", NotConverged)
                warnings.filterwarnings("ignore", "init_h has no use")
                result = factorize(X.T, **settings, progress=False)
        except InputError as error:
            key, _, fault = str(error).partition(" ")
            raise InputError(f"{OWN_NAMES.get(key, key)} {fault}") from None
        if result.summary["status"] == "max_iter" and self.tol > 0:
            warnings.warn(f"max_iter={self.max_iter} was reached before convergence", ConvergenceWarning, stacklevel=3)
        self.components_ = result.W.T.astype(X.dtype)
        self.activations_ = result.H.T.astype(X.dtype)
        self.n_components_ = self._n_features_out = len(self.components_)
        self.n_iter_ = result.summary["iterations"]
        loss = result.summary["loss"]
        self.reconstruction_err_ = float(np.sqrt(2 * (np.inf if loss is None else loss)))
        self.verdict_, self.verdict_reason_ = result.verdict, result.reason
        self._huber_delta = result.summary.get("huber_delta")
        self._sums = self._sums_of_fit(result.W, result.H)
        self.n_samples_seen_ = X.shape[0]
        self._first_samples = None
        return self

    def _sums_of_fit(self, w: NDArray[Any], h: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The sums under which W is its own update, so that `partial_fit` remembers the fit."""
        with np.errstate(all="ignore"):
            if self.loss == "kl":
                return w * h.sum(axis=1), h.sum(axis=1, keepdims=True)
            return w @ (h @ h.T), h @ h.T

    def _learns_in_batches(self) -> bool:
        if self.activation_sparseness is not None:
            raise AttributeError("activation_sparseness spans all the samples, so partial_fit cannot hold it")
        if self.loss != "frobenius" and (self.loss != "kl" or self.component_sparseness is not None):
            raise AttributeError("partial_fit is for the frobenius loss, or for kl without a sparseness")
        return True

    @available_if(_learns_in_batches)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: object = None) -> "SparseNMF":
        """Learns from one more batch of samples, in memory that does not grow.

        The first 32 samples for each component are kept until they are all there, and are fitted in full. Batches
        after the first have no missing entry, and should be mixed alike. Afterwards only `components_` is up to date.
        """
        if not hasattr(self, "components_"):
            self.fit(X)
            if self.n_samples_seen_ < FIRST_SAMPLES_PER_COMPONENT * self.n_components_:
                self._first_samples = as_dense(self._validated(X, reset=False)).copy()
            return self
        X = as_dense(self._validated(X, reset=False))
        self._learn_batch(X)
        if self._first_samples is None:
            return self
        before, samples = len(self._first_samples), np.vstack([self._first_samples, X])
        are_enough = len(samples) >= FIRST_SAMPLES_PER_COMPONENT * self.n_components_
        # A fit whenever they have doubled costs about twice the last one in all.
        if are_enough or len(samples).bit_length() > before.bit_length():
            self._fit_checked(samples, is_warm=False)
            self.verdict_ = self.verdict_reason_ = None
        self._first_samples = None if are_enough else samples
        return self

    def _learn_batch(self, X: NDArray[Any]) -> None:
        config = _inputs.config_text(
            {
                "job": "factorize",
                "rank": len(self.components_),
                "sparseness_w": self.component_sparseness,
                "loss": self.loss,
                "threads": self.threads,
            }
        )
        w = self.components_.T
        if not hasattr(self, "_sums"):  # pickled by 0.1.0
            self._sums, self.n_samples_seen_ = self._sums_of_fit(w, self.activations_.T), len(self.activations_)
        w, product, gram = _core.learn_batch(config, _inputs.data(X.T), w, *self._sums, self.n_samples_seen_)
        self.components_, self._sums = w.T.astype(self.components_.dtype), (product, gram)
        self.n_samples_seen_ += X.shape[0]
        self.verdict_ = self.verdict_reason_ = None

    def transform(self, X: Any) -> NDArray[Any]:
        """Each sample's best non-negative activations, whatever the other samples are."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        codes = transform(X.T, self.components_.T, loss=self.loss, huber_delta=self._huber_delta, threads=self.threads)
        return codes.T.astype(X.dtype)

    def inverse_transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_array(X, accept_sparse=True) @ self.components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

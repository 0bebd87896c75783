"""Sparse non-negative matrix factorization, in batches, with verdicts on uniqueness."""

from importlib import import_module
from typing import TYPE_CHECKING

from snmf._core import InputError
from snmf._core import version as __version__
from snmf._functions import NotConverged, certify, factorize, interrupted_result, project, sparseness, transform
from snmf._jobs import CONFIGS, Input, read, run, run_study
from snmf._result import Bands, Result, Verification, load, verify

__all__ = [
    "CONFIGS",
    "Bands",
    "Input",
    "InputError",
    "NotConverged",
    "Result",
    "Verification",
    "__version__",
    "certify",
    "factorize",
    "interrupted_result",
    "load",
    "project",
    "read",
    "run",
    "run_study",
    "sparseness",
    "transform",
    "verify",
]

if TYPE_CHECKING:
    from snmf._drop_in import NMF as NMF
    from snmf._drop_in import non_negative_factorization as non_negative_factorization
    from snmf._estimator import SparseNMF as SparseNMF
else:

    def __getattr__(name: str) -> object:
        # scikit-learn is optional, and slow to import.
        modules = {"SparseNMF": "_estimator", "NMF": "_drop_in", "non_negative_factorization": "_drop_in"}
        if name not in modules:
            raise AttributeError(f"module 'snmf' has no attribute {name!r}")
        return getattr(import_module(f"snmf.{modules[name]}"), name)

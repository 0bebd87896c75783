"""Frames and sparse matrices mean here what they mean to their own libraries."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import snmf

X = np.random.default_rng(0).random((12, 4))
NAMES = ["a", "b", "c", "d"]


def frame(library, values=X, names=NAMES):
    return library.DataFrame(dict(zip(names, values.T, strict=True)))


@pytest.mark.parametrize("library", [pd, pl])
def test_reordered_columns_are_matched_by_name(library, tmp_path):
    fit = snmf.factorize(frame(library), 2, transpose=True)
    reordered = frame(library, X[:, ::-1], NAMES[::-1])
    codes = snmf.transform(X, fit)
    assert_array_equal(snmf.transform(reordered, fit), codes)
    fit.save(tmp_path)
    assert_array_equal(snmf.run({"job": "transform", "model": tmp_path}, input=reordered).H, codes)
    with pytest.raises(snmf.InputError, match="lacks 4 of the model's 4 features"):
        snmf.transform(frame(library, X, list("wxyz")), fit)
    with pytest.raises(ValueError, match="same order"):
        snmf.SparseNMF(2, random_state=0).fit(frame(library)).transform(reordered)


@pytest.mark.parametrize("library", [pd, pl])
def test_starts_and_weights_are_matched_to_the_samples(library):
    given = {"init_h": X[:2], "weights": X}
    expected = snmf.factorize(X, 2, init_w=X[:, :2], max_iter=3, tol=0, **given)
    reordered = {key: frame(library, values[:, ::-1], NAMES[::-1]) for key, values in given.items()}
    assert_allclose(snmf.factorize(frame(library), 2, init_w=X[:, :2], max_iter=3, tol=0, **reordered).H, expected.H)
    with pytest.raises(snmf.InputError, match="without labels"):
        snmf.factorize(frame(library), 2, weights=frame(library, X, list("wxyz")))


def test_polars_own_numbering_is_no_label_and_its_nulls_are_missing():
    fit = snmf.factorize(frame(pl), 2, transpose=True)
    assert_array_equal(snmf.transform(pl.DataFrame(X), fit), snmf.transform(X, fit))
    assert snmf.factorize(pl.DataFrame({"a": [1, None, 3], "b": [2.0, 4.0, 6.0]}), 1).summary["missing"] == 1
    with pytest.raises(snmf.InputError, match="the column 'gene'"):
        snmf.factorize(pl.DataFrame({"gene": ["x", "y"], "a": [1, 2]}), 1)


@pytest.mark.parametrize("kind", [bool, float])
def test_repeated_entries_are_as_scipy_has_them(kind, tmp_path):
    repeated = scipy.sparse.coo_array((np.ones(3, kind), ([0, 0, 1], [0, 0, 1])))
    assert_allclose(snmf.transform(repeated, np.eye(2)), repeated.toarray().astype(float))
    estimator = snmf.SparseNMF(2, random_state=0).fit(repeated)
    assert_allclose(estimator.activations_ @ estimator.components_, repeated.toarray().astype(float), atol=1e-4)
    repeated = scipy.sparse.coo_array((np.ones(3, kind), ([0, 0, 1], [0, 0, 1])))
    scipy.sparse.save_npz(tmp_path / "x.npz", repeated)
    assert_array_equal(snmf.read(tmp_path / "x.npz").X.toarray(), repeated.toarray())
    snmf.factorize(repeated, 1)
    assert repeated.nnz == 3, "the caller's matrix is left as it is"


@pytest.mark.parametrize("setting", [{"header": True}, {"skip_unreadable": True}, {"color": "rgb"}, {"keep_rows": [1]}])
def test_a_setting_that_an_array_does_not_take_is_refused(setting):
    with pytest.raises(snmf.InputError, match=f"{next(iter(setting))} is for .* but the input is an array"):
        snmf.factorize(frame(pd), 2, **setting)


@pytest.mark.parametrize("layout", [scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_compressed_lines_may_be_unsorted_and_hold_repeats_and_zeros(layout, tmp_path):
    untidy = layout((np.array([3, 1, 200, 100, 0, 5], np.uint8), [2, 0, 1, 1, 2, 1], [0, 2, 5, 6]), shape=(3, 3))
    by_lines = np.array([[1, 0, 3], [0, 300, 0], [0, 5, 0]])
    expected = by_lines if layout is scipy.sparse.csr_array else by_lines.T
    assert_allclose(snmf.transform(untidy, np.eye(3)), expected, atol=1e-9)
    scipy.sparse.save_npz(tmp_path / "x.npz", untidy)
    read = snmf.read(tmp_path / "x.npz").X
    assert read.nnz == 4
    assert_array_equal(read.toarray(), expected)

import numpy as np
import pytest
import scipy.sparse

import snmf


@pytest.mark.parametrize("shape", [(5000, 6), (6, 5000)])
def test_pca_over_several_bands_is_the_svd(shape, tmp_path):
    random = np.random.default_rng(0)
    data = random.standard_normal((shape[0], 3)) @ random.standard_normal((3, shape[1])) + 7
    np.save(tmp_path / "x.npy", data)
    result = snmf.run({"job": "pca", "input": str(tmp_path / "x.npy"), "rank": 5}, out=tmp_path / "r")
    centred = data - data.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(result.W.T @ result.W, np.eye(5), atol=1e-12)
    np.testing.assert_allclose(result.W @ result.H, centred, atol=1e-10)
    np.testing.assert_allclose(
        np.linalg.norm(result.H, axis=1), np.linalg.svd(centred, compute_uv=False)[:5], atol=1e-9
    )


def pca_input(kind):
    random = np.random.default_rng(0)
    if kind == "equal values":
        # Twelve features share the largest variance, which is more than one block of vectors finds.
        features = np.r_[np.arange(36) % 12, 12 + np.arange(864) % 288]
        return scipy.sparse.csc_array((np.where(features < 12, 2.0, 1.0), (features, np.arange(900))))
    if kind in ("wide counts", "tall counts"):
        counts = scipy.sparse.csc_array(random.poisson(0.1, (260, 700)).astype(float))
        return counts if kind == "wide counts" else counts.T.tocsr()
    if kind == "repeated blocks":
        # The short side is so short that the basis nearly fills it.
        return scipy.sparse.block_diag([scipy.sparse.csc_array(random.poisson(0.2, (43, 90)).astype(float))] * 5, "csc")
    if kind == "a large constant":
        return scipy.sparse.csc_array(np.r_[np.full((1, 400), 2020.0), random.poisson(0.05, (299, 400))])
    if kind == "a mean far above the spread":
        return scipy.sparse.csc_array(random.poisson(0.05, (260, 400)) + 1e5 * (np.arange(260) == 0)[:, None])
    if kind == "mixed units":
        return random.standard_normal((40, 90)) * np.logspace(0, -20, 40)[:, None]
    if kind == "exact and sparse":
        return scipy.sparse.csc_array(np.kron(np.eye(5), random.random((60, 1)) @ random.random((1, 70))))
    return random.standard_normal((900, 1000) if kind == "noise" else (500, 50)) + 1e3


DENSE_KINDS = ["noise", "short side", "mixed units"]
SPARSE_KINDS = [
    "a mean far above the spread",
    "wide counts",
    "tall counts",
    "equal values",
    "repeated blocks",
    "a large constant",
    "exact and sparse",
]


@pytest.mark.parametrize("kind", DENSE_KINDS + SPARSE_KINDS)
def test_pca_is_the_svd_whatever_the_spectrum(kind, tmp_path):
    data, rank = pca_input(kind), 14
    is_sparse = scipy.sparse.issparse(data)
    path = tmp_path / ("x.npz" if is_sparse else "x.npy")
    (scipy.sparse.save_npz if is_sparse else np.save)(path, data)
    result = snmf.run({"job": "pca", "input": str(path), "rank": rank}, out=tmp_path / "r")
    whole = data.toarray() if is_sparse else data
    centred = whole - whole.mean(axis=1, keepdims=True)
    values = np.linalg.svd(centred, compute_uv=False)
    rounding = 1e-13 * values[0]
    np.testing.assert_allclose(np.linalg.norm(result.H, axis=1), values[:rank], rtol=1e-10, atol=rounding)
    np.testing.assert_allclose(result.W.T @ result.W, np.eye(rank), atol=1e-12)
    left = np.linalg.norm(values[rank:])
    assert np.linalg.norm(centred - result.W @ result.H) == pytest.approx(left, rel=1e-10, abs=rounding)
    assert result.relative_error * np.linalg.norm(whole) == pytest.approx(left, rel=1e-10, abs=rounding)


def test_pca_keeps_a_sparse_matrix_sparse(tmp_path):
    data = scipy.sparse.diags_array(np.r_[50, 40, np.ones(99_998)])
    constant = scipy.sparse.csr_array(np.full((1, 100_000), 2020.0))
    scipy.sparse.save_npz(tmp_path / "x.npz", scipy.sparse.vstack([data, constant]).tocsc())
    config = {"job": "pca", "input": str(tmp_path / "x.npz"), "rank": 2, "memory_limit": "1G"}
    np.testing.assert_allclose(np.linalg.norm(snmf.run(config, out=tmp_path / "r").H, axis=1), [50, 40], rtol=1e-4)

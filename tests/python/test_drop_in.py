"""snmf.NMF beside scikit-learn's, and scikit-learn's own tests of NMF run against it."""

import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from scipy.special import kl_div
from sklearn import decomposition
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import parametrize_with_checks

import snmf

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.random((90, 6)) ** 3 @ RANDOM.random((6, 40)) ** 3 + 0.05 * RANDOM.random((90, 40))

# docs/migrating.md lists these.
DIFFER_BY_DESIGN = {
    "test_nmf_minibatchnmf_equivalence",
    "test_nmf_multiplicative_update_sparse",
    "test_nmf_float32_float64_consistency",
    "test_nmf_true_reconstruction",
}


def objective(model, codes):
    alpha_h = model.alpha_W if model.alpha_H == "same" else model.alpha_H
    terms = ((codes, X.shape[1] * model.alpha_W), (model.components_, X.shape[0] * alpha_h))
    penalty = sum(size * (model.l1_ratio * f.sum() + (1 - model.l1_ratio) * (f**2).sum() / 2) for f, size in terms)
    return decomposition._nmf._beta_divergence(X, codes, model.components_, model.beta_loss) + penalty


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"init": "nndsvd"},
        {"init": "nndsvdar"},
        {"init": "random", "solver": "mu"},
        {"alpha_W": 0.002, "l1_ratio": 0.5},
        {"alpha_W": 0.002, "alpha_H": 0, "l1_ratio": 1},
        {"alpha_W": 0, "alpha_H": 0.01},
        {"solver": "mu", "beta_loss": "kullback-leibler", "alpha_W": 0.001, "l1_ratio": 0.5},
        {"solver": "mu", "beta_loss": "itakura-saito"},
        {"solver": "mu", "beta_loss": 1.5},
    ],
    ids=str,
)
def test_it_ends_as_low_on_scikit_learns_objective(settings):
    ours, theirs = (kind(6, random_state=1, **settings) for kind in (snmf.NMF, decomposition.NMF))
    codes = ours.fit_transform(X)
    assert objective(ours, codes) <= 1.001 * objective(theirs, theirs.fit_transform(X))
    loss = decomposition._nmf._beta_divergence(X, codes, ours.components_, ours.beta_loss, square_root=True)
    assert ours.reconstruction_err_ == pytest.approx(loss, rel=1e-6)
    assert objective(ours, ours.transform(X)) <= objective(ours, codes) * (1 + 1e-9)


@pytest.mark.parametrize("beta_loss", [2, 1, 0.5])
def test_sparse_data_and_float32_give_the_same_fit(beta_loss):
    data = np.where(X > 0.1, X, 0)
    model = snmf.NMF(3, solver="mu", beta_loss=beta_loss, max_iter=30)
    error = model.fit(data).reconstruction_err_
    assert model.fit_transform(scipy.sparse.csr_array(data.astype("f4"))).dtype == model.components_.dtype == "f4"
    assert model.reconstruction_err_ == pytest.approx(error, rel=0.01)


@pytest.mark.filterwarnings("error")
def test_a_fit_that_converges_warns_of_nothing():
    assert snmf.NMF(2).fit(X).n_iter_ <= 200


def test_the_function_holds_h_when_asked():
    w, h, iterations = snmf.non_negative_factorization(X, n_components=6, max_iter=1000)
    again, same, _ = snmf.non_negative_factorization(X, H=h, update_H=False)
    assert 1 < iterations < 1000
    assert np.array_equal(same, h)
    assert np.allclose(again, w, atol=1e-3)


@parametrize_with_checks([snmf.NMF(max_iter=500)])
def test_conventions(estimator, check):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        check(estimator)


def test_scikit_learns_own_tests(tmp_path):
    (tmp_path / "in_place.py").write_text(
        "import snmf, sklearn.decomposition as theirs\n"
        "theirs.NMF, theirs.non_negative_factorization = snmf.NMF, snmf.non_negative_factorization\n"
    )
    tests = Path(decomposition.__file__).with_name("tests") / "test_nmf.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "in_place", "-p", "no:cacheprovider", "--tb=line", tests]
    ran = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert int(re.findall(r"(\d+) passed", ran.stdout)[0]) > 100
    assert set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", ran.stdout, re.MULTILINE)) <= DIFFER_BY_DESIGN, ran.stdout


def test_a_strong_l2_penalty_under_kl_ends_below_scikit_learn():
    wine = load_wine().data
    objectives = []
    for kind in (snmf.NMF, decomposition.NMF):
        model = kind(3, solver="mu", beta_loss="kullback-leibler", alpha_W=10, random_state=0)
        codes, parts = model.fit_transform(wine), model.components_
        penalty = 5 * (wine.shape[1] * (codes**2).sum() + wine.shape[0] * (parts**2).sum())
        objectives.append(kl_div(wine, codes @ parts).sum() + penalty)
    assert objectives[0] <= objectives[1]


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_penalty_that_removes_the_model_says_so_and_leaves_no_codes(l1_ratio):
    data = np.random.default_rng(0).random((50, 20))
    with pytest.warns(UserWarning, match="the penalty has removed the whole model"):
        model = snmf.NMF(3, alpha_W=1, l1_ratio=l1_ratio, random_state=0).fit(data)
    assert model.transform(data).max() < 1e-6

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import kl_div
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import snmf

X, LABELS = load_digits(return_X_y=True)


@parametrize_with_checks(
    [
        snmf.SparseNMF(),
        snmf.SparseNMF(2, component_sparseness=0.3, activation_sparseness=0.2),
        snmf.SparseNMF(2, loss="kl"),
    ]
)
def test_conventions(estimator, check):
    check(estimator)


def test_each_sparseness_holds_what_it_names():
    model = snmf.SparseNMF(5, component_sparseness=0.6, activation_sparseness=0.3, random_state=0).fit(X)
    assert model.components_.shape == (5, 64)
    assert_allclose(snmf.sparseness(model.components_, axis=1), 0.6, atol=1e-5)
    assert_allclose(snmf.sparseness(model.activations_, axis=0), 0.3, atol=1e-5)
    assert_allclose(np.linalg.norm(X - model.inverse_transform(model.activations_)), model.reconstruction_err_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X[:3]), model.transform(X)[:3])


def test_faults_are_named_by_its_own_parameters():
    with pytest.raises(ValueError, match="^component_sparseness is 2"):
        snmf.SparseNMF(2, component_sparseness=2).fit(X)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(snmf.SparseNMF(component_sparseness=0.5, random_state=0), RidgeClassifier())
    search = GridSearchCV(pipeline, {"sparsenmf__n_components": [2, 16]}, cv=2, n_jobs=2).fit(X, LABELS)
    assert search.best_params_ == {"sparsenmf__n_components": 16}
    assert search.best_score_ > 0.8


def test_masked_entries_are_missing():
    model = snmf.SparseNMF(1, random_state=0).fit(np.ma.array([[1, 2], [3, 99]], mask=[[0, 0], [0, 1]]))
    assert_allclose(model.inverse_transform(model.activations_), [[1, 2], [3, 6]], rtol=1e-4)


def error_of(model):
    return np.linalg.norm(X - model.inverse_transform(model.transform(X)))


@pytest.mark.parametrize("settings", [{}, {"component_sparseness": 0.6}, {"loss": "kl"}])
def test_partial_fit_comes_near_a_whole_fit(settings):
    whole = snmf.SparseNMF(8, random_state=0, **settings).fit(X)
    model = snmf.SparseNMF(8, random_state=0, **settings).partial_fit(X[:20])
    first = error_of(model)
    for batch in np.array_split(X, 18) * 3:
        model.partial_fit(batch)
    assert error_of(model) < min(1.03 * error_of(whole), 0.95 * first)
    assert model.n_samples_seen_ == 20 + 3 * len(X)
    if "component_sparseness" in settings:
        assert_allclose(snmf.sparseness(model.components_, axis=1), 0.6, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_warm_start_goes_on_from_the_components():
    model = snmf.SparseNMF(8, max_iter=2, random_state=0, warm_start=True)
    errors = [model.fit(X).reconstruction_err_ for _ in range(3)]
    assert errors[0] > errors[1] > errors[2]
    with pytest.raises(ValueError, match="n_components to stay at 8"):
        model.set_params(n_components=9).fit(X)


def test_partial_fit_in_tiny_batches_is_near_a_whole_fit_under_kl():
    random = np.random.default_rng(0)
    data = random.random((400, 6)) ** 3 @ random.random((6, 30)) ** 3 + 0.05 * random.random((400, 30))
    model = snmf.SparseNMF(6, loss="kl", random_state=0)
    for batch in np.array_split(data, 100):
        model.partial_fit(batch)
    whole = snmf.SparseNMF(6, loss="kl", random_state=0).fit(data)
    reached, least = (kl_div(data, each.inverse_transform(each.transform(data))).sum() for each in (model, whole))
    assert reached < 1.1 * least
    assert model.n_samples_seen_ == len(data)
    assert len(pickle.dumps(model)) < data.nbytes / 3


def test_partial_fit_learns_a_feature_that_the_first_batch_lacks():
    model = snmf.SparseNMF(2, random_state=0).partial_fit([[1, 2, 0], [2, 1, 0]])
    later = [[1, 2, 0], [0, 0, 5]]
    for _ in range(100):
        model.partial_fit(later)
    assert_allclose(model.inverse_transform(model.transform(later)), later, atol=0.01)

"""Python's callers are told of a setting with no use, as the command's are."""

import numpy as np
import pytest

import snmf

X = np.random.default_rng(0).random((12, 14))


@pytest.mark.parametrize(
    "key, settings",
    [
        ("refine", {"refine": True, "tol": 0}),
        ("momentum", {"momentum": True, "solver": "hoyer"}),
        ("unit_norm", {"unit_norm": True}),
        ("polish", {"polish": 3}),
    ],
)
def test_a_setting_that_the_others_rule_out_is_refused(key, settings):
    with pytest.raises(snmf.InputError, match=f"^{key} is .* has no use"):
        snmf.factorize(X, 2, **settings)
    with pytest.raises(snmf.InputError, match=f"^{key} is .* has no use"):
        snmf.run({"input": X, "rank": 2}, **settings)


@pytest.mark.filterwarnings("error")
def test_defaults_are_never_refused_and_the_summary_has_what_ran():
    result = snmf.factorize(X, 2, loss="kl", l1_h=1)
    assert (result.summary["momentum"], result.summary["refine"]) == ("off", "on")
    assert snmf.run(result.config, input=X).summary["refine"] == "on"
    assert snmf.SparseNMF(2, loss="huber", random_state=0).fit(X).n_iter_ > 0


def test_a_setting_that_the_data_leaves_no_use_gives_a_warning():
    with pytest.warns(UserWarning, match="shrinkage has no use"):
        snmf.factorize(X, 2, shrinkage=1)


def test_a_folder_whose_config_has_comments_runs_again(tmp_path):
    snmf.run({"input": X, "rank": 2}, tmp_path)
    config = tmp_path / "config.json"
    config.write_text("// mine\n" + config.read_text())
    assert snmf.run(config, tmp_path, input=X, restarts=2).config["restarts"] == 2
    assert config.read_text().startswith("// mine\n")


def test_overwriting_a_mapped_input_raises_an_error_that_names_it(tmp_path):
    path = tmp_path / "large.npy"
    np.save(path, np.random.default_rng(0).random((2048, 2049)))
    with pytest.raises(snmf.InputError, match=r"large\.npy was changed"):
        snmf.factorize(path, 2, tol=0, max_iter=200, on_iteration=lambda *_: np.save(path, X))

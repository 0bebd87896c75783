import inspect
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import snmf

pytestmark = pytest.mark.filterwarnings("ignore::snmf.NotConverged")

X = np.random.default_rng(0).integers(0, 200, (30, 40)).astype(float)
LONG = {"rank": 9, "tol": 0, "max_iter": 10**9}
STUDY = {
    "grid": {"rows": 6, "columns": 20, "rank": [2, 3], "planted_sparseness_h": 0.3},
    "instances": 3,
    "restarts": 4,
}


def test_the_result_is_the_commands(tmp_path):
    result = snmf.factorize(X, 3, sparseness_w=0.4, restarts=4)
    np.save(tmp_path / "x.npy", X)
    subprocess.run(
        ["snmf", "factorize", "x.npy", "--rank=3", "--sparseness-w=0.4", "--restarts=4", "--out=r"],
        cwd=tmp_path,
        check=True,
    )
    saved = snmf.load(tmp_path / "r")
    assert_array_equal(result.W, saved.W)
    assert (result.verdict, result.summary["data_hash"]) == (saved.verdict, saved.summary["data_hash"])
    assert_allclose(result.relative_error, np.linalg.norm(X - result.W @ result.H) / np.linalg.norm(X))
    assert_allclose(snmf.sparseness(result.W), 0.4, atol=1e-5)
    assert_array_equal(result.table("restarts")["restart"], range(4))


@pytest.mark.parametrize("function", [snmf.factorize, snmf.certify, snmf.project])
def test_defaults_are_the_schemas(function):
    rules = json.loads((snmf.CONFIGS / "schema.json").read_text())["$defs"]
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is not inspect.Parameter.empty and name not in ("progress", "on_iteration", "axis"):
            rule = rules[function.__name__]["properties"][name]
            default = rule["default"] if "default" in rule else rules[rule["$ref"].split("/")[-1]]["default"]
            assert parameter.default == (None if name in ("momentum", "refine", "unit_norm") else default), name


def test_every_type_and_layout_gives_the_same_bits():
    wide = np.zeros((60, 80))
    wide[::2, ::2] = X
    records = np.zeros(X.shape, dtype=[("tag", "u1"), ("value", "f8")])
    records["value"] = X
    forms = [X.astype(kind) for kind in ("f4", "f2", ">f8", "u1", "u2", "i8")]
    forms += [np.asfortranarray(X), wide[::2, ::2], X[::-1].copy()[::-1], records["value"], X.tolist()]
    forms += [pd.DataFrame(X), pd.DataFrame(X).astype("Int64")]
    for rank in (3, 9):
        expected = snmf.factorize(X, rank, max_iter=5).H
        for form in forms:
            assert_array_equal(snmf.factorize(form, rank, max_iter=5).H, expected)


@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.lil_array])
def test_sparse_input_stays_sparse(form):
    result = snmf.factorize(form(X), 9, max_iter=5, precision="float64")
    assert result.summary["nonzeros"] == np.count_nonzero(X)
    assert_allclose(result.H, snmf.factorize(X, 9, max_iter=5, precision="float64").H, atol=1e-8)


def test_a_large_array_is_not_copied():
    script = """
import numpy, snmf
def peak():  # getrusage would give the parent's, if that is higher
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
x = numpy.random.default_rng(0).random((20000, 5000), dtype="f4")
before = peak()
snmf.factorize(x.T, 2, max_iter=1, threads=2)
snmf.factorize(x.T, 2, max_iter=1, threads=2, path="general")
print((peak() - before) * 1024 / x.nbytes)"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.5


def test_missing_entries_in_every_spelling():
    masked = np.ma.array([[1, 2], [3, 99]], mask=[[0, 0], [0, 1]])
    for x in (masked, list(masked), [[1, 2], [3, np.nan]], pd.DataFrame([[1, 2], [3, None]], dtype="Int64")):
        result = snmf.factorize(x, 1)
        assert_allclose(result.W @ result.H, [[1, 2], [3, 6]], rtol=1e-4)


@pytest.mark.parametrize(
    ("x", "settings", "message"),
    [
        ([[1, -9], [1, 1]], {}, "row 1, column 2 is negative"),
        (X, {"sparseness_w": 1.3}, "sparseness_w is 1.3"),
        (X, {"tol": np.nan}, "tol is nan"),
        (X, {"loss": "KL"}, 'did you mean "kl"'),
        (X, {"image_shape": (5, 5)}, "has 25 pixels"),
        (X + 1j, {}, "complex"),
        (X[0], {}, "reshape"),
        (np.zeros((0, 3)), {}, "empty"),
        ("x.csv", {}, "x.csv cannot be read"),
        (pd.DataFrame({"name": ["a"], "x": [1]}), {}, "set_index"),
    ],
)
def test_bad_input_is_named(x, settings, message):
    with pytest.raises(snmf.InputError, match=message):
        snmf.factorize(x, 1, **settings)


def test_projection_and_its_measure():
    assert_allclose(snmf.project([3, 4], 1), [0, 5])
    assert_allclose(snmf.project([5, 1, 2], l1=1, l2=1), [1, 0, 0])
    assert_allclose(snmf.sparseness(snmf.project(X - 100, 0.7, axis=1), axis=-1), np.full(30, 0.7))
    assert snmf.sparseness([0, 0, 2]) == 1
    assert_allclose(snmf.transform([2, 3, 5], [[1, 0], [0, 1], [1, 1]]), [2, 3])


def test_a_certificate_has_its_witness():
    result = snmf.certify([[2, 1], [1, 2]], np.eye(2), fixed="none")
    assert result.verdict == "not_unique"
    w, h = result.witness
    assert_allclose(w @ h, [[2, 1], [1, 2]], atol=1e-9)
    assert min(w.min(), h.min()) >= 0
    assert (h / h.max(axis=1, keepdims=True)).min(axis=1).max() > 1e-3, "H is the identity again"
    assert snmf.certify(np.eye(2), np.eye(2), fixed="none").witness is None


def test_a_result_is_saved_loaded_pickled_and_shown(tmp_path):
    result = snmf.factorize(X.reshape(40, 5, 6), 3, restarts=2)
    (tmp_path / "notes.txt").write_text("mine")
    result.save(tmp_path)
    assert (tmp_path / "basis.png").read_bytes().startswith(b"\x89PNG")
    for copy in (snmf.load(tmp_path), pickle.loads(pickle.dumps(result))):
        assert_array_equal(copy.W, result.W)
        assert copy._repr_html_() == result._repr_html_()
    assert "data:image/png" in result._repr_html_()
    other = snmf.factorize(X, 2)
    with pytest.raises(snmf.InputError, match="different job"):
        other.save(tmp_path)
    other.save(tmp_path, overwrite=True)
    assert snmf.load(tmp_path).W.shape == (30, 2)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_frames_labels_reach_the_tables():
    result = snmf.factorize(pd.DataFrame([[1, 2], [2, 4]], index=["007", "=1+1"], columns=["-a", "b"]), 1)
    assert list(result.table("W")["label"]) == ["007", "=1+1"]
    assert list(result.table("H")) == ["label", "-a", "b"]


def test_two_frames_are_matched_by_all_their_labels():
    index = pd.MultiIndex.from_tuples([("C>A", "ACA"), ("C>A", "ACC"), ("C>G", "ACA")])
    frame = pd.DataFrame([[9.0, 18], [2, 4], [1, 2]], index=index, columns=["a", "b"])
    result = snmf.factorize(frame, 1)
    assert list(result.table("W")["label 2"]) == ["ACA", "ACC", "ACA"]
    w, h = pd.DataFrame(result.W, index=index), pd.DataFrame(result.H, columns=frame.columns)
    for model in (w, result):
        assert_allclose(snmf.transform(frame.iloc[::-1], model), result.H, rtol=1e-5)
    start = {"rank": 1, "init_w": w.iloc[::-1], "init_h": h[["b", "a"]], "max_iter": 0}
    assert snmf.factorize(frame, **start).relative_error < 1e-6
    assert snmf.run({"input": frame, **start}).relative_error < 1e-6
    with pytest.raises(snmf.InputError, match="repeat"):
        snmf.transform(frame.droplevel(1).iloc[::-1], w)
    # pandas' own numbering is no label.
    assert_allclose(snmf.transform(frame, pd.DataFrame(result.W)), result.H, rtol=1e-5)


def test_a_frame_is_never_asked_about():
    frame = pd.DataFrame({"id": [7157, 672, 1956, 9785], "a": [5, 2, 7, 14], "total": [7162, 674, 1963, 9799]})
    assert snmf.run({"input": frame, "rank": 1}).H.shape == (1, 3)


def test_read_gives_labels_and_names_arguments_not_flags(tmp_path):
    (tmp_path / "t.csv").write_text("gene,symbol,a,b\n7157,TP53,5,1\n672,BRCA1,2,8\n1956,EGFR,7,0\n")
    with pytest.raises(snmf.InputError, match='say which with row_labels="yes" or row_labels="no"$'):
        snmf.read(tmp_path / "t.csv")
    table = snmf.read(tmp_path / "t.csv", row_labels=True, drop_rows=["BRCA1"])
    assert_array_equal(table.X, [[5, 1], [7, 0]])
    assert (table.row_labels, table.column_labels) == ([("7157", "TP53"), ("1956", "EGFR")], ["a", "b"])
    assert table.reading["left_out"] == ['line 3 "672"']
    scipy.sparse.save_npz(tmp_path / "x.npz", scipy.sparse.csr_array(X))
    assert_array_equal(snmf.read(tmp_path / "x.npz").X.toarray(), X)
    np.save(tmp_path / "stack.npy", X.reshape(30, 5, 8))
    stack = snmf.read(tmp_path / "stack.npy", image_order="row")
    assert_array_equal(stack.X, X.T)
    assert stack.image_shape == (5, 8)


def test_run_neither_ignores_a_setting_nor_a_label(tmp_path):
    frame = pd.DataFrame(X).rename(index="g{}".format)
    with pytest.raises(snmf.InputError, match="drop_columns is for a file"):
        snmf.run({"rank": 2, "drop_columns": "2"}, input=frame)
    with pytest.raises(snmf.InputError, match="no result folder"):
        snmf.run({"job": "inspect"}, input=frame)
    with pytest.raises(snmf.InputError, match="without labels"):
        snmf.run({"rank": 2}, input=frame, init_w=frame.iloc[:, :2].rename(index=str.upper))
    fitted = snmf.run({"rank": 2}, tmp_path, input=frame, init_w=X[:, :2], init_h=X[:2])
    encoded = snmf.run({"job": "transform", "model": tmp_path}, input=frame[0].iloc[::-1])
    assert_array_equal(encoded.H[:, 0], snmf.transform(X[:, 0], fitted.W))
    with pytest.raises(snmf.InputError, match="use another out, or overwrite=True$"):
        snmf.run({"rank": 3}, tmp_path, input=frame)
    with pytest.raises(snmf.InputError, match="my --old-data.csv cannot be read"):
        snmf.read("my --old-data.csv")
    assert snmf.run({"rank": 1}, input=X.reshape(10, 5, 8, 3)).parts.shape == (1, 5, 8, 3)


def test_run_starts_no_process_and_writes_no_input(tmp_path, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    monkeypatch.delattr(np, "save")
    stack = X.reshape(30, 5, 8)
    assert_array_equal(snmf.run({"input": stack, "rank": 2}, tmp_path).parts, snmf.factorize(stack, 2).parts)
    assert snmf.load(tmp_path).config["input"] == "an array"


@pytest.mark.parametrize("order", ["column", "row"])
@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 3)])
def test_parts_are_images_however_they_were_flattened(order, shape, tmp_path):
    part = np.random.default_rng(0).random(shape)
    stack = np.multiply.outer([1, 2, 3.5], part)
    result = snmf.factorize(stack, 1, image_order=order)
    result.save(tmp_path)
    flat = stack.reshape(3, -1)
    color = "rgb" if len(shape) == 3 else "grey"
    as_numpy = [snmf.factorize(x, 1, image_shape=shape[:2], image_order="row", color=color) for x in (flat, flat.T)]
    for each in (result, snmf.load(tmp_path), *as_numpy):
        assert_allclose(each.parts / each.parts.max(), [part / part.max()], atol=1e-5)
    assert_allclose(snmf.transform(stack, result.W, image_order=order), result.H, rtol=1e-5)
    assert_allclose(snmf.transform(stack, result), result.H, rtol=1e-5)


@pytest.mark.parametrize("job", [lambda: snmf.factorize(X, **LONG), lambda: snmf.run({"input": X, **LONG})])
def test_other_threads_run_and_ctrl_c_is_honoured(job):
    def interrupt():
        # Each pause ends only if this thread can take the interpreter's lock.
        for _ in range(50):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        try:
            job()
        except Exception:
            # Or the signal would end the whole run.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            raise
    thread.join()
    signal.signal(signal.SIGINT, before)


def test_a_stopped_fit_gives_its_best_factors_so_far():
    seen = []

    def stop(iteration, misfit):
        seen.append((iteration, misfit))
        if iteration > 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        snmf.factorize(X, **LONG, on_iteration=stop)
    assert stopped.value.result is snmf.interrupted_result()
    assert seen[0][0] == 1
    assert stopped.value.result.relative_error == pytest.approx(seen[-1][1], rel=0.01)
    timed = snmf.factorize(X, **LONG, time_limit=0.1)
    for result, status in ((stopped.value.result, "interrupted"), (timed, "time_limit")):
        assert result.summary["status"] == status
        assert_allclose(np.linalg.norm(X - result.W @ result.H) / np.linalg.norm(X), result.relative_error)
    assert snmf.interrupted_result() is None


def test_progress_can_end_a_job():
    def stop(finished, restarts):
        raise LookupError(finished, restarts)

    with pytest.raises(LookupError, match="0, 2"):
        snmf.factorize(X, **LONG, restarts=2, progress=stop)


def test_a_notebook_shows_progress_and_then_the_report():
    from jupyter_client.manager import run_kernel

    messages = []
    code = """
import signal, numpy, snmf
x = numpy.random.default_rng(0).random((30, 40))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(2)
try:
    snmf.factorize(x, 9, tol=0, max_iter=10**9)
except KeyboardInterrupt:
    pass
snmf.factorize(x, 2)"""
    with run_kernel() as kernel:
        kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
    shown = {message["msg_type"]: message["content"].get("data") for message in messages}
    assert "0/1 restarts, iteration" in shown["display_data"]["text/plain"]
    assert shown["execute_result"]["text/html"].startswith("<iframe sandbox")


def test_a_study_runs_and_grows(tmp_path):
    first = snmf.run_study(STUDY, tmp_path)
    assert_array_equal(first.table("cells")["rank"], [2, 3])
    assert first.table("cells")["share_not_unique"][0] == 0
    assert_array_equal(snmf.run_study(STUDY, tmp_path, instances=5).table("cells")["instances"], [5, 5])
    shipped = snmf.run_study(snmf.CONFIGS / "studies/phase_map.json", grid={"rank": range(2, 4)}, instances=1)
    assert "Phase map" in shipped.report
    assert snmf.run_study({"grid": {"rank": 2}}, input=X, restarts=2).summary["cells"] == 1
    with pytest.raises(snmf.InputError, match='^unknown key "instance"'):
        snmf.run_study(STUDY, instance=5)


def test_a_study_takes_stacks_of_arrays(tmp_path):
    random = np.random.default_rng(0)
    w, h = random.random((4, 6, 3)), random.random((4, 3, 9))
    w[0, :3] = h[0, :, :3] = np.eye(3)
    study = snmf.run_study({"grid": {}}, tmp_path, planted_w=w, planted_h=h, restarts=0)
    assert list(study.table("instances")["verdict"]) == ["unique"] + 3 * ["not_unique"]


def error_on_two_threads(seed):
    return snmf.factorize(np.tile(X, (10, 10)), 9, max_iter=20, threads=2, seed=seed).relative_error


def test_a_forked_child_can_work_too():
    expected = error_on_two_threads(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(error_on_two_threads, [0]).get(60) == expected


def test_an_unfinished_fit_warns_and_progress_ends_at_the_total():
    calls = []
    with pytest.warns(snmf.NotConverged):
        snmf.factorize(X, 3, max_iter=2, restarts=2, progress=lambda *counts: calls.append(counts))
    assert calls[-1] == (2, 2)


def test_run_takes_what_factorize_takes(tmp_path):
    frame = pd.DataFrame(X).rename(index=lambda i: f"# {i}, a")
    settings = {"rank": 3, "momentum": False, "image_shape": (5, 6), "init_w": X[:, :3], "init_h": X[:3]}
    fitted = snmf.run({"input": frame, **settings}, tmp_path)
    assert_array_equal(fitted.H, snmf.factorize(frame, **settings).H)
    encoded = snmf.run({"job": "transform", "model": tmp_path, "input": frame.iloc[::-1]})
    assert_array_equal(encoded.H, snmf.transform(X, fitted.W))
    assert snmf.run({"input": scipy.sparse.eye(100_000), "rank": 1, "max_iter": 1}).summary["nonzeros"] == 100_000


def test_factorize_takes_every_setting_of_the_command(tmp_path):
    rules = json.loads((snmf.CONFIGS / "schema.json").read_text())["$defs"]
    unnamed = set(rules["factorize"]["properties"]) - set(inspect.signature(snmf.factorize).parameters)
    assert unnamed <= set(rules["inspect"]["properties"]), "only those for reading a file are passed on unnamed"
    holed = X.copy()
    holed[1, 2], holed[3, 4] = np.nan, -0.01
    pd.DataFrame(holed).add_prefix("s").rename(index="g{}".format).assign(note="text").to_csv(tmp_path / "x.csv")
    for settings in ({"transpose": True, "save_filled": True}, {"normalize": "lee_seung", "save_filled": True}):
        common = {"rank": 2, "negative": "zero", **settings}
        of_array = snmf.factorize(holed, **common)
        of_file = snmf.factorize(tmp_path / "x.csv", **common, drop_columns="note")
        in_folder = snmf.run({"input": holed, **common})
        assert_array_equal(of_array.H, in_folder.H)
        assert_allclose(of_file.H, in_folder.H, atol=1e-4)
        in_folder.save(tmp_path / "model", overwrite=True)
        encoded = snmf.run({"job": "transform", "model": tmp_path / "model", "input": X})
        assert_array_equal(snmf.transform(X, of_array), encoded.H)
        assert_array_equal(of_array.filled, in_folder.filled)
        assert of_array.filled.shape == X.shape
        assert np.isfinite(of_array.filled).all()
    with pytest.raises(snmf.InputError, match='negative="zero"'):
        snmf.factorize(holed, 2)
    with pytest.raises(snmf.InputError, match='did you mean "restarts"'):
        snmf.factorize(X, 2, restart=2)
    with pytest.raises(snmf.InputError, match="drop_columns is for a file"):
        snmf.factorize(X, 2, drop_columns=[1])


def test_the_config_of_a_job_on_an_array_asks_for_its_input(tmp_path):
    snmf.factorize(X, 2).save(tmp_path)
    with pytest.raises(snmf.InputError, match="was an array in Python"):
        snmf.run(tmp_path / "config.json")
    assert_array_equal(snmf.run(tmp_path / "config.json", input=X).W, snmf.load(tmp_path).W)


def test_saving_a_result_where_it_lies_keeps_its_store(tmp_path):
    snmf.run_study(STUDY, tmp_path).save(tmp_path, overwrite=True)
    assert (tmp_path / "store.sqlite").exists()


def test_refinement_is_the_default_and_can_be_turned_off():
    x = np.diag([6.0, 3, 1])
    assert snmf.factorize(x, 3, seed=1).relative_error < 1e-6
    assert snmf.factorize(x, 3, seed=1, refine=False).relative_error > 0.1
    assert snmf.SparseNMF(3, random_state=1).fit(x).reconstruction_err_ < 1e-5
    assert snmf.SparseNMF(3, random_state=1, refine=False).fit(x).reconstruction_err_ > 0.5


FITTING_IN_A_THREAD = """
import os, signal, threading, time, numpy, snmf
x = numpy.random.default_rng(0).random((30, 40))
def fit():
    while True:
        snmf.factorize(x, 3, restarts=2, {settings}).summary
thread = threading.Thread(target=fit, daemon=True)
thread.start()
time.sleep(0.3)
assert thread.is_alive()
"""


@pytest.mark.parametrize("settings", ["", "tol=0, max_iter=10**9"])
def test_python_exits_while_a_daemon_thread_is_fitting(settings):
    for _ in range(5):
        subprocess.run([sys.executable, "-c", FITTING_IN_A_THREAD.format(settings=settings)], check=True, timeout=120)


def test_children_forked_while_another_thread_is_fitting_can_fit():
    code = """
for _ in range(400):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(int(snmf.factorize(x, 2).summary["rank"] != 2))
    assert os.waitpid(child, 0)[1] == 0
assert thread.is_alive()
"""
    subprocess.run([sys.executable, "-c", FITTING_IN_A_THREAD.format(settings="") + code], check=True, timeout=600)


def test_proofs_bands_and_the_bootstrap_reach_python():
    w, h = np.array([[2.0, 1], [1, 2], [1, 1]]), np.array([[1.0, 2, 3, 4], [4, 3, 2, 1]])
    proved = snmf.certify(w, h, fixed="h")
    assert proved.certificate["theorem"] == "rank_two"
    assert snmf.verify(proved).radius < 1e-9
    assert proved.bands is None

    free = snmf.certify(w, h, fixed="none", bands=True)
    assert free.certificate is None
    assert snmf.verify(free).radius is None
    np.testing.assert_allclose(free.bands.H_high[0], [2, 7 / 3, 10 / 3, 5], atol=1e-6)
    assert (free.proved_bands.H_high >= free.bands.H_high).all()
    assert list(free.table("components")["h"]) == ["moves", "moves"]

    x = np.random.default_rng(0).random((12, 30))
    noisy = snmf.factorize(x, 2, bands=True, slack=0.1, bootstrap=4)
    assert (noisy.noise_bands.W_low <= noisy.W).all()
    assert noisy.table("components")["bootstrap_degrees"].min() > 0
    with pytest.raises(snmf.InputError, match="no certificate or witness"):
        snmf.verify(snmf.factorize(x, 2))


def test_a_result_does_not_change_with_the_callers_array(tmp_path):
    data = np.random.default_rng(0).random((16, 12))
    data[1, 1] = np.nan
    untouched, result = (snmf.factorize(x, 2, save_filled=True, image_shape=(4, 4)) for x in (data.copy(), data))
    data[:] = 0
    np.testing.assert_array_equal(result.filled, untouched.filled)
    for name, each in (("untouched", untouched), ("changed", result)):
        each.save(tmp_path / name)
    pictures = [(tmp_path / name / "reconstructions.png").read_bytes() for name in ("untouched", "changed")]
    assert pictures[0] == pictures[1]


@pytest.mark.parametrize("held", [-9999, np.inf, 9.97e36])
def test_an_entry_of_no_weight_is_filled_as_a_missing_one_is(held):
    random = np.random.default_rng(0)
    whole = random.random((12, 2)) @ random.random((2, 15))
    data, weights = whole.copy(), np.ones(whole.shape)
    data[3, 4], weights[3, 4] = held, 0
    result = snmf.factorize(data, 2, weights=weights, transpose=True, save_filled=True)
    assert result.summary["missing"] == 1
    np.testing.assert_allclose(result.filled, whole, atol=1e-3)


def test_signed_data_is_fitted_and_encoded_as_it_is():
    random = np.random.default_rng(0)
    data = random.random((30, 2)) ** 6 @ random.random((2, 40)) + 0.1 * random.standard_normal((30, 40))
    result = snmf.factorize(data, 2, negative="keep", restarts=4)
    assert result.relative_error == pytest.approx(np.linalg.norm(data - result.W @ result.H) / np.linalg.norm(data))
    np.testing.assert_allclose(snmf.transform(data, result), result.H, atol=1e-3)


def test_the_command_encodes_every_new_sample_of_a_signed_model(tmp_path):
    data = np.random.default_rng(0).standard_normal((8, 10)) + 1
    np.save(tmp_path / "x.npy", data)
    path, model = str(tmp_path / "x.npy"), tmp_path / "model"
    fit = snmf.run({"job": "factorize", "input": path, "rank": 2, "negative": "keep", "drop_columns": "1,2"}, out=model)
    codes = snmf.run({"job": "transform", "model": str(model), "input": path}, out=tmp_path / "codes")
    np.testing.assert_allclose(codes.H[:, 2:], fit.H, atol=1e-3)
    study = {"job": "study", "input": path, "negative": "keep", "restarts": 4, "grid": {"rank": [1, 2]}}
    assert snmf.run(study, out=tmp_path / "study").summary["cells"] == 2

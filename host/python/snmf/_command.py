"""Jobs that keep a store, run by the command that the package carries, so that they stop and resume as it does."""

import csv
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from snmf import _core, _inputs, _labels
from snmf._core import InputError
from snmf._progress import progress_line
from snmf._result import Result, load

PROGRAM = Path(_core.__file__).with_name("snmf")
CONFIGS = PROGRAM.with_name("configs")
BAD_INPUT = 2

Config = Mapping[str, Any] | str | os.PathLike[str]


def assignments(settings: Mapping[str, Any], prefix: str = "") -> list[str]:
    words = []
    for key, value in settings.items():
        if isinstance(value, Mapping):
            words += assignments(value, f"{prefix}{key}.")
        else:
            is_text = isinstance(value, str | os.PathLike)
            text = os.fspath(value) if is_text else _inputs.config_text({"": value})[len('{"": ') : -1]
            words += ["--set", f"{prefix}{key}={text}"]
    return words


def as_file(key: str, x: Any, folder: Path) -> dict[str, Any]:
    """Writes an array for the command, and gives the settings that read it."""
    if _inputs.is_sparse(x):
        import scipy.sparse

        scipy.sparse.save_npz(folder / f"{key}.npz", x.tocsc(), compressed=False)
        return {key: folder / f"{key}.npz"}
    values = _inputs.dense(x, key, (1, 2, 3, 4))
    if not _inputs.is_frame(x) or key != "input":
        np.save(folder / f"{key}.npy", values)
        return {key: folder / f"{key}.npy"}
    levels = x.index.nlevels
    corner = [""] if _labels.is_count(x.index) else ["label"] * levels
    with (folder / f"{key}.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(corner + [" ".join(label) for label in _labels.texts_of(x.columns)])
        table.writerows(label + row.tolist() for label, row in zip(_labels.texts_of(x.index), values, strict=True))
    layout = {"header": "yes", "label_columns": levels, "delimiter": "comma", "decimal": "point", "totals": "keep"}
    return {key: folder / f"{key}.csv", **layout, "keep_columns": "1:", "keep_rows": "1:"}


def call(arguments: list[str], progress: bool | None) -> None:
    messages = []
    with (
        progress_line(progress) as line,
        # In a session of its own, the command gets Ctrl-C once, from here.
        subprocess.Popen(
            [PROGRAM, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as process,
    ):
        try:
            for message in process.stderr or ():
                messages.append(message)
                if line:
                    line.show(message.rstrip())
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    if process.returncode != 0:
        fault = "".join(messages).rpartition("snmf: ")[2].strip()
        raise (InputError if process.returncode == BAD_INPUT else RuntimeError)(
            fault or f"snmf ended with {process.returncode}"
        )


def run(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    progress: bool | None = None,
    **settings: Any,
) -> Result:
    """Runs any job that writes a result folder, from a config file or a dict, with `settings` on top.

    `input` may be a path or an array. With `out` the folder is kept, and the same call resumes it.
    """
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(config, Mapping):
            # As settings, its paths are relative to the current folder.
            base = dict(config)
            job = settings.pop("job", base.pop("job", "factorize"))
            if "grid" in base and "grid" in settings:
                settings["grid"] = {**base["grid"], **settings["grid"]}
            settings = {**base, **settings}
            config = Path(scratch) / "config.json"
            config.write_text(_inputs.config_text({"job": job}))
        settings = _inputs.as_in_a_config(settings)
        for axis, key in enumerate(("init_w", "init_h")):
            if _inputs.is_frame(settings.get(key)) and not settings.get("transpose"):
                settings[key] = _labels.start_like(settings.get("input"), settings[key], axis)
        for key in ("input", "init_w", "init_h", "w", "h"):
            if not isinstance(settings.get(key), str | os.PathLike | None):
                chosen = {name: settings[name] for name in _inputs.LISTS if name in settings}
                settings.update(as_file(key, settings[key], Path(scratch)) | chosen)
        folder = os.path.abspath(Path(scratch) / "result" if out is None else out)
        flags = ["--overwrite"] if overwrite else []
        try:
            call(["run", *assignments(settings), "--out", folder, *flags, os.path.abspath(config)], progress)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{Path(scratch) / 'config.json'} with --set: ")) from None
        return load(folder)


def run_study(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    progress: bool | None = None,
    **settings: Any,
) -> Result:
    """Runs a uniqueness study, as `run` does. Its shares are in `result.table("cells")`."""
    if isinstance(config, Mapping):
        config = {"job": "study", **config}
    return run(config, out, overwrite=overwrite, progress=progress, **settings)

"""Any job of the command's, and its readers, in this process."""

import json
import os
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snmf import _core, _inputs, _labels
from snmf._progress import progress_line
from snmf._result import Result, load

CONFIGS = Path(_core.__file__).with_name("configs")

Config = Mapping[str, Any] | str | os.PathLike[str]


def assignments(settings: Mapping[str, Any], prefix: str = "") -> list[str]:
    words = []
    for key, value in settings.items():
        if isinstance(value, Mapping):
            words += assignments(value, f"{prefix}{key}.")
        else:
            is_text = isinstance(value, str | os.PathLike)
            text = os.fspath(value) if is_text else _inputs.config_text({"": value})[len('{"": ') : -1]
            words.append(f"{prefix}{key}={text}")
    return words


@dataclass(frozen=True)
class Input:
    """What `read` gives."""

    # Features x samples: a read-only array, or a SciPy sparse matrix.
    X: Any
    # Empty if the file has none. A label from several columns is a tuple.
    row_labels: list[str | tuple[str, ...]]
    column_labels: list[str | tuple[str, ...]]
    # Height and width, if each column is an image.
    image_shape: tuple[int, ...] | None
    # How it was read and what was left out, as in summary.json.
    reading: dict[str, Any]


def read(path: str | os.PathLike[str], **settings: Any) -> Input:
    """Loads any input that the command takes, with its settings for reading, such as `variable` or `resize`."""
    x, text = _core.read(path, _inputs.config_text(settings))
    facts = json.loads(text)
    if isinstance(x, tuple):
        import scipy.sparse

        x = scipy.sparse.csc_array(x, shape=facts["shape"], copy=True)
    rows, columns = (
        [parts[0] if len(parts) == 1 else tuple(parts) for parts in facts[side]] for side in ("rows", "columns")
    )
    shape = tuple(facts["image_shape"]) if "image_shape" in facts else None
    return Input(x, rows, columns, shape, facts["reading"])


def labels_of(x: Any) -> tuple[_labels.Labels, _labels.Labels] | None:
    table = _labels.of_table(x)
    return table and (_labels.along(x, 0), table[1])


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
    job = "factorize"
    if isinstance(config, Mapping):
        # As settings, its paths are relative to the current folder.
        base = dict(config)
        job = settings.pop("job", base.pop("job", job))
        if "grid" in base and "grid" in settings:
            settings["grid"] = {**base["grid"], **settings["grid"]}
        settings = {**base, **settings}
    settings = _inputs.as_in_a_config(settings)
    arrays = {
        key: _inputs.as_input(key, settings[key], settings.get("image_order", "column"), labels_of(settings[key]))
        for key in ("input", "init_w", "init_h", "weights", "w", "h", "planted_w", "planted_h")
        if not isinstance(settings.get(key), str | os.PathLike | None)
    }
    overrides = assignments(settings | dict.fromkeys(arrays, "array"))
    with tempfile.TemporaryDirectory() as scratch, progress_line(progress) as line:
        folder = os.path.abspath(scratch if out is None else out)
        show = None if line is None else lambda _finished, _restarts, text: line.show(text)
        file = None if isinstance(config, Mapping) else config
        for warning in _core.run(file, job, overrides, arrays, folder, overwrite, show):
            warnings.warn(warning, stacklevel=2)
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

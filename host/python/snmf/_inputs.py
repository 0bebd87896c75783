"""Users' arrays and settings as the engine takes them. An array is copied only if its type or alignment needs it."""

import json
import math
import os
from typing import Any

import numpy as np
import numpy.ma  # NumPy would import it at first use, and a child forked during that would wait for ever
from numpy.typing import NDArray

from snmf import _core, _labels
from snmf._core import InputError

HELD_TYPES = tuple(map(np.dtype, (np.float32, np.float64, np.uint8, np.uint16)))
LISTS = ("keep_columns", "drop_columns", "keep_rows", "drop_rows")
SWITCHES = {
    "momentum": ("off", "on"),
    "refine": ("off", "on"),
    "unit_norm": ("off", "on"),
    "header": ("no", "yes"),
    "row_labels": ("no", "yes"),
}


def is_frame(x: object) -> bool:
    return hasattr(x, "iloc") and hasattr(x, "columns")


def is_sparse(x: object) -> bool:
    return hasattr(x, "tocoo")


def frame_values(frame: Any) -> Any:
    for name, kind in frame.dtypes.items():
        if kind.kind not in "biuf":
            raise InputError(f"the column {name!r} holds {kind}, not numbers; move labels to the index with set_index")
    if all(isinstance(kind, np.dtype) and kind.kind != "b" for kind in frame.dtypes):
        return frame.to_numpy()
    return frame.to_numpy(dtype=float, na_value=np.nan)


def columns_values(frame: Any, names: list[str]) -> Any:
    """Of a frame that has no index."""
    columns = [np.asarray(frame[name]) for name in names]
    for name, column in zip(names, columns, strict=True):
        if column.dtype.kind not in "biuf":
            raise InputError(f"the column {name!r} holds no plain numbers; drop it, or cast it to a float")
    return np.array(columns).T


def dense(x: Any, name: str, dimensions: tuple[int, ...] = (2,)) -> NDArray[Any]:
    """A masked entry becomes NaN."""
    if is_path(x):
        raise InputError(f"{name} is a path, not an array; load it with snmf.read")
    if is_frame(x):
        x = frame_values(x)
    elif names := _labels.column_names(x):
        x = columns_values(x, names)
    elif is_sparse(x):
        x = x.toarray()
    elif isinstance(x, list | tuple) and any(map(np.ma.isMaskedArray, x)):
        x = np.ma.asarray(x)
    array = np.asarray(x)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {array.dtype}, not real numbers; a missing entry is NaN")
    if array.ndim not in dimensions:
        raise InputError(f"{name} has the shape {array.shape}; reshape it to a matrix")
    if np.ma.is_masked(x):
        array = np.where(np.ma.getmaskarray(x), np.nan, array)
    if array.dtype not in HELD_TYPES:
        array = array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)
    is_whole_steps = all(stride % array.itemsize == 0 for stride in array.strides)
    return array if array.flags.aligned and is_whole_steps else array.copy()


def data(x: Any) -> _core.Data:
    if not is_sparse(x):
        return _core.Data.dense(dense(x, "X"))
    if x.ndim != 2:
        raise InputError(f"X has the shape {x.shape}; reshape it to a matrix")
    if getattr(x, "format", None) in ("csr", "csc") and x.dtype != bool:
        starts, places = np.ascontiguousarray(x.indptr, np.int64), np.ascontiguousarray(x.indices, np.int32)
        column = dense(x.data, "X", (1,))[:, None]
        return _core.Data.compressed(x.shape[0], x.shape[1], x.format == "csr", starts, places, column)
    entries = x.tocoo(copy=x.dtype == bool)
    if x.dtype == bool:
        entries.sum_duplicates()  # The engine would add them as numbers.
    row, column = (np.ascontiguousarray(places, dtype=np.int32) for places in (entries.row, entries.col))
    values = np.ascontiguousarray(dense(entries.data, "X", (1,)), dtype=np.float64)
    return _core.Data.sparse(x.shape[0], x.shape[1], row, column, values)


def images_as_columns(stack: NDArray[Any], order: str) -> NDArray[Any]:
    """From (count, height, width), or in colour (count, height, width, 3)."""
    if order not in ("column", "row"):
        raise InputError(f"image_order is {order!r}; use column or row")
    if stack.ndim == 4 and stack.shape[3] not in (1, 3):
        raise InputError(f"X has the shape {stack.shape}; images in colour are (count, height, width, 3)")
    pixels = math.prod(stack.shape[1:])
    return stack.reshape(len(stack), pixels, order="C" if order == "row" else "F").T


def is_path(x: object) -> bool:
    return isinstance(x, str | os.PathLike)


def as_input(
    name: str, x: Any, image_order: str = "column", labels: tuple[_labels.Labels, _labels.Labels] | None = None
) -> _core.Input:
    """An array in place of a file. With three or four dimensions it is a stack of images."""
    if is_sparse(x):
        return _core.Input.of(data(x), None, None, False, False)
    values = dense(x, name, (1, 2, 3, 4))
    if values.ndim <= 2:
        return _core.Input.of(
            data(values if values.ndim == 2 else values[:, None]), labels, None, False, values.ndim == 1
        )
    flat = images_as_columns(values, image_order)
    return _core.Input.of(data(flat), None, [*values.shape[1:], 1][:3], image_order == "row", False)


def as_in_a_config(settings: dict[str, Any]) -> dict[str, Any]:
    """Python has plainer ways to say these."""
    result = dict(settings)
    for key, value in settings.items():
        if key in ("image_shape", "resize") and isinstance(value, tuple | list):
            result[key] = "x".join(map(str, value))
        elif key in LISTS and isinstance(value, tuple | list | range | int):
            items = [value] if isinstance(value, int) else value
            result[key] = ",".join(f'"{item}"' if isinstance(item, str) else f"{item}:{item}" for item in items)
        elif key in SWITCHES and isinstance(value, bool | np.bool_):
            result[key] = SWITCHES[key][bool(value)]
    return result


def config_text(settings: dict[str, Any]) -> str:
    def plain(value: object) -> object:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, range):
            return list(value)
        raise InputError(f"{value!r} cannot be a setting; use a number, text or a list")

    for key, value in settings.items():
        if isinstance(value, float | np.floating) and not np.isfinite(value):
            raise InputError(f"{key} is {value}; use a finite number")
    return json.dumps(as_in_a_config(settings), default=plain)

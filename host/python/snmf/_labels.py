"""DataFrames' labels, and matching rows by them as the command does."""

import warnings
from typing import Any

from snmf import _core

# Each label as its parts, of which a MultiIndex has several.
Labels = list[list[str]]


def texts_of(index: Any) -> Labels:
    return [list(map(str, label)) if index.nlevels > 1 else [str(label)] for label in index]


def column_names(x: Any) -> list[str] | None:
    """Of a frame that has no index, as in polars and pyarrow. None for anything else."""
    if hasattr(x, "iloc") or not (hasattr(x, "schema") and hasattr(x, "columns")):
        return None
    return list(getattr(x, "column_names", x.columns))


def of_table(x: Any) -> tuple[Labels, Labels] | None:
    """For the saved tables, which keep even pandas' own numbering."""
    if column_names(x) is not None:
        return [], along(x, 1)
    return (texts_of(x.index), texts_of(x.columns) if x.ndim > 1 else []) if hasattr(x, "iloc") else None


def is_count(index: Any) -> bool:
    """pandas' own numbering says where a row is, not what it is."""
    return index.name is None and list(index) == list(range(len(index)))


def along(x: Any, axis: int) -> Labels:
    """Empty for anything but a DataFrame or a Series with labels there."""
    if (names := column_names(x)) is not None:
        is_numbering = names == [f"column_{i}" for i in range(len(names))]
        return [[name] for name in names] if axis == 1 and not is_numbering else []
    return texts_of(x.axes[axis]) if hasattr(x, "iloc") and axis < x.ndim and not is_count(x.axes[axis]) else []


def in_models_order(data: _core.Data, present: Labels, wanted: Labels) -> _core.Data:
    """A feature that is absent counts as missing."""
    if not present:
        return data
    places, note = _core.match_model(wanted, present)
    if note or -1 in places:
        warnings.warn(note or f"{places.count(-1)} of W's features are absent, and count as missing", stacklevel=3)
    return data.rows_at(places) if places else data

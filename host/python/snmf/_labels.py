"""DataFrames' labels, and matching rows by them as the command does."""

import warnings
from typing import Any

from numpy.typing import NDArray

from snmf import _core, _inputs

# Each label as its parts, of which a MultiIndex has several.
Labels = list[list[str]]


def texts_of(index: Any) -> Labels:
    return [list(map(str, label)) if index.nlevels > 1 else [str(label)] for label in index]


def of_frame(x: Any) -> tuple[Labels, Labels] | None:
    return (texts_of(x.index), texts_of(x.columns)) if _inputs.is_frame(x) else None


def is_count(index: Any) -> bool:
    """pandas' own numbering says where a row is, not what it is."""
    return index.name is None and list(index) == list(range(len(index)))


def along(x: Any, axis: int) -> Labels:
    """Empty for anything but a DataFrame or a Series with labels there."""
    return texts_of(x.axes[axis]) if hasattr(x, "iloc") and not is_count(x.axes[axis]) else []


def start_like(x: Any, start: Any, axis: int) -> NDArray[Any]:
    """W with its rows (axis 0), or H with its columns (axis 1), as X has them."""
    values = _inputs.dense(start, "a start factor")
    places, note = _core.match_start(along(x, axis), along(start, axis), ("features", "samples")[axis])
    if note:
        warnings.warn(note, stacklevel=3)
    return values.take(places, axis) if places else values


def in_models_order(data: _core.Data, present: Labels, wanted: Labels) -> _core.Data:
    """A feature that is absent counts as missing."""
    if not present:
        return data
    places, note = _core.match_model(wanted, present)
    if note or -1 in places:
        warnings.warn(note or f"{places.count(-1)} of W's features are absent, and count as missing", stacklevel=3)
    return data.rows_at(places) if places else data

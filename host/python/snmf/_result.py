"""What a job gives back: the files of a result folder, read as they are asked for."""

import csv
import html
import io
import json
import math
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from snmf import _core
from snmf._core import InputError

Array = NDArray[np.float64]
# Gives the named file if there is one, or for "" all of them.
FileSource = Callable[[str], dict[str, bytes]]

TEXT_COLUMNS = ("label", "title", "word", "topic_words")

Value = TypeVar("Value")


class cached(Generic[Value]):
    """functools.cached_property, without the lock that it has before Python 3.12, on which a forked child hangs."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


def column_of(name: str, texts: tuple[str, ...]) -> NDArray[Any]:
    for kind in () if name.rstrip("0123456789 ") in TEXT_COLUMNS else (np.int64, np.float64):
        try:
            return np.array([text or "nan" for text in texts], dtype=kind)
        except ValueError:
            continue
    # Apostrophes keep a spreadsheet from taking text for a formula.
    return np.array([_core.unguarded(text) for text in texts])


def pick(files: dict[str, bytes], wanted: str) -> dict[str, bytes]:
    return {name: content for name, content in files.items() if wanted in ("", name)}


class Bands(NamedTuple):
    """The least and the greatest value of each entry, with each row of H at its own sum."""

    W_low: Array
    W_high: Array
    H_low: Array
    H_high: Array


class Verification(NamedTuple):
    """What `verify` has shown. No factorization of the product is further away than `radius`, if there is one."""

    radius: float | None
    text: str


class Result:
    """A factorization, a certificate, a study or any other job's result. A notebook shows its report."""

    def __init__(self, source: FileSource) -> None:
        self._source = source

    def _file(self, name: str) -> bytes | None:
        return self._source(name).get(name)

    def _array(self, name: str) -> Array:
        content = self._file(f"{name}.npy")
        if content is None:
            raise AttributeError(f"this result has no {name}")
        array: Array = np.load(io.BytesIO(content))
        array.flags.writeable = False
        return array

    @cached
    def W(self) -> Array:
        """Features x rank, with columns of 2-norm 1 unless the model or `scale_w` sets their scale."""
        return self._array("W")

    @cached
    def H(self) -> Array:
        """Rank x samples. W @ H is in the data's own units."""
        return self._array("H")

    @cached
    def filled(self) -> Array:
        """With `save_filled`, X with its missing entries filled in from W @ H."""
        return self._array("filled")

    @property
    def parts(self) -> Array:
        """The components as images: (rank, height, width), or in colour (rank, height, width, 3)."""
        if "image_shape" not in self.summary:
            raise AttributeError("this result has no parts as images; give image_shape, or a stack of images")
        shape = [*map(int, self.summary["image_shape"].split("x")), *[3] * (self.summary.get("color") == "rgb")]
        are_rows = self.summary.get("images_are_rows", len(self.W) != math.prod(shape))
        vectors = self.H if are_rows else self.W.T
        return vectors.reshape(len(vectors), *shape, order="C" if self.summary.get("image_order") == "row" else "F")

    def _feature_labels(self) -> list[list[str]]:
        if not self.summary.get("features_are_labelled"):
            return []
        parts = [column.tolist() for name, column in self.table("W").items() if name.startswith("label")]
        return [list(label) for label in zip(*parts, strict=True)]

    @cached
    def summary(self) -> dict[str, Any]:
        """All of summary.json."""
        return dict(json.loads(self._file("summary.json") or b"{}"))

    @cached
    def config(self) -> dict[str, Any]:
        """Every setting in force."""
        return dict(json.loads(_core.without_comments(self._file("config.json") or b"{}")))

    @property
    def relative_error(self) -> float | None:
        return self.summary.get("relative_error")

    @property
    def verdict(self) -> str | None:
        """unique, locally_unique, not_unique, no_alternative_found or inconclusive; None if none was sought."""
        return self.summary.get("verdict")

    @property
    def reason(self) -> str | None:
        """The theorem, the evidence, or what stood in the way."""
        return self.summary.get("reason")

    @property
    def sparseness_fits_data(self) -> bool | None:
        """Whether the data allows the imposed sparseness, or None if that was not tested. Read it before `verdict`."""
        return self.summary.get("sparseness_fits_data")

    @cached
    def witness(self) -> tuple[Array, Array] | None:
        """The W and H of the second solution behind not_unique."""
        return (self._array("witness_W"), self._array("witness_H")) if "witness" in self.summary else None

    @property
    def shared_components(self) -> list[int] | None:
        """Under not_unique, the components of which neither vector moves in any fit that was found to be as good."""
        return self.summary.get("shared_components")

    @cached
    def certificate(self) -> dict[str, Any] | None:
        """The proof behind unique."""
        content = self._file("certificate.json")
        return None if content is None else dict(json.loads(content))

    def _bands(self, prefix: str) -> Bands | None:
        if self._file(f"{prefix}W_low.npy") is None:
            return None
        return Bands(*(self._array(prefix + name) for name in Bands._fields))

    @cached
    def bands(self) -> Bands | None:
        """With `bands=True`, the values that solutions with the same product were seen to reach."""
        return self._bands("")

    @cached
    def proved_bands(self) -> Bands | None:
        """The values that no such solution passes, where they could be proved."""
        return self._bands("proved_")

    @cached
    def noise_bands(self) -> Bands | None:
        """For an inexact fit, the values that were seen in other fits within the noise."""
        return self._bands("noise_")

    def table(self, name: str) -> dict[str, NDArray[Any]]:
        """The columns of a CSV file such as "restarts", "stability" or "cells", ready for pandas.DataFrame."""
        content = self._file(f"{name}.csv")
        if content is None:
            raise KeyError(f"this result has no table {name!r}")
        header, *rows = csv.reader(io.StringIO(content.decode(errors="replace"), newline=""))
        columns = list(zip(*rows, strict=True)) or [()] * len(header)
        return {_core.unguarded(name): column_of(name, texts) for name, texts in zip(header, columns, strict=True)}

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a result folder with its report and pictures. `overwrite` replaces only what snmf wrote."""
        _core.save(folder, self._source(""), overwrite)

    @cached
    def report(self) -> str:
        """The page of report.html."""
        if content := self._file("report.html"):
            return content.decode(errors="replace")
        with tempfile.TemporaryDirectory() as folder:
            self.save(folder)
            return (Path(folder) / "report.html").read_text("utf-8", errors="replace")

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 44em; border: 0; background: white"
        return f'<iframe sandbox title="snmf report" style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'

    def __repr__(self) -> str:
        keys = (
            "rows",
            "columns",
            "rank",
            "cells",
            "restarts",
            "relative_error",
            "status",
            "sparseness_fits_data",
            "verdict",
            "recommended_rank",
        )
        facts = ", ".join(f"{key}={self.summary[key]!r}" for key in keys if self.summary.get(key) is not None)
        return f"<snmf.Result of {self.config.get('job')}: {facts}>"

    def __getstate__(self) -> dict[str, bytes]:
        return self._source("")

    def __setstate__(self, files: dict[str, bytes]) -> None:
        self._source = partial(pick, files)


def result_of(outcome: _core.Outcome) -> Result:
    result = Result(outcome.files)
    result.W, result.H = outcome.w, outcome.h
    # Read-only, so that save() writes the factors that the verdict is about.
    result.W.flags.writeable = result.H.flags.writeable = False
    return result


def load(folder: str | os.PathLike[str]) -> Result:
    """Reads a result folder, whichever job wrote it. The result no longer needs the folder."""
    try:
        return Result(partial(pick, {name: Path(folder, name).read_bytes() for name in _core.names_in(folder)}))
    except OSError as error:
        raise InputError(f"{folder} cannot be read ({error})") from None


def verify(result: Result | str | os.PathLike[str], input: str | os.PathLike[str] = "") -> Verification:
    """Checks the certificate or the witness of a result or a folder, and raises InputError unless it holds.

    A witness with another product needs the job's input, as a file.
    """
    if not isinstance(result, Result):
        return Verification(*_core.verify(result, input))
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)
        return verify(folder, input)

"""Tables as people and programs lay them out, each with the matrix that it means."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bench.command import Array

Cells = list[list[str]]


@dataclass(frozen=True)
class Table:
    text: str
    meaning: Array
    # Whether it holds numbers that are no data, so that a question is in order.
    has_other_numbers: bool


def mixtures(random: Generator, rows: int, columns: int) -> Array:
    return random.gamma(1, 1, (rows, 3)) @ random.gamma(1, 1, (3, columns))


def expression(random: Generator, rows: int, columns: int) -> Array:
    """Rows of very different sizes, and columns of somewhat different ones."""
    scales = np.outer(random.lognormal(3, 1.5, rows), random.lognormal(0, 0.4, columns))
    return random.poisson(scales * random.gamma(5, 0.2, (rows, columns))).astype(float)


def spectra(random: Generator, rows: int, columns: int) -> Array:
    """Two peaks, of which one turns into the other."""
    peaks = np.exp(-(((np.linspace(0, 1, rows)[:, None] - random.random(2)) / 0.2) ** 2))
    left = np.exp(-np.linspace(0, 3, columns))
    x: Array = peaks @ np.array([left, 1 - left]) + 0.01 * random.random((rows, columns))
    return np.round(x, 4)


def in_their_units(random: Generator, rows: int, columns: int) -> Array:
    """Each column is another quantity, and those in the hundreds are whole."""
    x = random.lognormal(0, 0.5, (rows, columns)) * 10.0 ** random.integers(-1, 3, columns)
    return np.where(x.mean(axis=0) > 100, np.round(x), np.round(x, 2))


VALUES: dict[str, Callable[[Generator, int, int], Array]] = {
    "digits": lambda random, rows, columns: random.integers(0, 10, (rows, columns)).astype(float),
    "uniform": lambda random, rows, columns: np.round(50 * random.random((rows, columns)), 2),
    "mixtures": lambda random, rows, columns: np.round(mixtures(random, rows, columns), 4),
    "sparse counts": lambda random, rows, columns: random.poisson(0.3 * mixtures(random, rows, columns)).astype(float),
    "expression": expression,
    "spectra": spectra,
    "in their units": in_their_units,
}

IDENTIFIERS: dict[str, Callable[[Generator, int], Array]] = {
    "count": lambda _random, count: np.arange(1.0, count + 1),
    "accessions": lambda random, count: 1.0 + random.choice(200_000, count, replace=False),
    "sample numbers": lambda random, count: 1000.0 + random.choice(900, count, replace=False),
    "years": lambda random, count: random.integers(1900, 1990) + np.arange(float(count)),
    "wavelengths": lambda _random, count: 400.5 + 2.5 * np.arange(count),
    "times": lambda random, count: np.cumsum(random.integers(1, 30, count)).astype(float),
}

EXTRAS = ("first column", "column after labels", "last column", "header", "total row", "total column", "mean row")


def texts(values: Array) -> list[str]:
    return [f"{value:.10g}" for value in values]


def laid_out(random: Generator, x: Array, extra: str | None, identifiers: str) -> Table:
    """No header or label gives a sign by its name."""
    draw = IDENTIFIERS[identifiers]
    rows = [*x, *{"total row": [x.sum(axis=0)], "mean row": [np.round(x.mean(axis=0), 2)]}.get(extra or "", [])]
    body = np.array(rows)
    if extra in ("first column", "column after labels"):
        body = np.column_stack([draw(random, len(x)), x])
    if extra in ("last column", "total column"):
        body = np.column_stack([x, draw(random, len(x)) if extra == "last column" else x.sum(axis=1)])
    cells: Cells = [texts(row) for row in body]
    words = ["".join(random.choice(list("qxzjkv"), 6)) for _ in range(sum(body.shape) + 1)]
    has_header = extra == "header" or random.random() < 0.7
    if has_header:
        cells.insert(0, texts(draw(random, x.shape[1])) if extra == "header" else words[: body.shape[1]])
    if extra == "column after labels" or (extra != "first column" and random.random() < 0.6):
        cells = [[label, *row] for label, row in zip(reversed(words), cells, strict=False)]
    delimiter = str(random.choice([",", "\t", ";"]))
    if delimiter == ";":
        cells = [[cell.replace(".", ",") for cell in row] for row in cells]
    if has_header and random.random() < 0.3:
        padding = [""] * (len(cells[0]) - 1)
        cells = [["Results", *padding], ["", *padding], *cells, ["", *padding], ["Source: a survey", *padding]]
    return Table("".join(delimiter.join(row) + "\r\n" for row in cells), x, extra is not None)

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Progress = Callable[[int, int, str], object] | None
_Labels = list[list[str]]

version: str
format_version: int

class InputError(ValueError): ...

class Data:
    @staticmethod
    def dense(array: NDArray[Any], /) -> Data: ...
    @staticmethod
    def sparse(
        rows: int,
        columns: int,
        row: NDArray[np.int32],
        column: NDArray[np.int32],
        value: NDArray[np.float64],
        /,
    ) -> Data: ...
    def rows_at(self, places: list[int], /) -> Data: ...

class Input:
    @staticmethod
    def of(
        x: Data, labels: tuple[_Labels, _Labels] | None, image: list[int] | None, is_row_major: bool, is_vector: bool
    ) -> Input: ...

class Outcome:
    @property
    def w(self) -> NDArray[np.float64]: ...
    @property
    def h(self) -> NDArray[np.float64]: ...
    def files(self, wanted: str, /) -> dict[str, bytes]: ...

def factorize(
    config: str,
    x: Data,
    labels: tuple[_Labels, _Labels] | None,
    init_w: NDArray[Any] | None,
    init_h: NDArray[Any] | None,
    progress: _Progress,
) -> Outcome: ...
def certify(config: str, w: NDArray[Any], h: NDArray[Any], progress: _Progress) -> Outcome: ...
def project(config: str, x: NDArray[Any], /) -> NDArray[np.float64]: ...
def transform(x: Data, w: NDArray[Any], loss: str, threads: int, /) -> NDArray[np.float64]: ...
def column_sparseness(x: NDArray[Any], /) -> list[float]: ...
def save(folder: os.PathLike[str] | str, files: dict[str, bytes], overwrite: bool, /) -> None: ...
def match_start(wanted: _Labels, present: _Labels, what: str, /) -> tuple[list[int], str]: ...
def match_model(wanted: _Labels, present: _Labels, /) -> tuple[list[int], str]: ...
def unguarded(text: str, /) -> str: ...
def run(
    file: os.PathLike[str] | str | None,
    job: str,
    overrides: list[str],
    arrays: dict[str, Input],
    out: os.PathLike[str] | str,
    overwrite: bool,
    progress: _Progress,
) -> bytes: ...
def read(overrides: list[str], /) -> tuple[Any, str]: ...

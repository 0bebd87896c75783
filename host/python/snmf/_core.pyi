import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Progress = Callable[[int, int, str], object] | None
_Labels = list[list[str]]

version: str

class InputError(ValueError): ...

class Data:
    @staticmethod
    def dense(array: NDArray[Any], /) -> Data: ...
    @staticmethod
    def compressed(
        rows: int,
        columns: int,
        is_by_rows: bool,
        starts: NDArray[np.int64],
        places: NDArray[np.int32],
        values: NDArray[Any],
        /,
    ) -> Data: ...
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
    @property
    def warnings(self) -> list[str]: ...
    def files(self, wanted: str, /) -> dict[str, bytes]: ...

def factorize(
    config: str,
    arrays: dict[str, Input],
    progress: _Progress,
    on_iteration: Callable[[int, float], object] | None,
    on_stop: Callable[[Outcome], object],
) -> Outcome: ...
def nndsvd(x: Data, rank: int, /) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def learn_batch(
    config: str, x: Data, w: NDArray[Any], product: NDArray[Any], gram: NDArray[Any], samples: int, /
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def certify(config: str, w: NDArray[Any], h: NDArray[Any], progress: _Progress) -> Outcome: ...
def project(config: str, x: NDArray[Any], /) -> NDArray[np.float64]: ...
def transform(x: Data, w: NDArray[Any], config: str, normalizes: bool, /) -> NDArray[np.float64]: ...
def column_sparseness(x: NDArray[Any], /) -> list[float]: ...
def save(folder: os.PathLike[str] | str, files: dict[str, bytes], overwrite: bool, /) -> None: ...
def match_model(wanted: _Labels, present: _Labels, /) -> tuple[list[int], str]: ...
def without_comments(config: bytes, /) -> str: ...
def unguarded(text: str, /) -> str: ...
def run(
    file: os.PathLike[str] | str | None,
    job: str,
    overrides: list[str],
    arrays: dict[str, Input],
    out: os.PathLike[str] | str,
    overwrite: bool,
    progress: _Progress,
) -> list[str]: ...
def verify(folder: os.PathLike[str] | str, input: os.PathLike[str] | str, /) -> tuple[float | None, str]: ...
def names_in(folder: os.PathLike[str] | str, /) -> list[str]: ...
def read(path: os.PathLike[str] | str, settings: str, /) -> tuple[Any, str]: ...

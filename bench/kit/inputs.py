"""The rounds' data. The kit has room only for CBCL and ORL, so the larger inputs are made on the node at first use."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bench.kit.node import Node, Skipped

Pixels = NDArray[np.uint8]

ORL_SHAPE = (112, 92)
# With 400 faces, each mirrored or not, this allows half a million different crops.
MARGIN = 24
FACES_AT_ONCE = 2000
TINY_SAMPLES = 40


def real_data(node: Node, name: str) -> Path:
    if not (node.data / name).exists():
        raise Skipped(f"the kit was packed without {name}")
    return node.data / name


def orl_images(node: Node) -> Pixels:
    files = sorted(real_data(node, "orl").glob("*/*.pgm"))
    pixels = b"".join(file.read_bytes()[-ORL_SHAPE[0] * ORL_SHAPE[1] :] for file in files)
    return np.frombuffer(pixels, np.uint8).reshape(-1, *ORL_SHAPE)


def resized(images: Pixels, height: int, width: int) -> Pixels:
    """Each pixel is the nearest of the original's."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip((height, width), images.shape[1:], strict=True)
    )
    return images[:, rows][:, :, columns]


def write_cbcl(node: Node, file: BinaryIO) -> None:
    faces = np.load(real_data(node, "cbcl/cbcl.npy"))
    np.save(file, node.sized(faces, faces[::12, :TINY_SAMPLES]))


def write_orl(node: Node, file: BinaryIO) -> None:
    images = orl_images(node)
    images = node.sized(images, resized(images[:TINY_SAMPLES], 7, 6))
    np.save(file, np.ascontiguousarray(images.reshape(len(images), -1)).T)


def write_crops(shape: tuple[int, int], count: int, node: Node, file: BinaryIO) -> None:
    """ORL faces, enlarged, and then cropped and mirrored at random. Each is a column of bytes."""
    (height, width), count, margin = node.sized((shape, count, MARGIN), ((6, 5), 3 * TINY_SAMPLES, 2))
    enlarged = resized(orl_images(node), height + margin, width + margin)
    both_ways = np.ascontiguousarray(np.concatenate([enlarged, enlarged[:, :, ::-1]]))
    crops = sliding_window_view(both_ways, (height, width), axis=(1, 2))
    header = {"descr": "|u1", "fortran_order": True, "shape": (height * width, count)}
    np.lib.format.write_array_header_1_0(file, header)
    random = np.random.default_rng(0)
    for first in range(0, count, FACES_AT_ONCE):
        face, top, left = (random.integers(most, size=min(FACES_AT_ONCE, count - first)) for most in crops.shape[:3])
        file.write(crops[face, top, left].tobytes())


def write_counts(node: Node, file: BinaryIO) -> None:
    """Random counts in SciPy's CSC format, at the size of RcppML's published figure: 33 million are not zero."""
    rows, columns = node.sized((5000, 40_000), (30, TINY_SAMPLES))
    random = np.random.default_rng(0)
    is_present = random.integers(0, 256, (columns, rows), np.uint8) < 42
    indices = (np.flatnonzero(is_present) % rows).astype(np.int32)
    np.savez(
        file,
        format=b"csc",
        shape=(rows, columns),
        data=random.integers(1, 10, len(indices), np.uint8).astype(np.float32),
        indices=indices,
        indptr=np.append(0, np.count_nonzero(is_present, axis=1).cumsum()).astype(np.int32),
    )


WRITERS: dict[str, Callable[[Node, BinaryIO], None]] = {
    "cbcl.npy": write_cbcl,
    "orl.npy": write_orl,
    "60000_faces.npy": partial(write_crops, ORL_SHAPE, 60_000),
    "200000_faces.npy": partial(write_crops, (128, 128), 200_000),
    "counts.npz": write_counts,
    "identity.npy": lambda _node, file: np.save(file, np.eye(4)),
}


def input_path(node: Node, name: str) -> Path:
    """A name in WRITERS, or "orl" for the folder of images."""
    if name == "orl":
        return input_path(node, "orl.npy") if node.is_rehearsal else real_data(node, name)
    path = node.scratch / name
    if not path.exists():
        # A step that runs out of time must not leave half a file to the next.
        unfinished = path.with_suffix(".unfinished")
        with unfinished.open("wb") as file:
            WRITERS[name](node, file)
        unfinished.rename(path)
    return path

"""Large sets of faces, made from Yale B by cropping, resizing and mirroring."""

from pathlib import Path

import numpy as np
from PIL import Image

HEIGHT, WIDTH = 48, 42
MOST_CROPPED = 6


def write_faces(yale: Path, count: int, path: Path) -> None:
    """An array file of bytes, with a face in each column."""
    originals = np.load(yale)
    images = [Image.fromarray(np.ascontiguousarray(column.reshape(84, 96).T)) for column in originals.T]
    random = np.random.default_rng(0)
    faces = np.lib.format.open_memmap(path, "w+", np.uint8, (HEIGHT * WIDTH, count), fortran_order=True)
    for sample in range(count):
        left, top, right, bottom = (int(crop) for crop in random.integers(0, MOST_CROPPED + 1, 4))
        image = images[random.integers(len(images))].crop((left, top, 84 - right, 96 - bottom))
        face = np.asarray(image.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))
        faces[:, sample] = (face[:, ::-1] if random.random() < 0.5 else face).ravel(order="F")
    faces.flush()

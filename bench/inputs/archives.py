"""How long 50,000 JPEG images take to load from an archive, against the same from a folder."""

import io
import json
import subprocess
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from bench.command import Data, spread

COUNT = 50_000
# Width and height: CelebA's, and two of thumbnails, where an archive's own cost counts for most.
SIZES = ((178, 218), (64, 64), (24, 24))
ROUNDS = 3


def jpeg_files(data: Data, size: tuple[int, int]) -> list[bytes]:
    """The ORL faces, tinted."""
    files = []
    for face in data.orl.T:
        colours = face.reshape(112, 92, 1, order="F") * np.array([255, 210, 180])
        file = io.BytesIO()
        Image.fromarray(colours.astype(np.uint8)).resize(size).save(file, "JPEG")
        files.append(file.getvalue())
    return files


def write_sets(folder: Path, files: list[bytes]) -> None:
    (folder / "folder").mkdir()
    with (
        zipfile.ZipFile(folder / "stored.zip", "w") as stored,
        zipfile.ZipFile(folder / "deflated.zip", "w", zipfile.ZIP_DEFLATED) as deflated,
        tarfile.open(folder / "faces.tar.gz", "w:gz", compresslevel=1) as tar,
    ):
        for i in range(COUNT):
            name, content = f"{i:06}.jpg", files[i % len(files)]
            (folder / "folder" / name).write_bytes(content)
            stored.writestr(name, content)
            deflated.writestr(name, content)
            tar.add(folder / "folder" / name, name)


def measure(program: Path, data: Data) -> Iterator[dict[str, object]]:
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_sets(folder, jpeg_files(data, size))
            seconds: dict[str, list[float]] = {path.name: [] for path in sorted(folder.iterdir())}
            sums = set()
            for _ in range(ROUNDS):
                for source, times in seconds.items():
                    start = time.perf_counter()
                    facts = subprocess.check_output([program, "inspect", folder / source, "--json"])
                    times.append(time.perf_counter() - start)
                    sums.add(json.loads(facts)["sum"])
        if len(sums) != 1:
            raise ValueError(f"the sets differ: their sums are {sums}")
        from_folder = np.array(seconds.pop("folder"))
        yield {
            "images": f"{size[0]} x {size[1]}",
            "folder_seconds": spread(list(from_folder)),
            **{source: spread(list(np.array(times) / from_folder)) for source, times in seconds.items()},
        }

"""Counts the table reader's two errors: tables that it misreads, and questions that it need not have asked."""

import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.command import Data
from bench.inputs.layouts import EXTRAS, IDENTIFIERS, VALUES, Table, laid_out

SIZES = {"3 to 7 each way": ((3, 8), (3, 8)), "8 to 200 by 8 to 30": ((8, 201), (8, 31))}
TABLES = 1000


def outcome(program: Path, table: Table) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        path.write_bytes(table.text.encode())
        ran = subprocess.run([program, "inspect", path, "--json"], capture_output=True, check=False)
    if ran.returncode != 0:
        return "asked" if b"; say " in ran.stderr else "refused"
    facts = json.loads(ran.stdout)
    is_right = (facts["rows"], facts["columns"]) == table.meaning.shape and np.isclose(
        facts["sum"], table.meaning.sum(), rtol=1e-9
    )
    return "right" if is_right else "misread"


def drawn(size: str, has_other_numbers: bool, seed: int) -> Iterator[tuple[str, Table]]:
    random = np.random.default_rng(seed)
    for _ in range(TABLES):
        values, identifiers = str(random.choice(list(VALUES))), str(random.choice(list(IDENTIFIERS)))
        extra = str(random.choice(EXTRAS)) if has_other_numbers else None
        rows, columns = (int(random.integers(*ends)) for ends in SIZES[size])
        x = VALUES[values](random, rows, columns)
        yield f"{values}, {extra}, {identifiers}", laid_out(random, x, extra, identifiers)


def measure(program: Path, _data: Data) -> Iterator[dict[str, object]]:
    for size in SIZES:
        for has_other_numbers in (False, True):
            counts = Counter(outcome(program, table) for _, table in drawn(size, has_other_numbers, seed=0))
            yield {"tables": size, "with identifiers or totals": has_other_numbers, **counts}

"""Every replicate's estimates, as one CSV file.

Each task's rows go to a piece of their own as it ends, and the pieces are joined in order at the end. So the file is
the same for any number of workers, memory stays small, and a run that was stopped resumes.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scedcore.model.arrays import Floats
from scedcore.model.result import Term
from scedcore.storage import formats
from scedcore.storage.files import refusing_to_write, write_whole

ESTIMATES = "estimates.csv"
_LABELS = ("condition", "analysis", "contrast", "term")
_NUMBERS = ("estimate", "se", "df", "p_value", "lower", "upper")
_PIECES = ".sced-estimates-"


def rows_of(term: Term, truth: Floats | float | None, labels: tuple[Any, ...], first: int) -> str:
    """`labels` are the condition, analysis, contrast and term. `first` is the first replicate's number."""
    shape = term.estimate.shape
    replicate, *case = np.indices(shape).reshape(len(shape), -1)
    numbers = [*map(term.number, _NUMBERS), np.broadcast_to(np.nan if truth is None else truth, shape)]
    table = np.column_stack([replicate + first, *(j + 1 for j in case), *map(np.ravel, numbers)])
    line = ",".join(["%d", "%d" if case else "", *["%.10g"] * len(numbers)]) + "\n"
    text = (line * len(table) % tuple(table.ravel().tolist())).replace("nan", "")
    start = formats.csv_line(labels).rstrip("\n") + ","
    return start + text[:-1].replace("\n", "\n" + start) + "\n"


class Pieces:
    def __init__(self, folder: Path, identity: object) -> None:
        """`identity` is all that decides the numbers, so that another run's pieces are never used."""
        self._path = folder / (_PIECES + hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16])
        with refusing_to_write(folder):
            self._path.mkdir(exist_ok=True)

    def has(self, condition: int, first: int) -> bool:
        return (self._path / f"{condition}-{first}").exists()

    def add(self, condition: int, first: int, rows: str) -> None:
        write_whole(self._path / f"{condition}-{first}", rows.encode())

    def joined(self, tasks: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        yield formats.csv_file(formats.csv_line([*_LABELS, "replicate", "case", *_NUMBERS, "truth"]))
        for condition, first in tasks:
            yield (self._path / f"{condition}-{first}").read_bytes()


def remove_pieces(folder: Path) -> None:
    for path in folder.glob(f"{_PIECES}*"):
        shutil.rmtree(path, ignore_errors=True)

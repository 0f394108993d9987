"""Most changes leave most steps as they were, so the latest result of each step is kept."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_latest: dict[str, tuple[str, Any]] = {}


def remembered(step: str, given: Any, compute: Callable[[], T]) -> T:
    """`given` is all that the step depends on, besides the files of the study in whose folder it runs."""
    key = json.dumps([given, list(_versions_of_files())])
    if step not in _latest or _latest[step][0] != key:
        _latest[step] = key, compute()
    return _latest[step][1]


def _versions_of_files() -> Iterator[tuple[str, int, int]]:
    for file in Path.cwd().rglob("*"):
        with suppress(FileNotFoundError):  # What the user types meanwhile is saved through a short-lived file.
            status = file.stat()
            yield str(file), status.st_mtime_ns, status.st_ino

"""Reads a file without a spec, or asks a question whose every choice works."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from scedcore.engine.starter.advice import advised_contrasts, column_of_studies
from scedcore.engine.starter.scales import apparent_scale, recording_columns
from scedcore.model.errors import InputError
from scedcore.model.study import Study
from scedcore.model.text import listed
from scedcore.options.convert import build
from scedcore.options.plain import to_plain
from scedcore.reading.guess import guess_options
from scedcore.reading.options import DataOptions
from scedcore.reading.study import Opened, open_data, study_of
from scedcore.statistics.scales import BOUNDED_SCALES

#: How many questions ahead a choice is tried.
_LOOKAHEAD = 3
_FOR_OPENING = ("table", "encoding", "decimal", "format", "join", "corrections")


class Starter(NamedTuple):
    #: The keys of `data` besides the file, as plain values.
    keys: dict[str, Any]
    #: A spec's `contrasts`, where the default would leave out a comparison that matters.
    contrasts: list[list[str]]
    study: Study
    #: Whether `scale` is a guess from the scores and their heading.
    guessed_scale: bool = False


def read_unaided(file: Path | None, given: Mapping[str, Any]) -> Starter:
    """Work out how to read a file. `given` holds the keys of `data` that the user has set.

    Where two readings fit, the refusal has a fix for each. Add the chosen one's `changes` to `given`, and call again.
    """
    try:
        start = _read(file, given)
    except InputError as question:
        question.fixes = tuple(fix for fix in question.fixes if _works(file, given, fix.changes, _LOOKAHEAD))
        raise
    columns = {fact: name for fact, name in recording_columns(start.study.datasets[0]).items() if fact not in given}
    if columns:
        with suppress(InputError):
            start = _read(file, {**given, "from_columns": columns | dict(given.get("from_columns") or {})})
    is_given = "scale" in start.keys or start.keys.get("from_columns", {}).get("scale")
    # The studies of a review seldom share one scale.
    return start if is_given or column_of_studies(start.study.datasets[0]) else _with_scales(start)


def _with_scales(start: Starter) -> Starter:
    study = start.study
    scales = {data.name: scale for data in study.datasets if (scale := apparent_scale(data))}
    if not scales:
        return start
    datasets = [
        data.with_recordings([own._replace(scale=scales.get(data.name)) for own in data.recordings])
        for data in study.datasets
    ]
    guesses = listed(f"'{name}' as {BOUNDED_SCALES.get(scale, 'counts')}" for name, scale in scales.items())
    note = f"Took {guesses}, from the look of the scores. If that is wrong, change 'scale' in the spec."
    study = attrs.evolve(study, datasets=datasets, notes=[*study.notes, note])
    return Starter(
        start.keys | {"scale": scales if datasets[1:] else scales[datasets[0].name]}, start.contrasts, study, True
    )


def _works(file: Path | None, given: Mapping[str, Any], changes: Mapping[str, Any], lookahead: int) -> bool:
    if all(name in given and given[name] == value for name, value in changes.items()):
        return False
    given = {**given, **changes}
    try:
        _read(file, given)
    except InputError as question:
        # A faulty cell further on is no fault of this choice.
        if question.code in ("not_a_number", "faulty_row") or (question.fixes and not lookahead):
            return True
        return any(_works(file, given, fix.changes, lookahead - 1) for fix in question.fixes)
    return True


def _read(file: Path | None, given: Mapping[str, Any]) -> Starter:
    opened = _opened(file, given)
    keys = guess_options(opened, given)
    options = build(DataOptions, {"file": file, **keys})
    study = study_of(opened, options, Path())
    if contrasts := [] if options.treatment else advised_contrasts(study):
        study = study_of(opened, options, Path(), [([reference], [other]) for reference, other in contrasts])
    plain = {name: to_plain(getattr(options, name)) for name in keys}
    return Starter(plain | {"baseline": list(study.labels[: study.datasets[0].baselines])}, contrasts, study)


def _opened(file: Path | None, given: Mapping[str, Any]) -> Opened:
    options = build(DataOptions, {"file": file, **{name: given[name] for name in _FOR_OPENING if name in given}})
    return open_data(options, Path())

"""What the columns that tell series apart mean: cases, measures, or the trials of a session."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scedcore.model.errors import Fix, InputError
from scedcore.reading.cells import key
from scedcore.reading.guess.columns import Profile, count, determines, groups
from scedcore.reading.guess.series import Arrangement
from scedcore.reading.tidying import row_numbers

Keys = dict[str, Any]


def naming_keys(
    series: Arrangement, columns: Sequence[Profile], outcomes: Sequence[Profile], measure: Profile | None
) -> Keys:
    """The `case` and `measure` of a spec. `measure` is the user's, if given."""
    naming = sorted((one for one in series.naming if one is not measure), key=_rank)
    if measure is None and len(outcomes) == 1:
        measure = next((one for one in naming if _is_measure(one, series)), None)
        naming = [one for one in naming if one is not measure]
    fixed = {} if measure is None else {"measure": measure.heading}

    if series.rival is not None:
        choices = ([one for one in side if one is not measure] for side in (naming, series.rival))
        fixes = [Fix(" and ".join(one.heading for one in side), _case(side) | fixed) for side in choices]
        raise InputError("which column names the case?", code="which_case", fixes=fixes)
    if (doubtful := series.doubtful) is not None:
        name = doubtful.heading
        fixes = [Fix(f"Yes, each value of {name} is a case or a tier", _case([*naming, doubtful]) | fixed)]
        if measure is None and len(outcomes) == 1:
            fixes.append(Fix(f"Yes, each value of {name} is a measure", _case(naming) | {"measure": name}))
        fixes.append(Fix("No, they are one series", _case(naming) | fixed))
        raise InputError(f"does '{name}' tell separate series apart?", code="which_case", fixes=fixes)

    unclear = [one for one in naming if one.hint not in ("case", "group") and _shares_schedule(one, series)]
    may_be_trials = any(one.is_binary for one in outcomes) or any(map(_names_trials, unclear))
    if unclear and (may_be_trials or (len(naming) > 1 and measure is None and len(outcomes) == 1)):
        fixes = []
        for column in unclear:
            rest, name = _case([one for one in naming if one is not column]) | fixed, column.heading
            if may_be_trials:
                fixes.append(Fix(f"Each {name} is a trial: add them up for each session", rest | {"repeats": "sum"}))
                fixes.append(Fix(f"Each {name} is a trial: average them", rest | {"repeats": "mean"}))
            if measure is None and len(outcomes) == 1:
                fixes.append(Fix(f"Each value of {name} is a different measure", rest | {"measure": name}))
        fixes.append(Fix("Each is a case or a tier, measured on the same scale", _case(naming) | fixed))
        listed = " and ".join(f"'{one.heading}'" for one in unclear)
        raise InputError(f"what do the values of {listed} stand for?", code="which_case", fixes=fixes)
    return _case(naming or _lone_name(columns)) | fixed


def _case(naming: Sequence[Profile]) -> Keys:
    headings = [one.heading for one in naming]
    return {"case": headings if len(headings) > 1 else next(iter(headings), None)}


def _lone_name(columns: Sequence[Profile]) -> list[Profile]:
    return [one for one in columns if one.hint == "case" and len(one.values) == 1][:1]


def _rank(column: Profile) -> tuple[int, int]:
    """A school comes before its pupils, and a pupil before the behaviours. Else, what changes least comes first."""
    return {"group": 0, "tier": 2}.get(column.hint or "", 1), int(np.count_nonzero(np.diff(column.codes)))


def _names_trials(column: Profile) -> bool:
    return column.hint == "item" or key(column.heading).startswith("trial")


def _is_measure(column: Profile, series: Arrangement) -> bool:
    """Behaviours that are treated at different times are tiers. Those that are treated together are measures."""
    is_behaviour = column.hint == "tier" and key(column.heading).startswith("behav")
    return column.hint == "measure" or (is_behaviour and _shares_schedule(column, series))


def _shares_schedule(column: Profile, series: Arrangement) -> bool:
    """Whether the series that differ only in this column are in the same condition at the same time."""
    others = [one for one in series.naming if one is not column]
    rows = len(series.codes)
    if others and count(*others) == len(series.sizes):
        return False
    position = series.times if series.session else row_numbers(series.codes)
    moments = groups([*others, position], rows)
    return count(moments) < rows and determines(moments, series.phase)

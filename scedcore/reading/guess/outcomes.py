"""Which columns hold scores, and which only restate the design."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from scedcore.model.errors import Fix, InputError
from scedcore.model.text import listed
from scedcore.reading.guess.columns import Profile, count, determines
from scedcore.reading.guess.series import Arrangement
from scedcore.reading.headings import possible_fact
from scedcore.reading.options import FACTS

_NOT_SCORES = ("case", "group", "session", "phase", "stage", "criterion", "trials", "item", "minutes", "agreement")
_MOST_DOUBTFUL = 3


def find_outcomes(series: Arrangement, columns: Sequence[Profile]) -> list[Profile]:
    """Those headed like scores, or else all the numbers that the design does not account for."""
    taken = (series.phase, series.session, series.doubtful, *series.naming)
    numeric = [one for one in columns if not one.is_text and one not in taken]
    if not numeric:
        raise InputError("no column holds scores. They must be numbers.", code="which_outcome")
    free = [one for one in numeric if one.hint not in _NOT_SCORES] or numeric
    varying = [one for one in free if not determines(series.codes[one.given], one.codes[one.given])]
    measured = [one for one in varying if not _follows_design(one, series)]
    graded = [one for one in measured if not one.is_binary or not _marks_an_event(one, series)]
    headed = [one for one in varying if one.hint == "outcome"]
    outcomes = headed or graded or measured or varying[-1:] or free[-1:]
    _ask_about_companions([one.heading for one in outcomes])
    return outcomes


def _ask_about_companions(headings: Sequence[str]) -> None:
    """Beside other scores, "minutes", "total" or "fidelity" may be an outcome, or may only describe each session."""
    doubtful = list(filter(possible_fact, headings))[:_MOST_DOUBTFUL]
    if not 0 < len(doubtful) < len(headings):
        return
    fixes = []
    for size in range(len(doubtful), -1, -1):
        for left_out in combinations(doubtful, size):
            kept = [name for name in headings if name not in left_out]
            if facts := {fact: name for name in left_out if (fact := possible_fact(name)) in FACTS}:
                uses = listed(f"'{name}' as each session's {fact}" for fact, name in facts.items())
                fixes.append(Fix(f"{listed(kept)}, with {uses}", {"outcome": kept, "from_columns": facts}))
            fixes.append(Fix(listed(kept), {"outcome": kept}))
    raise InputError("which columns are outcomes?", code="which_outcome", fixes=fixes)


def _follows_design(column: Profile, series: Arrangement) -> bool:
    """Within each phase it is constant, or a line or a parabola in time; or it counts weeks or the like."""
    assert column.numbers is not None
    rows = series.order[np.isfinite(column.numbers[series.order])]
    values = column.numbers[rows]
    goes_on = (np.diff(series.codes[rows]) == 0) & (np.diff(series.phase.codes[rows]) == 0)
    steps = np.diff(values)
    same_series = np.diff(series.codes[rows]) == 0
    if column.is_whole and not column.is_binary and np.isin(steps[same_series], (0, 1)).all():
        return True
    if not steps[goes_on].any():
        return True
    with np.errstate(all="ignore"):
        for time in (series.times[rows], np.arange(len(rows), dtype=float)):
            differences, within = values, goes_on
            for degree in (1, 2, 3):  # Newton's divided differences vanish beyond a polynomial's degree.
                differences = np.diff(differences) / (time[degree:] - time[:-degree])
                if within.sum() >= 3 and (np.abs(differences[within]) < 1e-9).all():
                    return True
                within = within[1:] & within[:-1]
    return False


def _marks_an_event(column: Profile, series: Arrangement) -> bool:
    """0 and 1 in a few long stretches, or at the same sessions for all cases, as a holiday is."""
    is_shared = (
        len(series.sizes) > 2 and series.session is not None and count(series.times, column) == count(series.times)
    )
    return is_shared or bool(series.changes(column).sum() <= 2 * len(series.sizes))

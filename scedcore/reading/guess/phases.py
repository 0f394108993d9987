"""Which column holds the conditions, and which the stages."""

from collections.abc import Callable, Sequence

import numpy as np

from scedcore.model.errors import Fix, InputError
from scedcore.reading.conditions import is_conventional
from scedcore.reading.guess.columns import Profile, count, determines
from scedcore.reading.guess.series import Arrangement

_MOST_LABELS, _MOST_TRIED = 16, 8
#: A reading with this much less evidence than the best is no rival.
_CLEAR_LEAD = 3
#: Shorter series come of a table that was cut the wrong way.
_FEWEST_SESSIONS = 6


def find_phase(
    columns: Sequence[Profile], arrange: Callable[[Profile], Arrangement], has_scores: bool
) -> tuple[Arrangement, Profile | None]:
    """The series under the likeliest phase column, and the column of stages if there is one."""
    numeric = [] if has_scores else [one for one in columns if not one.is_text]
    able = [one for one in columns if _could_be_phase(one) and numeric != [one]]
    able.sort(key=lambda one: -_evidence_of_labels(one))
    readings = [series for series in map(arrange, able[:_MOST_TRIED]) if _has_phases(series)]
    if not readings:
        raise InputError(
            "no column looks like the phase: a few labels, of which each case has two or more. "
            "Add one, or name it under 'data', as in 'phase: HEADING'.",
            code="which_phase",
        )
    readings.sort(key=lambda series: -_evidence(series))
    best = readings[0]
    for other in readings[1:]:
        for stages, conditions in ((best, other), (other, best)):
            if _is_stage_of(stages.phase, conditions):
                return conditions, stages.phase
    rivals = []
    for other in readings[1:]:
        if _gives_way(best, other):
            # With neither a telling heading nor telling labels, the other column may fit the pairs by chance.
            if best.phase.is_text and _evidence_of_labels(other.phase) <= 1:
                rivals.append(best)
            best = other
    rivals += [
        other
        for other in readings
        if other not in (best, *rivals)
        and _evidence(other) > _evidence(best) - _CLEAR_LEAD
        and not _restates(other, best)
    ]
    if rivals:
        fixes = [Fix.of(_described(one.phase), phase=one.phase.heading) for one in (best, *rivals)]
        raise InputError("which column says what condition each session was under?", code="which_phase", fixes=fixes)
    return best, None


def stage_beside(series: Arrangement, columns: Sequence[Profile]) -> Profile | None:
    """The column of stages that goes with a phase column that the user has named."""
    able = (one for one in columns if one is not series.phase and one.is_label and one.hint in ("phase", "stage"))
    return next((one for one in able if _is_stage_of(one, series)), None)


def _described(column: Profile) -> str:
    return f"{column.heading} ({', '.join(filter(None, column.labels.values[:5]))})"


def _could_be_phase(column: Profile) -> bool:
    few = 2 <= len(column.values) <= _MOST_LABELS and column.given.mean() > 0.5
    fits = (column.is_text or column.is_whole) and column.dates is None
    return few and fits and column.hint in (None, "phase", "stage", "group", "tier")


def _has_phases(series: Arrangement) -> bool:
    """Numbers without a telling heading must stand in runs, or be 0 and 1: otherwise they are scores."""
    column = series.phase
    if np.average(series.conditions > 1, weights=series.sizes) < 0.5:
        return False
    return column.is_text or column.hint == "phase" or column.is_binary or _in_runs(series, column)


def _in_runs(series: Arrangement, column: Profile) -> bool:
    return bool(2.5 * (series.changes(column).sum() + len(series.sizes)) <= len(series.order))


def _evidence_of_labels(column: Profile) -> int:
    evidence = {"phase": 4, "stage": 2, "group": -2, "tier": -2}.get(column.hint or "", 0)
    if column.is_text:
        return evidence + (5 if any(map(is_conventional, column.values)) else 1)
    return evidence + (1 if column.is_binary else -2)


def _evidence(series: Arrangement) -> int:
    """Points for each sign that this is the phase column."""
    first_rows = series.order[np.diff(series.codes[series.order], prepend=-1) != 0]
    evidence = _evidence_of_labels(series.phase)
    if _in_runs(series, series.phase):
        evidence += 2
    if len(set(series.phase.codes[first_rows].tolist())) == 1:
        evidence += 1
    if series.session is not None and count(series.codes, series.times) == len(series.codes):
        evidence += 3
    if series.is_in_blocks:
        evidence += 2
    if np.median(series.sizes) < _FEWEST_SESSIONS:
        evidence -= 5
    return evidence


def _is_stage_of(stage: Profile, conditions: Arrangement) -> bool:
    """Stages stand in runs. The conditions take turns in one of them, and hold still through another."""
    column = conditions.phase
    if not _in_runs(conditions, stage) or not (stage.is_text or stage.hint):
        return False
    moves = conditions.changes(column) & ~conditions.changes(stage)
    own = stage.codes[conditions.order][1:]
    share = np.bincount(own, moves, len(stage.labels.values)) / np.maximum(np.bincount(stage.codes), 1)
    still = np.flatnonzero(share == 0)
    if share.max() < 0.35 or not len(still):
        return False
    in_turns = set(column.codes[share[stage.codes] >= 0.35].tolist())
    has_own_baseline = any(not in_turns & set(column.codes[stage.codes == code].tolist()) for code in still)
    return column.hint == "phase" or (column.is_text and has_own_baseline)


def _same_changes(one: Arrangement, other: Profile) -> bool:
    return bool((one.changes(one.phase) == one.changes(other)).all())


def _numbers_phases(column: Profile, series: Arrangement) -> bool:
    """It counts the other column's phases, or its pairs of phases: 1 1 2 2 beside A B A B."""
    own, theirs = series.changes(column), series.changes(series.phase)
    counts_up = not column.is_text and not column.is_binary
    pairs = np.unique([column.codes[series.order], series.phase.codes[series.order]], axis=1)
    is_pairs = own.any() and not (own & ~theirs).any() and np.unique(pairs[0], return_counts=True)[1].min() >= 2
    # A pair may have a third phase, as a closing baseline. Scores that change often would fit by chance.
    is_pairs = is_pairs and theirs.sum() + len(series.sizes) <= 3 * (own.sum() + len(series.sizes))
    return bool(is_pairs or (counts_up and (own == theirs).all()))


def _gives_way(best: Arrangement, other: Arrangement) -> bool:
    """Only to a reading that is likely in its own right: in a short table, any column may fit the pairs by chance."""
    is_likely = _in_runs(other, other.phase) and (not best.phase.is_text or _evidence(other) >= _evidence(best) - 6)
    return is_likely and _numbers_phases(best.phase, other) and not _numbers_phases(other.phase, best)


def _restates(other: Arrangement, best: Arrangement) -> bool:
    """The other column says no more than the best one: the same in other words, a coarser code, or a count."""
    return determines(best.phase, other.phase) or _same_changes(best, other.phase) or _numbers_phases(other.phase, best)

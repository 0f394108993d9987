"""The rules of each kind of design. Each gives the shortfalls of a case."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from sced_effects.standards.series import BASELINE, RatedPhase, RatedSeries
from scedcore import Floats, Stage

NOT_MET, WITH_RESERVATIONS, WITHOUT_RESERVATIONS = 0, 1, 2
#: A higher NAP shows a baseline that was improving already, or a return to baseline that did not reverse the change.
_HIGHEST_NAP = 0.85
#: How many probes the standards ask for at the outset, and again just before a tier's start.
_PROBES = 3


class Shortfall(NamedTuple):
    #: The best rating that is left.
    cap: int
    text: str


def rating_of(shortfalls: Sequence[Shortfall]) -> int:
    return min((one.cap for one in shortfalls), default=WITHOUT_RESERVATIONS)


def reversals(phases: Sequence[RatedPhase]) -> list[Sequence[RatedPhase]]:
    """Each four phases in a row in which two conditions take turns."""
    fours = (phases[i : i + 4] for i in range(len(phases) - 3))
    return [four for four in fours if [one.condition for one in four[:2]] == [one.condition for one in four[2:]]]


def reversal(series: RatedSeries) -> list[Shortfall]:
    phases = series.phases
    if not (fours := reversals(phases)):
        return [Shortfall(NOT_MET, "there are fewer than 4 phases (AB and ABA alone do not qualify)")]
    first_of = {one.condition: one for one in reversed(phases)}
    return _best([list(_of_phases(four, first_of[min(one.condition for one in four)])) for four in fours])


def changing_criterion(series: RatedSeries) -> list[Shortfall]:
    """Each change of criterion counts as a change of phase. A closing phase without a criterion is no step."""
    phases = series.steps
    if series.criterion is not None and np.isfinite(series.criterion).any():
        last = series.session[np.isfinite(series.criterion)].max()
        phases = [one for one in phases if one.start <= last or one.condition == BASELINE]
    if phases[0].condition != BASELINE:
        return [Shortfall(NOT_MET, "no baseline comes before the first criterion")]
    if len(phases) < 4:
        return [Shortfall(NOT_MET, "there are fewer than 3 changes of criterion")]
    return _best([list(_of_phases(phases[i : i + 4], phases[0])) for i in range(len(phases) - 3)])


def alternating(series: RatedSeries, *, is_unrestricted: bool) -> list[Shortfall]:
    """A baseline before the alternation, or a stage after it, is no part of it."""
    stages = series.alternations or [Stage(0, len(series.gain), ())]
    return _best([list(_of_alternation(series, stage, is_unrestricted)) for stage in stages])


def tiers(cases: Sequence[RatedSeries], *, probed: bool) -> list[list[Shortfall]]:
    phases = [series.phases for series in cases]
    in_order = [len(own) > 1 and own[0].condition == BASELINE for own in phases]
    starts = np.unique([own[1].start for own, fits in zip(phases, in_order, strict=True) if fits])
    outset = min(series.session[0] for series in cases)
    shared = []
    if len(cases) < 3:
        shared.append(Shortfall(NOT_MET, "there are fewer than 3 tiers"))
    elif len(starts) < 3:
        shared.append(Shortfall(NOT_MET, "there are fewer than 3 distinct starts"))
    stray = Shortfall(NOT_MET, "the tier does not go from baseline to treatment")
    return [
        [*shared, *(_of_tier(own, starts, outset, probed) if fits else [stray])]
        for own, fits in zip(phases, in_order, strict=True)
    ]


def has_probes(series: RatedSeries) -> bool:
    """Whether the baseline leaves out two or more sessions in a row."""
    phases = series.phases
    if len(phases) < 2 or phases[0].condition != BASELINE:
        return False
    return bool((np.diff([*phases[0].sessions, phases[1].start]) >= 3 * _spacing(phases[1])).any())


def _best(candidates: Sequence[list[Shortfall]]) -> list[Shortfall]:
    """A design earns the rating of its best part. Of parts that rate alike, the first is reported."""
    return max(candidates, key=rating_of)


def _of_phases(phases: Sequence[RatedPhase], first_baseline: RatedPhase) -> Iterator[Shortfall]:
    others = [one for one in phases if one is not first_baseline]
    if any(len(one.scores) < 3 for one in phases):
        yield Shortfall(NOT_MET, "a phase has fewer than 3 measurements")
        return
    if not _is_enough(first_baseline, 6):
        yield Shortfall(WITH_RESERVATIONS, "the first baseline has fewer than 6 measurements")
    if not all(_is_enough(one, 5) for one in others):
        yield Shortfall(WITH_RESERVATIONS, "a phase other than the first baseline has fewer than 5 measurements")
    if _nap(first_baseline.scores[:-3], first_baseline.scores[-3:]) > _HIGHEST_NAP:
        yield Shortfall(WITH_RESERVATIONS, "the first baseline was improving already (NAP above .85)")
    returns = (one for one in others if one.condition == first_baseline.condition)
    if any(_nap(first_baseline.scores, one.scores) > _HIGHEST_NAP for one in returns):
        yield Shortfall(WITH_RESERVATIONS, "a return to baseline did not reverse the change (NAP above .85)")


def _of_alternation(series: RatedSeries, stage: Stage, is_unrestricted: bool) -> Iterator[Shortfall]:
    condition, measured = series.condition[stage.rows].tolist(), ~np.isnan(series.gain[stage.rows])
    runs = groupby(zip(condition, measured, strict=True), key=lambda row: row[0])
    if not is_unrestricted and any(sum(has_score for _, has_score in run) > 2 for _, run in runs):
        yield Shortfall(NOT_MET, "a condition runs for more than 2 sessions")
    counts = [np.count_nonzero(measured & np.equal(condition, one)) for one in set(condition)]
    if len(counts) < 2 or min(counts) < 4:
        yield Shortfall(NOT_MET, "a condition has fewer than 4 measurements")
    elif min(counts) < 5:
        yield Shortfall(WITH_RESERVATIONS, "a condition has fewer than 5 measurements")


def _of_tier(phases: Sequence[RatedPhase], starts: Floats, outset: float, probed: bool) -> Iterator[Shortfall]:
    """Later phases, such as a follow-up, play no part. Nor does a training phase before the main treatment."""
    baseline, start = phases[0], phases[1].start
    treatment = next((one for one in phases if one.condition == BASELINE + 1), phases[1])
    yield from _of_phases([baseline, treatment], baseline)
    sessions, earlier, spacing = baseline.sessions, starts[starts < start], _spacing(treatment)
    if not (sessions < starts[0]).any():
        yield Shortfall(NOT_MET, "the tier is not concurrent: it has no baseline measurement before the first start")
    if len(earlier) and not (sessions >= earlier[-1]).any():
        yield Shortfall(NOT_MET, "the baseline was not measured at or after an earlier tier's start")
    if not probed:
        return
    probes = {
        "just before the tier's start": np.count_nonzero(sessions >= start - _PROBES * spacing),
        "that open the study": np.count_nonzero(sessions < outset + _PROBES * spacing),
    }
    for when, count in probes.items():
        if count == 0:
            yield Shortfall(NOT_MET, f"there is no probe in the {_PROBES} sessions {when}")
        elif count < _PROBES:
            yield Shortfall(WITH_RESERVATIONS, f"not all of the {_PROBES} sessions {when} have a probe")


def _spacing(treatment: RatedPhase) -> float:
    """The time from one session to the next where a case is measured throughout."""
    gaps = np.sort(np.diff(treatment.sessions))
    return float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 1.0


def _is_enough(phase: RatedPhase, measurements: int) -> bool:
    return len(phase.scores) >= measurements or (len(phase.scores) >= 3 and np.ptp(phase.scores) == 0)


def _nap(earlier: Floats, later: Floats) -> float:
    """0 where there is nothing to compare."""
    ordered, pairs = np.sort(earlier), len(earlier) * len(later)
    return (ordered.searchsorted(later) + ordered.searchsorted(later, "right")).sum() / (2 * pairs) if pairs else 0.0

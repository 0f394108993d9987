"""One case as the standards see it: phases of measurements."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import attrs
import numpy as np

from scedcore import Bools, Dataset, Floats, Ints, Stage

BASELINE = 0


class RatedPhase(NamedTuple):
    #: Every baseline condition is BASELINE, and the first treatment is 1.
    condition: int
    #: The session of its first row, and the sessions and scores of its measurements.
    start: float
    sessions: Floats
    scores: Floats


@attrs.frozen(eq=False)
class RatedSeries:
    """Blanks keep their rows."""

    session: Floats
    #: Negated if need be, so that more is better.
    gain: Floats
    condition: Ints
    criterion: Floats | None
    alternations: list[Stage]

    @cached_property
    def phases(self) -> list[RatedPhase]:
        return self._cut(self.condition[1:] != self.condition[:-1])

    @cached_property
    def steps(self) -> list[RatedPhase]:
        """The phases, cut again at each change of criterion."""
        if self.criterion is None:
            return self.phases
        known = np.isfinite(self.criterion)
        in_force = self.criterion[np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))]
        return self._cut((np.diff(self.condition) != 0) | (np.abs(np.diff(in_force)) > 0))

    def _cut(self, begins: Bools) -> list[RatedPhase]:
        edges = [0, *(np.flatnonzero(begins) + 1).tolist(), len(self.gain)]
        return [self._phase(slice(start, stop)) for start, stop in pairwise(edges)]

    def _phase(self, rows: slice) -> RatedPhase:
        measured = ~np.isnan(self.gain[rows])
        start = float(self.session[rows.start])
        return RatedPhase(
            int(self.condition[rows.start]), start, self.session[rows][measured], self.gain[rows][measured]
        )


def series_of(data: Dataset, replicate: int) -> Iterator[RatedSeries]:
    """Dates are counted as the days on which any case had a session, so that a weekend is no gap."""
    layout = data.layout
    session = (
        np.unique(layout.session[layout.present]).searchsorted(layout.session) if layout.in_days else layout.session
    )
    conditions = np.maximum(data.condition[replicate].astype(int) - data.baselines + 1, BASELINE)
    for j, (rows, stages) in enumerate(zip(layout.lengths.tolist(), data.stages(replicate), strict=True)):
        scores, condition = data.outcome[replicate, j, :rows], conditions[j, :rows]
        direction = {"increase": 1, "decrease": -1}.get(data.recordings[j].improvement or "")
        criterion = None if data.criterion is None else data.criterion[j, :rows]
        gain = scores * (direction or _apparent_direction(scores, condition))
        yield RatedSeries(
            session[j, :rows].astype(float), gain, condition, criterion, [one for one in stages if one.alternating]
        )


def _apparent_direction(scores: Floats, condition: Ints) -> int:
    """Where the user has not said which way is better, a trend is a threat if it goes the way that treatment did."""
    measured = ~np.isnan(scores)
    baseline, treatment = scores[measured & (condition == BASELINE)], scores[measured & (condition != BASELINE)]
    return -1 if len(baseline) and len(treatment) and treatment.mean() < baseline.mean() else 1

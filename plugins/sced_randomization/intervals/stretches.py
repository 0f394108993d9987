"""For each assignment, the stretch of δ over which it is at least as extreme as the observed one.

The number of stretches that hold a δ is the number of hits in the test of that δ.
"""

from typing import NamedTuple, Self

import numpy as np

from sced_randomization.combinations import Summation
from sced_randomization.tails import ROUNDING, pieces
from scedcore import Bools, Floats, Ints

#: A slope this close to 1 is that of the observed assignment, or of one that only differs from it in blanks.
SAME_SLOPE = 1e-9
#: With more stretches in a study, neighbouring ones are merged for the interval across cases, which can only widen it.
_MOST_MERGED = 2**21

#: The lower and the upper end. If no δ is accepted, they are +inf and -inf.
Ends = tuple[Floats, Floats]


class Segments(NamedTuple):
    """Pieces of the line of δ, along the last axis, and whether the test accepts them."""

    starts: Floats
    stops: Floats
    accepted: Bools

    def hull(self) -> Ends:
        real = self._accepted_and_not_empty()
        return self.starts.min(-1, initial=np.inf, where=real), self.stops.max(-1, initial=-np.inf, where=real)

    def accepted_in(self, replicate: int) -> "Stretches":
        own = Segments(*(values[replicate] for values in self))
        real = own._accepted_and_not_empty()
        return Stretches.of(own.starts[real], own.stops[real])

    def _accepted_and_not_empty(self) -> Bools:
        return self.accepted & (self.starts < np.inf) & (self.stops > -np.inf)


class Stretches(NamedTuple):
    """The (..., K) ends, each sorted on its own. An empty stretch has both at +inf."""

    starts: Floats
    stops: Floats

    @classmethod
    def of(cls, starts: Floats, stops: Floats) -> Self:
        starts.sort()
        stops.sort()
        return cls(starts, stops)

    @classmethod
    def of_lines(cls, values: Floats, slopes: Floats, observed: Floats, tolerance: Floats, two_sided: bool) -> Self:
        """For a statistic that is value − δ · slope under each assignment, and observed − δ under the observed one."""
        # Under a line that is steeper than the observed one, both a far left and a far right stretch are hits.
        is_split = two_sided and bool(np.fmax.reduce(np.abs(slopes), axis=None) > 1 + SAME_SLOPE)
        starts, stops = np.empty((2, *values.shape[:-1], 1 + is_split, values.shape[-1]))
        for piece in pieces(values.shape[-1], 16 * observed.size):
            found = _crossings(values[..., piece], slopes[..., piece], observed, tolerance, two_sided, is_split)
            for i, (start, stop) in enumerate(found):
                starts[..., i, piece], stops[..., i, piece] = start, stop
        return cls.of(*(ends.reshape(*observed.shape, -1) for ends in (starts, stops)))

    def part(self, replicates: Ints | slice, cases: Ints | slice) -> "Stretches":
        return Stretches(self.starts[replicates][:, cases], self.stops[replicates][:, cases])

    def hold(self, effects: Floats, margin: float) -> Bools:
        """Whether each effect lies in one of a single row of stretches, or within `margin` of one."""
        return self.starts.searchsorted(effects + margin, "right") > self.stops.searchsorted(effects - margin)

    def span(self, hits: int) -> Ends:
        """The least and the greatest δ with so many hits.

        Between the (i + hits)-th start and the (i + 1)-th stop, that many stretches have begun and not ended.
        """
        if hits < 1:
            return np.full(self.starts.shape[:-1], -np.inf), np.full(self.starts.shape[:-1], np.inf)
        starts = self.starts[..., hits - 1 :]
        stops = self.stops[..., : starts.shape[-1]]
        return Segments(starts, stops, starts <= stops).hull()

    @property
    def is_merged(self) -> bool:
        return self.starts[0].size > _MOST_MERGED

    def across_cases(self, summation: Summation, counts: Ints, tolerance: Floats, alpha: float) -> "Segments":
        """Where the combined p of the cases, (R, J, K), is above alpha. It only changes at the end of a stretch."""
        group = -(-self.starts[0].size // _MOST_MERGED)
        sizes = np.bincount(np.arange(self.starts.shape[-1]) // group)
        ends = np.concatenate([self.starts[..., ::group], self.stops[..., sizes.cumsum() - 1]], -1)
        # The stretches are closed, so where two touch, the one's start must come before the other's stop.
        margin = tolerance.max(-1)[:, None, None] * np.repeat([-1, 1], len(sizes))
        order = (ends + margin).argsort(kind="stable")
        hits = np.append(sizes, -sizes)[order].cumsum(-1)
        scores, floors = summation.score(hits.clip(1, counts[:, None]) / counts[:, None]), summation.score(1 / counts)
        changes = np.diff(scores, prepend=np.broadcast_to(floors[:, None], (*scores.shape[:2], 1)))

        ends, keys = (np.take_along_axis(one, order, -1).reshape(len(ends), -1) for one in (ends, ends + margin))
        order = keys.argsort(kind="stable")
        ends = np.take_along_axis(ends, order, -1)
        totals = floors.sum() + np.take_along_axis(changes.reshape(ends.shape), order, -1).cumsum(-1)[:, :-1]
        accepted = totals >= _least_accepted(np.sort(totals), summation, alpha)[:, None]
        return Segments(ends[:, :-1], ends[:, 1:], accepted)


def without_rounding(slopes: Floats) -> Floats:
    return np.where(np.abs(np.abs(slopes) - 1) < SAME_SLOPE, np.sign(slopes), slopes)


def _least_accepted(totals: Floats, summation: Summation, alpha: float) -> Floats:
    """By bisection among each replicate's sorted totals (R, E); +inf if none is accepted."""
    each, totals = np.arange(len(totals)), np.pad(totals, [(0, 0), (0, 1)], constant_values=np.inf)
    low, high = np.zeros(len(totals), int), np.full(len(totals), totals.shape[1] - 1)
    while (low < high).any():
        middle = np.minimum((low + high) // 2, totals.shape[1] - 2)
        # The running sum may have lost its last digits, which would take it off a step of the distribution.
        accepts = summation.tail(totals[each, middle] + 1e-12) > alpha * ROUNDING
        low, high = np.where(accepts, low, middle + 1), np.where(accepts, middle, high)
    return totals[each, high]


def _crossings(
    values: Floats, slopes: Floats, observed: Floats, tolerance: Floats, two_sided: bool, is_split: bool
) -> list[Ends]:
    """With u = δ − observed, an assignment's statistic is c − u · slope, and the observed one is −u.

    They are equal at u = −c / (1 − slope), and opposite at u = c / (1 + slope).
    """
    centre = observed[..., None]
    c = values - centre * slopes
    c[np.abs(c) <= tolerance[..., None]] = 0
    slopes = without_rounding(slopes)
    equal, is_absent = centre - c / (1 - slopes), np.isnan(values)
    if two_sided:
        opposite, is_steep = centre + c / (1 + slopes), np.abs(slopes) > 1
        always = np.isinf(values) | ((c == 0) & (np.abs(slopes) >= 1))
        left, right = np.minimum(equal, opposite), np.maximum(equal, opposite)
        start, stop = (
            (np.where(is_steep, -np.inf, left), np.where(is_steep, left, right)) if is_split else (left, right)
        )
    else:
        always = np.isinf(values) | ((c == 0) & (slopes == 1))
        start, stop = np.where(slopes > 1, -np.inf, equal), np.where(slopes > 1, equal, np.inf)
    start[always], stop[always] = -np.inf, np.inf
    start[is_absent] = stop[is_absent] = np.inf
    if not is_split:
        return [(start, stop)]
    return [(start, stop), (np.where(is_steep & ~always & ~is_absent, right, np.inf), np.full(c.shape, np.inf))]

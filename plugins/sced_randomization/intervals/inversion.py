"""Chooses how each interval is found."""

import math
from functools import cached_property, partial

import attrs
import numpy as np

from sced_randomization.additive_exact import AdditiveExact
from sced_randomization.combinations import SumsScores
from sced_randomization.intervals.halves import halved_ends
from sced_randomization.intervals.medians import REACH, median_stretches, score_range
from sced_randomization.intervals.retesting import BESIDE, FAR, outermost_accepted
from sced_randomization.intervals.stretches import SAME_SLOPE, Ends, Segments, Stretches
from sced_randomization.raw import Raw, is_halved, joint_sums
from sced_randomization.reference import Reference, part_of, subsets
from sced_randomization.statistics import MedianDifference
from sced_randomization.tails import ROUNDING, all_sums, hits_to_accept, pieces
from scedcore import Bools, CaseTests, Combination, Dataset, Flag, Floats, Ints, Invertible

#: An interval needs no more draws, and would hold several arrays of them.
MOST_DRAWS = 99_999
#: Up to so many joint assignments are listed. The second is for lines that are too steep for any other way.
_QUICKLY_LISTED, _MOST_LISTED = 2**16, 2**22
#: In tolerances for ties: how far the end of a stretch may be from its true place.
_SLACK = 8
_CONSERVATIVE = Flag.remark(
    True,
    "conservative interval",
    "the interval across cases may be a little wider than the test requires",
)
_SAMPLED = Flag.remark(True, "sampled interval", "the interval across cases rests on a sample of the assignments")


def has_interval(statistic: object) -> bool:
    return isinstance(statistic, Invertible | MedianDifference)


@attrs.define(slots=False)
class Inversion:
    """The intervals of one batch. They are found on the oriented scale of the tests, and given on the statistic's."""

    reference: Reference
    combination: Combination
    data: Dataset
    estimate: Floats
    tests: CaseTests
    alpha: float
    #: How the interval across cases departs from the exact inversion of its test, if it does.
    remark: Flag | None = attrs.field(default=None, init=False)

    def __attrs_post_init__(self) -> None:
        if self.reference.draws > MOST_DRAWS:
            fewer = attrs.evolve(self.reference, draws=MOST_DRAWS)
            is_same = fewer.counts == self.reference.counts
            tests = (
                attrs.evolve(self.tests, draws=MOST_DRAWS) if is_same else fewer.case_tests(self.data, self.estimate)
            )
            self.reference, self.tests = fewer, tests

    def of_cases(self) -> Ends:
        counts = np.array(self.tests.counts)
        lower, upper = np.empty((2, *self.estimate.shape))
        for count in np.unique(counts).tolist():
            cases = slice(None) if (counts == count).all() else np.flatnonzero(counts == count)
            own = self._stretches.part(slice(None), cases)
            lower[:, cases], upper[:, cases] = own.span(hits_to_accept(self.alpha, count))
        return self._finished(lower, upper, self.tests.tolerance)

    def across_cases(self, defined: Bools) -> Ends | None:
        """For one effect that all cases share. None if the combination is of an unknown kind."""
        combination = self.combination
        if not isinstance(combination, SumsScores | Raw):
            return None
        lower, upper = np.full((2, len(defined)), np.nan)
        for replicates, cases in subsets(defined):
            tests = part_of(self.tests, replicates, cases)
            if tests.link is not None and len(tests.counts) < defined.shape[1]:
                continue
            if isinstance(combination, SumsScores):
                ends = self._of_summation(combination, tests, replicates, cases)
            elif self._slopes is None:
                ends = self._by_bisection(replicates, cases)
            else:
                ends = self._of_joint_lines(tests, self._slopes[replicates][:, cases])
            lower[replicates], upper[replicates] = ends
        return self._finished(lower, upper, np.fmax.reduce(np.where(defined, self.tests.tolerance, np.nan), -1))

    @cached_property
    def _slopes(self) -> Floats | None:
        """(R, J, K): how much of an effect each schedule's statistic takes up. None if the statistic is not linear."""
        evaluator, data = self.reference.evaluator, self.data
        if not isinstance(evaluator.source, Invertible):
            return None
        effect = data.replace(outcome=np.where(data.observed, evaluator.source.unit_effect(data), np.nan))
        return self.reference.table(effect, evaluator.by_case, np.ones(self.estimate.shape))

    @cached_property
    def _stretches(self) -> Stretches:
        tests = self.tests
        if self._slopes is None:
            return median_stretches(self.reference, self.data, tests.observed)
        return Stretches.of_lines(tests.values, self._slopes, tests.observed, tests.tolerance, tests.two_sided)

    def _of_summation(
        self, combination: SumsScores, tests: CaseTests, replicates: Ints | slice, cases: Ints | slice
    ) -> Ends:
        depends_on_ties = isinstance(combination, AdditiveExact)
        tests = attrs.evolve(tests, alpha=self.alpha)
        summation = combination.summation(self._without_ties(tests, cases) if depends_on_ties else tests)
        stretches = self._stretches.part(replicates, cases)
        segments = stretches.across_cases(summation, np.array(tests.counts), tests.tolerance, self.alpha)
        if depends_on_ties and not stretches.is_merged:
            return self._retested(segments, np.arange(len(self.estimate))[replicates], cases)
        self.remark = _CONSERVATIVE if stretches.is_merged else self.remark
        return segments.hull()

    def _without_ties(self, tests: CaseTests, cases: Ints | slice) -> CaseTests:
        """Stand-in values with only the ties that hold at every δ: those of an assignment and its mirror image."""
        has_twins = self.reference.assignments.mirrored[0][cases] & ~np.array(tests.sampled)
        has_twins &= tests.two_sided and self.reference.evaluator.source.claims.symmetric
        values = np.where(np.isnan(tests.values), np.nan, np.arange(tests.values.shape[-1]) // (1 + has_twins[:, None]))
        return attrs.evolve(tests, values=values, tolerance=np.zeros(tests.tolerance.shape))

    def _retested(self, segments: Segments, replicates: Ints, cases: Ints | slice) -> Ends:
        units, ends = score_range(self.data)[replicates][:, cases].max(-1), segments.hull()
        is_empty = ends[0] == np.inf
        for side, own in zip((-1, 1), ends, strict=True):
            inside = np.where(np.isfinite(own), own - side * BESIDE * units, side * FAR * units)
            for r in np.flatnonzero(~self._accepts(replicates, cases, inside) & ~is_empty).tolist():
                accepts = partial(self._accepts_of_one, replicates[r], cases)
                end, is_found = outermost_accepted(segments.accepted_in(r), side, accepts, units[r])
                own[r], self.remark = end, self.remark if is_found else _CONSERVATIVE
        return ends

    def _accepts_of_one(self, replicate: int, cases: Ints | slice, effects: Floats) -> Bools:
        return self._accepts(np.full(len(effects), replicate), cases, effects, _SLACK)

    def _accepts(self, replicates: Ints, cases: Ints | slice, effects: Floats, slack: float = 0.0) -> Bools:
        """The test across cases of these replicates, each less one of the (oriented) effects."""
        found = []
        for piece in pieces(len(replicates), self.tests.values[0].size):
            tests = self._tests_without(replicates[piece], effects[piece, None], slack)
            found.append(self.combination.combine(part_of(tests, slice(None), cases)).p > self.alpha * ROUNDING)
        return np.concatenate(found)

    def _tests_without(self, replicates: Ints, effects: Floats, slack: float) -> CaseTests:
        """The cases' tests once the (R, 1) effects are subtracted."""
        reference, data = self.reference, self.data.replicates(replicates)
        statistic = reference.evaluator.source
        unit_effect = statistic.unit_effect(data) if isinstance(statistic, Invertible) else data.treated
        shifted = data.replace(outcome=data.outcome - reference.sign * effects[..., None] * unit_effect)
        estimate = self.estimate[replicates] - reference.sign * effects
        if self._slopes is None:
            values = reference.values(shifted, estimate)
        else:  # A linear statistic moves along its lines, so the schedules need not be listed again.
            values = self.tests.values[replicates]
            np.subtract(values, effects[..., None] * self._slopes[replicates], out=values, where=np.isfinite(values))
        # An effect is only known to within the tolerance, however little the scores vary once it is gone.
        least = slack * np.fmax.reduce(self.tests.tolerance[replicates], -1, keepdims=True)
        tolerance = np.maximum(reference.evaluator.tolerance(shifted, estimate), least)
        return attrs.evolve(reference.tests_of(values, estimate, tolerance), alpha=self.alpha)

    def _of_joint_lines(self, tests: CaseTests, slopes: Floats) -> Ends:
        cases, listed = len(tests.counts), math.prod(tests.counts) if is_halved(tests) else 0
        sides = (slopes, -slopes) if tests.two_sided else (slopes,)
        is_steep = any((np.fmax.reduce(side, -1).mean(-1) > 1 + SAME_SLOPE).any() for side in sides)
        if listed > _QUICKLY_LISTED and not is_steep:
            studies = zip(tests.values, slopes, tests.observed, tests.tolerance.sum(-1), strict=True)
            lower, upper = np.transpose(
                [halved_ends(*one, two_sided=tests.two_sided, alpha=self.alpha) for one in studies]
            )
            return lower, upper
        if listed > _MOST_LISTED:
            listed, self.remark = 0, _SAMPLED
        if tests.link is not None and tests.link.count <= tests.max_exact:
            count, hits = tests.link.count, hits_to_accept(self.alpha, tests.link.count)
        else:  # Where they are drawn, the observed assignment is one more, and always a hit.
            count = listed or tests.draws
            hits = hits_to_accept(self.alpha, listed) if listed else hits_to_accept(self.alpha, count + 1) - 1
        lower, upper = np.empty((2, len(slopes)))
        for piece in pieces(len(slopes), 4 * count):
            both = np.concatenate([tests.values[piece], slopes[piece]])
            if listed:
                sums = all_sums(both, tests.counts, range(cases))
            else:
                sums = np.concatenate(list(joint_sums(attrs.evolve(tests, values=both))), axis=1)
            values, own_slopes = np.split(sums / cases, 2)
            observed, tolerance = tests.observed[piece].mean(-1), tests.tolerance[piece].mean(-1)
            stretches = Stretches.of_lines(values, own_slopes, observed, tolerance, tests.two_sided)
            lower[piece], upper[piece] = stretches.span(hits)
        return lower, upper

    def _by_bisection(self, replicates: Ints | slice, cases: Ints | slice) -> Ends:
        """Under the difference in medians, p falls steadily on both sides of the estimate, searched together."""
        twice = np.tile(np.arange(len(self.estimate))[replicates], 2)
        side, centre = np.repeat([-1, 1], len(twice) // 2), self.tests.observed[twice][:, cases].mean(-1)
        high = 2 * REACH * score_range(self.data)[twice][:, cases].sum(-1)
        low = np.zeros(len(high)) if self.reference.two_sided else -high
        is_unbounded = self._accepts(twice, cases, centre + side * high)
        tolerance = np.maximum(self.tests.tolerance[twice][:, cases].max(-1), 1e-14 * high)
        while (high - low > tolerance).any():
            middle = (low + high) / 2
            is_inside = self._accepts(twice, cases, centre + side * middle)
            low, high = np.where(is_inside, middle, low), np.where(is_inside, high, middle)
        lower, upper = np.split(centre + side * np.where(is_unbounded, np.inf, low), 2)
        return lower, upper

    def _finished(self, lower: Floats, upper: Floats, tolerance: Floats) -> Ends:
        """On the statistic's own scale, and without the digits that the tolerance for ties has blurred."""
        decimals = -np.ceil(np.log10(np.fmax(16 * tolerance, 1e-290)))
        scale = np.where(tolerance > 0, 10.0**decimals, 1e9)
        lower, upper = (np.rint(end * scale) / scale + 0.0 for end in (lower, upper))
        upper = np.where(np.isfinite(upper) & np.isfinite(lower), np.maximum(lower, upper), upper)
        return (lower, upper) if self.reference.sign > 0 else (0.0 - upper, 0.0 - lower)

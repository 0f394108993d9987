"""Builds the distributions that the observed statistics are compared with."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from sced_randomization.evaluator import PIECE, Evaluator
from sced_randomization.tails import halves, hits, listed_p, sampled_test, sampling_error
from scedcore import (
    TINY,
    Assignments,
    Bools,
    CaseTests,
    Combination,
    Combined,
    Conditions,
    Dataset,
    Floats,
    InputError,
    Ints,
    Schedules,
)

#: Defaults for listing rather than sampling, each a few seconds' work: assignments × data rows for a statistic
#: with and without `tabulate`, schedules × cases held in memory, and joint assignments listed.
TABULATED_CELLS = 400_000_000
COMPUTED_CELLS = 20_000_000
HELD_VALUES = 20_000_000
JOINT_ASSIGNMENTS = 10_000_000
#: The most schedules × cases that the options may ask for. They take 2 GB.
MOST_VALUES = 250_000_000


@attrs.frozen(slots=False)
class Reference:
    assignments: Assignments
    evaluator: Evaluator
    alternative: str
    draws: int
    max_exact: int | None
    seed: int
    #: If given, a p-value across cases will only be compared with this level.
    decides_at: float | None = None

    @property
    def two_sided(self) -> bool:
        return self.alternative == "two_sided"

    @property
    def sign(self) -> int:
        """What a statistic is multiplied by, so that larger is more extreme."""
        return -1 if self.alternative == "less" else 1

    @property
    def across_cases(self) -> bool:
        return self.evaluator.source.claims.effect == "study"

    @property
    def samples_study(self) -> bool:
        """For a statistic across cases."""
        default = max(COMPUTED_CELLS // self.assignments.layout.session.size, self.draws)
        return self.assignments.count > (self.max_exact or default)

    @cached_property
    def samples_cases(self) -> tuple[bool, ...]:
        cases, rows = self.assignments.cases, self.assignments.layout.lengths.tolist()
        cells = COMPUTED_CELLS if self.evaluator.table is None else TABULATED_CELLS
        return tuple(
            self.assignments.independent
            and case.count > (self.max_exact or max(min(cells // n, HELD_VALUES // len(cases)), self.draws))
            for case, n in zip(cases, rows, strict=True)
        )

    @cached_property
    def counts(self) -> tuple[int, ...]:
        pairs = zip(self.assignments.cases, self.samples_cases, strict=True)
        return tuple(self.draws + 1 if sampled else case.count for case, sampled in pairs)

    @property
    def piece_size(self) -> int:
        """How many replicates to test at once."""
        cells = self.assignments.layout.session.size
        if self.across_cases:
            return PIECE // (cells * (self.draws if self.samples_study else self.assignments.count))
        each_schedule = cells if self.evaluator.table is None else len(self.counts)
        return PIECE // max(each_schedule * max(self.counts), cells)

    def floors(self, combination: Combination) -> tuple[Floats, float]:
        """The smallest attainable p for each case, and across cases."""
        assignments, drawn = self.assignments, 1 / (1 + self.draws)
        has_twins = self.evaluator.source.claims.symmetric and (self.two_sided or len(assignments.labels) > 2)
        cases, joint = assignments.smallest_p(two_sided=has_twins)
        if self.across_cases:
            return cases, drawn if self.samples_study else joint
        cases = np.where(self.samples_cases, drawn, cases)
        if len(cases) == 1:
            return cases, float(cases[0])
        listed = halves(self.counts)[2] if assignments.independent else assignments.count
        if any(self.samples_cases) or listed > (self.max_exact or JOINT_ASSIGNMENTS):
            joint = drawn
        return cases, max(combination.smallest_p(cases, joint), TINY)

    def oriented(self, values: Floats) -> Floats:
        """Centred on the null value, with larger more extreme. Undefined counts as extreme, which is safe."""
        if null := self.evaluator.source.claims.null:
            values = values - null
        if self.sign < 0:
            values = -values
        finite = np.isfinite(values)
        return values if finite.all() else np.where(finite, values, np.inf)

    def table(self, data: Dataset, evaluate: Callable[[Dataset, Conditions], Floats], observed: Floats) -> Floats:
        """(R, J, K): what `evaluate` gives for some cases under their schedules; NaN past a case's own count.

        A sampled case's draws come after its `observed` value, and are the same at every call.
        """
        counts, sampled = self.counts, self.samples_cases
        if len(counts) * max(counts) > MOST_VALUES:
            raise InputError(f"'draws' or 'max_exact' × the cases may be {MOST_VALUES:,} at most. Lower it.")
        values = np.empty((*observed.shape, max(counts)))
        for schedules, cases in self._groups(sampled):
            whole = len(cases) == len(counts)
            own, where = (data, slice(None)) if whole else (data.select(cases), cases)
            done = int(sampled[cases[0]])
            values[:, where, 0] = observed[:, where]
            for piece in self._schedules(schedules, own, sampled[cases[0]]):
                values[:, where, done : done + len(piece)] = evaluate(own, piece)
                done += len(piece)
            values[:, where, done:] = np.nan
        return values

    def values(self, data: Dataset, estimate: Floats) -> Floats:
        """(R, J, K): the oriented statistic under each case's schedules."""
        by_case = self.evaluator.by_case
        return self.table(data, lambda own, piece: self.oriented(by_case(own, piece)), self.oriented(estimate))

    def case_tests(self, data: Dataset, estimate: Floats) -> CaseTests:
        return self.tests_of(self.values(data, estimate), estimate, self.evaluator.tolerance(data, estimate))

    def tests_of(self, values: Floats, estimate: Floats, tolerance: Floats) -> CaseTests:
        observed, sampled = self.oriented(estimate), self.samples_cases
        p = listed_p(hits(values, observed, tolerance, self.two_sided), self.counts)
        return CaseTests(
            observed=observed,
            values=values,
            counts=self.counts,
            sampled=sampled,
            tolerance=tolerance,
            two_sided=self.two_sided,
            p=p,
            p_se=np.where(sampled, sampling_error(p, self.draws), 0) if any(sampled) else np.zeros(p.shape),
            link=self.assignments.link,
            seed=self.seed,
            draws=self.draws,
            max_exact=self.max_exact or JOINT_ASSIGNMENTS,
            alpha=self.decides_at,
        )

    def study_test(self, data: Dataset, estimate: Floats) -> tuple[Combined, Floats]:
        """The test of a statistic across cases, and its (R, K) values."""
        step = max(1, 2 * PIECE // data.layout.session.size)
        rng = np.random.default_rng([self.seed, 0, 1])  # Not the stream that `sced design` draws from.
        drawn = (self.assignments.draw(rng, min(step, self.draws - done)) for done in range(0, self.draws, step))
        pieces = drawn if self.samples_study else self.assignments.chunks(step)
        values = self.oriented(np.concatenate([self.evaluator.under(data, piece) for piece in pieces], axis=1))
        extreme = hits(values, self.oriented(estimate), self.evaluator.tolerance(data, estimate), self.two_sided)
        if not self.samples_study:
            return Combined(listed_p(extreme, self.assignments.count)), values
        return sampled_test(extreme, self.draws), values

    def _groups(self, sampled: tuple[bool, ...]) -> Iterator[tuple[Schedules, list[int]]]:
        """Listed cases that share their schedules go together. Sampled ones need draws of their own."""
        for schedules, cases in self.assignments.groups:
            yield from ((schedules, [j]) for j in cases) if sampled[cases[0]] else [(schedules, cases)]

    def _schedules(self, schedules: Schedules, data: Dataset, sampled: bool) -> Iterator[Conditions]:
        if not sampled:
            step = max(16, 4 * PIECE // data.layout.session.size)
            for done in range(0, schedules.count, step):
                yield schedules.take(np.arange(done, min(done + step, schedules.count)))
            return
        # Seeded by the case's name, so that the order of the cases does not matter.
        rng = np.random.default_rng([self.seed, *data.layout.cases[0].encode(errors="replace")])
        step = max(1, 4 * PIECE // data.layout.session.size)
        for done in range(0, self.draws, step):
            yield schedules.draw(rng, min(step, self.draws - done))


def subsets(defined: Bools) -> Iterator[tuple[Ints | slice, Ints | slice]]:
    """The replicates that have a statistic for the same cases, with those cases. `defined` is (R, J)."""
    if defined.all():
        yield slice(None), slice(None)
        return
    for kept in np.unique(defined[defined.any(1)], axis=0):
        yield np.flatnonzero((defined == kept).all(1)), np.flatnonzero(kept)


def part_of(tests: CaseTests, replicates: Ints | slice, cases: Ints | slice) -> CaseTests:
    if isinstance(cases, slice) and isinstance(replicates, slice):
        return tests
    fields = ("observed", "values", "tolerance", "p", "p_se")
    arrays: dict[str, Any] = {name: getattr(tests, name)[replicates][:, cases] for name in fields}
    counts, sampled = (tuple(np.array(each)[cases].tolist()) for each in (tests.counts, tests.sampled))
    return attrs.evolve(tests, **arrays, counts=counts, sampled=sampled)

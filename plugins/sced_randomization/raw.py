"""Marascuilo and Busk's test: the mean of the cases' statistics, over joint assignments."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from sced_randomization.lattice import POINTS, Lattice
from sced_randomization.tails import halves, hits, is_undecided, listed_p, pieces, sampled_test, share_outside
from scedcore import About, CaseTests, Combined, Floats, Ints

#: The most assignments, and assignments × cases, in hand at once.
_PICKS, _CELLS = 2**14, 2**22
#: With fewer assignments in the larger half of the cases, the exact count is the quicker.
_WORTH_A_LATTICE = 10_000
_CELLS_OF_A_LATTICE = 16 * POINTS


@attrs.frozen
class Raw:
    """Marascuilo and Busk's method: the mean over cases of the signed statistic, over joint assignments."""

    needs_independence = False
    about = About(title="Marascuilo and Busk's method")

    def combine(self, tests: CaseTests) -> Combined:
        observed, tolerance = tests.observed.sum(-1), tests.tolerance.sum(-1)
        link = tests.link
        if is_halved(tests):
            high = (np.abs(observed) if tests.two_sided else observed) - tolerance
            low = -high if tests.two_sided else np.full(len(high), -np.inf)
            share = _share_outside(tests, low, high)
            return Combined(np.maximum(share, 1 / math.prod(tests.counts)))
        extreme = np.asarray(sum(hits(sums, observed, tolerance, tests.two_sided) for sums in joint_sums(tests)))
        if link is not None and link.count <= tests.max_exact:
            return Combined(listed_p(extreme, link.count))
        return sampled_test(extreme, tests.draws)

    def smallest_p(self, cases: Floats, joint: float) -> float:
        return joint


def is_halved(tests: CaseTests) -> bool:
    """Whether all joint assignments are counted, by listing those of each half of the cases."""
    return tests.link is None and not any(tests.sampled) and halves(tests.counts)[2] <= tests.max_exact


def _share_outside(tests: CaseTests, low: Floats, high: Floats) -> Floats:
    """Where only the decision is wanted, a study that is clearly on one side of alpha needs no exact count."""
    if tests.alpha is None or halves(tests.counts)[2] < _WORTH_A_LATTICE:
        return share_outside(tests.values, tests.counts, low, high)
    share, is_open = np.empty(len(low)), np.empty(len(low), bool)
    for piece in pieces(len(low), _CELLS_OF_A_LATTICE * len(tests.counts)):
        lattice = Lattice.of(tests.values[piece], tests.counts)
        least, share[piece], most = (
            lattice.share_outside(low[piece] - margin, high[piece] + margin)
            for margin in (lattice.error, 0, -lattice.error)
        )
        is_open[piece] = is_undecided(least, most, tests.alpha)
    share[is_open] = share_outside(tests.values[is_open], tests.counts, low[is_open], high[is_open])
    return share


def joint_sums(tests: CaseTests) -> Iterator[Floats]:
    """(R, some): the sum over cases, under every linked assignment or under drawn ones."""
    by_case = np.ascontiguousarray(tests.values.transpose(1, 2, 0))
    step = max(1, 2**16 // len(tests.values))
    for picks in _picks(tests):
        for start in range(0, len(picks), step):
            chosen = picks[start : start + step].T
            sums = by_case[0].take(chosen[0], axis=0)
            for values, own in zip(by_case[1:], chosen[1:], strict=True):
                sums += values.take(own, axis=0)
            yield sums.T


def _picks(tests: CaseTests) -> Iterator[Ints]:
    link = tests.link
    listed = link is not None and link.count <= tests.max_exact
    total = link.count if link and listed else tests.draws
    rng = np.random.default_rng([tests.seed, 0, 1])
    step = max(1, min(_PICKS, _CELLS // len(tests.counts)))
    for start in range(0, total, step):
        index = np.arange(start, min(start + step, total))
        if link is not None:
            yield link.take(index) if listed else link.draw(rng, len(index))
        else:
            # A sampled case's values are draws already, each to be used once.
            yield np.where(
                tests.sampled, index[:, None] + 1, rng.integers(tests.counts, size=(len(index), len(tests.counts)))
            )

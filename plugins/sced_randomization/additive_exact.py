"""The sum of the cases' p-values against its own discrete distribution."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Self

import attrs
import numpy as np

from sced_randomization.combinations import Summation
from sced_randomization.tails import halves, is_undecided, pieces, share_outside
from scedcore import About, Bools, CaseTests, Combined, Floats, Ints

#: The most points in the distribution of the sum: the cases times the steps that p takes from 0 to 1.
MAX_LATTICE = 2**21
#: The steps to which p is rounded where neither a lattice nor a list holds the exact distribution.
ROUNDED_STEPS = 2**12
#: With fewer steps, or sums in a half, the exact distribution costs little more than a rough one.
_WORTH_A_ROUGH_LATTICE = 4 * ROUNDED_STEPS
#: Below this, the FFT's rounding would cost digits of p.
TILT_BELOW = 1e-6


@attrs.frozen
class AdditiveExact:
    """The sum of the cases' p-values, against its exact distribution over the assignments."""

    needs_independence = True
    about = About(title="the exact additive method")

    def combine(self, tests: CaseTests) -> Combined:
        return self.summation(tests).combined(tests)

    def summation(self, tests: CaseTests) -> Summation:
        null = _NullSum(*_tie_patterns(tests), np.array(tests.counts), _steps(tests))
        is_costly = (halves(tests.counts)[2] if null.steps is None else null.steps) > _WORTH_A_ROUGH_LATTICE
        tail = null.cdf if tests.alpha is None or not is_costly else null.deciding_cdf(tests.alpha)
        if (steps := null.steps) is None:
            return Summation(lambda p: p, tail)
        remark = None if steps == math.lcm(*tests.counts) else f"each p rounded to a multiple of 1/{steps}"
        return Summation(lambda p: np.rint(p * steps), tail, lambda p: steps, remark)

    def smallest_p(self, cases: Floats, joint: float) -> float:
        return float(cases.prod())


def _steps(tests: CaseTests) -> int | None:
    """The steps that p takes from 0 to 1 on a lattice, or None where listing the sums is the quicker."""
    cases, steps, listed = len(tests.counts), math.lcm(*tests.counts), halves(tests.counts)[2]
    if steps * cases > min(MAX_LATTICE, max(4 * listed, 2**12)) and listed <= tests.max_exact:
        return None
    return steps if steps * cases <= MAX_LATTICE else max(ROUNDED_STEPS, MAX_LATTICE // 8 // cases)


@attrs.frozen(eq=False, slots=False)
class _NullSum:
    """The distribution of the sum of the p-values over the assignments, in units of a step if there are `steps`."""

    patterns: Bools
    pattern_of: Ints
    counts: Ints
    steps: int | None

    def cdf(self, total: Floats) -> Floats:
        if self.steps is None:
            negated = -_p_values(self.patterns, self.counts)[self.pattern_of]
            return share_outside(negated, self.counts.tolist(), np.full(len(negated), -np.inf), -total - 1e-13)
        return _cdf(self._masses, self._cumulative, self.pattern_of, total.astype(int))

    def deciding_cdf(self, alpha: float) -> Callable[[Floats], Floats]:
        """One that is exact only near alpha. Elsewhere a rough lattice shows on which side of alpha it lies."""
        rough = np.pad(attrs.evolve(self, steps=ROUNDED_STEPS)._cumulative, [(0, 0), (1, 0)])
        # Each p is off by at most half a rough step, and by half of the exact lattice's step where that rounds too.
        error = len(self.counts) / 2 * (1 + ROUNDED_STEPS / (self.steps or np.inf)) + 1e-6

        def cdf(total: Floats) -> Floats:
            step = total * ROUNDED_STEPS / (self.steps or 1) + 1 + np.array([[-error], [0], [error]])
            least, p, most = rough[self.pattern_of, step.clip(0, rough.shape[1] - 1).astype(int)]
            is_open = is_undecided(least, most, alpha)
            if is_open.any():
                p[is_open] = (self if is_open.all() else self._of(is_open)).cdf(total[is_open])
            return p

        return cdf

    def _of(self, replicates: Bools) -> Self:
        used, pattern_of = np.unique(self.pattern_of[replicates], return_inverse=True)
        return attrs.evolve(self, patterns=self.patterns[used], pattern_of=pattern_of)

    @cached_property
    def _masses(self) -> Floats:
        assert self.steps is not None
        masses = np.empty((*self.patterns.shape[:2], self.steps + 1))
        for cases in pieces(len(self.counts), self.patterns[:, 0].size):
            masses[:, cases] = _shares(self.patterns[:, cases], self.counts[cases], self.steps)
        return masses

    @cached_property
    def _cumulative(self) -> Floats:
        return _convolve(self._masses).cumsum(-1)


def _tie_patterns(tests: CaseTests) -> tuple[Bools, Ints]:
    """The distinct (J, K) patterns of where a sorted value exceeds the one before, and each replicate's."""
    rises = np.empty(tests.values.shape, bool)
    for cases in pieces(len(tests.counts), rises[:, 0].size):
        ordered = np.abs(tests.values[:, cases]) if tests.two_sided else tests.values[:, cases].copy()
        ordered.sort()
        gaps = np.empty(ordered.shape)
        np.subtract(ordered.ravel()[1:], ordered.ravel()[:-1], out=gaps.ravel()[1:])  # One long loop is the quickest.
        gaps[..., 0] = np.inf
        rises[:, cases] = gaps > tests.tolerance[:, cases, None]
    if (rises == rises[0]).all():
        return rises[:1], np.zeros(len(rises), int)
    packed = np.packbits(rises.reshape(len(rises), -1), axis=1)
    _, first, pattern_of = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return rises[first], pattern_of


def _p_values(rises: Bools, counts: Ints) -> Floats:
    """(U, J, K): the p-value that each schedule would have had; NaN past a case's own count."""
    rank = np.arange(rises.shape[-1])
    below = np.maximum.accumulate(rises * rank, axis=-1)
    return np.where(rank < counts[:, None], (counts[:, None] - below) / counts[:, None], np.nan)


def _shares(rises: Bools, counts: Ints, steps: int) -> Floats:
    """(U, J, steps + 1): the share of each case's schedules whose p-value is nearest each step."""
    patterns, cases, longest = rises.shape
    row, below = np.divmod(np.flatnonzero(rises), longest)  # One entry for each run of tied values.
    count = np.tile(counts, patterns)[row]
    below_next = np.roll(below, -1)  # 0 after a case's last run, where the next case begins.
    tied = np.where(below_next > 0, below_next, count) - below
    cells = row * (steps + 1) + np.rint((count - below) / count * steps).astype(int)
    return np.bincount(cells, tied, patterns * cases * (steps + 1)).reshape(patterns, cases, -1) / counts[:, None]


def _cdf(masses: Floats, cumulative: Floats, pattern_of: Ints, totals: Ints) -> Floats:
    p = cumulative[pattern_of, np.minimum(totals, cumulative.shape[1] - 1)]
    small = np.flatnonzero(p < TILT_BELOW)
    if len(small):
        keys, key_of = np.unique(pattern_of[small] * cumulative.shape[1] + totals[small], return_inverse=True)
        step = max(1, MAX_LATTICE // cumulative.shape[1])
        parts = (np.divmod(keys[start : start + step], cumulative.shape[1]) for start in range(0, len(keys), step))
        p[small] = np.concatenate([_tilted_cdf(masses[pattern], total) for pattern, total in parts])[key_of]
    # The FFT's last digits would otherwise decide whether a p of exactly alpha rejects.
    scale = 10.0 ** (10 - np.floor(np.log10(np.maximum(p, 1e-290))))
    return np.rint(p * scale) / scale


def _tilted_cdf(masses: Floats, totals: Ints) -> Floats:
    """The far tail to full relative precision.

    Weighting each mass by exp(−θ·step) moves the bulk of the sum to the observed total, where the FFT is
    accurate; the weight is divided out afterwards.
    """
    lowest = (masses > 0).argmax(-1)
    above = np.maximum(np.arange(masses.shape[-1]) - lowest[..., None], 0)
    target = totals - lowest.sum(-1) + 0.5
    theta = np.zeros(len(masses))
    for _ in range(100):
        tilted = masses * np.exp(-theta[:, None, None] * above)
        norms = tilted.sum(-1)
        tilted /= norms[..., None]
        means = (tilted * above).sum(-1)
        variance = ((tilted * above**2).sum(-1) - means**2).sum(-1)
        excess = means.sum(-1) - target
        moving = excess > np.sqrt(variance.clip(0))
        if not moving.any():
            break
        theta += np.where(moving, excess / variance, 0)
    sums = _convolve(tilted)
    short = totals[:, None] - np.arange(sums.shape[1])
    possible = (short >= 0) & (short < target[:, None])
    tail = (sums * possible * np.exp(-theta[:, None] * np.abs(short))).sum(-1)
    return np.exp(np.log(tail) + theta * (target - 0.5) + np.log(norms).sum(-1))


def _convolve(masses: Floats) -> Floats:
    """(U, L): the distribution of the sum over cases. Many cases are halved, so that transforms stay short."""
    cases, points = masses.shape[1:]
    length = cases * (points - 1) + 1
    size = _quick_size(length)
    if cases <= 8:
        spectrum = np.fft.rfft(masses, size).prod(1)
    else:
        first, second = (np.fft.rfft(_convolve(half), size) for half in np.array_split(masses, 2, axis=1))
        spectrum = first * second
    return np.fft.irfft(spectrum, size)[:, :length]


def _quick_size(length: int) -> int:
    """A length no shorter than this one that has only small factors, as a quick Fourier transform needs.

    SciPy's `next_fast_len` does the same, but importing it takes longer than most tests do.
    """
    return min(odd << ((length - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15))

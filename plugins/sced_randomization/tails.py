"""Counting the values that are at least as extreme as the observed one."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from scedcore import Bools, Combined, Floats, Ints

SAMPLED = "sampled"
#: A p that equals alpha but for rounding rejects.
ROUNDING = 1 + 1e-9
#: The values in hand at once, where there may be many millions.
_AT_ONCE = 2**21
_FFT_ERROR = 1e-12


def pieces(count: int, cells_each: int) -> list[slice]:
    step = max(1, _AT_ONCE // max(cells_each, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def hits_to_accept(alpha: float, count: int) -> int:
    """The fewest hits among `count` that give a p above alpha."""
    return math.floor(alpha * count * ROUNDING) + 1


def is_undecided(least: Floats, most: Floats, alpha: float) -> Bools:
    """Where bounds on p, from a Fourier transform, leave open whether it is above alpha."""
    return (least - _FFT_ERROR <= alpha * ROUNDING) & (alpha <= most + _FFT_ERROR)


def hits(values: Floats, observed: Floats, tolerance: Floats, two_sided: bool) -> Ints:
    """Along the last axis of `values`. Ties count."""
    least = ((np.abs(observed) if two_sided else observed) - tolerance)[..., None]
    found = np.zeros(observed.shape, np.int64)
    for piece in pieces(values.shape[-1], observed.size):
        some = np.abs(values[..., piece]) if two_sided else values[..., piece]
        found += np.einsum("...k->...", some >= least, dtype=np.int64)
    return found


def sampling_error(p: Floats, draws: int) -> Floats:
    return np.sqrt(p * (1 - p) / draws)


def listed_p(extreme: Ints, count: int | tuple[int, ...]) -> Floats:
    """The observed assignment is among those listed, so it counts at least once."""
    return np.maximum(extreme, 1) / count


def sampled_test(extreme: Ints, draws: int) -> Combined:
    """The observed assignment joins the draws."""
    p = (1 + extreme) / (1 + draws)
    return Combined(p, sampling_error(p, draws), SAMPLED)


def halves(counts: Sequence[int]) -> tuple[list[int], list[int], int]:
    """Cases split so that the halves have about as many joint assignments, and the larger number."""
    sides: tuple[list[int], list[int]] = [], []
    sizes = [1, 1]
    for case in sorted(range(len(counts)), key=lambda j: -counts[j]):
        side = sizes[1] < sizes[0]
        sides[side].append(case)
        sizes[side] *= counts[case]
    return *sides, max(sizes)


def share_outside(values: Floats, counts: Sequence[int], low: Floats, high: Floats) -> Floats:
    """(R,): the share of all sums of one value from each case (R, J, K) that are ≤ low or ≥ high.

    Meet in the middle: list the sums of each half of the cases, and look one half up in the other.
    """
    first, second, larger = halves(counts)
    total = math.prod(counts)
    share = np.empty(len(values))
    step = max(1, 2**18 // larger)
    for start in range(0, len(values), step):
        listed = (_sorted_sums(values[start : start + step], counts, half) for half in (first, second))
        longer, shorter = sorted(listed, key=lambda sums: -sums.shape[1])
        for r, (table, keys) in enumerate(zip(longer, shorter[:, ::-1], strict=True), start):
            between = table.searchsorted(high[r] - keys).sum()
            if low[r] > -np.inf:
                between -= table.searchsorted(low[r] - keys, "right").sum()
            share[r] = (total - max(int(between), 0)) / total
    return share


def all_sums(values: Floats, counts: Sequence[int], cases: Iterable[int]) -> Floats:
    """(R, assignments): every sum of one value from each of these cases."""
    sums = np.zeros((len(values), 1))
    for j in cases:
        sums = (values[:, j, : counts[j], None] + sums[:, None]).reshape(len(values), -1)
    return sums


def _sorted_sums(values: Floats, counts: Sequence[int], cases: list[int]) -> Floats:
    sums = all_sums(values, counts, cases)
    sums.sort()
    return sums

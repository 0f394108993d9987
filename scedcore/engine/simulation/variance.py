"""The share of the variance in rejection rates that each factor explains (eta squared)."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from scedcore.model.arrays import Floats, Ints
from scedcore.storage.formats import Rows

_MOST_ROUNDS = 1_000


def variance_shares(rows: Rows, factors: Sequence[str]) -> list[dict[str, Any]]:
    """Main effects and two-way interactions, apart for the conditions with a true null and for the others."""
    groups: dict[tuple[str, str, str], list[Mapping[str, Any]]] = {}
    for row in rows:
        if row["rejection_rate"] is not None:
            rate = "null" if row["null"] else "power"
            analysis = row["analysis"] + (f", {row['contrast']}" if row["contrast"] else "")
            groups.setdefault((analysis, row["term"], rate), []).append(row)
    return [
        {"analysis": analysis, "term": term, "rate": rate, "factor": factor, "share": share}
        for (analysis, term, rate), group in groups.items()
        for factor, share in _shares(group, factors)
    ]


def _shares(rows: Rows, factors: Sequence[str]) -> Iterator[tuple[str, float]]:
    """Sequential sums of squares: what each term adds to a least-squares fit of those before it.

    In a full grid the order of the factors does not matter.
    """
    rates = np.array([row["rejection_rate"] for row in rows])
    if not np.ptp(rates):
        return
    varying = [name for name in factors if len({repr(row[name]) for row in rows}) > 1]
    left = rates - rates.mean()
    total, terms = left @ left, []
    for names in [*combinations(varying, 1), *combinations(varying, 2)]:
        terms.append(np.unique([repr([row[name] for name in names]) for row in rows], return_inverse=True)[1])
        before = left @ left
        left = _residuals(left, terms)
        yield " × ".join(names), max(float((before - left @ left) / total), 0.0)


def _residuals(values: Floats, terms: Sequence[Ints]) -> Floats:
    """Takes out each term's cell means in turn, until none are left. In a full grid one round does it."""
    for _ in range(_MOST_ROUNDS):
        before = values @ values
        for cell in reversed(terms):
            values = values - (np.bincount(cell, values) / np.bincount(cell))[cell]
        if before - values @ values <= 1e-12 * before or values @ values < 1e-20:
            break
    return values

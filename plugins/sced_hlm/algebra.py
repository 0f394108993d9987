"""Small matrices in large batches. Matrix axes come first, so that every operation runs along the batch.

Throughout the plugin, shapes count R replicates, J cases, T rows of a case, p fixed terms, m = p + 1 columns with the
outcome, and k covariance parameters. There are q random terms, which lie among the first z fixed ones.
"""

from typing import NamedTuple

import numpy as np

from scedcore import Floats

#: The most numbers in an array of one piece of a batch.
PIECE = 1_500_000
#: A column that keeps less than this share of its sum of squares, given the columns before it, is collinear with them.
COLLINEAR = 1e-11
#: Scores whose range is below this share of their size are one constant. Scaling would blow its rounding up.
_LAST_BITS = 1e-14


class Jet(NamedTuple):
    """A quantity with its first derivatives (k, ...) and second derivatives (k, k, ...) by k parameters."""

    value: Floats
    first: Floats
    second: Floats


def diagonal(matrix: Floats) -> Floats:
    return np.einsum("ii...->i...", matrix)


def quadratic_form(left: Floats, matrix: Floats, right: Floats) -> Floats:
    """left'·matrix·right, with the vectors along the first axis."""
    return np.einsum("b...,b...->...", np.einsum("a...,ab...->b...", left, matrix), right)


def cross_products(left: Floats, right: Floats) -> Floats:
    """Each case's left'·right, (R, J, m, m), from two sets of columns (m, R, J, T)."""
    return left.transpose(1, 2, 0, 3) @ right.transpose(1, 2, 3, 0)


def own_cross_products(columns: Floats) -> Floats:
    """Each case's W'W, (m, m, J, R), from its columns (m, R, J, T). Half of the entries mirror the others."""
    m, replicates, cases, _ = columns.shape
    products = np.empty((m, m, cases, replicates))
    for i in range(m):
        products[i, i:] = products[i:, i] = np.einsum("rjt,nrjt->njr", columns[i], columns[i:])
    return products


def standardize(outcome: Floats, axes: tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
    """The outcome mapped onto [−1, 1] over `axes`, with the centre and the unit. A constant becomes exactly 0."""
    low, high = np.fmin.reduce(outcome, axes, keepdims=True), np.fmax.reduce(outcome, axes, keepdims=True)
    centre, half_range = low / 2 + high / 2, high / 2 - low / 2
    varies = half_range > _LAST_BITS * np.abs(centre)
    unit = np.where(varies, half_range, 1.0)
    return (outcome - centre) * (varies / unit), centre.squeeze(axes), unit.squeeze(axes)


def sweep(matrix: Floats, least_pivots: Floats) -> tuple[Floats, Floats]:
    """The sweep operator: the symmetric [[A, B], [B', C]] becomes [[−A⁻¹, A⁻¹B], [B'A⁻¹, C − B'A⁻¹B]].

    It also gives A's pivots. `least_pivots` has an entry for each row of A, and a row whose pivot is no larger is left
    out, as a collinear regressor is. A negative pivot counts by its size, which makes an indefinite Hessian definite.
    """
    swept = matrix.copy()
    pivots = np.empty((len(least_pivots), *matrix.shape[2:]))
    for i, least in enumerate(least_pivots):
        pivots[i] = swept[i, i]
        size = np.abs(pivots[i])
        inverse = np.where(size > least, 1 / size, 0.0)
        row = swept[i] * inverse
        swept -= swept[i, :, None] * row
        swept[i] = swept[:, i] = row
        swept[i, i] = -inverse
    return swept, pivots


def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Ascending eigenvalues (q, R) and eigenvectors in columns (q, q, R). What is not finite counts as 0."""
    values, vectors = np.linalg.eigh(np.where(np.isfinite(matrix), matrix, 0.0).T)
    return values.T, np.ascontiguousarray(vectors.transpose(1, 2, 0))

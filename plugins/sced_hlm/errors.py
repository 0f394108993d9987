"""The errors within a case. Their covariance is σ²R, with AR(1) correlations ρ^gap, and variance τ under treatment.

R⁻¹ is tridiagonal. Two neighbouring measurements with correlation φ add φ²/(1 − φ²) to their diagonal entries and
−φ/(1 − φ²) between them, and each treated row is divided by √τ. So for the columns W = [X, y], W'R⁻¹W is a weighted
sum of a few fixed tables of cross-products, and the search for the parameters never returns to the rows.
"""

import math
from typing import Self

import attrs
import numpy as np

from sced_hlm.algebra import Jet, cross_products, own_cross_products
from sced_hlm.parameters import CovarianceStructure
from sced_hlm.spacing import lags_before
from scedcore import Bools, Dataset, Floats, InputError, Ints

#: The most numbers in an array of one study. A few such arrays make about 1 GB.
MAX_NUMBERS = 20_000_000


@attrs.frozen(eq=False)
class CaseRows:
    """Each case's measurements. Under AR(1) the blanks are moved to the end, so that neighbours are adjacent."""

    #: (m, R, J, T): W, with zeros where nothing was measured.
    columns: Floats
    #: (R, J, T)
    treated: Bools
    #: (R, J, T): the steps since the previous measurement, and 0 where there is none. None without AR(1).
    gap: Floats | None

    @classmethod
    def of(cls, data: Dataset, columns: Floats, autocorrelation: bool) -> Self:
        observed, treated = data.observed, data.treated & data.observed
        if not autocorrelation:
            return cls(columns, treated, None)
        session = data.layout.session[None]
        if (observed[..., 1:] > observed[..., :-1]).any():
            order = np.argsort(~observed, axis=-1, kind="stable")
            columns = np.take_along_axis(columns, order[None], -1)
            observed, treated = np.take_along_axis(observed, order, -1), np.take_along_axis(treated, order, -1)
            session = np.take_along_axis(session, order, -1)
        return cls(columns, treated, lags_before(session, data.layout) * observed)

    def take(self, replicates: Ints) -> Self:
        gap = None if self.gap is None else self.gap[replicates]
        return type(self)(self.columns[:, replicates], self.treated[replicates], gap)

    def linearized_curvature(self, values: Floats) -> tuple[Floats, Floats]:
        """The second derivatives of W'R⁻¹W and log|R| under AR(1), with those of R itself taken as 0.

        The expected information and Kenward and Roger's adjustment need them so. `values` holds ρ, and τ if there is
        one. Let R⁻¹ = L'L with L bidiagonal, U = LW, Nₐ = (∂ₐL)L⁻¹ and Fₐ = Nₐ + Nₐ'. The second derivatives are then
        (FₐU)'(F_bU) plus its transpose for W'R⁻¹W, and −tr(FₐF_b) for log|R|.
        """
        assert self.gap is not None
        rho, columns = values[0, :, None, None], self.columns
        before_last = _power(rho, self.gap - 1)
        phi, slope = np.where(self.gap > 0, rho * before_last, 0.0), self.gap * before_last
        innovation_sd = np.sqrt(1 - phi**2)
        # The diagonal and the subdiagonal of each ∂ₐL, as they act on rows that have variance 1.
        bands = [(phi * slope / innovation_sd**3, -slope / innovation_sd**3)]
        if len(values) > 1:
            tau = values[1, :, None, None]
            columns, log_sd_slope = columns / np.where(self.treated, np.sqrt(tau), 1.0), self.treated / (2 * tau)
            bands.append((-log_sd_slope / innovation_sd, phi * _previous(log_sd_slope) / innovation_sd))
        on, below = np.array(bands).swapaxes(0, 1)
        lagged = _previous(columns)
        whitened = (columns - phi * lagged) / innovation_sd
        images = []
        for own_on, own_below in zip(on, below, strict=True):
            solved = own_on * whitened + _following(own_below * whitened)
            for t in reversed(range(phi.shape[-1] - 1)):  # Back substitution with L'.
                solved[..., t] += phi[..., t + 1] * solved[..., t + 1]
            images.append(own_on * columns + own_below * lagged + innovation_sd * solved)
        half = np.array([[cross_products(a, b) for b in images] for a in images]).transpose(0, 1, 4, 5, 3, 2)
        trace = np.einsum("arjt,brjt->abr", on, on * (2 - phi**2) + phi * below)
        trace += np.einsum("arjt,brjt->abr", below, below + phi * on)
        return np.add(half, half.swapaxes(0, 1), order="C"), -2 * trace


@attrs.frozen(eq=False)
class CrossProducts:
    """The sufficient statistics: all that the likelihood needs of the data."""

    #: (m, m, J, R): each case's W'W.
    plain: Floats
    #: (R, 1 + 2·gaps, powers, m, m, J): sums over all rows, then over the ends of each gap, then across each gap. With
    #: phase variances they are split by the power of 1/√τ that they take: 0, 1 or 2. None if R is the identity.
    tables: Floats | None
    #: (gaps,): the distinct distances between neighbouring measurements. None without AR(1).
    gaps: Floats | None
    #: (gaps, R): how often each occurs.
    gap_counts: Floats
    #: (J,): each case's cluster, or None.
    clusters: Ints | None

    @classmethod
    def of(cls, rows: CaseRows, structure: CovarianceStructure, clusters: Ints | None) -> Self:
        columns = rows.columns
        gaps = None if rows.gap is None else np.union1d(rows.gap[rows.gap > 1], [1.0])
        if gaps is None and not structure.phase_variances:
            return cls(own_cross_products(columns), None, None, np.empty((0, columns.shape[1])), clusters)
        tables, gap_counts = _tabulate(rows, np.empty(0) if gaps is None else gaps, structure.phase_variances)
        plain = np.ascontiguousarray(np.moveaxis(tables[:, 0].sum(1), 0, -1))
        return cls(plain, tables, gaps, gap_counts, clusters)

    @property
    def measured(self) -> Floats:
        """Each case's number of measurements, (J, R)."""
        return self.plain[0, 0]

    @property
    def treated(self) -> Floats:
        """Each case's number of measurements under treatment, (J, R)."""
        return self.plain[1, 1]

    @property
    def usual_gap(self) -> Floats:
        """The median gap under AR(1), (R,)."""
        return np.asarray(self.gaps)[(2 * self.gap_counts.cumsum(0) >= self.gap_counts.sum(0)).argmax(0)]

    def take(self, replicates: Ints) -> Self:
        plain, gap_counts = self.plain.take(replicates, -1), self.gap_counts.take(replicates, -1)
        tables = None if self.tables is None else self.tables[replicates]
        return type(self)(plain, tables, self.gaps, gap_counts, self.clusters)

    def weighted(self, values: Floats) -> tuple[Jet, Jet]:
        """Each case's W'R⁻¹W, and the sum of log|R|. `values` (k, R) holds ρ, τ, both or neither."""
        k, replicates = values.shape
        logdet = Jet(np.zeros(replicates), np.zeros((k, replicates)), np.zeros((k, k, replicates)))
        if self.tables is None:
            return Jet(self.plain, np.empty((0, *self.plain.shape)), np.empty((0, 0, *self.plain.shape))), logdet
        # A table's weight is a function of ρ times one of τ. Each factor comes with its first and second derivative.
        by_rho = by_tau = np.ones((1, 1, replicates))
        orders = []
        if self.gaps is not None:
            by_rho, of_gap = _ar1_weights(values[0], self.gaps[:, None])
            logdet.value[:], logdet.first[0], logdet.second[0, 0] = (of_gap * self.gap_counts).sum(1)
            orders.append((1, 0))
        if self.tables.shape[2] > 1:
            tau, power, treated = values[-1], np.array([[0.0], [-0.5], [-1.0]]), self.treated.sum(0)
            by_tau = np.array([tau**power, power * tau ** (power - 1), power * (power - 1) * tau ** (power - 2)])
            logdet.value[:] += treated * np.log(tau)
            logdet.first[-1], logdet.second[-1, -1] = treated / tau, -treated / tau**2
            orders.append((0, 1))
        wanted = [(0, 0), *orders, *((a + c, b + d) for a, b in orders for c, d in orders)]
        weights = np.array([by_rho[a, :, None] * by_tau[b] for a, b in wanted]).reshape(len(wanted), -1, replicates)
        sums = weights.transpose(2, 0, 1).copy() @ self.tables.reshape(replicates, weights.shape[1], -1)
        sums = sums.reshape(replicates, -1).T.copy().reshape(len(wanted), *self.plain.shape)
        return Jet(sums[0], sums[1 : k + 1], sums[k + 1 :].reshape(k, k, *self.plain.shape)), logdet


def _tabulate(rows: CaseRows, gaps: Floats, phase_variances: bool) -> tuple[Floats, Floats]:
    """The `tables` and `gap_counts` of `CrossProducts`."""
    m, replicates, cases, _ = rows.columns.shape
    parts = [rows.columns * ~rows.treated, rows.columns * rows.treated] if phase_variances else [rows.columns]
    shape = 1 + 2 * len(gaps), 2 * len(parts) - 1, m, m, cases
    if math.prod(shape) > MAX_NUMBERS:
        raise InputError(
            f"{len(gaps)} different distances between measurements are too many for this model to fit in "
            "memory. Use fewer moderators, or count the sessions in a coarser unit."
        )
    tables, gap_counts = np.zeros((replicates, *shape)), np.empty((len(gaps), replicates))
    by_case = tables.transpose(1, 2, 0, 5, 3, 4)
    for i, part in enumerate(parts):
        by_case[0, 2 * i] = cross_products(part, part)
    for g, gap in enumerate(gaps):
        after_gap = (rows.gap == gap).astype(float)
        gap_counts[g] = after_gap.sum((1, 2))
        for i, part in enumerate(parts):
            by_case[1 + g, 2 * i] = cross_products(part * (after_gap + _following(after_gap)), part)
            later = (part * after_gap)[..., 1:]
            for k, earlier in enumerate(parts):
                across = cross_products(later, earlier[..., :-1])
                by_case[1 + g + len(gaps), i + k] += across + across.swapaxes(2, 3)
    return tables, gap_counts


def _ar1_weights(rho: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    """The tables' weights (3, 1 + 2·gaps, R) and each gap's log(1 − φ²) (3, gaps, R), by order of derivative in ρ."""
    phi = _power(rho, gaps)
    phi_first, phi_second = gaps * _power(rho, gaps - 1), gaps * (gaps - 1) * _power(rho, gaps - 2)
    square = phi**2
    e = 1 / (1 - square)
    # φ²/(1 − φ²), −φ/(1 − φ²) and log(1 − φ²), with their derivatives by φ.
    value = np.array([square * e, -phi * e, -np.log(e)])
    first = np.array([2 * phi * e, -(1 + square) * e, -2 * phi]) * e
    second = np.array([(2 + 6 * square) * e, -2 * phi * (3 + square) * e, -2 * (1 + square)]) * e**2
    ends, across, logs = np.stack([value, first * phi_first, second * phi_first**2 + first * phi_second], 1)
    all_rows = np.zeros((3, 1, len(rho)))
    all_rows[0] = 1
    return np.concatenate([all_rows, ends, across], 1), logs


def _power(base: Floats, whole: Floats) -> Floats:
    """A negative exponent counts as 0: it occurs only beside a factor of 0."""
    return base ** np.maximum(whole, 0)


def _previous(values: Floats) -> Floats:
    shifted = np.zeros(values.shape)
    shifted[..., 1:] = values[..., :-1]
    return shifted


def _following(values: Floats) -> Floats:
    shifted = np.zeros(values.shape)
    shifted[..., :-1] = values[..., 1:]
    return shifted

"""The column of the gradual-effects model, and the search for the delay ω that fits each series best."""

from typing import NamedTuple

import numpy as np

from sced_glmm import irls
from sced_glmm.batches import iterate, take
from sced_glmm.links import Link
from sced_glmm.series import RegressionSeries
from scedcore import Bools, Dataset, Floats, Ints

#: At 1 the effect would grow by the same amount for ever, and the formula would be 0 / 0.
LONGEST_DELAY = 0.9999
_GRID = np.append(np.linspace(0, 0.9, 10), [0.96, LONGEST_DELAY])
_MOST_PASSES = 60


class TreatmentHistory(NamedTuple):
    #: (N, T) whether each row is treated, and whether the unlisted sessions before it were.
    treated: Bools
    treated_between: Bools
    #: (N, T) the sessions since the row before.
    lags: Floats
    #: (N,) m, the sessions of treatment after which the effect is stated.
    horizon: Floats


def lags_of(data: Dataset) -> Floats:
    """(J, T) the sessions since the row before; with dates, in the usual time between them."""
    session = data.layout.session
    return data.layout.lags(
        np.diff(session, prepend=session[:, :1] - data.layout.step[:, None]), data.layout.step[:, None]
    )


def longest_treatment(data: Dataset) -> Floats:
    """(R, J) the sessions from the start of a treatment phase to its last measurement, at most."""
    clock = lags_of(data).cumsum(-1)
    begun = np.maximum.accumulate(np.where(data.layout.phase_begins(data.treated), clock, 1), axis=-1)
    return np.where(data.treated & data.observed, clock - begun + 1, 0).max(-1)


def schedule_of(data: Dataset, horizon: Floats) -> TreatmentHistory:
    """A phase goes on through unlisted sessions until the next begins, unless a left-out condition stood there."""
    between = np.zeros(data.treated.shape, bool)
    between[..., 1:] = data.treated[..., :-1]
    if data.layout.breaks is not None:
        between &= ~data.layout.breaks
    (count, cases, rows), lags = data.treated.shape, lags_of(data)
    return TreatmentHistory(
        data.treated.reshape(-1, rows), between.reshape(-1, rows), np.tile(lags, (count, 1)), np.repeat(horizon, cases)
    )


def build_up(schedule: TreatmentHistory, delay: Floats) -> Floats:
    """(..., N, T) the column (1 − ω) / (1 − ωᵐ) · Σ ω^(t − s) · treated_s over s ≤ t, for delays (..., N)."""
    omega = delay[..., None]
    kept = omega**schedule.lags
    column = schedule.treated_between * (omega - kept) + schedule.treated * (1 - omega)
    for t in range(1, column.shape[-1]):
        column[..., t] += kept[..., t] * column[..., t - 1]
    return column / (1 - omega ** schedule.horizon[:, None])


def columns_at(series: RegressionSeries, schedule: TreatmentHistory, delay: Floats) -> Floats:
    """(N, 3, T) ones, the build-up, and its derivative in ω, with zeros for blanks."""
    below, here, above = build_up(schedule, delay + np.array([[-1e-5], [0], [1e-5]]))
    return np.stack([np.ones_like(here), here, (above - below) / 2e-5], 1) * (series.size > 0)[:, None]


def regress(link: Link, series: RegressionSeries, column: Floats, tolerance: float = 1e-7) -> tuple[irls.Fit, Bools]:
    """The regression on one build-up column."""
    columns = np.stack([np.ones_like(column), column], 1) * (series.size > 0)[:, None]
    regression = irls.Regression(series.scores, series.size, columns, np.zeros((len(column), 1)))
    return irls.fit(link, regression, series.start, tolerance)


class _Bracket(NamedTuple):
    """Two delays with the best between them, and the slope of the profile likelihood at each."""

    newer: Floats
    newer_slope: Floats
    older: Floats
    older_slope: Floats
    #: (N, T) the linear predictor at the newer one.
    predictor: Floats


class _Searched(NamedTuple):
    #: The places of the series that are still being searched.
    places: Ints


def best_delay(link: Link, series: RegressionSeries, schedule: TreatmentHistory) -> Floats:
    """(N,) the best point of a grid, refined towards the neighbour on its uphill side by the Illinois method."""

    def slope_at(delay: Floats, places: Ints, start: Floats) -> tuple[Floats, Floats]:
        own = take(series, places)._replace(start=start)
        columns = columns_at(own, take(schedule, places), delay)
        fit, _ = regress(link, own, columns[:, 1], tolerance=1e-5)
        residuals = own.size * (own.scores - link.mean_and_slope(fit.predictor)[0])
        return fit.coefficients[:, 1] * np.vecdot(residuals, columns[:, 2]), fit.predictor

    def illinois(searched: _Searched, now: _Bracket) -> tuple[_Bracket, Bools]:
        delay = now.newer - now.newer_slope * (now.newer - now.older) / (now.newer_slope - now.older_slope)
        slope, predictor = slope_at(delay, searched.places, now.predictor)
        crossed = slope * now.newer_slope < 0
        older = np.where(crossed, now.newer, now.older), np.where(crossed, now.newer_slope, now.older_slope / 2)
        return _Bracket(delay, slope, *older, predictor), ~(np.abs(delay - now.newer) > 1e-7)

    everyone = np.arange(len(series.scores))
    columns = build_up(schedule, np.repeat(_GRID[:, None], len(everyone), 1))
    fits = [regress(link, series, column, tolerance=1e-2)[0] for column in columns]
    likelihood = np.array([irls.likelihood(link, series.scores, series.size, fit.predictor) for fit in fits])
    rounding = 1e-12 * (np.abs(likelihood[0]) + np.vecdot(series.size, np.abs(series.scores)))
    # Of delays that fit equally well, the shortest.
    best = (likelihood >= np.fmax.reduce(likelihood) - rounding).argmax(0)
    slope, predictor = slope_at(_GRID[best], everyone, series.start)
    neighbour = _GRID[(best + np.where(slope > 0, 1, -1)).clip(0, len(_GRID) - 1)]
    bracket = _Bracket(_GRID[best], slope, neighbour, slope_at(neighbour, everyone, series.start)[0], predictor)
    inside = np.flatnonzero((slope * bracket.older_slope < 0) & (np.ptp(likelihood, axis=0) > rounding))
    bracket.newer[inside] = iterate(illinois, _Searched(inside), take(bracket, inside), _MOST_PASSES)[0].newer
    return bracket.newer

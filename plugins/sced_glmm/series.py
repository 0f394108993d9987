"""What `glm` and `gradual` share: a quasi-likelihood regression for each of the N = R · J series."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sced_glmm import irls
from sced_glmm.ends import all_at_one_end, stays_at_an_end, with_half_an_event
from sced_glmm.links import LOGIT, Link
from sced_glmm.scores import NOMINAL_TRIALS, Scores
from scedcore import Bools, Context, Dataset, Flag, Floats, Term, in_pieces, wald_test

_CELLS_AT_ONCE = 2**15


class RegressionSeries(NamedTuple):
    #: (N, T) as in `Scores`.
    scores: Floats
    size: Floats
    #: (N, 2, T) the measured sessions of baseline and of treatment, and (N, 2) whether they all lie at one end.
    conditions: Bools
    at_an_end: Bools
    #: (N, T) the linear predictor at each condition's mean, kept finite.
    start: Floats
    #: (N,) the dispersion of plain Poisson or binomial scores, or a guess at it where the events are unknown.
    plain_dispersion: Floats


def for_each_series(analyse: Callable[[Dataset], Sequence[Term]], data: Dataset) -> Sequence[Term]:
    """(R, J) terms from a function that gives (N,) terms."""

    def shaped(piece: Dataset) -> list[Term]:
        return [term.reshaped(piece.outcome.shape[:2]) for term in analyse(piece)]

    return in_pieces(shaped, data, _CELLS_AT_ONCE // data.layout.session.size)


def series_of(read: Scores) -> tuple[RegressionSeries, list[Flag]]:
    """The series, and what rules some of them out before they are fitted."""
    link, data, rows = read.link, read.data, read.values.shape[-1]
    scores, size = read.values.reshape(-1, rows), read.size.reshape(-1, rows)
    observed, treated = data.observed.reshape(-1, rows), data.treated.reshape(-1, rows)
    conditions = np.stack([observed & ~treated, observed & treated], 1)
    sizes, events = (np.einsum("nct,nt->nc", conditions, values) for values in (size, size * scores))
    at_an_end = stays_at_an_end(link, scores[:, None], conditions)
    overall = events.sum(1, keepdims=True) / sizes.sum(1, keepdims=True)
    levels = link.predictor(np.where(at_an_end, (events / sizes + overall) / 2, events / sizes))
    if link is LOGIT:
        plain = np.full(len(scores), 1 if read.sizes_known else 1 / NOMINAL_TRIALS)
    else:
        plain = np.where(scores > 0, scores * size, 1).min(-1).clip(max=1)
    flags = [
        *(flag.at(np.ravel(flag.where)) for flag in read.flags),
        Flag.undefined(sizes[:, 0] == 0, "no baseline measurement"),
        Flag.undefined(sizes[:, 1] == 0, "no treatment measurement"),
        *all_at_one_end(link, overall[:, 0]),
    ]
    return RegressionSeries(
        scores, size, conditions, at_an_end, np.where(treated, levels[:, 1:], levels[:, :1]), plain
    ), flags


def pearson_dispersion(
    link: Link, series: RegressionSeries, columns: Floats, predictor: Floats, separated: Bools
) -> Floats:
    """(N,) χ² over its degrees of freedom; NaN without any.

    Separated sessions are fitted exactly whatever the dispersion, so they do not count. A series that has some is never
    taken as less variable than plain Poisson or binomial scores, since its estimates then depend on the dispersion.
    """
    mean, slope = link.mean_and_slope(predictor)
    size = series.size * ~separated
    chi2 = np.vecdot(size, (series.scores - mean) ** 2 / slope)
    # What is left of a perfect fit is rounding.
    chi2[chi2 < 1e-14 * np.vecdot(size, slope)] = 0
    df = np.count_nonzero(size, axis=-1) - columns.any(-1).sum(-1)
    if (some := separated.any(-1)).any():
        df[some] = np.count_nonzero(size[some], axis=-1) - irls.rank(columns[some] * ~separated[some, None])
    dispersion = chi2 / np.where(df > 0, df, np.nan)
    return np.where(some, np.fmax(dispersion, series.plain_dispersion), dispersion)


def corrected(link: Link, series: RegressionSeries, separated: Bools, dispersion: Floats) -> RegressionSeries:
    """The series with its separated scores moved off their end."""
    size = series.size / dispersion[:, None]
    return series._replace(scores=with_half_an_event(link, series.scores, size, separated, (1,)))


def tested(name: str, estimate: Floats, se: Floats, df: Floats | None, context: Context, flags: list[Flag]) -> Term:
    if not context.inference:
        return Term(name, estimate, flags=flags)
    se = np.where(se > 0, se, np.nan)
    exact = Flag.remark(np.isnan(se), "no SE: the model fits every measurement exactly", _EXACT)
    return wald_test(name, estimate, se, df, context.alpha, [*flags, exact])


_EXACT = "the model fitted every score exactly, so there is no test or interval"

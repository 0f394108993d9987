"""Caveats for a method that assumes no trend, no autocorrelation or sessions of one length, where the data differ."""

from collections.abc import Sequence

import attrs
import numpy as np

from scedcore.contracts.claims import Claims
from scedcore.contracts.protocols import Dataset
from scedcore.model.arrays import Bools, Floats, masked_mean
from scedcore.model.result import Flag, Term

#: The normal quantiles for 5%: two-sided for a trend, and one-sided for autocorrelation.
_TREND_Z, _AUTOCORRELATION_Z = 1.96, 1.645
_TREND = (
    "trend",
    "the scores show a trend within phases, which this method does not allow for, so a difference between the "
    "conditions need not be due to the treatment",
)
_AUTOCORRELATION = (
    "autocorrelated",
    "successive scores are correlated, which this method does not allow for, so the result is less certain than it "
    "appears",
)
_UNEQUAL_LENGTHS = (
    "unequal session lengths",
    "sessions were longer in one condition, which this method does not allow for, so a difference in counts need not "
    "be one in rates",
)
#: The ratio of the conditions' mean session lengths from which it matters.
_LONGER = 1.1


@np.errstate(all="ignore")
def with_cautions(terms: Sequence[Term], claims: Claims, data: Dataset) -> list[Term]:
    """The terms of one study, with a remark on each effect whose method has a known limit that the data show."""
    terms = _with_unequal_lengths(terms, claims, data)
    if not {"trend", "autocorrelated"} & set(claims.known_limits):
        return terms
    trend, autocorrelation = _z_scores(data, detrend="trend" not in claims.known_limits)
    cautioned = []
    for term in terms:
        flags = list(term.flags)
        if _is_effect(term, claims) and "trend" in claims.known_limits:
            flags.append(Flag.remark(_shown(trend, _TREND_Z, term) | _shown(-trend, _TREND_Z, term), *_TREND))
        has_inference = term.lower is not None or term.p_value is not None
        if _is_effect(term, claims) and has_inference and "autocorrelated" in claims.known_limits:
            flags.append(Flag.remark(_shown(autocorrelation, _AUTOCORRELATION_Z, term), *_AUTOCORRELATION))
        cautioned.append(attrs.evolve(term, flags=flags))
    return cautioned


def _is_effect(term: Term, claims: Claims) -> bool:
    return term.name == "effect" or claims.estimands.get(term.name, "").endswith(("ratio", "difference"))


def _with_unequal_lengths(terms: Sequence[Term], claims: Claims, data: Dataset) -> list[Term]:
    if claims.uses_minutes or claims.conditions == "all" or data.minutes is None or data.scale != "count":
        return list(terms)
    timed = data.observed[0] & np.isfinite(data.minutes)
    baseline, treatment = (masked_mean(data.minutes, timed & own) for own in (~data.treated[0], data.treated[0]))
    log_ratio = np.log(treatment / baseline)
    of_cases = np.abs(log_ratio[None]) > np.log(_LONGER)
    across = np.abs(masked_mean(log_ratio, np.isfinite(log_ratio))[None]) > np.log(_LONGER)
    return [
        attrs.evolve(term, flags=[*term.flags, Flag.remark(of_cases if term.per_case else across, *_UNEQUAL_LENGTHS)])
        if _is_effect(term, claims)
        else term
        for term in terms
    ]


def _shown(z: Floats, critical: float, term: Term) -> Bools:
    """One short series shows little, so the cases' z-scores (J,) are also pooled, by Stouffer's method."""
    pooled = np.nansum(z) / np.sqrt(np.isfinite(z).sum()) > critical
    if not term.per_case:
        return np.array([pooled])
    return ((z > critical) | (pooled & (z > 0)))[None]


def _z_scores(data: Dataset, *, detrend: bool) -> tuple[Floats, Floats]:
    """For each case, (J,): of the slope that its phases share, and of the lag-1 autocorrelation within them.

    With `detrend`, the autocorrelation is that about each phase's own line. Conditions that take turns are balanced
    over time, so a trend is no threat there.
    """
    layout, measured = data.layout, data.observed[0]
    case = np.nonzero(measured)[0]
    within_case = np.where(data.alternates[0, :, None], data.condition[0], data.phase[0])[measured]
    phase = np.unique(case * (within_case.max(initial=0) + 1) + within_case, return_inverse=True)[1]

    def by_case(values: Floats) -> Floats:
        return np.bincount(case, values, len(layout.cases)).astype(float)

    def centred(values: Floats) -> Floats:
        return values - (np.bincount(phase, values) / np.bincount(phase))[phase]

    scores, session = data.outcome[0, measured], layout.session[measured]
    y, time = centred(scores), centred(session)
    y[np.abs(y) <= 1e-12 * np.abs(scores)] = 0
    count, phases = by_case(np.ones(len(y))), by_case(1 / np.bincount(phase)[phase])
    correlation = (by_case(time * y) / np.sqrt(by_case(time**2) * by_case(y**2))).clip(-0.9999, 0.9999)
    trend = np.arctanh(correlation) * np.sqrt(count - phases - 2)

    if detrend:
        y = y - time * np.nan_to_num(np.bincount(phase, time * y) / np.bincount(phase, time**2))[phase]
    lags = layout.lags(np.diff(session, prepend=session[:1]), layout.step[case])
    paired = (lags == 1) & (np.diff(case, prepend=-1) == 0)
    pairs = by_case(paired + 0.0)
    lag_one = by_case(y * np.roll(y, 1) * paired) / pairs / (by_case(y**2) / count)
    # Each fitted coefficient lowers the autocorrelation of independent scores by about 1 / n.
    bias = phases * (2 if detrend else 1) / count
    return np.where(data.alternates[0], np.nan, trend), (lag_one + bias) * np.sqrt(pairs)

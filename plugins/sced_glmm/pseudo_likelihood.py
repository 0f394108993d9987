"""Restricted pseudo-likelihood (Wolfinger and O'Connell, 1993), with moment estimates of the errors' parameters.

About the current fit, the working response z = η + (y − μ) / (dμ/dη) follows a linear mixed model. Its errors have
the family's variance, and correlate ρᵈ at a distance of d steps. Each pass solves that model, and then moves

- G by a scoring step towards its REML estimate,
- the overdispersion α until the squared Pearson residuals are as large as the model expects, and
- ρ until their lag-1 autocorrelation is what the model expects.

"Expects" allows for the residuals' leverage, which otherwise biases α and ρ downwards in short series.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sced_glmm.batches import diagonal, flattened, iterate, times
from sced_glmm.ends import with_half_an_event
from sced_glmm.hierarchy import Covariances, Hierarchy, Means
from sced_glmm.links import LOGIT, safe_share
from sced_glmm.studies import ModelStructure, Studies
from scedcore import Bools, Floats

MOST_PASSES = 300
#: G, α and ρ move in so many passes at most. Where the data cannot tell them apart, they would circle for ever.
MOVING_PASSES = 160, 80, 40
#: In standard errors.
TOLERANCE = 5e-4
MOST_AUTOCORRELATION = 0.9
#: Where a session's Poisson or binomial variance is less than this, its correlations shrink with its SD.
RARE = 0.25
#: An SD of 10 on the scale of the link spans all of a scale. Cases that stay at its ends could push G on without end.
MOST_VARIANCE = 100.0
#: With more weight on one session, rounding would swamp the variances between cases.
MOST_WEIGHT = 1e7


class Estimates(NamedTuple):
    #: (R, J, T) η, with each case's random terms.
    predictor: Floats
    #: (R, levels, q, q) G
    covariances: Floats
    #: (R,) α and ρ
    overdispersion: Floats
    autocorrelation: Floats


class WorkingModel:
    """The linear mixed model about these estimates, with every session in units of its error's SD."""

    def __init__(self, model: ModelStructure, studies: Studies, at: Estimates):
        mean, slope = model.link.mean_and_slope(at.predictor)
        excess = model.excess(studies.size, mean)
        inflation = 1 + at.overdispersion[:, None, None] * excess
        size, scores = studies.size / inflation, studies.scores
        if studies.separated.any():
            scores = with_half_an_event(model.link, scores, size, studies.separated, model.sharing)
        weight = np.minimum(size * slope, MOST_WEIGHT)
        #: (R, J, T) the derivative of each session's log variance in α.
        self.log_variance_slope = excess / inflation
        #: (R, J, T) how much each residual tells about the errors. Where few events are expected, nearly all squares
        #: are small and a few are huge: their variance is about 2 + 1 / weight, against 2 for normal errors.
        self.reliability = weight / (weight + 0.5) * ~studies.separated
        #: (R, J, p + 1, T) the columns, then z.
        self.rows = np.concatenate([studies.columns, (at.predictor + (scores - mean) / slope)[:, :, None]], 2)
        self.rows *= np.sqrt(weight)[:, :, None]
        #: (R, J, T) each error's correlation with the one before.
        self.carried = np.zeros(weight.shape)
        whitened = self.rows
        if at.autocorrelation.any():
            # A rare event cannot correlate much with anything. If it could, its huge residual would upset the fit.
            reach = np.minimum(studies.size * slope / RARE, 1)
            self.carried = at.autocorrelation[:, None, None] ** studies.lags * np.sqrt(reach * previous(reach))
            whitened = self.rows - self.carried[:, :, None] * previous(self.rows)
            whitened *= 1 / np.sqrt(1 - self.carried**2)[:, :, None]
        products = whitened[:, :, :-1] @ whitened.mT
        self.precision, self.vector = products[..., :-1], products[..., -1]


class Solved(NamedTuple):
    at: Estimates
    working: WorkingModel
    hierarchy: Hierarchy
    means: Means
    spread: Covariances


def solve(model: ModelStructure, studies: Studies, at: Estimates, working: WorkingModel | None = None) -> Solved:
    """The working model's coefficients and their errors. A `working` model can serve again where only G differs."""
    working = working or WorkingModel(model, studies, at)
    hierarchy = Hierarchy(model.nesting, working.precision, at.covariances, studies.included)
    return Solved(at, working, hierarchy, hierarchy.means(working.vector), hierarchy.covariances())


def previous(values: Floats) -> Floats:
    """Each session's predecessor on the last axis. A first session gets another case's, and so must have no weight."""
    flat = values.reshape(-1)
    return np.concatenate([flat[-1:], flat[:-1]]).reshape(values.shape)


class Equation(NamedTuple):
    """The estimating equation of one parameter: its (R,) value, and how fast that falls as the parameter rises."""

    value: Floats
    rate: Floats

    def solved(self, current: Floats, most: float) -> Floats:
        return np.where(self.rate > 1e-12, current + self.value / self.rate, 0).clip(0, most)


class _Progress(NamedTuple):
    predictor: Floats
    covariances: Floats
    overdispersion: Floats
    autocorrelation: Floats
    #: (R, k) the last full step of the variance parameters, and (R,) the multiple of it that was taken.
    step: Floats
    relaxation: Floats
    #: The same for the predictor, (R, J · T) and (R,).
    shift: Floats
    share: Floats
    passes: Floats
    #: (R,) how far, in standard errors, the variance parameters were from solving their equations.
    gap: Floats


class Solution(NamedTuple):
    estimates: Estimates
    converged: Bools
    #: (R,) where a variance parameter was held short of solving its equation.
    unsettled: Bools


def fit(model: ModelStructure, studies: Studies, most_passes: int = MOST_PASSES) -> Solution:
    count, q, levels = len(studies.scores), model.q, model.nesting.levels
    covariances = np.repeat(0.1 * np.eye(q) * studies.varying[:, None, None], levels, 1)
    zeros, step = np.zeros(count), np.zeros((count, levels * q * q + 2))
    shift = 0 * flattened(studies.start)
    start = _Progress(studies.start, covariances, zeros, zeros, step, zeros + 0.5, shift, zeros + 1, zeros, zeros)
    last, done = iterate(partial(_advance, model), studies, start, most_passes)
    return Solution(Estimates(*last[:4]), done & np.isfinite(last.gap + last.shift.sum(1)), last.gap > 0.1)


def _advance(model: ModelStructure, studies: Studies, now: _Progress) -> tuple[_Progress, Bools]:
    most_overdispersion = 1 if model.link is LOGIT else np.inf
    target, scale = _scoring_step(model, studies, Estimates(*now[:4]), most_overdispersion)
    step = _variance_parameters(target) - _variance_parameters(Estimates(*now[:4]))
    gap = np.abs(step * scale).max(1)
    step *= now.passes[:, None] < np.repeat(MOVING_PASSES, [step.shape[1] - 2, 1, 1])
    shift = target.predictor - now.predictor
    share, farthest = safe_share(shift, now.predictor)
    done = ~(np.maximum(np.abs(step * scale).max(1), farthest) > TOLERANCE)

    # The last step is taken in full, so that a parameter at its bound lands on it.
    relaxation = np.where(done, 1, _aitken(now.relaxation, now.step * scale, step * scale))
    # Early on the predictor follows the other parameters, so a swing in it calls for no damping.
    if now.passes.max(initial=0) > 8:
        share = np.minimum(share, _aitken(now.share, now.shift, flattened(shift)))
    taken = relaxation[:, None] * step
    moved = _Progress(
        now.predictor + share[:, None, None] * shift,
        _within_bounds(model, now.covariances + taken[:, :-2].reshape(now.covariances.shape), relaxation > 1),
        (now.overdispersion + taken[:, -2]).clip(0, most_overdispersion),
        (now.autocorrelation + taken[:, -1]).clip(0, MOST_AUTOCORRELATION),
        step,
        relaxation,
        flattened(shift),
        share,
        now.passes + 1,
        gap,
    )
    return moved, done


def _variance_parameters(estimates: Estimates) -> Floats:
    return np.column_stack([flattened(estimates.covariances), estimates.overdispersion, estimates.autocorrelation])


def _scoring_step(
    model: ModelStructure, studies: Studies, now: Estimates, most_overdispersion: float
) -> tuple[Estimates, Floats]:
    """The next estimates, and (R, k) the rough reciprocals of the variance parameters' standard errors."""
    solved = solve(model, studies, now)
    means, spread = solved.means, solved.spread
    towards_reml = _unstructured_step if model.unstructured else _diagonal_step
    covariances, precisions = np.empty((2, *now.covariances.shape))
    for i, (observed, expected) in enumerate(zip(means.residuals, spread.residuals, strict=True)):
        covariances[:, i] = towards_reml(now.covariances[:, i], observed, expected, studies.varying)
        root = np.sqrt(np.abs(diagonal(expected).mean(1)))
        precisions[:, i] = root[:, :, None] * root[:, None]
    dispersion, correlation = error_equations(model, studies, solved)
    target = Estimates(
        times(studies.columns.mT, means.cases),
        _within_bounds(model, covariances, np.any(flattened(covariances) > MOST_VARIANCE / (model.q or 1), 1)),
        dispersion.solved(now.overdispersion, most_overdispersion),
        correlation.solved(now.autocorrelation, MOST_AUTOCORRELATION),
    )
    return target, np.column_stack([flattened(precisions), *np.sqrt(np.fmax([dispersion.rate, correlation.rate], 0))])


def _aitken(relaxation: Floats, last: Floats, step: Floats) -> Floats:
    """The multiple of a step to take, from the secant through the last two (Irons and Tuck, 1969)."""
    change = step - last
    secant = -relaxation * np.vecdot(last, change) / np.vecdot(change, change)
    return np.where(secant > 0, secant, np.inf).clip(0.02, np.minimum(2 * relaxation, 100))


def _within_bounds(model: ModelStructure, covariances: Floats, doubtful: Bools) -> Floats:
    """The nearest G with a variance from 0 to MOST_VARIANCE in every direction. Only the `doubtful` may lack that."""
    if not model.unstructured:
        return covariances.clip(0, MOST_VARIANCE)
    if doubtful.any():
        values, vectors = np.linalg.eigh(np.nan_to_num(covariances[doubtful]))
        covariances[doubtful] = vectors * values.clip(0, MOST_VARIANCE)[..., None, :] @ vectors.mT
    return covariances


def _information(expected: Floats) -> Floats:
    """(R, q, q) twice the information on the variances, from each unit's Z'PZ. It is exact if the units are alike."""
    return (expected**2).sum(1) * (1 + 1 / max(expected.shape[1] - 1, 1))


def _diagonal_step(current: Floats, observed: Floats, expected: Floats, varying: Floats) -> Floats:
    """The G that maximizes the scoring approximation over variances of 0 or more, by coordinate ascent."""
    score = (observed**2 - diagonal(expected)).sum(1)
    curvature = _information(expected)
    result = current.copy()
    variances = diagonal(result)
    for k in 2 * list(range(current.shape[-1])):
        change = np.fmax(variances[:, k] + score[:, k] / curvature[:, k, k], 0)
        change = np.where(varying[:, k] > 0, change, 0) - variances[:, k]
        variances[:, k] += change
        score -= curvature[:, k] * change[:, None]
    return result


def _unstructured_step(current: Floats, observed: Floats, expected: Floats, varying: Floats) -> Floats:
    """The same over positive semidefinite G. In coordinates where ΣZ'PZ is I, negative eigenvalues become 0."""
    both, identity = varying[:, :, None] * varying[:, None], np.eye(current.shape[-1])
    total = np.nan_to_num(expected.sum(1) * both + identity * (1 - both))
    values, vectors = np.linalg.eigh(total)
    root = vectors * np.sqrt(np.maximum(values, 1e-14 * values[:, -1:]))[:, None]
    whiten = vectors / np.linalg.norm(root, axis=1)[:, None] * varying[:, :, None]
    expected = whiten.mT[:, None] @ expected @ whiten[:, None]
    curvature = _information(expected).sum((1, 2)) / np.maximum(varying.sum(1), 1)
    observed = observed @ whiten
    step = (observed.mT @ observed - expected.sum(1)) / curvature[:, None, None]
    values, vectors = np.linalg.eigh(np.nan_to_num(root.mT @ current @ root + step))
    factor = whiten @ vectors * np.sqrt(np.maximum(values, 0))[:, None]
    return factor @ factor.mT


def error_equations(model: ModelStructure, studies: Studies, solved: Solved) -> tuple[Equation, Equation]:
    """Those of α and of ρ."""
    if not model.overdispersed and np.isinf(studies.lags).all():
        nothing = Equation(*np.zeros((2, len(studies.lags))))
        return nothing, nothing
    working, columns = solved.working, solved.working.rows[:, :, :-1]
    residuals = working.rows[:, :, -1] - times(columns.mT, solved.means.cases)
    projected = solved.spread.cases @ columns
    squares, expected = residuals**2, 1 - np.einsum("rjpt,rjpt->rjt", projected, columns)

    def total(weights: Floats, values: Floats) -> Floats:
        return np.einsum("rjt,rjt->r", weights, values)

    slope = working.log_variance_slope * model.overdispersed
    weights = slope * working.reliability
    dispersion = Equation(total(weights, squares - expected), total(weights * slope, expected))

    pairs = (studies.lags == 1) * np.sqrt(working.reliability * previous(working.reliability))
    products = total(pairs, residuals * previous(residuals))
    leverage = total(pairs, np.einsum("rjpt,rjpt->rjt", projected, previous(columns)))
    squared, count = (total(pairs, one + previous(one)) / 2 for one in (squares, expected))
    # Scores that vary less than the family allows get that variance all the same, and so a smaller correlation.
    scale = squared / count
    value = (products + scale * leverage) / np.maximum(scale, 1) - total(pairs, working.carried)
    return dispersion, Equation(value, count**2 / pairs.sum((1, 2)))

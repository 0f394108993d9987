"""Maximum likelihood under the Laplace approximation, as in lme4 and glmmTMB.

With G = ΛΛ', the random terms Λu at their conditional mode, and K their observed information from the data,

    deviance = −2 Σ ℓ + u'u + log |I + KG|.

The parameters are β, the free entries of each level's Λ, and s = 1 / √θ. The deviance is even in s and in each column
of Λ, so a variance of 0 is an ordinary minimum and there are no bounds. A quasi-Newton search uses the exact gradient,
and its forward differences as the Hessian.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sced_glmm import densities
from sced_glmm.batches import diagonal, flattened, iterate, put, take, times
from sced_glmm.hierarchy import Hierarchy
from sced_glmm.links import LOG, LOGIT, safe_share
from sced_glmm.pseudo_likelihood import Estimates
from sced_glmm.studies import ModelStructure, Studies
from scedcore import Bools, Floats

MOST_PASSES = 200
#: The fall in deviance that a further step would bring.
TOLERANCE = 1e-7
DIFFERENCE = 1e-6
#: Keeps θ finite. No deviance changes by it, unless counts run to millions.
LEAST_DISPERSION = 1e-12
#: No SD starts at 0, where the gradient vanishes whether or not that is a minimum.
_LEAST_START = 0.055


class _Data(NamedTuple):
    events: Floats
    size: Floats
    columns: Floats
    included: Floats


class _Modes(NamedTuple):
    """The search for the conditional modes at given parameters."""

    events: Floats
    size: Floats
    #: (R, J, q, T) Z, and (R, J, T) Xβ.
    random: Floats
    offset: Floats
    covariances: Floats
    theta: Floats


class _Predictor(NamedTuple):
    values: Floats
    #: (R,) the length of the last step.
    moved: Floats


class _Point(NamedTuple):
    #: (R, k)
    parameters: Floats
    deviance: Floats
    gradient: Floats
    #: (R, J, T) η at the modes, and (R, J, q) each case's random terms.
    predictor: Floats
    random_terms: Floats


class _Search(NamedTuple):
    parameters: Floats
    deviance: Floats
    gradient: Floats
    predictor: Floats
    random_terms: Floats
    #: (R, k, k) the inverse of the Hessian, with its eigenvalues made positive, and (R, k) the step to try next.
    inverse_hessian: Floats
    step: Floats
    #: (R,) the fall in deviance that the step would bring if the deviance were quadratic.
    promise: Floats


class Maximum(NamedTuple):
    estimates: Estimates
    #: (R, p) β with (R, p, p) its covariance, and (R, J, p) each case's own coefficients.
    coefficients: Floats
    covariance: Floats
    case_coefficients: Floats
    deviance: Floats
    converged: Bools


def fit(model: ModelStructure, studies: Studies, near: Estimates, coefficients: Floats) -> Maximum:
    """From rough estimates, such as those of a few passes of pseudo-likelihood."""
    data = _Data((studies.scores * studies.size).round(), studies.size, studies.columns, studies.included)
    p, (rows, columns) = studies.included.shape[1], model.entries
    factors = np.linalg.cholesky(np.nan_to_num(near.covariances) + _LEAST_START**2 * np.eye(model.q))
    start = [coefficients, flattened(factors[..., rows, columns])]
    if model.overdispersed:
        alpha = near.overdispersion
        start.append(np.sqrt((alpha if model.link is LOG else alpha / (1.01 - alpha)) + 0.005))
    best, converged = _minimize_with_restart(model, data, np.column_stack(start), near.predictor)

    factors, s = _unpacked(model, best.parameters, p)
    # What is left of a variance at 0 is the tolerance.
    covariances = factors @ factors.mT
    present = diagonal(covariances) > TOLERANCE
    covariances *= present[..., None] & present[..., None, :]
    alpha = np.where(s**2 > TOLERANCE, s**2 / (1 + s**2) if model.link is LOGIT else s**2, 0)
    cases = np.repeat(best.parameters[:, None, :p], studies.size.shape[1], 1)
    cases[..., : model.q] += best.random_terms
    deviance = best.deviance - 2 * densities.constant(model.link, data.events, data.size).sum((1, 2))
    estimates = Estimates(best.predictor, covariances, alpha, np.zeros(len(alpha)))
    return Maximum(estimates, best.parameters[:, :p], 2 * best.inverse_hessian[:, :p, :p], cases, deviance, converged)


def _minimize_with_restart(
    model: ModelStructure, data: _Data, start: Floats, predictor: Floats
) -> tuple[_Search, Bools]:
    """Where a few cases leave it open whether a variance is 0, there may be a second minimum. Λ = I leads to it."""
    best, converged = _minimize(model, data, start, predictor)
    is_sd = np.tile(np.equal(*model.entries), model.nesting.levels)
    factor = data.included.shape[1] + np.arange(len(is_sd))
    sds = factor[is_sd]
    near_zero = np.abs(best.parameters[:, sds]) < 1.25 * np.sqrt(2 * best.inverse_hessian[:, sds, sds])
    doubtful = np.flatnonzero(~converged | np.any(near_zero & (start[:, sds] > 1.5 * _LEAST_START), 1))
    if len(doubtful):
        again = start[doubtful]
        again[:, factor] = is_sd
        other, found = _minimize(model, take(data, doubtful), again, predictor[doubtful])
        better = found & (~converged[doubtful] | (other.deviance < best.deviance[doubtful] - 1e-4))
        put(best, doubtful[better], take(other, better))
        converged[doubtful[better]] = True
    return best, converged


def _minimize(model: ModelStructure, data: _Data, parameters: Floats, predictor: Floats) -> tuple[_Search, Bools]:
    count, k = parameters.shape
    start = _Search(
        parameters,
        deviance=np.full(count, np.inf),
        gradient=np.zeros((count, k)),
        predictor=predictor,
        random_terms=np.zeros((count, data.size.shape[1], model.q)),
        inverse_hessian=np.zeros((count, k, k)),
        step=np.zeros((count, k)),
        promise=np.zeros(count),
    )
    last, done = iterate(partial(_advance, model), data, start, MOST_PASSES)
    return last, done & np.isfinite(last.deviance)


def _advance(model: ModelStructure, data: _Data, now: _Search) -> tuple[_Search, Bools]:
    """Tries the step. If the deviance falls, it is taken and the next is worked out; if not, it is shortened."""
    point = _evaluate(model, data, now.parameters + now.step, now.predictor)
    rounding = 1e-10 + 1e-14 * np.abs(point.deviance)
    better = point.deviance <= now.deviance + rounding
    inverse = _bfgs(now.inverse_hessian, now.step, point.gradient - now.gradient)
    promise = np.vecdot(times(inverse, point.gradient), point.gradient) / 2
    # The Hessian itself is needed at the start, at the end, and where its updates make slow progress.
    exact = better & ~((promise > TOLERANCE + rounding) & (promise < now.promise / 2))
    escape = np.zeros_like(now.step)
    if exact.any():
        inverse[exact], escape[exact] = _curvature(model, take(data, exact), take(point, exact))
    step = -times(inverse, point.gradient)
    promise = -np.vecdot(step, point.gradient) / 2
    done = exact & (promise < TOLERANCE + rounding) & ~escape.any(1)
    step += escape
    step /= np.maximum((np.abs(step) / np.maximum(np.abs(point.parameters) / 2, 1)).max(1, keepdims=True), 1)
    moved = _Search(*point, inverse, step, promise)
    if not better.all():
        put(moved, ~better, take(now._replace(step=now.step / 3, promise=0 * now.promise), ~better))
    return moved, np.where(better, done, ~(np.abs(now.step).max(1) > 1e-9))


def _bfgs(inverse: Floats, step: Floats, change: Floats) -> Floats:
    """The inverse Hessian after a step that brought this change in the gradient. NaN if it did not curve upwards."""
    curvature = np.vecdot(step, change)[:, None, None]
    scaled = step[:, :, None] / np.where(curvature > 0, curvature, np.nan)
    projection = np.eye(step.shape[1]) - scaled * change[:, None]
    return projection @ inverse @ projection.mT + scaled * step[:, None]


def _curvature(model: ModelStructure, data: _Data, point: _Point) -> tuple[Floats, Floats]:
    """The inverse Hessian with its eigenvalues made positive, and at a saddle a step that leads down from it."""
    values, vectors = np.linalg.eigh(np.nan_to_num(_hessian(model, data, point)))
    inverse = vectors / np.maximum(np.abs(values), 1e-7)[:, None] @ vectors.mT
    downhill = -np.copysign(0.1, np.vecdot(vectors[..., 0], point.gradient))[:, None] * vectors[..., 0]
    return inverse, downhill * (values[:, :1] < -1e-2)


def _hessian(model: ModelStructure, data: _Data, point: _Point) -> Floats:
    (count, k), p = point.parameters.shape, data.included.shape[1]
    # A few studies take all their differences in one batch. Many take them in turn, which bounds the memory.
    together = max(1, 2**15 // data.size.size)
    rows = []
    for nudges in np.split(DIFFERENCE * np.eye(k), np.arange(together, k, together)):
        copies = np.tile(np.arange(count), len(nudges))
        parameters = (point.parameters + nudges[:, None]).reshape(-1, k)
        others = _evaluate(
            model, take(data, copies) if together > 1 else data, parameters, point.predictor[copies], value=False
        )
        rows.append(others.gradient.reshape(-1, count, k) - point.gradient)
    hessian = np.concatenate(rows).swapaxes(0, 1) / DIFFERENCE
    diagonal(hessian)[:, :p] += 1 - data.included
    return (hessian + hessian.mT) / 2


def _unpacked(model: ModelStructure, parameters: Floats, p: int) -> tuple[Floats, Floats]:
    """(R, levels, q, q) Λ, and (R,) s."""
    count, levels, (rows, columns) = len(parameters), model.nesting.levels, model.entries
    factors = np.zeros((count, levels, model.q, model.q))
    factors[..., rows, columns] = parameters[:, p : p + levels * len(rows)].reshape(count, levels, len(rows))
    return factors, parameters[:, -1] if model.overdispersed else np.zeros(count)


def _evaluate(
    model: ModelStructure, data: _Data, parameters: Floats, predictor: Floats, *, value: bool = True
) -> _Point:
    """The gradient of the deviance, and on request its `value` without the constant. `predictor` is a guess at η."""
    p = data.included.shape[1]
    factors, s = _unpacked(model, parameters, p)
    theta = 1 / (s**2 + LEAST_DISPERSION)
    offset, random = times(data.columns.mT, parameters[:, None, :p]), data.columns[:, :, : model.q]
    modes = _Modes(data.events, data.size, random, offset, factors @ factors.mT, theta[:, None, None])
    start = _Predictor(predictor, np.ones(len(s)))
    (predictor, _), found = iterate(partial(_towards_modes, model), modes, start, 100)

    density = _density(model, modes, predictor, full=True)
    hierarchy, vector = _linearized(model, modes, predictor, density.score, density.weight)
    means, spread = hierarchy.means(vector), hierarchy.covariances()
    deviance = np.where(found, 0.0, np.nan)
    if value:
        log_density = densities.log_density(model.link, data.events, data.size, predictor, _theta(model, modes))
        deviance += hierarchy.log_determinant() - 2 * log_density.sum((1, 2))
        for level, residuals in zip(hierarchy.levels, means.residuals, strict=True):
            deviance += np.vecdot(times(level.covariance, residuals), residuals).sum(1)

    # log |I + KG| depends on η through the weights, and η on the parameters through the modes: the adjoint method.
    variance = np.einsum("rjqt,rjqt->rjt", spread.cases @ random, random)
    pull = variance * density.weight_slope
    adjoint = hierarchy.means(times(random, pull))
    response = times(random.mT, adjoint.cases)
    gradient = [times(data.columns, pull - 2 * density.score - density.weight * response).sum(1)]
    for i, (residuals, pulls) in enumerate(zip(means.residuals, adjoint.residuals, strict=True)):
        cross = residuals.mT @ (pulls - residuals)
        in_factor = (2 * spread.residuals[i].sum(1) + cross + cross.mT) @ factors[:, i]
        gradient.append(in_factor[:, *model.entries])
    if density.in_theta is not None:
        own, score, weight = density.in_theta
        gradient.append(-2 * s * theta * (variance * weight + response * score - 2 * own).sum((1, 2)))
    return _Point(parameters, deviance, np.column_stack(gradient), predictor, means.cases)


def _density(model: ModelStructure, modes: _Modes, predictor: Floats, *, full: bool) -> densities.Derivatives:
    return densities.derivatives(model.link, modes.events, modes.size, predictor, _theta(model, modes), full)


def _theta(model: ModelStructure, modes: _Modes) -> Floats | None:
    return modes.theta if model.overdispersed else None


def _linearized(
    model: ModelStructure, modes: _Modes, predictor: Floats, score: Floats, weight: Floats
) -> tuple[Hierarchy, Floats]:
    """K and r of the quadratic that matches the log density at this η."""
    precision = (modes.random * weight[:, :, None]) @ modes.random.mT
    vector = times(modes.random, score + weight * (predictor - modes.offset))
    return Hierarchy(model.nesting, precision, modes.covariances), vector


def _towards_modes(model: ModelStructure, modes: _Modes, now: _Predictor) -> tuple[_Predictor, Bools]:
    score, weight, *_ = _density(model, modes, now.values, full=False)
    if model.overdispersed and model.link is LOGIT:
        # The beta-binomial log density is not concave, so a Newton step from afar may lead downhill.
        weight = np.where(now.moved[:, None, None] > 0.1, np.maximum(weight, 0), weight)
    hierarchy, vector = _linearized(model, modes, now.values, score, weight)
    shift = modes.offset + times(modes.random.mT, hierarchy.means(vector).cases) - now.values
    share, farthest = safe_share(shift, now.values)
    # Newton's method squares the error, so this step leaves one near 1e-11.
    return _Predictor(now.values + share[:, None, None] * shift, farthest), ~(farthest > 3 * DIFFERENCE)

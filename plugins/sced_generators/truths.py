"""The true values that methods estimate. A floor, a ceiling or an outside event leaves them as they are."""

from collections.abc import Callable

import numpy as np

from sced_generators.model import Draw, LatentModel
from scedcore import Floats, Truth

#: Of a case's baseline level and its effect, on the model's scale.
OfCase = Callable[[Floats, Floats], Floats]
_NODES = 24


def fixed(value: float) -> Callable[[], Truth]:
    return lambda: Truth(value, value)


def on_model_scale(model: LatentModel, drawn: Draw) -> dict[str, Callable[[], Truth]]:
    """The coefficients and their variances, by the names of a mixed model's terms."""
    truths = {
        "baseline": lambda: Truth(model.intercept, drawn.level),
        "difference": lambda: Truth(model.effect, drawn.effect),
        "average_difference": lambda: _average_difference(model, drawn),
        "trend": lambda: Truth(model.trend, drawn.trend),
        "trend_change": lambda: Truth(model.trend_change, drawn.trend_change),
        "cov_baseline_effect": fixed(model.covariance),
    }
    for suffix, variances in (("", model.between_cases), ("_cluster", model.between_clusters)):
        truths |= {f"var_{name}{suffix}": fixed(value) for name, value in variances._asdict().items()}
    if model.moderator_effect is not None:
        truths |= {"baseline:moderator": fixed(0.0), "effect:moderator": fixed(model.moderator_effect)}
    if model.event_effect is not None:
        truths["covariate:event"] = fixed(model.event_effect)
    return truths


def _average_difference(model: LatentModel, drawn: Draw) -> Truth:
    """Treatment less the projected baseline, over the measured treatment sessions."""
    sessions, dose, elapsed = ((drawn.counted * values).sum(2) for values in (1, drawn.dose, drawn.elapsed))
    overall = (model.effect * dose.sum(1) + model.trend_change * elapsed.sum(1)) / sessions.sum(1)
    return Truth(overall, (drawn.effect * dose + drawn.trend_change * elapsed) / sessions)


def normal_nodes(variance: float) -> tuple[Floats, Floats]:
    """Standard normal values and their weights, by Gauss and Hermite. One is enough where nothing varies."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES if variance else 1)
    return nodes, weights / weights.sum()


def over_cases(model: LatentModel, value: OfCase) -> float:
    """The mean of `value` in the population of cases."""
    level_variance, effect_variance = model.in_all[:2]
    (first, first_weights), (second, second_weights) = map(normal_nodes, (level_variance, effect_variance))
    shared = model.covariance / level_variance**0.5 if level_variance else 0.0
    level = model.intercept + level_variance**0.5 * first[:, None]
    effect = model.effect + shared * first[:, None] + max(effect_variance - shared**2, 0) ** 0.5 * second
    return float(first_weights @ value(*np.broadcast_arrays(level, effect)) @ second_weights)

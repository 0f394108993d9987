"""Pools a batch of reviews: the fit, its robust inference, and why a review has neither."""

import attrs
import numpy as np

from sced_meta.reml import RemlFit, fit
from sced_meta.robust import robust_errors
from sced_meta.sample import Effects
from scedcore import Bools, Flag, Floats, Ints


@attrs.frozen(eq=False)
class Pooled:
    """In the effects' own units, with NaN where `flags` say why."""

    #: (R, P) each.
    coefficients: Floats
    se: Floats
    df: Floats
    #: (R, 2) between clusters and within them; and (R,) where the data can tell the two apart.
    variances: Floats
    is_nested: Bools
    #: (R, P) the coefficients that could not be estimated without a certain cluster.
    rests_on_one: Bools
    flags: list[Flag]


def pool(effects: Effects, unit_name: str, *, inference: bool = True) -> Pooled:
    """`unit_name` is what the clusters are, in the plural, such as "studies"."""
    reviews, terms = len(effects.used), effects.design.shape[1]
    clusters = (effects.counts > 0).sum(1)
    products = (effects.design.T * effects.used[:, None]) @ effects.design
    lengths = np.sqrt(products.diagonal(0, 1, 2)) + 1e-300
    flags = [
        Flag.undefined(clusters < 2, f"fewer than two {unit_name} have an effect size"),
        Flag.undefined(effects.used.sum(1) <= terms, "there are no more effect sizes than terms"),
        Flag.undefined(
            np.linalg.eigvalsh(products / lengths[:, None] / lengths[..., None])[:, 0] < 1e-12,
            "a moderator does not vary, or repeats the others",
        ),
    ]
    able = np.array([flag.where for flag in flags]).sum(0) == 0
    is_nested = effects.counts.max(1) > 1
    coefficients, se, df = np.full((3, reviews, terms), np.nan)
    variances, converged = np.full((reviews, 2), np.nan), np.ones(reviews, bool)
    rests_on_one = np.zeros((reviews, terms), bool)
    if able.any():
        standard, centre, unit = _standardized(effects.take(able))
        model, converged[able] = fit(standard, np.column_stack([able[able], is_nested[able]]))
        coefficients[able], variances[able] = model.coefficients * unit, model.variances * unit**2
        coefficients[able, :1] += centre
        if inference:
            errors, df[able] = robust_errors(model)
            # Where all effects are equal, the residuals are rounding error.
            se[able] = np.where(errors > 1e-9, errors * unit, np.nan)
            if terms > 1:
                rests_on_one[able] = _rests_on_one_cluster(standard)
                se[rests_on_one] = np.nan
    flags.append(Flag.failed(~converged, "the fit did not converge"))
    return Pooled(coefficients, se, np.where(np.isnan(se), np.nan, df), variances, is_nested, rests_on_one, flags)


def _rests_on_one_cluster(effects: Effects) -> Bools:
    """(R, P). Such a cluster is fitted exactly, so a robust error would leave out its variance and be far too small.

    With X = QR, a cluster alone decides the directions v in which its own Q′Q has the eigenvalue 1, and with them
    the coefficients that R⁻¹v involves.
    """
    design = effects.design * effects.used[..., None]
    q, r = np.linalg.qr(design / np.linalg.norm(design, axis=1, keepdims=True))
    leverages, directions = np.linalg.eigh(effects.by_cluster(q[..., None] * q[..., None, :]))
    involved = np.abs(np.linalg.inv(r)[:, None] @ directions)
    return ((involved > 1e-6 * involved.max(2, keepdims=True)) & (leverages[:, :, None] > 1 - 1e-9)).any((1, 3))


def _standardized(effects: Effects) -> tuple[Effects, Floats, Floats]:
    """The effects about their mean and in units of their whole SD, with those two (R, 1)."""
    count = effects.used.sum(1, keepdims=True)
    centre = effects.estimate.sum(1, keepdims=True) / count
    deviations = (effects.estimate - centre) * effects.used
    deviations[np.abs(deviations) <= 1e-13 * np.abs(centre)] = 0
    whole = (deviations**2 + effects.variance * effects.used).sum(1, keepdims=True) / count
    unit = np.sqrt(np.where(whole > 0, whole, 1))
    variance = np.where(effects.used, effects.variance / unit**2, 1)
    return attrs.evolve(effects, estimate=deviations / unit, variance=variance), centre, unit


def most_influential(effects: Effects, pooled: Pooled, most: int) -> Ints:
    """In their order, the clusters of one review whose removal would move the average most, to a first step."""
    model = RemlFit(attrs.evolve(effects, variance=np.maximum(effects.variance, 1e-150)), pooled.variances)
    pull = effects.by_cluster(model.weighted_design * model.residuals[..., None])[0] @ model.covariance[0, 0]
    present = np.flatnonzero(effects.counts[0])
    return np.sort(present[np.argsort(-np.abs(pull[present]), kind="stable")[:most]])

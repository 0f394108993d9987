"""Standard errors and degrees of freedom that allow for the error in the variance parameters.

They are those of the working linear model. Let v be the variance of an estimate if the parameters θ were known, and
W the covariance of their estimates, which for G is the inverse of the expected REML information. Then

    df = 2v² / (∂v/∂θ)' W (∂v/∂θ)                    Satterthwaite (1946)
    SE² = v − Σ W_kl ∂²v/∂G_k∂G_l                     Kenward and Roger (1997), for a shared coefficient
    SE² = v + (∂b/∂θ)' W (∂b/∂θ)                      Kass and Steffey (1989), for a case's own coefficient b

First derivatives in G are exact. The rest are forward differences.
"""

from typing import NamedTuple

import numpy as np

from sced_glmm.batches import diagonal, times
from sced_glmm.pseudo_likelihood import Solved, error_equations, solve
from sced_glmm.studies import ModelStructure, Studies
from scedcore import Floats

#: The forward differences' step, in standard errors.
STEP = 1e-4
#: The correction of Kenward and Roger is a first term in a series, so it may add no more than this share to v.
MOST_INFLATION = 0.1


class Inference(NamedTuple):
    #: (R, c) for the shared contrasts, and (R, J, d) for each case's.
    estimate: Floats
    se: Floats
    df: Floats
    case_estimate: Floats
    case_se: Floats
    case_df: Floats


class _Summary(NamedTuple):
    """What inference needs of the working model at one value of θ. G has k free entries over all levels."""

    #: (R, c) v, and (R, c, k) its derivatives in G.
    variance: Floats
    gradient: Floats
    #: (R, k) tr(P ∂V/∂G_k), whose derivatives are minus twice the expected information.
    traces: Floats
    #: (R, J, d)
    case_estimate: Floats
    case_variance: Floats


def infer(
    model: ModelStructure, studies: Studies, fitted: Solved, contrasts: Floats, case_contrasts: Floats
) -> Inference:
    """For `contrasts` (R, c, p) of the shared coefficients, and `case_contrasts` (R, J, d, p) of each case's."""
    at, (rows, columns) = fitted.at, model.entries
    levels, copies = model.nesting.levels, np.where(rows == columns, 1, 2)

    def summary(solved: Solved) -> _Summary:
        gradient = solved.hierarchy.sensitivities(contrasts)[..., rows, columns] * copies
        return _Summary(
            np.vecdot(contrasts @ solved.hierarchy.fixed_covariance[:, 0], contrasts),
            np.concatenate(gradient.swapaxes(0, 1), -1),
            np.concatenate([one.sum(1)[:, rows, columns] * copies for one in solved.spread.residuals], -1),
            times(case_contrasts, solved.means.cases),
            np.vecdot(case_contrasts @ solved.spread.cases, case_contrasts),
        )

    here = summary(fitted)

    # Each parameter moves by STEP times a rough standard error, and derivatives are in those units.
    moved, units = [], []
    for level in range(levels):
        precision = diagonal(fitted.spread.residuals[level]).mean(1)
        sd = np.where(studies.varying > 0, precision**-0.5, 0)
        for row, column in zip(rows, columns, strict=True):
            units.append(sd[:, row] * sd[:, column])
            covariances = at.covariances.copy()
            covariances[:, level, row, column] = covariances[:, level, column, row] = (
                at.covariances[:, level, row, column] + STEP * units[-1]
            )
            moved.append(summary(solve(model, studies, at._replace(covariances=covariances), fitted.working)))
    dispersion, correlation = error_equations(model, studies, fitted)
    for name, variance in (
        ("overdispersion", 2 / dispersion.rate),
        ("autocorrelation", (1 - at.autocorrelation**2) / correlation.rate),
    ):
        se = np.sqrt(np.where((variance > 0) & (variance < 1e12), variance, 0))
        other = at._replace(**{name: getattr(at, name) + STEP * se})
        moved.append(summary(solve(model, studies, other)) if se.any() else here)
    slopes = _Summary(
        *((np.stack(others, -1) - one[..., None]) / STEP for one, *others in zip(here, *moved, strict=True))
    )

    k, unit = len(units), np.reshape(units, (len(units), len(contrasts))).T
    information = -slopes.traces * unit[:, :, None] / 2
    of_g = np.linalg.pinv(np.nan_to_num(information[..., :k] + information[..., :k].mT) / 2, 1e-4, hermitian=True)
    # An error in α or ρ is partly made up for by the estimate of G.
    knock_on = np.concatenate([-of_g @ information[..., k:], np.broadcast_to(np.eye(2), (len(unit), 2, 2))], 1)
    of_all = knock_on @ knock_on.mT
    of_all[:, :k, :k] += of_g

    def sampling_variance(slope: Floats) -> Floats:
        return np.einsum("r...k,rkl,r...l->r...", slope, of_all, slope)

    curvature = np.einsum("rckl,rk,rkl->rc", slopes.gradient[..., :k], unit, of_g)
    return Inference(
        times(contrasts, fitted.means.fixed),
        np.sqrt(here.variance + np.clip(-curvature, 0, MOST_INFLATION * here.variance)),
        2 * here.variance**2 / sampling_variance(slopes.variance),
        here.case_estimate,
        np.sqrt(here.case_variance + sampling_variance(slopes.case_estimate)),
        2 * here.case_variance**2 / sampling_variance(slopes.case_variance),
    )

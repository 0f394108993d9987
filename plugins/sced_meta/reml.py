"""The multilevel model y = Xβ + u + v + e, by restricted maximum likelihood.

u varies between clusters with variance τ², v between the effects of a cluster with ω², and e is the sampling error,
whose variance s² is taken as known. A cluster's covariance is V = diag(s² + ω²) + τ²·11′. By Sherman and Morrison,
with d = 1 / (s² + ω²), its inverse is W = diag(d) − dd′·τ² / (1 + τ²Σd), so no matrix is ever formed.
"""

from functools import cached_property
from itertools import product

import attrs
import numpy as np

from sced_meta.sample import Effects
from scedcore import Bools, Floats

MOST_STEPS = 200
#: The gain in log likelihood that a step promises, below which the search ends.
TOLERANCE = 1e-14
#: As shares of the effects' whole variance.
_STARTS = (0.0, 0.1, 0.5)
#: Stands in for a variance of 0 that would give an effect infinite weight, as a share of the whole variance.
_LEAST_VARIANCE = 1e-8


@attrs.frozen(eq=False)
class RemlFit:
    """The fit at given variances."""

    effects: Effects
    #: (R, 2): τ² and ω².
    variances: Floats

    @cached_property
    def precision(self) -> Floats:
        """(R, N) d, and 0 for an effect that is not used."""
        return self.effects.used / (self.effects.variance + self.variances[:, 1:])

    @cached_property
    def _totals(self) -> Floats:
        """(R, C) Σd, and next to nothing for a cluster without effects."""
        return np.maximum(self.effects.by_cluster(self.precision), 1e-300)

    @cached_property
    def _kept(self) -> Floats:
        """(R, C) 1 / (1 + τ²Σd): the share of a cluster's precision that its mean keeps."""
        return 1 / (1 + self.variances[:, :1] * self._totals)

    def weighted(self, columns: Floats) -> Floats:
        """W times (R, N, K) columns, as deviations from a cluster's mean plus that mean, so that nothing cancels."""
        cluster, precision = self.effects.cluster, self.precision[..., None]
        means = self.effects.by_cluster(precision * columns) / self._totals[..., None]
        return precision * (columns - means[:, cluster] + (self._kept[..., None] * means)[:, cluster])

    @cached_property
    def weighted_design(self) -> Floats:
        """(R, N, P) WX."""
        return self.weighted(self.effects.design[None])

    @cached_property
    def covariance(self) -> Floats:
        """(R, P, P) M = (X′WX)⁻¹."""
        return np.linalg.inv(self.effects.design.T @ self.weighted_design).astype(float)

    @cached_property
    def coefficients(self) -> Floats:
        """(R, P) β."""
        return np.einsum("rpq,rq->rp", self.covariance, (self.effects.estimate[:, None] @ self.weighted_design)[:, 0])

    @cached_property
    def residuals(self) -> Floats:
        return (self.effects.estimate - self.coefficients @ self.effects.design.T) * self.effects.used

    @cached_property
    def _projected(self) -> Floats:
        """(R, N) Py = W(y − Xβ), where P = W − WXMX′W."""
        return self.weighted(self.residuals[..., None])[..., 0]

    @cached_property
    def log_likelihood(self) -> Floats:
        """(R,) −(log|V| + log|X′WX| + y′Py) / 2."""
        log_determinant = -np.log(np.where(self.effects.used, self.precision, 1)).sum(1)
        log_determinant -= np.log(self._kept).sum(1)
        squares = (self.residuals * self._projected).sum(1)
        return -(log_determinant - np.linalg.slogdet(self.covariance)[1] + squares) / 2

    def score_and_information(self) -> tuple[Floats, Floats]:
        """The gradient (R, 2), and the average information (R, 2, 2) of Gilmour, Thompson and Cullis (1995).

        With A = ∂V/∂θ and B likewise, they are (y′PAPy − tr PA) / 2 and y′PAPBPy / 2.
        """
        effects, wx = self.effects, self.weighted_design
        directions = np.stack([effects.by_cluster(self._projected)[:, effects.cluster], self._projected], axis=2)
        typical = effects.by_cluster(self.precision**2) / self._totals
        trace_between = (self._kept * self._totals).sum(1) - self._trace(effects.by_cluster(wx))
        trace_within = (self._totals - typical + self._kept * typical).sum(1) - self._trace(wx)
        score = (self._projected[:, None] @ directions)[:, 0] - np.stack([trace_between, trace_within], axis=1)
        on_design = wx.mT @ directions
        information = directions.mT @ self.weighted(directions) - on_design.mT @ self.covariance @ on_design
        return score / 2, information / 2

    def _trace(self, rows: Floats) -> Floats:
        return (self.covariance * (rows.mT @ rows)).sum((1, 2))


def fit(effects: Effects, free: Bools) -> tuple[RemlFit, Bools]:
    """The best model, and where the search converged. `free` (R, 2) says which variances are not held at 0.

    The effects have a whole variance of about 1.
    """
    effects = attrs.evolve(effects, variance=np.maximum(effects.variance, _LEAST_VARIANCE))
    starts = [RemlFit(effects, np.array(start) * free) for start in product(_STARTS, repeat=2)]
    heights = np.array([start.log_likelihood for start in starts])
    variances = np.array([start.variances for start in starts])[heights.argmax(0), np.arange(len(free))]

    running, length = np.arange(len(free)), np.ones(len(free))
    for _ in range(MOST_STEPS):
        model = RemlFit(effects.take(running), variances[running])
        step, gain = _newton_step(model, free[running])
        trial = RemlFit(model.effects, np.maximum(model.variances + length[running, None] * step, 0))
        # Near the top, a difference in height is rounding error.
        better = trial.log_likelihood >= model.log_likelihood - 1e-13 * np.abs(model.log_likelihood)
        variances[running[better]] = trial.variances[better]
        length[running] = np.where(better, np.minimum(2 * length[running], 1), length[running] / 4)
        running = running[gain * length[running] > TOLERANCE]
        if not len(running):
            break
    return RemlFit(effects, variances), ~np.isin(np.arange(len(free)), running)


def _newton_step(model: RemlFit, free: Bools) -> tuple[Floats, Floats]:
    """The step, and the gain that it promises. A variance at 0 stays unless its slope and its step lead up."""
    score, information = model.score_and_information()
    at_zero = model.variances <= 0
    moving = free & ~(at_zero & (score <= 0))
    step = _solve(information, score, moving)
    step = _solve(information, score, moving & ~(at_zero & (step < 0)))
    return step, (score * step).sum(1)


def _solve(information: Floats, score: Floats, moving: Bools) -> Floats:
    matrix = information * (moving[:, None] & moving[..., None])
    ridge = 1e-8 * np.trace(matrix, axis1=1, axis2=2)[:, None] + 1e-12 + ~moving
    return np.linalg.solve(matrix + ridge[..., None] * np.eye(2), (score * moving)[..., None])[..., 0]

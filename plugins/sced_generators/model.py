"""Draws from the model that every generator shares.

    latent = level_j + effect_j · dose + trend_j · time + trend_change_j · time in treatment + event + error

An option at its default draws no random number, so that adding one leaves the studies of older specs as they were.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from sced_generators.options import ModelOptions
from scedcore import Bools, Floats, Ints, Layout, Sample, Truths

_HEAVY_DF = 5
#: A multiple-probe design measures these sessions in a row before a treatment begins.
_LAST_PROBES = 3


@attrs.frozen(eq=False)
class Draw:
    """Each case's own coefficients: (R, J), or one number for all."""

    level: Floats
    effect: Floats
    trend: Floats | float
    trend_change: Floats | float
    #: (R, J, T) the treated sessions that were measured, their share of the full effect, and the time in treatment.
    counted: Bools
    dose: Floats | Bools
    elapsed: Floats | float


@attrs.frozen(kw_only=True)
class LatentModel(ModelOptions, ABC):
    @property
    @abstractmethod
    def intercept(self) -> float:
        """The mean baseline level, on the model's scale."""

    @abstractmethod
    def observe(self, latent: Floats, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def truths(self, drawn: Draw) -> Truths: ...

    def generate(self, layout: Layout, treated: Bools | Ints, rng: np.random.Generator) -> Sample:
        in_treatment = treated.astype(bool, copy=False)
        level, effect = self._levels_and_effects(treated.shape[:2], rng)
        latent = self._errors(layout, in_treatment, rng)
        columns, shape = self._columns(layout), level.shape
        level = level + self._of_clusters(self.baseline_cluster_variance, shape, rng)
        effect = effect + self._of_clusters(self.effect_cluster_variance, shape, rng)
        if self.moderator_effect:
            effect = effect + self.moderator_effect * columns["moderator"][:, 0]
        trend, trend_change = (self._slopes(name, shape, rng) for name in ("trend", "trend_change"))
        dose: Floats | Bools = in_treatment
        elapsed: Floats | float = 0.0

        latent += level[..., None]
        if np.any(trend):
            latent += np.expand_dims(trend, -1) * (layout.session - layout.session[:, :1])
        if self.delay or self.ramp > 1 or np.any(trend_change):
            elapsed = layout.time_in_treatment(treated)
            dose = in_treatment * ((elapsed + 1 - self.delay) / self.ramp).clip(0, 1)
            latent += np.expand_dims(trend_change, -1) * elapsed
        latent += effect[..., None] * dose
        if treated.dtype != bool:
            latent += np.array([self.effect_of(k) - self.effect for k in range(treated.max() + 1)])[treated] * dose
        if self.event_effect:
            latent += self.event_effect * columns["event"]
        outcome = self._recorded(self.observe(latent, rng), layout, in_treatment, rng)

        def truths_between(reference: int, compared: int) -> Truths:
            """Cases differ alike under every treatment, so between two treatments only the difference is stated."""
            pair = self.between(reference, compared)
            if reference:
                return pair.truths_between_treatments()
            counted = (treated == compared) & (outcome == outcome)
            own = effect if compared == 1 else effect + (pair.effect - self.effect)
            return pair.truths(Draw(level, own, trend, trend_change, counted, dose, elapsed))

        return Sample(outcome, truths_between(0, 1), columns, truths_between)

    def truths_between_treatments(self) -> Truths:
        return {}

    def _levels_and_effects(self, shape: tuple[int, ...], rng: np.random.Generator) -> tuple[Floats, Floats]:
        level, effect = rng.standard_normal((2, *shape))
        if self.correlation:
            effect = self.correlation * level + math.sqrt(1 - self.correlation**2) * effect
        variances = self.between_cases
        return self.intercept + math.sqrt(variances.baseline) * level, self.effect + math.sqrt(
            variances.effect
        ) * effect

    def _slopes(self, name: str, shape: tuple[int, ...], rng: np.random.Generator) -> Floats | float:
        slopes = getattr(self, name) + self._of_clusters(getattr(self.between_clusters, name), shape, rng)
        variance = getattr(self.between_cases, name)
        return slopes + rng.normal(0, math.sqrt(variance), shape) if variance else slopes

    def _of_clusters(self, variance: float, shape: tuple[int, ...], rng: np.random.Generator) -> Floats | float:
        """(R, J) deviations that the cases of a cluster share."""
        if not variance:
            return 0.0
        return rng.normal(0, math.sqrt(variance), (shape[0], self.clusters))[:, self._cluster(shape[1])]

    def _cluster(self, cases: int) -> Ints:
        return np.arange(cases) * self.clusters // cases

    def _columns(self, layout: Layout) -> dict[str, NDArray[Any]]:
        cases, columns = len(layout.cases), {}
        if self.clusters > 1:
            columns["study"] = np.array([f"S{k + 1}" for k in self._cluster(cases)], object)[:, None]
        if self.moderator_effect is not None:
            marked = (np.arange(cases) if self.moderator_of == "case" else self._cluster(cases)) % 2
            columns["moderator"] = (marked - marked.mean())[:, None]
        if self.event_effect is not None:
            since = layout.session - 1 - math.floor(self.event_start * layout.lengths.max())
            columns["event"] = ((since >= 0) & (since < self.event_sessions)).astype(float)
        return {name: np.broadcast_to(values, layout.session.shape) for name, values in columns.items()}

    def _errors(self, layout: Layout, treated: Bools, rng: np.random.Generator) -> Floats:
        if not self.residual_variance:
            return np.zeros(treated.shape)
        if self.errors == "heavy_tailed":
            errors = rng.standard_t(_HEAVY_DF, treated.shape) * math.sqrt(1 - 2 / _HEAVY_DF)
        elif self.errors == "skewed":
            errors = rng.standard_exponential(treated.shape) - 1
        else:
            errors = rng.standard_normal(treated.shape)
        if self.autocorrelation:
            carried = self.autocorrelation ** np.diff(layout.session)
            errors[..., 1:] *= np.sqrt(1 - carried**2)
            for t in range(1, errors.shape[2]):
                errors[..., t] += carried[:, t - 1] * errors[..., t - 1]
        if self.variance_ratio != 1:
            errors *= np.where(treated, math.sqrt(self.variance_ratio), 1.0)
        if self.residual_variance != 1:
            errors *= math.sqrt(self.residual_variance)
        return errors

    def _recorded(self, outcome: Floats, layout: Layout, treated: Bools, rng: np.random.Generator) -> Floats:
        if self.floor is not None or self.ceiling is not None:
            outcome = np.clip(outcome, self.floor, self.ceiling)
        if self.missing:
            outcome[rng.random(outcome.shape) < self.missing] = np.nan
        if self.probes > 1:
            measured = treated | (np.arange(treated.shape[2]) % self.probes == 0)
            for ahead in range(1, _LAST_PROBES + 1):
                measured[..., :-ahead] |= treated[..., ahead:]
            outcome[~measured] = np.nan
        outcome[:, ~layout.present] = np.nan
        return outcome

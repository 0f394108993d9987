"""Continuous outcomes."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from sced_generators.model import Draw, LatentModel
from sced_generators.pilot import Moments
from sced_generators.truths import fixed, on_model_scale
from scedcore import Dataset, Floats, Truth, Truths, option


@attrs.frozen(kw_only=True)
class Normal(LatentModel):
    """Continuous outcomes from a multilevel model. The effect is in the outcome's units."""

    baseline: float = option(0.0, help="The mean baseline level.")

    @property
    def intercept(self) -> float:
        return self.baseline

    def observe(self, latent: Floats, rng: np.random.Generator) -> Floats:
        return latent

    @classmethod
    def estimate(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, float]:
        moments = Moments.of(data)
        return moments.between(moments.means, 1.0, given) | {
            "residual_variance": moments.within(),
            "autocorrelation": moments.autocorrelation,
        }

    def truths(self, drawn: Draw) -> Truths:
        sd = math.sqrt(self.residual_variance)
        innovation_sd = sd * math.sqrt(1 - self.autocorrelation**2)
        truths = on_model_scale(self, drawn) | {
            "treatment": lambda: Truth(self.baseline + self.effect, drawn.level + drawn.effect),
            "standardized_difference": lambda: Truth(self.effect / sd, drawn.effect / sd),
            "innovation_standardized_difference": lambda: Truth(
                self.effect / innovation_sd, drawn.effect / innovation_sd
            ),
            "var_residual": fixed(self.residual_variance),
            "innovation_sd": fixed(innovation_sd),
            "autocorrelation": fixed(self.autocorrelation),
        }
        truths |= self._between_case_smds(truths["average_difference"])
        if not self.has_trend:  # Otherwise the ratio depends on when the treatment begins.
            truths["log_ratio"] = lambda: Truth(None, np.log1p(drawn.effect / drawn.level))
        if self.variance_ratio == 1:  # Otherwise the pooled SD depends on the lengths of the phases.
            truths["pooled_standardized_difference"] = truths["standardized_difference"]
        if self.errors == "normal":
            truths |= {"nap": lambda: self._all_pairs(drawn, 0), "tau": lambda: self._all_pairs(drawn, -1)}
        return truths

    def _between_case_smds(self, average: Callable[[], Truth]) -> dict[str, Callable[[], Truth]]:
        """In units of a first baseline measurement's SD: over all cases, or within one cluster."""
        sd = math.sqrt(self.in_all.baseline + self.residual_variance)
        truths = {
            "between_case_smd": fixed(self.effect / sd),
            "average_between_case_smd": lambda: Truth(np.asarray(average().overall) / sd, None),
        }
        if not (self.trend_change or self.in_all.trend):  # Then it is the same at whatever time it is taken.
            truths["constant_between_case_smd"] = truths["between_case_smd"]
            within = math.sqrt(self.between_cases.baseline + self.residual_variance)
            truths["within_cluster_smd"] = fixed(self.effect / within)
        return truths

    def truths_between_treatments(self) -> Truths:
        return {"difference": fixed(self.effect)}

    def _all_pairs(self, drawn: Draw, least: float) -> Truth:
        """The chance that a treatment score exceeds a baseline one, on a scale from `least` to 1."""
        from scipy.special import ndtr

        within = self.residual_variance * (1 + self.variance_ratio)
        overall, by_case = ndtr(self.effect / math.sqrt(within + self.in_all.effect)), ndtr(drawn.effect / within**0.5)
        return Truth(None if self.moderator_effect else least + (1 - least) * overall, least + (1 - least) * by_case)

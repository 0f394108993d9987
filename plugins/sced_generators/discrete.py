"""Counts and percentages: the model on the log or the logit scale."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np
from scipy.special import expit, logit

from sced_generators.model import Draw, LatentModel
from sced_generators.pilot import Moments
from sced_generators.truths import OfCase, fixed, normal_nodes, on_model_scale, over_cases
from scedcore import TINY, Dataset, Floats, InputError, Truth, Truths, option

#: Keeps a rate within what a Poisson draw can hold.
_MAX_LOG_RATE = 40


@attrs.frozen(kw_only=True)
class Transformed(LatentModel):
    @abstractmethod
    def mean_at(self, latent: Floats) -> Floats: ...

    @abstractmethod
    def variance_at(self, mean: Floats) -> Floats: ...

    @property
    def null(self) -> str | None:
        # Through a curved link, a change in the errors' variance moves the outcome's mean.
        return super().null if self.variance_ratio == 1 else None

    def _expected(self, value: Callable[[Floats], Floats], level: Floats, variance_ratio: float = 1) -> Floats:
        """The mean of `value` over the errors of a case at this level."""
        nodes, weights = normal_nodes(self.residual_variance)
        return value(level[..., None] + math.sqrt(self.residual_variance * variance_ratio) * nodes) @ weights

    def _in_baseline(self, level: Floats, effect: Floats) -> Floats:
        return self._expected(self.mean_at, level)

    def _in_treatment(self, level: Floats, effect: Floats) -> Floats:
        return self._expected(self.mean_at, level + effect, self.variance_ratio)

    def _change(self, scale: Callable[[Floats], Floats]) -> OfCase:
        return lambda level, effect: scale(self._in_treatment(level, effect)) - scale(self._in_baseline(level, effect))

    def _standardized(self, level: Floats, effect: Floats) -> Floats:
        square = self._expected(lambda latent: self.variance_at(mean := self.mean_at(latent)) + mean**2, level)
        return self._change(np.asarray)(level, effect) / np.sqrt(square - self._in_baseline(level, effect) ** 2)

    def _truths_of_means(self, drawn: Draw, **others: OfCase) -> dict[str, Callable[[], Truth]]:
        """What follows from a case's expected outcomes, and from their mean over cases.

        Under a trend these depend on when the treatment begins, so no one value is true.
        """
        if self.errors != "normal" or self.has_trend:
            return {}

        def truth(value: OfCase) -> Truth:
            return Truth(None if self.moderator_effect else over_cases(self, value), value(drawn.level, drawn.effect))

        def variance(value: OfCase) -> Truth:
            mean = over_cases(self, value)
            return Truth(over_cases(self, lambda level, effect: (value(level, effect) - mean) ** 2), None)

        difference = self._change(np.asarray)
        values = {"baseline": self._in_baseline, "treatment": self._in_treatment, "difference": difference, **others}
        values["standardized_difference"] = self._standardized
        truths: dict[str, Callable[[], Truth]] = {name: partial(truth, value) for name, value in values.items()}
        if self.clusters == 1 and not self.moderator_effect:
            truths["var_baseline"] = partial(variance, self._in_baseline)
            truths["var_effect"] = partial(variance, difference)
        return truths

    def _on_link_scale(self, link: str, drawn: Draw) -> dict[str, Callable[[], Truth]]:
        return {f"{link}_{name}": truth for name, truth in on_model_scale(self, drawn).items()}


@attrs.frozen(kw_only=True)
class Counts(Transformed):
    """Poisson counts. The effect is a log rate ratio; trends and variances are on the log scale."""

    baseline: float = option(10.0, above=0, help="A typical case's baseline rate a session, before errors.")
    residual_variance: float = option(
        0.0, minimum=0, help="The variance of the log rate between sessions; above 0 it makes overdispersion."
    )
    theta: float | None = option(None, above=0, help="Makes the counts negative binomial, with variance μ + μ² / θ.")

    @property
    def intercept(self) -> float:
        return math.log(self.baseline)

    def mean_at(self, latent: Floats) -> Floats:
        return np.exp(np.minimum(latent, _MAX_LOG_RATE))

    def variance_at(self, mean: Floats) -> Floats:
        return mean + mean**2 / (self.theta or math.inf)

    def observe(self, latent: Floats, rng: np.random.Generator) -> Floats:
        rate = self.mean_at(latent)
        if self.theta is not None:
            rate = np.minimum(rng.gamma(self.theta, rate / self.theta), math.exp(_MAX_LOG_RATE))
        return rng.poisson(rate).astype(float)

    def truths(self, drawn: Draw) -> Truths:
        truths = self._on_link_scale("log", drawn) | self._truths_of_means(drawn)
        if self.variance_ratio != 1:  # The log of the mean count changes by more or less than the coefficients say.
            del truths["log_average_difference"]
        if self.errors == "normal" or self.variance_ratio == 1:
            # A lognormal error raises the mean by half its variance, which matters if the variances differ.
            shift = self.residual_variance * (self.variance_ratio - 1) / 2
            truths["log_ratio"] = lambda: Truth(self.effect + shift, drawn.effect + shift)
            truths["ratio"] = lambda: Truth(math.exp(self.effect + shift), np.exp(drawn.effect + shift))
        return truths

    def truths_between_treatments(self) -> Truths:
        return {"log_ratio": fixed(self.effect), "ratio": fixed(math.exp(self.effect))}

    @classmethod
    def estimate(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, float]:
        if (data.outcome < 0).any():
            raise InputError("the pilot data have negative outcomes, so they are not counts.")
        moments = Moments.of(data)
        rates = moments.means + 0.5 / moments.counts
        options = moments.between(np.log(rates), 1 / rates, given)
        excess = max(moments.within(1 / rates) - moments.pooled(1 / rates), 0.0)
        errors = _latent_errors(moments, math.log1p(excess), excess / moments.within(1 / rates))
        return options | errors | {"baseline": math.exp(options["baseline"] - errors["residual_variance"] / 2)}


@attrs.frozen(kw_only=True)
class Percentages(Transformed):
    """Percentages of a number of trials. The effect is a log odds ratio; trends and variances are in logits."""

    baseline: float = option(30.0, above=0, below=100, help="A typical case's baseline percentage, before errors.")
    trials: int = option(20, minimum=1, maximum=1_000_000, help="The trials or intervals in a session.")
    residual_variance: float = option(
        0.0, minimum=0, help="The variance of the logit between sessions; above 0 it makes overdispersion."
    )
    theta: float | None = option(
        None, above=0, help="Makes the successes beta-binomial: a session's trials correlate 1 / (1 + θ)."
    )

    @property
    def intercept(self) -> float:
        return logit(self.baseline / 100)

    def mean_at(self, latent: Floats) -> Floats:
        return 100 * expit(latent)

    def variance_at(self, mean: Floats) -> Floats:
        return mean * (100 - mean) / self.trials * (1 + (self.trials - 1) / (1 + (self.theta or math.inf)))

    def observe(self, latent: Floats, rng: np.random.Generator) -> Floats:
        chance = expit(latent)
        if self.theta is not None:
            chance = rng.beta(*(np.maximum(self.theta * share, TINY) for share in (chance, 1 - chance)))
        return 100 * rng.binomial(self.trials, chance) / self.trials

    def truths(self, drawn: Draw) -> Truths:
        odds = self._change(lambda mean: logit(mean / 100))
        truths = self._truths_of_means(drawn, log_ratio=self._change(np.log), log_odds_ratio=odds)
        truths |= self._on_link_scale("logit", drawn)
        # Errors on the logit scale flatten the curve of the mean, so a model of the mean has other coefficients.
        if not self.residual_variance:
            truths |= self._on_link_scale("mean_logit", drawn) | {"log_odds_ratio": truths["logit_difference"]}
        return truths

    def truths_between_treatments(self) -> Truths:
        return {} if self.residual_variance else {"log_odds_ratio": fixed(self.effect)}

    @classmethod
    def estimate(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, float]:
        if ((data.outcome < 0) | (data.outcome > 100)).any():
            raise InputError("the pilot data have outcomes outside 0 to 100, so they are not percentages.")
        moments = Moments.of(data)
        shares = (moments.means / 100).clip(0.01, 0.99)
        spread = shares * (1 - shares)
        options = moments.between(logit(shares), 0.01 / spread, given)
        total = moments.within(0.01 / spread)
        # Unless they are typed in, enough trials that the errors can carry the pilot's spread and its dependence.
        trials = given.get("trials", max(100, round(moments.pooled(1 / spread) / total)))
        excess = max(total - moments.pooled(1 / spread) / trials, 0.0)
        errors = _latent_errors(moments, excess, excess / total)
        return options | errors | {"baseline": 100 * float(expit(options["baseline"])), "trials": trials}


def _latent_errors(moments: Moments, variance: float, share_of_total: float) -> dict[str, float]:
    """Only the errors carry dependence, so theirs is the observed autocorrelation over their share of variance."""
    if not variance:
        return {"residual_variance": 0.0}
    autocorrelation = float(np.clip(moments.autocorrelation / share_of_total, -0.9, 0.9))
    return {"residual_variance": variance, "autocorrelation": autocorrelation}

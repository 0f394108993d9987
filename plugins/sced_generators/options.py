"""The options of the model that every generator shares, each on its own scale."""

from typing import Literal, NamedTuple, Self

import attrs

from scedcore import InputError, option


class Variances(NamedTuple):
    """Of the model's four coefficients, at one level."""

    baseline: float
    effect: float
    trend: float
    trend_change: float


def _variance(help: str) -> float:
    return option(0.0, minimum=0, help=help)


@attrs.frozen(kw_only=True)
class ModelOptions:
    effect: float = option(0.0, help="The mean effect of treatment, on the model's scale.")
    between_variance: float = _variance("Sets both `baseline_variance` and `effect_variance`.")
    baseline_variance: float | None = option(None, minimum=0, help="The variance between cases in baseline level.")
    effect_variance: float | None = option(None, minimum=0, help="The variance between cases in effect.")
    correlation: float = option(0.0, minimum=-1, maximum=1, help="Between a case's baseline level and its effect.")
    residual_variance: float = option(1.0, above=0, help="The marginal variance of the errors in baseline.")
    variance_ratio: float = option(1.0, above=0, help="The errors' variance in treatment, relative to baseline.")
    autocorrelation: float = option(0.0, above=-1, below=1, help="The errors' correlation one session apart.")
    errors: Literal["normal", "heavy_tailed", "skewed"] = option(
        "normal", help="The innovations: normal, t with 5 df, or exponential, each scaled to the same variance."
    )
    trend: float = option(0.0, help="The change per session, in both conditions.")
    trend_change: float = option(0.0, help="The further change per session of a treatment phase.")
    trend_variance: float = _variance("The variance between cases in `trend`.")
    trend_change_variance: float = _variance("The variance between cases in `trend_change`.")
    delay: int = option(0, minimum=0, help="Sessions of each treatment phase before the effect begins.")
    ramp: int = option(1, minimum=1, help="Sessions over which the effect then grows evenly to its full size.")
    other_effects: tuple[float, ...] = option(
        (), help="The effects of conditions C, D and so on against A, as in `[[2, 0]]`. Those not given have `effect`."
    )
    clusters: int = option(
        1, minimum=1, help="Studies of `cases` cases each, drawn apart from the design. The column `study` names them."
    )
    baseline_cluster_variance: float = _variance("The variance between clusters in baseline level.")
    effect_cluster_variance: float = _variance("The variance between clusters in effect.")
    trend_cluster_variance: float = _variance("The variance between clusters in `trend`.")
    trend_change_cluster_variance: float = _variance("The variance between clusters in `trend_change`.")
    moderator_effect: float | None = option(
        None, help="The further effect in every second case. The column `moderator` marks them, and has a mean of 0."
    )
    moderator_of: Literal["case", "cluster"] = option("case", help="What the moderator describes.")
    event_effect: float | None = option(
        None, help="The change in every case's level during an outside event, which the column `event` marks."
    )
    event_start: float = option(0.5, minimum=0, below=1, help="The share of the longest series before the event.")
    event_sessions: int = option(4, minimum=1, help="The sessions that the event lasts.")
    missing: float = option(0.0, minimum=0, below=1, help="The chance that a session's outcome is blank.")
    probes: int = option(
        1, minimum=1, help="Baseline is measured only every so many sessions, and in the three before a treatment."
    )
    floor: float | None = option(None, help="Lower outcomes are recorded as this.")
    ceiling: float | None = option(None, help="Higher outcomes are recorded as this.")

    def __attrs_post_init__(self) -> None:
        if not self.residual_variance and (self.autocorrelation or self.variance_ratio != 1 or self.errors != "normal"):
            raise InputError(
                "'autocorrelation', 'variance_ratio' and 'errors' shape the errors, so they need a "
                "'residual_variance' above 0, such as 0.2."
            )
        if self.clusters == 1 and (any(self.between_clusters) or self.moderator_of == "cluster"):
            raise InputError("a variance or a moderator between clusters needs two 'clusters' or more.")
        if self.floor is not None and self.ceiling is not None and self.floor >= self.ceiling:
            raise InputError("the 'floor' must be below the 'ceiling'.", option="floor")

    @property
    def between_cases(self) -> Variances:
        return Variances(
            self.between_variance if self.baseline_variance is None else self.baseline_variance,
            self.between_variance if self.effect_variance is None else self.effect_variance,
            self.trend_variance,
            self.trend_change_variance,
        )

    @property
    def between_clusters(self) -> Variances:
        return Variances(
            self.baseline_cluster_variance,
            self.effect_cluster_variance,
            self.trend_cluster_variance,
            self.trend_change_cluster_variance,
        )

    @property
    def in_all(self) -> Variances:
        return Variances(*map(sum, zip(self.between_cases, self.between_clusters, strict=True)))

    @property
    def has_trend(self) -> bool:
        return bool(self.trend or self.in_all.trend)

    @property
    def covariance(self) -> float:
        """Of the cases' baseline levels and effects."""
        return self.correlation * (self.between_cases.baseline * self.between_cases.effect) ** 0.5

    def effect_of(self, condition: int) -> float:
        """Against the baseline, which is condition 0."""
        effects = (0.0, self.effect, *self.other_effects)
        return effects[condition] if condition < len(effects) else self.effect

    @property
    def null(self) -> str | None:
        """Which null hypothesis holds, if any."""
        if self.effect or self.trend_change or any(self.other_effects):
            return None
        varies = self.in_all.effect or self.in_all.trend_change or self.moderator_effect or self.variance_ratio != 1
        return "mean effect of 0" if varies else "no effect in any case"

    def between(self, reference: int, compared: int) -> Self:
        """The model of two conditions whose effect is this contrast's."""
        pair = attrs.evolve(self, effect=self.effect_of(compared) - self.effect_of(reference), other_effects=())
        if not (reference and compared):
            return pair
        # A case's own deviation and the errors' variance are the same under every treatment, so they cancel.
        return attrs.evolve(
            pair, effect_variance=0.0, effect_cluster_variance=0.0, moderator_effect=None, variance_ratio=1.0
        )

"""The `meta` method."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from sced_meta import wording
from sced_meta.collecting import Collected, collect
from sced_meta.pooling import Pooled, most_influential, pool
from sced_meta.sample import Effects
from scedcore import (
    About,
    Claims,
    Context,
    Dataset,
    Findings,
    Flag,
    HasNaturalScale,
    InputError,
    Plot,
    Result,
    Scenario,
    Term,
    Test,
    component,
    critical_value,
    in_pieces,
    masked_mean,
    option,
    wald_test,
)

#: The studies that are left out in turn. Each is a fit of its own, so in a larger review the most influential are.
MOST_LEFT_OUT = 40
#: Below this, Tipton (2015) found the robust test to reject too often.
FEW_DF = 4
_CELLS_AT_ONCE = 2**19


@attrs.frozen(kw_only=True)
class Meta:
    """Meta-analysis: the average effect size over series and studies, with cluster-robust inference."""

    examples = ({"effect_size": "lrr"}, {"effect_size": "nap"})

    effect_size: Test = option(
        attrs.Factory(lambda: component("method", "lrr")),
        help="The method that gives each series' effect, by name or with its options; or each study's, as bc_smd does.",
    )
    cluster: str | None = option(None, help="The column that names the study. Without it, the cases are one study's.")
    moderators: tuple[str, ...] = option((), help="Columns that may explain the effect; not centred.")
    weights: Literal["inverse_variance", "equal"] = option(
        attrs.Factory(
            lambda self: "inverse_variance" if self.effect_size.claims.weighs_by_precision else "equal", takes_self=True
        ),
        help="Whether a more precise series counts for more. By default only for `lrr` and other effect sizes for "
        "which that does not bias the average.",
    )
    leave_one_out: bool = option(True, help="Also gives the average without each study, as `without:NAME`.")

    def __attrs_post_init__(self) -> None:
        claims = self.effect_size.claims
        if claims.effect is None or claims.needs_design or claims.conditions != "two" or claims.unlike_series:
            raise InputError("'effect_size' must estimate an 'effect' from the data alone.", option="effect_size")
        if claims.effect == "study" and self.cluster is None:
            raise InputError(
                "this effect size is one for each study. Name their column as 'cluster'.", option="effect_size"
            )

    @property
    def claims(self) -> Claims:
        own = self.effect_size.claims
        limits: dict[Scenario, str] = {name: why for name, why in own.known_limits.items() if name == "trend"}
        if own.estimands.get("effect", "").endswith("standardized_difference"):
            limits["autocorrelated"] = "a short phase's SD comes out too small, which inflates each effect size"
        robust: tuple[Scenario, ...] = (
            "independent",
            "autocorrelated",
            "heterogeneous",
            "three_cases",
            "unequal_lengths",
        )
        return attrs.evolve(
            own,
            effect="study",
            unlike_series=True,
            exact=False,
            weighs_by_precision=False,
            valid_under=tuple(name for name in robust if name not in limits),
            known_limits=limits,
            estimands=_estimands(own.estimands.get("effect")),
            precision=1e-6,
        )

    @property
    def about(self) -> About:
        return wording.about(self.effect_size, self.weights, is_review=self.cluster is not None)

    def sentence(self, findings: Findings) -> str:
        return wording.sentence(findings, self.effect_size)

    def plots(self, findings: Findings) -> Sequence[Plot]:
        from sced_meta.plots import plots

        return plots(findings, wording.index_name(self.effect_size))

    @np.errstate(all="ignore")
    def run(self, data: Dataset, context: Context) -> Result:
        if not context.explain or len(data.outcome) > 1:
            most = _CELLS_AT_ONCE // data.layout.session.size
            return Result(in_pieces(lambda piece: self._analyse(piece, context).terms, data, most))
        return self._analyse(data, context)

    @property
    def _units(self) -> str:
        return "studies" if self.cluster else "cases"

    def _analyse(self, data: Dataset, context: Context) -> Result:
        collected = collect(self.effect_size, data, self.cluster, self.moderators, context)
        effects = self._effects(collected)
        pooled = pool(effects, self._units, inference=context.inference)
        names = ["effect", *(f"effect:{label}" for label in collected.moderators)]
        flags = [*pooled.flags, wording.left_out((~effects.used).sum(1) > 0)]
        terms = [self._test(name, pooled, i, flags, context) for i, name in enumerate(names)]
        terms += [*self._on_natural_scale(terms[0], data, collected), *self._spread(pooled, terms[0], context)]
        terms = [term for term in terms if context.wants(term.name)]
        if not context.explain or len(data.outcome) > 1 or np.isnan(pooled.coefficients[0, 0]):
            return Result(terms, wording.notes_on_missing(collected, effects.used[0]) if context.explain else ())
        if self.leave_one_out and np.count_nonzero(effects.counts) > 2:
            terms += self._without_each(effects, pooled, collected, context)
        details = self._details(collected, effects, pooled)
        return Result(terms, wording.notes(details, collected, effects.used[0]), details)

    def _effects(self, collected: Collected) -> Effects:
        """Under equal weights every series has the mean sampling variance, so that none is weighed by its own luck."""
        variance = collected.se**2
        if self.weights == "equal":
            mean = masked_mean(variance, np.isfinite(variance + collected.estimate))
            variance = np.broadcast_to(np.nan_to_num(mean)[:, None], variance.shape)
        design = np.column_stack([np.ones(len(collected.cluster)), *collected.moderators.values()])
        return Effects.of(collected.estimate, variance, design, collected.cluster)

    def _test(self, name: str, pooled: Pooled, i: int, flags: list[Flag], context: Context) -> Term:
        """The average is tested against the effect size's own null value, and its interval stays within its bounds."""
        estimate, se, df = pooled.coefficients[:, i], pooled.se[:, i], pooled.df[:, i]
        if not context.inference:
            return Term(name, estimate, flags=flags)
        null = 0.0 if i else self.claims.null
        low, high = (-np.inf, np.inf) if i or self.moderators else self.claims.bounds
        alone = pooled.rests_on_one[:, i]
        flags = [*flags, wording.few_df(df < FEW_DF), wording.no_test(np.isnan(se) & ~alone)]
        flags.append(wording.rests_on_one(alone, "study" if self.cluster else "case"))
        term = wald_test(name, estimate - null, se, df, context.alpha, flags)
        lower, upper = ((term.number(end) + null).clip(low, high) for end in ("lower", "upper"))
        return attrs.evolve(term, estimate=estimate, lower=lower, upper=upper)

    def _on_natural_scale(self, average: Term, data: Dataset, collected: Collected) -> Iterator[Term]:
        if isinstance(self.effect_size, HasNaturalScale) and not collected.is_turned:
            for name, transform in self.effect_size.natural_scales(data).items():
                estimate, *ends = (transform(average.number(field)) for field in ("estimate", "lower", "upper"))
                yield Term(name, estimate, lower=np.minimum(*ends), upper=np.maximum(*ends), flags=average.flags)

    def _spread(self, pooled: Pooled, average: Term, context: Context) -> Iterator[Term]:
        between, within = pooled.variances.T
        if self.cluster is None:
            yield Term("var_effect", between, flags=pooled.flags)
        else:
            yield Term("var_effect_cluster", between, flags=pooled.flags)
            yield Term("var_effect", within, flags=[*pooled.flags, Flag.absent(~pooled.is_nested)])
        if not context.inference:
            return
        spreads = {"prediction": between + within} | ({"prediction_cluster": between} if self.cluster else {})
        for name, variance in spreads.items():
            margin = critical_value(context.alpha, pooled.df[:, 0]) * np.sqrt(pooled.se[:, 0] ** 2 + variance)
            lower, upper = np.clip([average.estimate - margin, average.estimate + margin], *self.claims.bounds)
            repeats = Flag.absent((name == "prediction") & (self.cluster is not None) & ~pooled.is_nested)
            yield Term(name, average.estimate, lower=lower, upper=upper, flags=[*pooled.flags, repeats])

    def _without_each(self, effects: Effects, pooled: Pooled, collected: Collected, context: Context) -> Iterator[Term]:
        left_out = most_influential(effects, pooled, MOST_LEFT_OUT)
        estimate = np.where(collected.cluster == left_out[:, None], np.nan, collected.estimate)
        others = pool(
            self._effects(attrs.evolve(collected, estimate=estimate, se=collected.se + 0 * estimate)), self._units
        )
        term = self._test("", others, 0, others.flags, context)
        for i, cluster in enumerate(left_out):
            yield attrs.evolve(term.replicates(slice(i, i + 1)), name=f"without:{collected.clusters[cluster]}")

    def _details(self, collected: Collected, effects: Effects, pooled: Pooled) -> dict[str, Any]:
        """Each cluster's mean has the error that the model gives it: that of sampling, and the spread within it."""
        weight = effects.used / np.maximum(effects.variance + pooled.variances[:, 1:], 1e-150)
        total = effects.by_cluster(weight)[0]
        se = total**-0.5 if self.cluster else collected.se[0]
        return {
            "weights": self.weights,
            "units": self._units,
            "series": int(effects.used.sum()),
            "series_left_out": [name for name, used in zip(collected.names, effects.used[0], strict=True) if not used],
            "has_errors": bool(np.isfinite(collected.se).any()),
            "is_turned": collected.is_turned,
            "clusters": {
                "name": collected.clusters,
                "series": effects.counts[0].astype(int),
                "estimate": effects.by_cluster(weight * effects.estimate)[0] / total,
                "se": se,
            },
            "effects": {"cluster": collected.cluster, "estimate": collected.estimate[0], "se": collected.se[0]},
        }


def _estimands(effect: str | None) -> dict[str, str]:
    """Only where the effect size is on the generator's own scale do its variances and moderators have true values."""
    if effect and effect.endswith("between_case_smd"):
        return {"effect": "within_cluster_smd"}
    scale = {"difference": "", "log_ratio": "log_"}.get(effect or "")
    others = () if scale is None else ("var_effect", "var_effect_cluster", "effect:")
    return {"effect": effect, **{name: f"{scale}{name}" for name in others}} if effect else {}

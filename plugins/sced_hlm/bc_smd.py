"""The `bc_smd` method: the design-comparable effect size of Pustejovsky, Hedges and Shadish (2014)."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar, Literal, Self

import attrs
import numpy as np

from sced_hlm import about, wording
from sced_hlm.algebra import quadratic_form
from sced_hlm.defaults import Choice, analyse_batch, choose_for_one
from sced_hlm.fit import MixedFit
from sced_hlm.inference import Approximation, ParameterError, contrast_error
from sced_hlm.specification import Covariance, RandomTerm, Specification
from sced_hlm.terms import LEVELS, autocorrelation_term
from sced_hlm.variances import Component, between_units, within_cases
from scedcore import (
    About,
    Claims,
    Context,
    Dataset,
    Findings,
    Flag,
    Floats,
    InputError,
    Result,
    Term,
    critical_value,
    option,
)

#: The correction J is 0 at 1 df, and the variance of g is infinite at 2. Just above, they are all but so.
LEAST_DF_FOR_ESTIMATE, LEAST_DF_FOR_SE = 1.01, 2.1
#: Below this, the factor ν/(ν − 2) more than doubles the variance of g.
FEW_DF = 4
_FEW_DF = "the variance between cases has few degrees of freedom"


@attrs.frozen(kw_only=True)
class BetweenCaseSmd:
    """The between-case standardized mean difference, on the scale of a group study's d."""

    revision: ClassVar[int] = 2

    random: tuple[RandomTerm, ...] = option(
        LEVELS, help="The terms that vary between cases, with `baseline` among them."
    )
    trend: bool | None = option(
        None,
        help="A baseline slope, and its change under treatment. By default they are fitted as in `hlm`, except in the "
        "simplest published model, `random: [baseline]`.",
    )
    after: float | None = option(
        None,
        minimum=0,
        help="With a trend, the effect is taken this many sessions after the first of treatment. By default it is "
        "averaged over the measured treatment sessions.",
    )
    time: float | None = option(
        None,
        minimum=0,
        help="With a random trend, the variance between cases is taken this many sessions after a case's first.",
    )
    autocorrelation: bool | None = option(None, help="AR(1) errors within each case. By default as in `hlm`.")
    phase_variances: bool | None = option(
        None, help="A residual variance for each condition, of which the baseline's counts. By default as in `hlm`."
    )
    covariance: Covariance | None = option(None, help="Whether the random terms may correlate. By default as in `hlm`.")
    df: Literal["kenward_roger", "between_cases"] | None = option(
        None, help="The degrees of freedom of the numerator, for the interval. By default as in `hlm`."
    )
    cluster: str | None = option(None, help="A column that groups cases. Its variance joins the denominator.")

    def __attrs_post_init__(self) -> None:
        if "baseline" not in self.random:
            raise InputError("'random' must include baseline, as in [baseline, effect].", option="random")
        if self._asked.trend is False and self.after is not None:
            raise InputError("without a trend the effect is the same at every time. Remove 'after'.", option="after")
        if "trend" in self.random and self.time is None:
            raise InputError(
                "with a random trend the variance between cases changes over time. Add 'time', the number of sessions "
                "after a case's first at which to take it.",
                option="random",
            )
        if "trend" not in self.random and self.time is not None:
            raise InputError("'time' matters only if 'random' includes trend. Remove it.", option="time")

    @property
    def _asked(self) -> Specification:
        options = attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("after", "time"))
        if self.trend is None and (self.after is not None or tuple(self.random) == ("baseline",)):
            options["trend"] = self.after is not None
        return Specification(**options).with_implied_choices()

    @property
    def claims(self) -> Claims:
        claims = about.bc_smd_claims(self._asked)
        if self._asked.trend is False:
            return claims
        is_averaged = self.after is None and self.time is None
        estimand = "average_between_case_smd" if is_averaged else "constant_between_case_smd"
        return attrs.evolve(claims, estimands={**claims.estimands, "effect": estimand})

    @property
    def about(self) -> About:
        return about.about_bc_smd(self._asked)

    def settled(self, data: Dataset) -> Self:
        return attrs.evolve(self, **choose_for_one(self._asked, data).specification.choices)

    def sentence(self, findings: Findings) -> str:
        chosen = self._asked.choosing(findings.details.get("model", {}))
        return wording.bc_smd_sentence(chosen, findings, self.after, self.time)

    @np.errstate(all="ignore")
    def run(self, data: Dataset, context: Context) -> Result:
        terms_of = partial(self._terms, data.direction(), context)
        if not context.explain or len(data.outcome) > 1:
            return Result(analyse_batch(self._asked, data, terms_of))
        choice = choose_for_one(self._asked, data)
        notes = wording.bc_smd_notes(choice, self.after)
        return Result(choice.remarked(terms_of(choice)), notes, {"model": choice.specification.choices})

    def _terms(self, direction: int, context: Context, choice: Choice) -> list[Term]:
        fit = choice.fit
        contrast, parts = direction * self._contrast(fit), list(self._variance_parts(fit))
        terms = [_effect_size(fit, choice.specification.approximation, contrast, parts, context)]
        if fit.structure.autocorrelation and context.wants("autocorrelation"):
            terms.append(autocorrelation_term(fit, ParameterError.expected(fit), context))
        if context.wants("intraclass_correlation"):
            total = np.sum([part.value for part in parts], 0)
            terms.append(Term("intraclass_correlation", 1 - parts[0].value / total, flags=fit.flags))
        return terms

    def _contrast(self, fit: MixedFit) -> Floats:
        """The numerator's weights of the fixed effects, (p, R)."""
        if self.after is None:
            return fit.regressors.average_effect(fit.data)
        weights = [{"effect": 1.0, "trend_change": self.after}.get(name, 0.0) for name in fit.regressors.names]
        return np.outer(weights, np.ones(len(fit.unit)))

    def _variance_parts(self, fit: MixedFit) -> Iterator[Component]:
        """The variances that add up to that of one baseline measurement: within cases, and at each level."""
        yield within_cases(fit)
        names = fit.regressors.names[: fit.structure.z]
        weights = np.array([{"baseline": 1.0, "trend": self.time or 0.0}.get(name, 0.0) for name in names])
        for level in range(fit.structure.depth):
            yield between_units(fit, level, weights, weights)


def _effect_size(
    fit: MixedFit, approximation: Approximation, contrast: Floats, parts: list[Component], context: Context
) -> Term:
    """g = J·b/√v, where b is the contrast, v the sum of the `parts`, ν its df, and J = 1 − 3/(4ν − 1).

    With κ² = Var(b)/v, the variance of g is J²·(νκ²/(ν − 2) + g²·(ν/(ν − 2) − 1/J²)).
    """
    total, gradient = np.sum([part.value for part in parts], 0), np.sum([part.gradient for part in parts], 0)
    error = ParameterError.expected(fit)
    df, sd = error.df(total, gradient), np.sqrt(total * fit.variance)
    correction = 1 - 3 / (4 * df - 1)
    ratio = (contrast * fit.coefficients).sum(0) / sd
    estimate = correction * ratio
    too_few = Flag.undefined(df < LEAST_DF_FOR_ESTIMATE, "the variance between cases has too few degrees of freedom")
    if not context.inference:
        return Term("effect", estimate, flags=[*fit.flags, too_few])
    inflation = np.where(df > LEAST_DF_FOR_SE, df / (df - 2), np.nan)
    kappa_squared = quadratic_form(contrast, fit.likelihood.covariance, contrast) / total
    se = correction * np.sqrt(inflation * kappa_squared + estimate**2 * (inflation - 1 / correction**2))

    numerator = contrast_error(fit, contrast[None], approximation)
    margin = critical_value(context.alpha, numerator.df[0]) * numerator.se[0] / sd
    distances = np.array([np.array(part.interval(error, context.alpha)) - part.value for part in parts])
    below, above = np.sqrt((distances**2).sum(0)) / total
    sd_below, sd_above = 1 - np.sqrt(np.maximum(1 - below, 0)), np.sqrt(1 + above) - 1
    lower = _lower_limit(ratio, margin, sd_below, sd_above)
    upper = -_lower_limit(-ratio, margin, sd_below, sd_above)
    inflated = f"the standard error is inflated, since {_FEW_DF}; the interval does not rest on it"
    flags = [
        numerator.flag(0),
        *fit.flags,
        too_few,
        Flag.remark(df <= LEAST_DF_FOR_SE, f"no standard error, since {_FEW_DF}", ""),
        Flag.remark((df > LEAST_DF_FOR_SE) & (df < FEW_DF), "inflated standard error", inflated),
    ]
    # With hardly more than 1 df, J draws the estimate nearer to 0 than the interval reaches.
    lower, upper = np.minimum(lower, estimate), np.maximum(upper, estimate)
    return Term("effect", estimate, se, df=df, lower=lower, upper=upper, flags=flags)


def _lower_limit(ratio: Floats, margin: Floats, sd_below: Floats, sd_above: Floats) -> Floats:
    """The lower limit of b/s by the method of variance estimates recovery (MOVER), which is Fieller's interval with the
    separate intervals of b and s in the place of standard errors. All arguments are in units of s.

    It is the lower root of (b − Ls)² = margin² + L²·d², where d is the distance to the end of s's interval that draws
    the ratio down. So it lies above 0 just where b's own interval does.
    """
    distance = np.where(ratio > margin, sd_above, sd_below)
    root = np.sqrt(margin**2 + distance**2 * (ratio**2 - margin**2))
    # Two forms of the same root, each free of cancellation on its side.
    return np.where(ratio > 0, (ratio**2 - margin**2) / (ratio + root), (ratio - root) / (1 - distance**2))

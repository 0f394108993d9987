"""Piecewise Poisson and binomial regression for each case."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from sced_glmm import irls, ratios, sources
from sced_glmm.batches import put, spread, take
from sced_glmm.ends import continuity_remarks
from sced_glmm.links import LOG, LOGIT, Link
from sced_glmm.profile import profiled
from sced_glmm.scores import RecordedOutcome, Scores, rounding_notes, unflagged
from sced_glmm.series import RegressionSeries, corrected, for_each_series, pearson_dispersion, series_of, tested
from scedcore import (
    BOUNDED_SCALES,
    TRENDS,
    About,
    Bools,
    Claims,
    Context,
    Dataset,
    Findings,
    Flag,
    Floats,
    InputError,
    Regressors,
    Result,
    Scenario,
    Term,
    comparison,
    each_case,
    option,
    with_caveats,
)


class _Solution(NamedTuple):
    #: (N, P), with variances for a dispersion of 1.
    coefficients: Floats
    variances: Floats
    dispersion: Floats
    converged: Bools
    separated: Bools


@attrs.frozen(kw_only=True)
class Glm(RecordedOutcome):
    """Piecewise Poisson or binomial regression for each case, for counts or for successes out of trials."""

    family: Literal["poisson", "binomial"] | None = option(
        None, help="By default `binomial` (a logit link) on a `scale` with an upper end, else `poisson` (a log link)."
    )
    trend: bool = option(
        False,
        help="Adds `trend` (sessions since the case's first) and `trend_change` (since the treatment phase began).",
    )
    overdispersion: bool = option(
        True, help="Estimate the dispersion from Pearson's χ² and use t tests. Otherwise it is 1, with z tests."
    )

    revision = 2

    @property
    def claims(self) -> Claims:
        counts = self.known_link(self.family) is not LOGIT
        limits: dict[Scenario, str] = {"autocorrelated": "the tests take the measurements as independent"}
        if not self.trend:
            limits["trend"] = "a trend passes for an effect; add 'trend: true'"
        if not self.overdispersion:
            limits["overdispersed"] = "it takes the variance to be that of the family; remove 'overdispersion: false'"
        scenarios: tuple[Scenario, ...] = ("independent", "three_cases", "trend", "unequal_lengths", "overdispersed")
        return Claims(
            outcomes="counts" if counts else "percentages",
            uses_minutes=True,
            symmetric=not self.trend,
            valid_under=tuple(name for name in scenarios if name not in limits),
            known_limits=limits,
            estimands={"effect": "log_ratio" if counts else "log_odds_ratio"},
            precision=1e-9,
        )

    @property
    def about(self) -> About:
        link = self.known_link(self.family)
        kind = {LOG: "Poisson", LOGIT: "binomial", None: "Poisson or binomial"}[link]
        ratio = link.effect if link else "log ratio"
        line = "its own straight line for each condition" if self.trend else "a level for each condition"
        tests = "t tests that allowed for overdispersion" if self.overdispersion else "z tests"
        return About(
            title=f"Piecewise {kind} regression",
            null_hypothesis="The case's expected outcome does not change when treatment starts.",
            assumptions=(
                "Trends are straight lines on the scale of the link." if self.trend else "There is no trend.",
                "The variance follows the mean as in the family"
                + (", up to a factor that is the same in both conditions." if self.overdispersion else ", exactly."),
                "The measurements are independent.",
            ),
            sources=(sources.MCCULLAGH_NELDER,),
            terms={
                "effect": f"Change in level ({ratio})",
                "trend_change": "Change in slope under treatment",
                "baseline": "Baseline level, on the scale of the link",
                "trend": "Baseline slope, on the scale of the link",
                "dispersion": "Dispersion",
            },
            procedure=f"Each case's scores were fitted by {kind} regression with {line}, and {tests}.",
        )

    @np.errstate(all="ignore")
    def run(self, data: Dataset, context: Context) -> Result:
        terms = for_each_series(lambda piece: list(self._terms(self.read(piece, self.family), context)), data)
        if not context.explain:
            return Result(terms)
        read = self.read(data, self.family)
        kind = "Poisson" if read.link is LOG else "binomial"
        link = "log link" if read.link is LOG else f"logit link, for {BOUNDED_SCALES[str(read.data.scale)]}"
        model = f"quasi-{kind}" if self.overdispersion else kind
        variant = f"{model} regression; {link}; {'with' if self.trend else 'no'} trend"
        note = f"Model: {variant}. The effect is the {read.link.effect} of treatment to baseline."
        return Result(terms, [note, *rounding_notes(read)], {"variant": variant})

    def sentence(self, findings: Findings) -> str:
        ratio = self.read(findings.data, self.family).link.effect
        when = " at the start of treatment" if self.trend else ""
        text = (
            f"The {ratio} for {comparison(findings)}{when} ({findings.details['variant']}) was {each_case(findings)}."
        )
        if not self.trend:
            return with_caveats(text, findings)
        text += f" The change in slope for each session was {each_case(findings, 'trend_change')}."
        return with_caveats(text, findings, ("effect", "trend_change"))

    def natural_scales(self, data: Dataset) -> dict[str, Callable[[Floats], Floats]]:
        return ratios.transforms(self.read(data, self.family).link)

    def fitted(self, findings: Findings) -> Floats:
        regressors = Regressors.of(findings.data, self.trend)
        coefficients = {
            name: np.array([row.estimate for row in findings.by_case(name)], float) for name in regressors.names
        }
        coefficients |= {name: np.nan_to_num(coefficients[name]) for name in TRENDS if self.trend}
        return self.read(findings.data, self.family).on_users_scale(regressors.predict(findings.data, coefficients))

    def _terms(self, read: Scores, context: Context) -> Iterator[Term]:
        if not self.overdispersion and not read.sizes_known:
            needed = "minutes" if read.link is LOG else "trials"
            raise InputError(f"without overdispersion, this model needs '{needed}'.", option="overdispersion")
        link, (series, flags), regressors = read.link, series_of(read), Regressors.of(read.data, self.trend)
        rows = regressors.rows(read.data, read.values)[:-1]
        columns = np.ascontiguousarray(rows.reshape(len(rows), *series.scores.shape).swapaxes(0, 1))
        if self.trend:
            columns[:, 2:] *= ~series.at_an_end[:, :, None]
        parameters = len(rows) - (series.at_an_end.sum(-1) if self.trend else 0)
        if self.trend:
            too_few = irls.rank(columns) < parameters
            flags.append(Flag.undefined(too_few, "too few measurements for a trend in each condition"))
        if link is LOG and not self.overdispersion:
            flags.append(Flag.undefined(~read.whole.ravel(), "without overdispersion, counts must be whole"))

        usable = unflagged(flags)
        solution, regression, fit = self._solve(link, take(series, usable), columns[usable])
        coefficients, variances, dispersion, converged, separated = spread(solution, usable)
        flags.append(Flag.undefined(~converged, "the model has no finite estimates for these scores"))
        remarks = continuity_remarks(link, separated, np.any(series.at_an_end, -1))
        df = np.count_nonzero(series.size, axis=-1) - parameters + 0.0
        factor = np.where(df > 0, dispersion, np.nan) if self.overdispersion else np.ones(len(df))
        for k, name in enumerate(regressors.names):
            if not context.wants(name):
                continue
            flat = series.at_an_end[:, TRENDS.index(name)] if name in TRENDS else np.zeros(len(df), bool)
            own = [*flags, Flag.undefined(flat, "a condition that stays at an end of the scale has no slope"), *remarks]
            se = np.sqrt(variances[:, k] * factor)
            term = tested(name, coefficients[:, k], se, df if self.overdispersion else None, context, own)
            if context.inference and (chosen := separated & converged & ~flat & (se > 0)).any():
                numbers: dict[str, Any] = {field: values[chosen] for field, values in term.numbers.items()}
                wald = Term(name, **numbers)
                part = take(regression, chosen[usable]), take(fit, chosen[usable])
                for field, values in profiled(link, *part, k, factor[chosen], wald, context.alpha).items():
                    term.numbers[field][chosen] = values
            yield term
        if context.wants("dispersion"):
            no_df = Flag.undefined(np.isnan(dispersion), "no residual degrees of freedom")
            yield Term("dispersion", dispersion, flags=[*flags, no_df])

    def _solve(
        self, link: Link, series: RegressionSeries, columns: Floats
    ) -> tuple[_Solution, irls.Regression, irls.Fit]:
        regression = irls.Regression(series.scores, series.size, columns, np.zeros((len(columns), 1)))
        fit, converged = irls.fit(link, regression, series.start)
        dispersion = pearson_dispersion(link, series, columns, fit.predictor, fit.separated)
        if (separated := np.any(fit.separated, -1)).any():
            factor = dispersion if self.overdispersion else np.ones(len(columns))
            regression = regression._replace(scores=corrected(link, series, fit.separated, factor).scores)
            again, converged[separated] = irls.fit(link, take(regression, separated), series.start[separated])
            put(fit, separated, again)
        variances = irls.variances(link, series.size, columns, fit.predictor)
        finite = converged & ~fit.separated.any(-1)
        return _Solution(fit.coefficients, variances, dispersion, finite, separated), regression, fit

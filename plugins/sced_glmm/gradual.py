"""The gradual-effects model of Swan and Pustejovsky (2018), for each case."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple, Self

import attrs
import numpy as np

from sced_glmm import irls, ratios, sources
from sced_glmm.batches import spread, take
from sced_glmm.build_up import (
    LONGEST_DELAY,
    TreatmentHistory,
    best_delay,
    build_up,
    columns_at,
    longest_treatment,
    regress,
    schedule_of,
)
from sced_glmm.ends import continuity_remarks
from sced_glmm.links import IDENTITY, LOG, LOGIT, Link
from sced_glmm.scores import RecordedOutcome, Scores, rounding_notes, unflagged
from sced_glmm.series import RegressionSeries, corrected, for_each_series, pearson_dispersion, series_of, tested
from scedcore import (
    About,
    Bools,
    Claims,
    Context,
    Dataset,
    Findings,
    Flag,
    Floats,
    Result,
    Row,
    Term,
    comparison,
    counted,
    each_case,
    masked_mean,
    option,
    wald_interval,
    with_caveats,
)

Family = Literal["poisson", "binomial", "gaussian"]
_SHORTEST_PHASE = 3
#: A standard error above this comes of a singular fit, as when the first session after a change is blank.
_NO_INFORMATION = 1e4
_FAMILIES: dict[Link, Family] = {LOG: "poisson", LOGIT: "binomial", IDENTITY: "gaussian"}
_CURVE = "baseline", "effect", "delay"
_MODELS = {LOG: "quasi-Poisson", LOGIT: "quasi-binomial", IDENTITY: "normal"}


class _Solution(NamedTuple):
    #: (N, 3) the baseline, the effect and the delay.
    estimates: Floats
    se: Floats
    dispersion: Floats
    converged: Bools
    separated: Bools


@attrs.frozen(kw_only=True)
class Gradual(RecordedOutcome):
    """The gradual-effects model for each case: an effect that builds up under treatment and fades without it."""

    family: Family | None = option(
        None,
        help="By default `binomial` (a logit link) on a `scale` with an upper end, `gaussian` (no link) on "
        "`scale: other`, else `poisson` (a log link).",
    )
    sessions: int | None = option(
        None,
        minimum=1,
        maximum=1_000_000,
        help="`effect` is the change after this many sessions of treatment. By default, as many as every case had in "
        "one phase, not counting cases with fewer than three.",
    )

    @property
    def claims(self) -> Claims:
        link = self.known_link(self.family) or LOG
        return Claims(
            outcomes="any" if link is IDENTITY else "counts" if link is LOG else "percentages",
            uses_minutes=link is LOG,
            location_invariant=link is IDENTITY,
            scale="equivariant" if link is IDENTITY else None,
            reflects=link is IDENTITY,
            valid_under=("independent", "three_cases", "unequal_lengths", "overdispersed"),
            known_limits={
                "autocorrelated": "the tests take the measurements as independent",
                "trend": "a trend passes for an effect that builds up",
            },
            estimands={"effect": {LOG: "log_ratio", LOGIT: "log_odds_ratio", IDENTITY: "difference"}[link]},
            precision=1e-6,
        )

    @property
    def about(self) -> About:
        after = counted(self.sessions, "session") if self.sessions else "the stated number of sessions"
        return About(
            title="Gradual-effects model",
            null_hypothesis="The case's expected outcome does not change under treatment.",
            assumptions=(
                "Without treatment there is no trend.",
                "The effect approaches its full size by the same share in each session, and fades at the same pace.",
                "The variance follows the mean as in the family, up to a constant factor.",
                "The measurements are independent.",
            ),
            sources=(sources.SWAN_PUSTEJOVSKY, sources.MCCULLAGH_NELDER),
            terms={
                "effect": f"Effect after {after} of treatment, on the scale of the link",
                **ratios.WORDS,
                "delay": "Delay (0 for an immediate effect, towards 1 for a slow one)",
                "baseline": "Baseline level, on the scale of the link",
                "dispersion": "Dispersion",
            },
            procedure="Each case's scores were fitted by quasi-likelihood with the gradual-effects model, in which the "
            "effect builds up during treatment and fades after it. Standard errors allowed for overdispersion and for "
            "estimating the pace of change.",
        )

    def settled(self, data: Dataset) -> Self:
        family = _FAMILIES[self._read(data).link]
        return attrs.evolve(self, family=family, sessions=int(self._horizon(data)[0]))

    @np.errstate(all="ignore")
    def run(self, data: Dataset, context: Context) -> Result:
        terms = for_each_series(lambda piece: list(self._terms(self._read(piece), context)), data)
        if not context.explain:
            return Result(terms)
        read, sessions = self._read(data), int(self._horizon(data)[0])
        note = (
            f"Model: {_MODELS[read.link]}, with the {read.link.name} link. The effect is the {read.link.effect} "
            f"after {counted(sessions, 'session')} of treatment."
        )
        estimates = {term.name: term.number("estimate")[0] for term in terms}
        residuals = data.outcome[0] - self._curve(data, estimates) if set(_CURVE) <= set(estimates) else None
        return Result(terms, [note, *rounding_notes(read)], {"sessions": sessions}, residuals=residuals)

    def sentence(self, findings: Findings) -> str:
        link = self._read(findings.data).link
        plain = [Row(row.case, row.term, row.estimate) for row in findings.by_case("delay")]
        delays = each_case(attrs.evolve(findings, rows=plain), "delay")
        text = (
            f"In the gradual-effects model ({_MODELS[link]}), the {link.effect} for {comparison(findings)} after "
            f"{counted(findings.details['sessions'], 'session')} of treatment was {each_case(findings)}. "
            f"The delay, which is 0 for an immediate change and nears 1 for a slow one, was {delays}."
        )
        return with_caveats(text, findings)

    def natural_scales(self, data: Dataset) -> dict[str, Callable[[Floats], Floats]]:
        return ratios.transforms(self._read(data).link)

    def fitted(self, findings: Findings) -> Floats:
        estimates = {name: np.array([row.estimate for row in findings.by_case(name)], float) for name in _CURVE}
        return self._curve(findings.data, estimates)

    def _curve(self, data: Dataset, estimates: Mapping[str, Floats]) -> Floats:
        baseline, effect, delay = (estimates[name] for name in _CURVE)
        column = build_up(schedule_of(data, self._horizon(data)), np.nan_to_num(delay))
        return self._read(data).on_users_scale(baseline[:, None] + effect[:, None] * column)

    def _read(self, data: Dataset) -> Scores:
        unbounded = self.scale is None and data.scale == "other"
        return self.read(data, self.family or ("gaussian" if unbounded else None))

    def _horizon(self, data: Dataset) -> Floats:
        """(R,) `sessions`, or else as many as every case had in a treatment phase, bar those that hardly began."""
        if self.sessions is not None:
            return np.full(len(data.outcome), float(self.sessions))
        longest = longest_treatment(data)
        most = np.maximum(longest.max(-1, keepdims=True), 1)
        return np.where(longest >= _SHORTEST_PHASE, longest, most).min(-1)

    def _terms(self, read: Scores, context: Context) -> Iterator[Term]:
        link, (series, flags) = read.link, series_of(read)
        schedule = schedule_of(read.data, self._horizon(read.data))
        too_few = irls.rank(columns_at(series, schedule, np.full(len(series.scores), 0.5)).round(8)) < 3
        flags.append(Flag.undefined(too_few, "too few measurements to show how the effect builds up"))
        usable = unflagged(flags)
        solve = _solve_standardized if link is IDENTITY else _solve
        estimates, se, dispersion, converged, separated = spread(
            solve(link, take(series, usable), take(schedule, usable)), usable
        )
        flags.append(Flag.undefined(~converged, "the model has no finite estimates for these scores"))
        remarks = continuity_remarks(link, separated, separated)
        df = np.count_nonzero(series.size, axis=-1) - 3.0
        is_singular = np.isnan(se) & np.isfinite(dispersion)[:, None]
        flags.append(Flag.undefined(is_singular[:, 1], "the scores cannot tell the size of the effect from its delay"))
        se[df < 1] = np.nan

        if context.wants("baseline"):
            yield tested("baseline", estimates[:, 0], se[:, 0], df, context, flags + remarks)
        beyond = Flag.remark(
            schedule.horizon > longest_treatment(read.data).ravel(),
            "projected past the longest treatment phase",
            "the effect is projected past the end of the longest treatment phase",
        )
        effect = tested("effect", estimates[:, 1], se[:, 1], df, context, [*flags, *remarks, beyond])
        yield effect
        yield from ratios.ratio_terms(link, effect, context)
        if context.wants("delay"):
            uninformed = Flag.remark(is_singular[:, 2], "no interval: the scores say too little about the delay", "")
            yield _delay_term(estimates[:, 2], se[:, 2], df, context.alpha, [*flags, uninformed])
        if context.wants("dispersion"):
            no_df = Flag.undefined(np.isnan(dispersion), "no residual degrees of freedom")
            yield Term("dispersion", dispersion, flags=[*flags, no_df])


def _delay_term(delay: Floats, se: Floats, df: Floats, alpha: float, flags: list[Flag]) -> Term:
    flags = [
        *flags,
        Flag.undefined(np.isinf(se), "without an effect there is no delay"),
        Flag.remark(delay < 1e-9, "boundary: the effect is immediate", ""),
        Flag.remark(delay == LONGEST_DELAY, "boundary: the effect shows no sign of levelling off", ""),
    ]
    term = wald_interval("delay", delay, np.where(se > 0, se, np.nan), df, alpha, flags)
    return attrs.evolve(term, lower=np.maximum(term.number("lower"), 0), upper=np.minimum(term.number("upper"), 1))


def _solve(link: Link, series: RegressionSeries, schedule: TreatmentHistory) -> _Solution:
    delay = best_delay(link, series, schedule)
    columns = columns_at(series, schedule, delay)
    fit, converged = regress(link, series, columns[:, 1])

    # A condition at an end may still have a finite fit. It is corrected if that expects less than half an event in it.
    misfit = series.size * np.abs(series.scores - link.mean_and_slope(fit.predictor)[0])
    expected = np.einsum("nct,nt->nc", series.conditions, misfit) / series.plain_dispersion[:, None]
    at_end = np.any(series.conditions & (series.at_an_end & (expected < 0.5))[..., None], 1)
    dispersion = pearson_dispersion(link, series, columns, fit.predictor, at_end)
    if (separated := at_end.any(-1)).any():
        moved, own = take(corrected(link, series, at_end, dispersion), separated), take(schedule, separated)
        delay[separated] = best_delay(link, moved, own)
        columns = columns_at(series, schedule, delay)
        series.scores[separated] = moved.scores
        fit, converged = regress(link, series, columns[:, 1])

    se = np.sqrt(irls.variances(link, series.size, columns, fit.predictor) * dispersion[:, None])
    # The third column is the derivative of the predictor in ω, but for the factor `effect`.
    size_of_effect = np.abs(fit.coefficients[:, 1])
    se[:, 2] = np.where(size_of_effect > 1e-9, se[:, 2] / size_of_effect, np.inf)
    se[np.isfinite(se) & (se > _NO_INFORMATION)] = np.nan
    estimates = np.column_stack([fit.coefficients, delay])
    return _Solution(estimates, se, dispersion, converged & ~fit.separated.any(-1), separated)


def _solve_standardized(link: Link, series: RegressionSeries, schedule: TreatmentHistory) -> _Solution:
    """Without a link the scores have a unit, and the tolerances suit a range of about 1."""
    measured = series.size > 0
    centre = masked_mean(series.scores, measured)[:, None]
    deviations = (series.scores - centre) * measured
    unit = np.abs(deviations).max(-1, keepdims=True)
    unit = np.where(unit > 1e-14 * np.abs(centre), unit, np.inf)
    solution = _solve(link, series._replace(scores=deviations / unit, start=np.zeros_like(deviations)), schedule)
    unit = np.where(np.isfinite(unit), unit, 0)
    solution.estimates[:, :2] *= unit
    solution.estimates[:, :1] += centre
    solution.se[:, :2] *= unit
    return solution._replace(dispersion=solution.dispersion * unit[:, 0] ** 2)

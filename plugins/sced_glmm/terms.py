"""The terms that `glmm` reports."""

from collections.abc import Iterator

import attrs
import numpy as np

from sced_glmm import ratios
from sced_glmm.design import DesignMatrix, usual_lag
from sced_glmm.ends import continuity_remarks, end_of
from sced_glmm.estimation import Contrasts, MixedFit, estimate, with_each_case_corrected
from sced_glmm.pseudo_likelihood import MOST_AUTOCORRELATION
from sced_glmm.small_sample import Inference
from scedcore import LEVELS, TRENDS, Bools, Context, Flag, Floats, Term, wald_interval, wald_test

_SLOPES = (*TRENDS, "curvature")
_NO_SPREAD = "nearly all scores of a condition lie at an end of the scale"


def analyse(design: DesignMatrix, context: Context) -> tuple[list[Term], MixedFit]:
    shared, own = _shared_contrasts(design, context), _own_contrasts(design, context)
    count, cases, p = len(design.units), design.counts.shape[-1], len(design.names)

    def stacked(weights: dict[str, Floats], shape: tuple[int, ...]) -> Floats:
        table = np.zeros((*shape, len(weights), p))
        for i, one in enumerate(weights.values()):
            table[..., i, :] = one[..., design.order]
        return np.nan_to_num(table) / design.units.reshape(count, *[1] * len(shape), p)

    contrasts = Contrasts(stacked(shared, (count,)), stacked(own, (count, cases)))
    fit = estimate(design, contrasts, tests=context.inference and bool(shared or own))
    terms = [
        *_shared_terms(design, fit, list(shared), context),
        *_own_terms(design, fit, contrasts, list(own), context),
    ]
    if context.terms is None or not context.terms <= set(shared):
        terms += [*_variance_terms(design, fit), *_error_terms(design, fit), *_criteria(design, fit)]
    return [term for term in terms if context.wants(term.name)], fit


def _ratio_prefix(name: str) -> str | None:
    """How the names of a term's ratio and percentage change begin, if it has them."""
    return {"effect": "", "average_effect": "average_"}.get(name)


def _wanted(design: DesignMatrix, context: Context, name: str, prefix: str | None) -> bool:
    return context.wants(name) or (prefix is not None and ratios.wants_ratios(design.read.link, context, prefix))


def _shared_contrasts(design: DesignMatrix, context: Context) -> dict[str, Floats]:
    """Each wanted term's weights, (p,) or (R, p), on the coefficients of the centred columns."""
    regressors = design.regressors
    weights = dict(zip(regressors.names, regressors.uncentre, strict=True))
    weights = {name: one for name, one in weights.items() if _wanted(design, context, name, _ratio_prefix(name))}
    if "trend" in regressors.names and _wanted(design, context, "average_effect", "average_"):
        weights["average_effect"] = regressors.average_effect(design.read.data).T
    return weights


def _own_contrasts(design: DesignMatrix, context: Context) -> dict[str, Floats]:
    """The same for each case, (p,) or (R, J, p). NAME_moderated holds at the case's own mean moderators."""
    asked, regressors, observed = design.asked, design.regressors, design.read.data.observed
    weights: dict[str, Floats] = {}
    for name, at_zero in zip(regressors.basic if context.cases else (), regressors.uncentre, strict=False):
        moderated = bool(asked.moderators) and name in LEVELS
        if name in asked.random or moderated:
            weights[name] = at_zero
        if moderated:
            own = weights[f"{name}_moderated"] = np.tile(at_zero, (*observed.shape[:2], 1))
            slopes = [other.startswith(f"{name}:") for other in regressors.names]
            totals = np.einsum("rjt,mjt->rjm", observed, np.nan_to_num(regressors.moderators))
            own[..., slopes] = totals / observed.sum(-1, keepdims=True)
    return {
        name: one
        for name, one in weights.items()
        if _wanted(design, context, name, "" if name == _own_effect(design) else None)
    }


def _own_effect(design: DesignMatrix) -> str:
    return "effect_moderated" if design.asked.moderators else "effect"


def _term_flags(design: DesignMatrix, fit: MixedFit, name: str) -> list[Flag]:
    """(R,) where a fixed term is no part of the model, has no value, or has a caveat."""
    flags, link = list(fit.flags), design.read.link
    if name in (*_SLOPES, "average_effect"):
        flags.insert(0, Flag.absent(~design.choices.trend))
    if name in _SLOPES:
        flags.append(Flag.undefined(~design.included(fit.flat)[:, design.names.index(name)], _NO_SPREAD))
    separated = fit.parameters.separated
    whole_condition = np.all(design.at_an_end | (design.counts == 0), 2).any(1)
    return flags + continuity_remarks(link, separated, whole_condition)


def _model_remarks(design: DesignMatrix, fit: MixedFit) -> list[Flag]:
    """(R,) where the model is not the one that the options describe."""
    flags, link, separated = [], design.read.link, fit.parameters.separated
    caveat = "the data did not settle how much variation lies within and between cases, so the test is a rough guide"
    flags.append(Flag.remark(fit.parameters.unsettled, "unsettled variances", caveat))
    if design.asked.estimation == "ml":
        caveat = "the likelihood had no finite maximum, so the estimates are those of pseudo-likelihood"
        flags.append(Flag.remark(separated, "by pseudo-likelihood", caveat))
    caveat = f"no slope or variance between cases was fitted for a condition with hardly a score off {end_of(link)}"
    return [
        *flags,
        Flag.remark(np.any(fit.flat, 1), "no slope or variance in one condition", caveat),
        *design.choices.remarks,
    ]


def _shared_terms(design: DesignMatrix, fit: MixedFit, names: list[str], context: Context) -> Iterator[Term]:
    for i, name in enumerate(names):
        value, se, df = (one[:, i] for one in fit.inference[:3])
        flags = _term_flags(design, fit, name) + (_model_remarks(design, fit) if name == "effect" else [])
        term = (
            wald_test(name, value, se, df, context.alpha, flags)
            if context.inference
            else Term(name, value, flags=flags)
        )
        yield term
        if (prefix := _ratio_prefix(name)) is not None:
            yield from ratios.ratio_terms(design.read.link, term, context, prefix)


def _own_terms(
    design: DesignMatrix, fit: MixedFit, contrasts: Contrasts, names: list[str], context: Context
) -> Iterator[Term]:
    at_an_end = design.at_an_end.any(1) & (fit.parameters.converged & ~fit.parameters.separated)[:, None]
    corrected = None
    if context.inference and names and at_an_end.any():
        corrected = with_each_case_corrected(design, fit, contrasts, np.any(at_an_end, 1))
    for i, name in enumerate(names):
        flags = _own_flags(design, fit, name, at_an_end)
        term = Term(name, fit.inference.case_estimate[..., i], flags=flags)
        if context.inference:
            term = _own_interval(name, fit.inference, i, context.alpha, flags)
        if corrected is not None and name.startswith("effect"):
            term = _with_nearer_limit(
                term, _own_interval(name, corrected, i, context.alpha, flags), design.end_direction
            )
        yield term
        if name == _own_effect(design):
            yield from ratios.ratio_terms(design.read.link, term, context)


def _own_interval(name: str, inference: Inference, i: int, alpha: float, flags: list[Flag]) -> Term:
    value, se, df = inference.case_estimate, inference.case_se, inference.case_df
    return wald_interval(name, value[..., i], se[..., i], df[..., i], alpha, flags)


def _with_nearer_limit(term: Term, corrected: Term, direction: Floats) -> Term:
    """A run of zeros rules out a small effect but no large one, which a symmetric interval cannot show."""
    lower = np.minimum(np.fmax(term.number("lower"), corrected.number("lower")), term.estimate)
    upper = np.maximum(np.fmin(term.number("upper"), corrected.number("upper")), term.estimate)
    return attrs.evolve(
        term,
        lower=np.where(direction > 0, lower, term.number("lower")),
        upper=np.where(direction < 0, upper, term.number("upper")),
    )


def _own_flags(design: DesignMatrix, fit: MixedFit, name: str, at_an_end: Bools) -> list[Flag]:
    (baseline, treated), end, base = (
        design.counts.swapaxes(0, 1),
        end_of(design.read.link),
        name.removesuffix("_moderated"),
    )
    needs_treatment = base in ("effect", "trend_change")
    caveat = (
        f"the scores stayed at {end} throughout a condition, so the case's estimate leans on the other cases, and its "
        "change may be larger"
    )
    return [
        *(flag.at(np.asarray(flag.where)[:, None]) for flag in _term_flags(design, fit, base)),
        Flag.undefined(baseline + treated == 0, "the case has no measurements"),
        Flag.undefined(needs_treatment & (treated == 0), "the case has no treatment measurements"),
        Flag.remark(baseline == 0, "no baseline measurements, so it leans on the other cases", ""),
        Flag.remark(at_an_end, f"a condition stays at {end}", caveat),
        Flag.remark(bool(design.asked.moderators) and name in LEVELS, "with moderators at 0", ""),
    ]


def _variance_terms(design: DesignMatrix, fit: MixedFit) -> Iterator[Term]:
    model, varying = design.model, design.varying(fit.flat)
    for level, suffix in enumerate(("", "_cluster")[: model.nesting.levels]):
        for i, k in zip(*model.entries, strict=True):
            value = fit.parameters.covariances[:, level, i, k] / (design.units[:, i] * design.units[:, k]) + 0.0
            name = f"var_{design.names[i]}" if i == k else f"cov_{design.names[k]}_{design.names[i]}"
            flags = [*fit.flags, Flag.undefined(~(varying[:, i] & varying[:, k]), _NO_SPREAD)]
            yield Term(name + suffix, value, flags=[*flags, Flag.remark((i == k) & (value == 0), "boundary", "")])


def _error_terms(design: DesignMatrix, fit: MixedFit) -> Iterator[Term]:
    alpha, rho = fit.parameters.overdispersion, fit.parameters.autocorrelation
    if design.model.overdispersed:
        yield Term("overdispersion", alpha, flags=[*fit.flags, Flag.remark(alpha == 0, "boundary", "")])
    flags = [
        Flag.absent(~design.choices.autocorrelation),
        *fit.flags,
        Flag.undefined(np.isnan(rho), "no neighbouring scores lie off the ends of the scale"),
        Flag.remark((rho == 0) | (rho == MOST_AUTOCORRELATION), "boundary", ""),
    ]
    yield Term("autocorrelation", rho ** (1 / usual_lag(design.read.data)), flags=flags)


def _criteria(design: DesignMatrix, fit: MixedFit) -> Iterator[Term]:
    if design.asked.estimation != "ml":
        return
    model, measured = design.model, design.counts.sum((1, 2))
    variances = model.nesting.levels * len(model.entries[0]) + model.overdispersed
    parameters = design.included(np.zeros_like(fit.flat)).sum(1) + variances
    flags = [*fit.flags, Flag.remark(fit.parameters.separated, "its limit as the estimates run to infinity", "")]
    deviance = Term("deviance", fit.parameters.deviance, flags=flags)
    yield deviance
    yield attrs.evolve(deviance, name="aic", estimate=deviance.estimate + 2 * parameters)
    yield attrs.evolve(deviance, name="bic", estimate=deviance.estimate + np.log(measured) * parameters)

"""What `glmm` says about itself and its results."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from sced_glmm import ratios, sources
from sced_glmm.design import DesignMatrix
from sced_glmm.estimation import MixedFit
from sced_glmm.links import LOG, LOGIT
from sced_glmm.scores import LINKS, NOMINAL_TRIALS, rounding_notes
from sced_glmm.specification import RandomTerm, Specification, usual_family
from scedcore import (
    LEVELS,
    TRENDS,
    About,
    Claims,
    Findings,
    Row,
    Scenario,
    apa_level,
    apa_number,
    apa_row,
    comparison,
    counted,
    listed,
    with_caveats,
)

_FEW_DF = 2
_FAMILIES = {
    "poisson": "Poisson",
    "negative_binomial": "negative binomial",
    "binomial": "binomial",
    "beta_binomial": "beta-binomial",
}
_RANDOM_TERMS = dict(
    zip(get_args(RandomTerm), ("baseline level", "effect", "baseline slope", "change in slope"), strict=True)
)
_SCENARIOS: tuple[Scenario, ...] = (
    "independent",
    "autocorrelated",
    "heterogeneous",
    "three_cases",
    "trend",
    "unequal_lengths",
    "correlated_effects",
    "overdispersed",
)


def claims(asked: Specification) -> Claims:
    limits: dict[Scenario, str] = {}
    if asked.covariance == "diagonal":
        limits["correlated_effects"] = "it takes a case's effect to be unrelated to its baseline level"
    if "effect" not in asked.random:
        same = "it takes the effect to be the same in every case; add effect to 'random'"
        limits |= dict.fromkeys(("heterogeneous", "three_cases", "correlated_effects"), same)
    if asked.family in ("poisson", "binomial"):
        limits["overdispersed"] = "it takes the variance to be that of the family; remove 'family'"
    if asked.autocorrelation is False:
        limits["autocorrelated"] = "it takes the measurements as independent; add 'autocorrelation: true'"
    if asked.trend is False:
        limits["trend"] = "a trend passes for an effect; use 'trend: true'"
    if "baseline" not in asked.random:
        limits["independent"] = "it takes the baseline level to be the same in every case"
    # Scores that are correlated from session to session are overdispersed as well.
    unclaimed = {*limits, "autocorrelated"} if "overdispersed" in limits else set(limits)
    counts = asked.known_link(asked.family) is not LOGIT
    return Claims(
        effect="study",
        outcomes="counts" if counts else "percentages",
        uses_minutes=True,
        valid_under=() if "independent" in limits else tuple(name for name in _SCENARIOS if name not in unclaimed),
        known_limits=limits,
        estimands=_estimands("log" if counts else "mean_logit"),
        precision=1e-5,
    )


def _estimands(link: str) -> dict[str, str]:
    variances = (f"var_{name}{level}" for name in (*LEVELS, *TRENDS) for level in ("", "_cluster"))
    same_name = *TRENDS, *variances, "cov_baseline_effect", "baseline:", "effect:", "covariate:"
    effects = {"effect": "log_ratio", "ratio": "ratio"} if link == "log" else {"effect": "log_odds_ratio"}
    return effects | {"average_effect": f"{link}_average_difference"} | {name: f"{link}_{name}" for name in same_name}


def about(asked: Specification) -> About:
    when = "" if asked.trend is False else " at the start of treatment"
    where = " where every moderator is 0" if asked.moderators else ""
    ml = asked.estimation == "ml"
    return About(
        title="Generalized linear mixed model",
        null_hypothesis=f"On average across cases, the ratio of treatment to baseline is 1{when}{where}. "
        "Single cases may still change.",
        assumptions=tuple(_assumptions(asked)),
        sources=(sources.BRESLOW_CLAYTON,) if ml else (sources.WOLFINGER_OCONNELL, sources.KENWARD_ROGER),
        terms=_terms(asked),
        procedure=" ".join(_procedure(asked)),
    )


def _assumptions(asked: Specification) -> Iterator[str]:
    if asked.random:
        units = "Clusters are independent. They and their cases" if asked.cluster else "Cases are independent. They"
        yield f"{units} differ normally in {_random_terms(asked)}, on the log or logit scale."
    if asked.trend is False:
        yield "There is no trend."
    else:
        yield "Without treatment, the baseline's trend would go on as a straight line on the log or logit scale."
    if asked.family in ("poisson", "binomial"):
        yield f"Scores vary no more than the {_FAMILIES[asked.family]} distribution allows."
    if asked.autocorrelation is False:
        yield "A case's measurements are independent."
    else:
        yield "Any dependence between a case's measurements is positive, and fades with the time between them."
    yield "Whether a measurement is missing does not depend on its value."


def _random_terms(asked: Specification) -> str:
    return listed(words for name, words in _RANDOM_TERMS.items() if name in asked.random)


def _terms(asked: Specification) -> dict[str, str]:
    link = asked.known_link(asked.family)
    scale = f"{link.name} scale" if link else "log or logit scale"
    terms = {
        "effect": f"Change in level ({link.effect if link else 'log ratio'})",
        **ratios.WORDS,
        "trend_change": f"Change in slope ({scale})",
        "average_effect": f"Average difference from the projected baseline ({scale})",
        **{f"average_{name}": f"{words}, over all treatment sessions" for name, words in ratios.WORDS.items()},
        "baseline": f"Baseline level ({scale})",
        "trend": f"Baseline slope ({scale})",
        "curvature": "Curvature under treatment",
        "effect:{}": "Change in the effect with {}",
        "baseline:{}": "Change in the baseline level with {}",
        "covariate:{}": "Change in the level with {}",
    }
    terms |= {
        f"{name}_moderated": f"The case's {_RANDOM_TERMS[name]} at its moderators" for name in ("effect", "baseline")
    }
    for suffix, units in ("", "cases"), ("_cluster", "clusters"):
        for i, (name, words) in enumerate(_RANDOM_TERMS.items()):
            terms[f"var_{name}{suffix}"] = f"Variance of the {words} between {units}"
            terms |= {
                f"cov_{name}_{other}{suffix}": f"Covariance of the {words} and the {its} between {units}"
                for other, its in list(_RANDOM_TERMS.items())[i + 1 :]
            }
    plain = {name: name.capitalize() for name in ("overdispersion", "autocorrelation", "deviance")}
    return terms | plain | {"aic": "AIC", "bic": "BIC"}


def _procedure(asked: Specification) -> Iterator[str]:
    link = asked.known_link(asked.family)
    family = asked.family or (usual_family(link) if link else None)
    kind = f"{_FAMILIES[family]} model with a {LINKS[family].name} link" if family else "generalized linear mixed model"
    units = f"cases and between levels of {asked.cluster}" if asked.cluster else "cases"
    varied = f", in which the {_random_terms(asked)} varied between {units}" if asked.random else ""
    yield f"The scores were analysed with a {kind}{varied}."
    features = {"a linear trend in each condition": asked.trend, "first-order autocorrelation": asked.autocorrelation}
    features["curvature under treatment"] = asked.curvature
    for choice, lead in (True, "It allowed for"), (None, "Where the design permitted, it allowed for"):
        if chosen := [words for words, value in features.items() if value is choice]:
            yield f"{lead} {listed(chosen)}."
    if asked.moderators:
        yield f"Its moderators were {listed(asked.moderators, 100)}."
    if asked.covariates:
        yield f"Its covariates were {listed(asked.covariates, 100)}."
    if asked.estimation != "ml":
        yield "It was fitted by restricted pseudo-likelihood, with t tests of the Kenward-Roger type."
    elif asked.autocorrelation:
        yield "It was fitted by maximum likelihood (Laplace approximation), with the t tests of pseudo-likelihood."
    else:
        yield "It was fitted by maximum likelihood (Laplace approximation), with between-within t tests."


def sentence(asked: Specification, findings: Findings) -> str:
    effect, alpha, family = findings.overall(), findings.alpha, findings.details["family"]
    if effect is None or effect.estimate is None:
        return with_caveats("The mixed model gave no average effect.", findings)
    link, data = LINKS[family], findings.data
    cases = int(data.observed[0].any(-1).sum())
    level = "three-level " if asked.cluster else "two-level " if asked.random else ""
    features = [name for name in ("trend", "autocorrelation") if findings.overall(name)]
    allowed = f" that allowed for {listed(features)}" if features else ""
    when = f" at the start of {data.labels[1]}" if "trend" in features else ""
    where = ", with every moderator at 0" if asked.moderators else ""
    average = "average " if "effect" in asked.random else ""
    parts = [
        f"For {comparison(findings)}{where}, the effect{when} was {ratios.in_words(link, effect, alpha)}.",
        f"The {average}{link.effect} was {apa_row(effect, alpha)}{_if_too_weak(effect, alpha)}.",
        f"It came from a {level}{_FAMILIES[family]} model of {counted(cases, 'case')}{allowed}.",
    ]
    leads = {
        "trend_change": f"Under treatment the slope of the {'log rate' if link is LOG else 'log odds'} for each "
        f"{'day' if data.layout.in_days else 'session'} changed by",
        "curvature": "The curvature under treatment was",
        "average_effect": f"Over all treatment sessions, the {link.effect} to the projected baseline averaged",
    }
    for row in findings.rows:
        kind, _, column = row.term.partition(":")
        if column and kind != "baseline":
            leads[row.term] = (
                f"The coefficient of {column} as a {'moderator of the effect' if kind == 'effect' else kind} was"
            )
    flat = (slope := findings.overall("trend_change")) is not None and slope.estimate is None
    for name, lead in leads.items():
        if (found := findings.overall(name)) and found.estimate is not None and not (flat and name == "average_effect"):
            parts.append(f"{lead} {apa_row(found, alpha)}.")
    for name, units in ("var_effect", "cases"), ("var_effect_cluster", f"levels of {asked.cluster}"):
        if (variance := findings.overall(name)) and variance.estimate is not None:
            parts.append(
                f"The variance of the effect between {units} was estimated as {apa_number(variance.estimate)}."
            )
    return with_caveats(" ".join([*parts, *_own_effects(asked, findings)]), findings)


def _if_too_weak(effect: Row, alpha: float) -> str:
    """Strong autocorrelation can leave one series so little information that even a fall to zero is not significant."""
    is_weak = effect.df is not None and effect.df < _FEW_DF and effect.p_value is not None and effect.p_value > alpha
    return "; with so few degrees of freedom, the test can miss even a large change" if is_weak else ""


def _own_effects(asked: Specification, findings: Findings) -> Iterator[str]:
    """Cases that differ widely leave the average uncertain, even if each has clearly changed."""
    rows = findings.by_case("effect_moderated" if asked.moderators else "effect")
    limits = [(row.lower, row.upper) for row in rows if row.lower is not None and row.upper is not None]
    if limits and (variance := findings.overall("var_effect")) and variance.estimate:
        below, above = sum(upper < 0 for _, upper in limits), sum(lower > 0 for lower, _ in limits)
        sides = [f"{side} 0 for {count:,}" for side, count in (("below", below), ("above", above)) if count]
        found = f"lay {' and '.join(sides)} of" if sides else "included 0 for each of"
        yield (
            f"The {apa_level(findings.alpha)} interval of a case's own effect, estimated with the help of the others, "
            f"{found} the {len(limits):,} cases."
        )


def notes(design: DesignMatrix, fit: MixedFit) -> list[str]:
    """For a batch of one."""
    if not fit.parameters.converged[0]:
        return []
    asked, read = design.asked, design.read
    said = rounding_notes(read)
    if read.data.scale is None:
        said.append("The scores were taken as counts. If they are percentages or rates, give 'scale' under 'data'.")
    if read.link is LOG and read.data.minutes is not None:
        said.append("The model is of events a minute, with the length of each session as its exposure.")
    if not read.sizes_known:
        said.append(
            "Without 'trials', the scores' precision was estimated from their spread, and taken to be no greater than "
            f"that of {NOMINAL_TRIALS} trials."
        )
    elif not read.whole.all():
        said.append("Some scores do not come to a whole number of events. They were used as they are.")
    said += [f"{str(flag.caveat).capitalize()}." for flag in design.choices.remarks if np.any(flag.where)]
    if design.choices.trend[0]:
        said.append("'effect' is the change at the first session of treatment; 'average_effect' spans all of them.")
    if asked.moderators:
        said.append(
            "'baseline' and 'effect' hold where every moderator is 0, for each case too. A case's effect at its own "
            "moderators is 'effect_moderated', and its ratio and percentage change follow that."
        )
    return said

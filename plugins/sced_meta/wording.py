"""What `meta` says about itself and its results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sced_meta.collecting import Collected
from scedcore import (
    About,
    Bools,
    Findings,
    Flag,
    HasAbout,
    Row,
    Test,
    apa_level,
    apa_number,
    apa_row,
    comparison,
    counted,
    listed,
    name_of,
    with_caveats,
)

_SOURCES = (
    "Chen, M., & Pustejovsky, J. E. (2024). Multilevel meta-analysis of single-case experimental designs using robust "
    "variance estimation. Psychological Methods, 29(3), 537–560. https://doi.org/10.1037/met0000510",
    "Tipton, E., & Pustejovsky, J. E. (2015). Small-sample adjustments for tests of moderators and model fit using "
    "robust variance estimation in meta-regression. Journal of Educational and Behavioral Statistics, 40(6), 604–634. "
    "https://doi.org/10.3102/1076998615606099",
)
_NATURAL = {
    "percent_change": "Percentage change",
    "percent_change:increase": "Percentage change where more is better",
    "percent_change:decrease": "Percentage change where less is better",
    "percent_change:absence": "Percentage change in the share without the behaviour",
    "odds_ratio": "Odds ratio of the better outcome",
}


def index_name(effect_size: Test) -> str:
    title = effect_size.about.title if isinstance(effect_size, HasAbout) else name_of(effect_size)
    name = title if title[1:2].isupper() or title.startswith("Tau") else title[0].lower() + title[1:]
    # An effect size is called by its title, but a model is not the name of its coefficient.
    return name if effect_size.claims.follows_improvement else f"effect in the {name}"


def about(effect_size: Test, weights: str, *, is_review: bool) -> About:
    units, one = ("studies", "study") if is_review else ("cases", "case")
    weighing = "inverse-variance weights" if weights == "inverse_variance" else "equal weights for the series"
    levels = "a multilevel random-effects model" if is_review else "a random-effects model"
    own = effect_size.about.sources if isinstance(effect_size, HasAbout) else ()
    return About(
        title=f"Meta-analysis of the {index_name(effect_size)}",
        null_hypothesis=f"The average effect size over {units} like these shows no difference between the conditions.",
        assumptions=(
            f"The {units} are independent, and stand for others that were not reported as well.",
            "The effect size means the same in every series, and is itself unbiased.",
            "The prediction intervals take the true effects to be normally distributed.",
        ),
        sources=(*_SOURCES, *own),
        terms={
            "effect": "Average effect size",
            **_NATURAL,
            "effect:{}": "Difference by {}",
            "var_effect_cluster": "Variance between studies",
            "var_effect": "Variance within studies" if is_review else "Variance between cases",
            "prediction": "Prediction for a new case",
            "prediction_cluster": "Prediction for a new study",
            "without:{}": "Average without {}",
        },
        procedure=f"The {index_name(effect_size)} was averaged in {levels} with {weighing}, fitted by restricted "
        f"maximum likelihood. Standard errors were robust to dependence within each {one} (CR2), with Satterthwaite's "
        "degrees of freedom (Chen & Pustejovsky, 2024; Tipton & Pustejovsky, 2015).",
    )


def left_out(where: Bools) -> Flag:
    return Flag.remark(where, "some series left out", "")


def few_df(where: Bools) -> Flag:
    return Flag.remark(where, "under 4 df", "with under 4 degrees of freedom, a robust test is only a rough guide")


def no_test(where: Bools) -> Flag:
    return Flag.remark(where, "no test", "the effect sizes vary too little for a robust test")


def rests_on_one(where: Bools, unit: str) -> Flag:
    return Flag.remark(where, f"rests on one {unit}", f"a term that rests on one {unit} has no robust test")


def sentence(findings: Findings, effect_size: Test) -> str:
    details, alpha = findings.details, findings.alpha
    rows = {row.term: row for row in findings.rows if row.estimate is not None}
    moderators = [term for term in rows if term.startswith("effect:")]
    units = int(np.count_nonzero(details["clusters"]["series"]))
    sample = f"{units:,} {details['units']}"
    if details["series"] > units:
        sample = f"{details['series']:,} series in {sample}"
    where = ", with every moderator at 0 or at its first level," if moderators else ""
    text = (
        f"Across {sample}, the average {index_name(effect_size)} for {comparison(findings)}{where} was "
        f"{apa_row(rows['effect'], alpha)}."
    )
    if effect_size.claims.follows_improvement or details["is_turned"]:
        text += " Higher values mean improvement."
    for term in (term for term in _NATURAL if term in rows):
        text += f" The corresponding {_NATURAL[term].lower()} was {apa_row(rows[term], alpha)}."
    text += _spread(rows, alpha, details["units"], is_moderated=bool(moderators))
    text += _sensitivity(findings.rows, units, details["units"])
    for term in moderators:
        text += f" The difference by {term.removeprefix('effect:')} was {apa_row(rows[term], alpha)}."
    if missing := details["series_left_out"]:
        wanted = "an effect size or its standard error"
        if moderators:
            wanted = "an effect size, its standard error or a moderator's value"
        text += f" Left out, for want of {wanted}: {listed(missing)}."
    return with_caveats(text, findings, ["effect", *moderators])


def _spread(rows: Mapping[str, Row], alpha: float, units: str, *, is_moderated: bool) -> str:
    remaining, like = ("remaining ", " with those values") if is_moderated else ("", "")
    places = {
        "var_effect_cluster": "between studies",
        "var_effect": "within them" if units == "studies" else "between cases",
    }
    sds = [f"{apa_number((rows[term].estimate or 0) ** 0.5)} {place}" for term, place in places.items() if term in rows]
    text = f" The {remaining}standard deviation of the effects was {listed(sds)}"
    for term, unit in (("prediction", "case"), ("prediction_cluster", "study")):
        if (row := rows.get(term)) and row.lower is not None and row.upper is not None:
            ends = f"[{apa_number(row.lower)}, {apa_number(row.upper)}]"
            return f"{text}, and the {apa_level(alpha)} prediction interval for a new {unit}{like} was {ends}."
    return f"{text}."


def _sensitivity(rows: Sequence[Row], count: int, units: str) -> str:
    tried = [row for row in rows if row.term.startswith("without:")]
    averages = [row.estimate for row in tried if row.estimate is not None]
    if not averages:
        return ""
    which = units if len(tried) == count else f"{len(tried)} most influential {units}"
    low, high = apa_number(min(averages)), apa_number(max(averages))
    needed = [row.term.removeprefix("without:") for row in tried if row.estimate is None]
    but = f" (apart from {listed(needed)}, without which the model cannot be fitted)" if needed else ""
    return f" With each of the {which} left out in turn{but}, the average lay between {low} and {high}."


def notes(details: Mapping[str, Any], collected: Collected, used: Bools) -> list[str]:
    said = [
        f"Pooled {counted(details['series'], 'effect size')} with {details['weights'].replace('_', '-')} weights. "
        "Standard errors are cluster-robust (CR2)."
    ]
    if collected.is_turned:
        said.append(
            "The series differ in which way is better, so each effect was turned to make higher an improvement."
        )
    if not details["has_errors"]:
        said.append("No effect size has a standard error, so the variances and predictions include sampling error.")
    return said + notes_on_missing(collected, used)


def notes_on_missing(collected: Collected, used: Bools) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for i in np.flatnonzero(~used):
        by_reason.setdefault(collected.reasons[i] or "no standard error", []).append(collected.names[i])
    return [f"Left out ({reason}): {listed(names, 100)}." for reason, names in by_reason.items()]

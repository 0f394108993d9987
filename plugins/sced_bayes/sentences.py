"""Results as APA-style sentences. They describe differences between conditions, and claim no cause."""

from collections.abc import Callable, Iterator, Sequence

import attrs

from sced_bayes.integration.curve import Interval
from sced_bayes.priors import RERUNS
from sced_bayes.solution import ROPE_TERMS
from scedcore import (
    MOST_CASES_IN_A_SENTENCE,
    Findings,
    Row,
    apa_number,
    apa_probability,
    apa_row,
    caveats,
    comparison,
    counted,
    each_case,
    listed,
)

Words = Callable[[Row], str]

_CREDIBLE = "credible interval"


def _posterior_words(findings: Findings, interval: Interval) -> Words:
    """Words a row as its mean, SD and interval."""
    return lambda row: apa_row(row, findings.alpha, "HDI" if interval == "hdi" else _CREDIBLE, "SD")


def levels(findings: Findings, interval: Interval, rope: tuple[float, float] | None) -> str:
    """For BITS and BUCP."""
    words, sloped, searched = (
        _posterior_words(findings, interval),
        findings.by_case("trend"),
        findings.by_case("immediacy"),
    )
    model = "unknown change-point" if searched else "interrupted time-series"
    quantity = "jump in level at a change of phase" if sloped else "difference in level"
    slopes = "a slope in each phase" if sloped else "no trend"
    parts = [
        f"The posterior mean {quantity} for {comparison(findings)} was {each_case(findings, 'effect', words)}.",
        f"It came from a Bayesian {model} model with autocorrelated errors and {slopes}.",
        *_stated(findings, "effect_size", "The standardized effect size was", words),
        *_rope(findings, "The effect size", rope),
        *_stated(
            findings, "trend", f"The slope under {findings.data.labels[0]}, per {_time_unit(findings)}, was", words
        ),
        *_stated(findings, "trend_change", f"The difference in slope for {comparison(findings)} was", words),
        *_change_points(findings),
    ]
    changes = [row for row in findings.rows if row.term.startswith("change_point") and not _is_rerun(row)]
    # Where only the effect size is missing, the effect's own remark says why.
    sizes = [row for row in findings.by_case("effect_size") if row.state == "ok"]
    reported = [*findings.by_case(), *sizes, *sloped, *changes]

    def rerun(label: str) -> str:
        term = "effect_size" if sizes else "effect"
        text = f"the {'effect size' if sizes else quantity} was {each_case(findings, f'{term}:{label}', words)}"
        modes = f"change_point:{label}"
        if searched and len(searched) <= MOST_CASES_IN_A_SENTENCE and _has_estimates(findings, modes):
            text += f"; the first change most probably came {each_case(findings, modes, _after_session)}"
        return text

    return _with_reruns(findings, parts, reported, rerun)


def rate_ratios(findings: Findings, rope: tuple[float, float] | None, *, poisson: bool) -> str:
    # The ends of the log's shortest interval are not the ratio's shortest, so they are no HDI.
    words = _posterior_words(findings, "equal_tailed")
    counts = "Poisson" if poisson else "negative binomial"
    parts = [
        f"The posterior median rate ratio for {comparison(findings)} was "
        f"{each_case(findings, 'rate_ratio', words, null=1)}.",
        f"It came from a Bayesian {counts} model with autocorrelation and no trend.",
        *_rope(findings, "The ratio", rope),
    ]

    def rerun(label: str) -> str:
        return f"the ratio was {each_case(findings, f'rate_ratio:{label}', words, null=1)}"

    return _with_reruns(findings, parts, findings.by_case(), rerun)


def across_cases(findings: Findings, interval: Interval, meaningful: float | None) -> str:
    words, rows = _posterior_words(findings, interval), {row.term: row for row in findings.rows if row.case is None}
    (baseline, treatment), sloped = findings.data.labels, "trend" in rows
    quantity = "jump in level" if sloped else "difference in level"
    cases = counted(sum(row.estimate is not None for row in findings.by_case()), "case")
    parts = [
        f"The posterior mean of the average {quantity} for {comparison(findings)} was {words(rows['effect'])}; "
        f"{_direction(rows['effect'])}.",
        f"It came from a Bayesian two-level model of {cases} with autocorrelated errors and "
        f"{'a' if sloped else 'no'} trend.",
    ]
    if sloped:
        parts += [
            f"The slope under {baseline}, per {_time_unit(findings)}, was {words(rows['trend'])}, and under "
            f"{treatment} it differed by {words(rows['trend_change'])}.",
            f"Averaged over its sessions, {treatment} differed from the projected course of {baseline} by "
            f"{words(rows['average_effect'])}.",
        ]
    parts += [
        f"Between cases, the {quantity} had an SD of {words(rows['sd_effect'])}.",
        f"Shrunk towards the average, it was {each_case(findings, 'effect', words)}.",
        f"For a new case of the same kind, the predicted {quantity} was {words(rows['new_case'])}.",
    ]
    outlook = rows["meaningful_improvement"].probability
    if outlook is not None:
        change = "an increase" if findings.data.improvement == "increase" else "a decrease"
        source = " (half the residual SD)" if meaningful is None else ""
        parts.append(
            f"The probability of an improvement in such a case, that is, {change} of at least "
            f"{apa_number(findings.details['meaningful'])}{source}, was {apa_probability(outlook)}."
        )

    def rerun(label: str) -> str:
        clauses = [
            f"the average was {words(rows[f'effect:{label}'])}",
            f"the SD was {words(rows[f'sd_effect:{label}'])}",
        ]
        if (again := rows[f"meaningful_improvement:{label}"].probability) is not None:
            clauses.append(f"the probability of that improvement was {apa_probability(again)}")
        return "; ".join(clauses)

    return _with_reruns(findings, parts, [rows["effect"], *findings.by_case()], rerun)


def _direction(row: Row) -> str:
    above = row.probability or 0
    side, share = ("above", above) if above >= 0.5 else ("below", 1 - above)
    return f"it lay {side} 0 with probability {apa_probability(share)}"


def _with_reruns(findings: Findings, parts: Sequence[str], reported: Sequence[Row], rerun: Callable[[str], str]) -> str:
    """The sentences, the caveats of the rows that they report, and then each rerun with any caveats of its own."""
    text = [*parts, *caveats(reported)]
    known = {(row.case, remark) for row in reported for remark in row.remarks}
    missing = {row.case for row in reported if row.state != "ok"}
    for label in RERUNS:
        if rows := [row for row in findings.rows if row.term == f"effect:{label}"]:
            text.append(f"With {label} priors, {rerun(label)}.")
            new = [
                attrs.evolve(row, remarks=tuple(one for one in row.remarks if (row.case, one) not in known))
                for row in rows
                if row.case not in missing
            ]
            text += [f"With those priors, {caveat[0].lower()}{caveat[1:]}" for caveat in caveats(new)]
    return " ".join(text)


def _time_unit(findings: Findings) -> str:
    return "day" if findings.data.layout.in_days else "session"


def _is_rerun(row: Row) -> bool:
    return row.term.rpartition(":")[2] in RERUNS


def _has_estimates(findings: Findings, term: str) -> bool:
    return any(row.estimate is not None for row in findings.by_case(term))


def _stated(findings: Findings, term: str, lead: str, words: Words) -> Iterator[str]:
    if _has_estimates(findings, term):
        yield f"{lead} {each_case(findings, term, words)}."


def _rope(findings: Findings, subject: str, rope: tuple[float, float] | None) -> Iterator[str]:
    """Each case's most probable place beside the region of practical equivalence."""
    if not rope:
        return
    places: dict[str, list[Row]] = {}
    for rows in zip(*map(findings.by_case, ROPE_TERMS), strict=True):
        row = max(rows, key=lambda row: row.probability or 0)
        if row.probability is not None:
            places.setdefault(row.term.removesuffix("_rope"), []).append(row)
    few = sum(map(len, places.values())) <= MOST_CASES_IN_A_SENTENCE
    region = f"the region of practical equivalence [{', '.join(map(apa_number, rope))}]"
    clauses: list[str] = []
    for side, own in places.items():
        cases = listed(f"{row.case} ({_probability(row)})" for row in own) if few else f"{len(own):,} of the cases"
        clauses.append(f"{side} {'it' if clauses else region} for {cases}")
    if clauses:
        yield f"{subject} most probably lay {listed(clauses)}."


def _probability(row: Row) -> str:
    return f"probability {apa_probability(row.probability or 0)}"


def _after_session(row: Row) -> str:
    return f"after session {row.estimate:g} ({_probability(row)})"


def _change_points(findings: Findings) -> Iterator[str]:
    """The model assumes that the outcome changed, so its placing of a change is no evidence of one."""
    terms = dict.fromkeys(row.term for row in findings.rows if row.term.startswith("immediacy"))
    for number, immediacy in enumerate(terms, 1):
        term = immediacy.replace("immediacy", "change_point")
        change = "the change" if len(terms) == 1 else f"change {number}"
        lead = f"Assuming that the outcome changed, {change}" if number == 1 else change.capitalize()
        shares = [row.probability for row in findings.by_case(immediacy) if row.probability is not None]
        if len(findings.by_case(term)) > MOST_CASES_IN_A_SENTENCE:
            if shares:
                count = f"{sum(share > 0.5 for share in shares):,} of {counted(len(shares), 'case')}"
                yield f"{lead} more probably than not came just at the change of phase in {count}."
        elif _has_estimates(findings, term):
            yield f"{lead} most probably came {each_case(findings, term, _after_session)}."
            if shares:
                on_time = each_case(findings, immediacy, lambda row: apa_probability(row.probability or 0))
                yield f"The probability that it came just at the change of phase was {on_time}."

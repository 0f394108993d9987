"""The findings in sentences: a method's own where it has them, and the core's for the rest."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import median

import attrs

from scedcore.contracts.abilities import HasSentence
from scedcore.contracts.findings import Findings
from scedcore.model.result import Row
from scedcore.model.text import counted, listed
from scedcore.reading.records import ONLY_CASE
from scedcore.report.analyses import Part, ReportedAnalysis, capitalized, with_outcome
from scedcore.report.content import Paragraph, Picture, Tabular
from scedcore.statistics.apa import apa_number, apa_p, apa_row
from scedcore.statistics.sentences import caveats

CORRECTIONS = {
    "bonferroni": "Bonferroni's method",
    "holm": "Holm's method",
    "sidak": "Šidák's method",
    "fdr_bh": "the Benjamini-Hochberg method",
    "fdr_by": "the Benjamini-Yekutieli method",
}
#: More results than this are summed up by their range, and left to the table.
_MOST_LISTED = 2
_MOST_CAVEATS = 12
#: A full stop before a capital. One after "Mr" or an initial ends no sentence.
_SENTENCE_END = re.compile(r"(?:[\d)\]%]|[a-z]{3})\.(?= [A-Z])")


def alpha_text(alpha: float) -> str:
    return f"{alpha:g}".removeprefix("0")


def fault(findings: Findings, member: str, error: Exception) -> Paragraph:
    text = f"The method's own '{member}' raised {type(error).__name__}: {error}. The numbers are not affected."
    return Paragraph(text, f"Fault in '{findings.name}'.", "fault")


def in_full(analysis: ReportedAnalysis) -> list[Paragraph]:
    """A paragraph for each contrast, with all caveats."""
    texts, faults = {}, []
    for part in analysis.carried_out:
        sentences = []
        if len(part.findings) > _MOST_LISTED:
            sentences.append(_with_caveats(plain_sentence(analysis, part), analysis, part.rows))
        for found in part.findings if len(part.findings) <= _MOST_LISTED else ():
            own, at_fault = _own_sentence(analysis, found)
            text = _with_caveats(own or plain_sentence(analysis, _alone(part, found)), analysis, found.rows)
            sentences.append(text if found.group is None else f"{found.group}: {text}")
            faults += at_fault
        texts[part] = " ".join([*sentences, *_adjustment(analysis, part)])
    return [*_refusals(analysis), *_by_comparison(analysis, texts), *faults]


def in_brief(analysis: ReportedAnalysis) -> list[Paragraph]:
    """The main result of each contrast, with its caveats."""
    if analysis.only_describes:
        return [one for one in in_full(analysis) if one.kind != "fault"]
    texts = {}
    for part in analysis.carried_out:
        rows = part.of_term(analysis.main_term or "")
        is_a_list = len(rows) > _MOST_LISTED and all(row.case is not None for row in rows)
        if own := "" if is_a_list or len(part.findings) > 1 else _own_sentence(analysis, part.findings[0])[0]:
            text = " ".join([_up_to_result(own, rows or part.rows[:1]), *_disagreement(analysis, rows)])
        else:
            text = plain_sentence(analysis, part)
        texts[part] = " ".join([_with_caveats(text, analysis, rows or part.rows), *_adjustment(analysis, part)])
    return [*_refusals(analysis), *_by_comparison(analysis, texts)]


def _up_to_result(text: str, rows: Sequence[Row]) -> str:
    """Its sentences up to the one that completes the main result. All of them, if its numbers cannot be found."""
    main = [row for row in rows if row.case is None and row.state == "ok"] or rows
    numbers = [apa_p(row.p_value) for row in main if row.p_value is not None]
    numbers += [apa_number(row.estimate) for row in main if row.estimate is not None]
    places = list(map(text.find, numbers))
    end = _SENTENCE_END.search(text, max(places)) if places and min(places) >= 0 else None
    return text[: end.end()] if end else text


def _by_comparison(analysis: ReportedAnalysis, texts: Mapping[Part, str]) -> Iterator[Paragraph]:
    """Among several contrasts, each text must say which it is about. Those with the same text share it."""
    parts_of: dict[str, list[Part]] = {}
    for part, text in texts.items():
        parts_of.setdefault(text, []).append(part)
    for text, parts in parts_of.items():
        reference, compared = map(re.escape, parts[0].findings[0].data.labels[:2])
        names_it = parts[0].comparison in text or re.search(rf"\b{compared} \w+( with)? {reference}\b", text)
        if len(analysis.parts) > 1 and parts[-1].findings[0].contrast and not (names_it and len(parts) == 1):
            is_about_all = len(parts) == len(analysis.parts)
            scope = "Each comparison" if is_about_all else listed((part.comparison for part in parts), len(parts))
            text = f"{capitalized(scope)}: {text}"
        yield Paragraph(text, kind="result")


def summary(
    analyses: Sequence[ReportedAnalysis], in_words: Callable[[ReportedAnalysis], list[Paragraph]]
) -> Iterator[Paragraph]:
    """Each analysis under its title, those of an effect first, and an outcome's effect sizes together.

    A description of each phase is left to its tables, unless there is nothing else.
    """
    sets: dict[tuple[str, str | None], list[ReportedAnalysis]] = {}
    reported = [one for one in analyses if not one.only_describes] or analyses
    for one in sorted(reported, key=lambda one: one.main_term != "effect"):
        sets.setdefault((one.outcome, None if one.is_effect_size else one.name), []).append(one)
    for (outcome, name), own in sets.items():
        lead = own[0].heading if name else with_outcome("Effect sizes", outcome, own[0].results)
        paragraphs = in_words(own[0]) if name else effect_sizes_in_words(own)
        first = next((one for one in paragraphs if one.kind == "result"), None)
        yield from (attrs.evolve(one, lead=f"{lead}.") if one is first else one for one in paragraphs)


def pointing_to(blocks: Sequence[Tabular | Picture], paragraphs: Sequence[Paragraph]) -> list[Paragraph]:
    """With the last of the results referring to these tables and figures."""
    last = next((one for one in reversed(paragraphs) if one.kind == "result"), None)
    return [attrs.evolve(one, see=blocks) if one is last else one for one in paragraphs]


def effect_sizes_in_words(analyses: Sequence[ReportedAnalysis]) -> list[Paragraph]:
    """One outcome's effect sizes together, in a paragraph for each contrast."""
    paragraphs = [paragraph for one in analyses for paragraph in _refusals(one)]
    by_comparison: dict[str, list[tuple[ReportedAnalysis, list[Row]]]] = {}
    for one in analyses:
        for part in one.carried_out:
            by_comparison.setdefault(part.comparison, []).append((one, part.of_term("effect")))
    for rank, (comparison, own) in enumerate(by_comparison.items()):
        worded = len(own) if len(own) <= _MOST_LISTED + 1 else _MOST_LISTED
        sentences = [f"{one.short_title} {_results(one, rows)}." for one, rows in own[:worded]]
        sentences += _further_indices(own[worded:])
        sentences[0] = f"For {comparison}, {sentences[0]}"
        if rank == 0 and all(one.method.claims.follows_improvement for one in analyses):
            direction = {"increase": ", here an increase", "decrease": ", here a decrease"}
            sentences.append(
                f"Higher values mean improvement{direction.get(analyses[0].findings[0].data.improvement or '', '')}."
            )
        carriers: dict[str, list[str]] = {}
        for one, rows in own:
            for caveat in _caveats(one, rows):
                carriers.setdefault(caveat, []).append(one.short_title)
        sentences += [
            caveat if len(own) == 1 else f"{caveat[:-1]} ({listed(names, 20)})." for caveat, names in carriers.items()
        ]
        paragraphs.append(Paragraph(" ".join(sentences), kind="result"))
    return paragraphs


def _further_indices(indices: Sequence[tuple[ReportedAnalysis, Sequence[Row]]]) -> Iterator[str]:
    """They are left to the table, but not if one shows a change for the worse."""
    if indices:
        yield f"The table gives {listed((one.short_title for one, _ in indices), len(indices))} as well."
    for one, rows in indices:
        null = one.method.claims.null
        if below := sum(row.estimate is not None and row.estimate < null for row in rows):
            yield f"{one.short_title} lay below {null:g} in {counted(below, 'case')}."


def plain_sentence(analysis: ReportedAnalysis, part: Part) -> str:
    """The main result, from the rows alone and without their caveats."""
    rows = part.of_term(term := analysis.main_term or "")
    if all(row.estimate is None for row in rows):
        return ""
    words = capitalized(term.replace("_", " ")) if analysis.is_a_verdict else analysis.words(term)
    subject = (
        words
        if analysis.is_effect_size
        else f"the {words[0].lower()}{words[1:]}"
        if words[1:2].islower()
        else f"the {words}"
    )
    opening = f"For {part.comparison}, {subject}" if part.findings[0].contrast else capitalized(subject)
    if overall := next((row for row in rows if row.case is None and row.estimate is not None), None):
        return " ".join([f"{opening} across cases was {_result(analysis, overall)}.", *_disagreement(analysis, rows)])
    return f"{opening} {_results(analysis, rows)}."


def _alone(part: Part, found: Findings) -> Part:
    return attrs.evolve(part, findings=[found], rows=found.rows)


def _own_sentence(analysis: ReportedAnalysis, found: Findings) -> tuple[str, list[Paragraph]]:
    """Empty if the method has none, or if it is at fault."""
    method = found.method
    if not isinstance(method, HasSentence) or not found.has_estimates:
        return "", []
    try:
        if not isinstance(text := method.sentence(found), str):
            raise TypeError(f"it returned {type(text).__name__}, not text")
    except Exception as error:
        return "", [fault(found, "sentence", error)]
    return _without_made_up_name(text, analysis), []


def _without_made_up_name(text: str, analysis: ReportedAnalysis) -> str:
    if analysis.case_name(ONLY_CASE):
        return text
    text = re.sub(rf"\bFor {ONLY_CASE}, (\w)", lambda found: found[1].upper(), text)
    return re.sub(rf" for {ONLY_CASE}\b", "", text)


def _result(analysis: ReportedAnalysis, row: Row) -> str:
    """The statistic is left to the table, since it need not be a t."""
    kind, spread = analysis.interval.partition(" ")[2], "SD" if analysis.is_bayesian else "SE"
    return apa_row(attrs.evolve(row, statistic=None), analysis.alpha, kind, spread)


def _results(analysis: ReportedAnalysis, rows: Sequence[Row]) -> str:
    """What follows the name of a quantity that each case, or each group, has."""
    rows = [row for row in rows if row.case is not None and row.estimate is not None]
    if not rows:
        return "was undefined"
    if analysis.is_a_verdict:
        verdicts = Counter(row.remarks[0].text for row in rows).most_common()
        each = (f"“{verdict}” for {count:,}" for verdict, count in verdicts)
        return f"was {listed(each)} of the {len(rows):,} {analysis.units[1]}"
    if len(rows) <= _MOST_LISTED:
        results = [_result(analysis, row) for row in rows]
        if len(analysis.findings[0].data.layout.cases) == 1 and not analysis.is_by_group:
            return f"was {results[0]}"
        named = [f"{text} for {analysis.case_name(row.case or '')}" for text, row in zip(results, rows, strict=True)]
        return f"was {(', and ' if ',' in results[0] else ' and ').join(named)}"
    values, units = [row.estimate for row in rows if row.estimate is not None], analysis.units[1]
    low, middle, high = (apa_number(statistic(values)) for statistic in (min, median, max))
    text = f"ranged from {low} to {high} across the {len(rows):,} {units} (Mdn = {middle})"
    if low == high:
        text = f"was {low} in all {len(rows):,} {units}"
    if rows[0].term != "effect":
        return text

    def count(number: int) -> str:
        return "none of them" if not number else "all of them" if number == len(rows) else f"{number:,} of them"

    if any(row.lower is not None or row.upper is not None for row in rows):
        null = analysis.method.claims.null
        above = sum(row.lower is not None and row.lower > null for row in rows)
        below = sum(row.upper is not None and row.upper < null for row in rows)
        sides = [
            f"{side} {null:g} in {count(number)}" for side, number in (("above", above), ("below", below)) if number
        ]
        where = f"lay {' and '.join(sides)}" if sides else f"included {null:g} in all of them"
        return f"{text}, and its {analysis.interval} {where}"
    if tested := [row.p_value for row in rows if row.p_value is not None]:
        significant = count(sum(p <= analysis.alpha for p in tested))
        return f"{text}, with p ≤ {alpha_text(analysis.alpha)} in {significant}"
    return text


def _disagreement(analysis: ReportedAnalysis, rows: Sequence[Row]) -> Iterator[str]:
    """One number across cases must not hide that they point in opposite directions."""
    null = analysis.method.claims.null
    own = [row.estimate for row in rows if row.term == "effect" and row.case is not None and row.estimate is not None]
    above, below = sum(value > null for value in own), sum(value < null for value in own)
    if above and below and any(row.case is None for row in rows):
        sides = f"above {null:g} for {above:,} and below it for {below:,}"
        yield f"The cases differed in direction: the estimate lay {sides}."


def _caveats(analysis: ReportedAnalysis, rows: Sequence[Row]) -> list[str]:
    sentences = [_without_made_up_name(sentence, analysis) for sentence in caveats(rows)]
    if more := len(sentences[_MOST_CAVEATS:]):
        return [*sentences[:_MOST_CAVEATS], f"The table has {more:,} more such remarks."]
    return sentences


def _with_caveats(text: str, analysis: ReportedAnalysis, rows: Sequence[Row]) -> str:
    """A plugin's own sentence may know nothing of the caveats that the core gave its rows."""
    if not text:
        return " ".join(_caveats(analysis, rows)) or "There was no result."
    of_effect = [row for row in rows if row.term == "effect" or (row.term == analysis.main_term and row.state != "ok")]
    return " ".join([text, *(caveat for caveat in _caveats(analysis, of_effect) if caveat not in text)])


def _adjustment(analysis: ReportedAnalysis, part: Part) -> Iterator[str]:
    """A method's sentence quotes its own p-values, which know nothing of the other outcomes and contrasts."""
    results = analysis.results
    adjusted = [(row, p) for row, p in zip(part.rows, part.adjusted_p, strict=True) if p is not None]
    family = len(results.comparisons) if part.findings[0].contrast else len(results.study.datasets)
    if adjusted and family > 1:
        overall = [apa_p(p) for row, p in adjusted if row.term == "effect" and row.case is None]
        tests = "outcomes" if family == len(results.study.datasets) else "comparisons"
        how = f"Adjusted for {family} {tests} by {CORRECTIONS[results.loaded.spec.correction or '']}"
        yield (
            f"{how}, the effect had {overall[0]}."
            if overall
            else f"These p values are not adjusted. {how}, they are in the table."
        )


def _refusals(analysis: ReportedAnalysis) -> Iterator[Paragraph]:
    """Where only some groups were refused, their rows say so."""
    reasons: dict[str, list[str]] = {}
    for part in (part for part in analysis.parts if part not in analysis.carried_out):
        refusal = part.findings[0].refusal
        assert refusal is not None
        fixes = "".join(f" {str(fix).rstrip('.')}." for fix in refusal.fixes)
        reasons.setdefault(f"{refusal.message.rstrip('.')}.{fixes}", []).append(part.comparison)
    for reason, comparisons in reasons.items():
        scope = "" if len(comparisons) == len(analysis.parts) else f" for {listed(comparisons)}"
        yield Paragraph(f"This analysis could not be carried out{scope}: {reason}", f"{analysis.heading}.", "refusal")

"""The Method of a paper: what was measured, and how it was analysed."""

from collections.abc import Iterator, Sequence

import numpy as np

from scedcore.contracts.designs import HasProcedure
from scedcore.engine.record import StudyRecord
from scedcore.model.text import counted, listed
from scedcore.report.analyses import ReportedAnalysis
from scedcore.report.content import Paragraph, with_symbols
from scedcore.report.references import citations
from scedcore.report.wording import CORRECTIONS, alpha_text
from scedcore.statistics.apa import apa_level

_MOST_NAMED = 12
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
#: Words that may lose their capital when a clause is put before them.
_COMMON_OPENINGS = ("The ", "Each ", "A ", "An ", "For ", "In ")


def method_paragraphs(results: StudyRecord, analyses: Sequence[ReportedAnalysis]) -> list[Paragraph]:
    """`analyses` are those that were carried out."""
    parts = _data(results), [*_procedures(analyses), *_inference(results, analyses)]
    return [Paragraph(with_symbols(" ".join(sentences))) for sentences in parts]


def _data(results: StudyRecord) -> Iterator[str]:
    study, options = results.study, results.loaded.spec.graph
    cases = {case for data in study.datasets for case in data.layout.cases}
    scores = np.concatenate([data.observed[0].sum(1) for data in study.datasets])
    low, high = int(scores.min()), int(scores.max())
    sessions = (
        counted(high, "session") if low == high else f"{low:,} {'or' if high == low + 1 else 'to'} {high:,} sessions"
    )
    series = _in_words(len(cases), "case")
    if study.case_columns:
        column = study.case_columns[0].lower()
        groups = len({name for data in study.datasets for name in data.column(column)[:, 0]})
        within = f" from {groups:,} studies" if column == "study" else f" in {groups:,} groups by {column}"
        series = f"{len(cases):,} series{within if groups > 1 else ''}"
    yield f"The data comprised {series}{', each' if len(cases) > 1 else ','} measured in {sessions}."
    if blanks := sum(int((data.layout.present & ~data.observed[0]).sum()) for data in study.datasets):
        yield f"In all, {_in_words(blanks, 'score')} {'was' if blanks == 1 else 'were'} missing."
    if isinstance(design := results.loaded.design, HasProcedure):
        yield f"The study followed {design.procedure}."
    names = [name if options.shown(name) == name else f"{options.shown(name)} ({name})" for name in study.labels]
    yield f"The conditions were {listed(names, _MOST_NAMED)}."
    yield from _outcomes(results)
    if len(study.labels) > 2:
        sides = (
            [listed(map(options.shown, side)) for side in (one.compared, one.reference)] for one in study.contrasts
        )
        pairs = [f"{compared} with {reference}" for compared, reference in sides]
        yield f"The analyses compared {listed(pairs, _MOST_NAMED)}."
        if any(
            len(stages) > 1 and any(one.alternating for one in stages)
            for data in study.datasets
            for stages in data.stages()
        ):
            yield "Conditions that alternated with each other were compared only while they did so."


def _in_words(count: int, noun: str) -> str:
    """APA style spells out numbers below ten."""
    number, _, rest = counted(count, noun).partition(" ")
    return f"{_NUMBERS[count - 1] if count < 10 else number} {rest}"


def _outcomes(results: StudyRecord) -> Iterator[str]:
    datasets, options = results.study.datasets, results.loaded.spec.graph
    names = {data.name: f"“{options.outcome_title(data.name)}”" for data in datasets}
    if list(names.values()) != ["“Outcome”"]:
        yield f"The {'outcomes were' if len(names) > 1 else 'outcome was'} {listed(names.values(), _MOST_NAMED)}."
    for direction, words in (("increase", "Higher"), ("decrease", "Lower")):
        if own := [names[data.name] for data in datasets if data.improvement == direction]:
            yield f"{words} scores were better{f' for {listed(own, _MOST_NAMED)}' if len(own) < len(names) else ''}."
    if any(len({one.improvement for one in data.unlike}) > 1 for data in datasets):
        yield "Whether higher or lower scores were better differed between the series."


def _procedures(analyses: Sequence[ReportedAnalysis]) -> Iterator[str]:
    once = list({one.name: one for one in reversed(analyses)}.values())[::-1]
    known = citations(source for one in once for source in one.about.sources)
    sources = {one: sorted(known[source] for source in one.about.sources if source in known) for one in once}
    described = [one for one in once if one.about.procedure]
    for rank, one in enumerate(described):
        text = _cited(str(one.about.procedure), sources[one], "see ")
        if any(earlier.about.procedure == one.about.procedure for earlier in described[:rank]):
            text = f"The analysis “{one.name}” used the same method, with the settings that the appendix gives."
        elif one.title != one.about.title:
            opening = text[0].lower() + text[1:] if text.startswith(_COMMON_OPENINGS) else text
            text = f"In the analysis “{one.name}”, {opening}"
        yield text
        if one.asked.for_outcomes:
            outcomes = (other.outcome for other in analyses if other.name == one.name)
            titles = map(one.results.loaded.spec.graph.outcome_title, outcomes)
            yield f"This was done for {listed(f'“{title}”' for title in titles)}."
        if one.asked.for_each:
            yield f"This was done separately for each {one.asked.for_each.lower()}."
    if others := [_cited(f"{one.title}.", sources[one])[:-1] for one in once if one not in described]:
        yield f"The analyses {'also included' if described else 'were'} the following: {'; '.join(others)}."


def _cited(text: str, sources: Sequence[tuple[str, str]], lead: str = "") -> str:
    """With those of the sources that it does not cite yet."""
    lacking = [
        f"{authors}, {year}"
        for authors, year in sources
        if authors.split()[0].rstrip(",") not in text or year not in text
    ]
    if not lacking:
        return text
    stem, cites = text.rstrip("."), lead + "; ".join(lacking)
    return f"{stem[:-1]}; {cites})." if stem.endswith(")") else f"{stem} ({cites})."


def _inference(results: StudyRecord, analyses: Sequence[ReportedAnalysis]) -> Iterator[str]:
    spec, rows = results.loaded.spec, [row for one in analyses for found in one.findings for row in found.rows]
    if any(row.p_value is not None for row in rows):
        yield f"The significance level was {alpha_text(spec.alpha)}."
        if spec.correction and len(results.comparisons) > 1:
            correction = CORRECTIONS[spec.correction]
            yield f"Across each analysis's outcomes and comparisons, p values were adjusted by {correction}."
    if any(row.lower is not None or row.upper is not None for row in rows):
        yield f"Intervals are at the {apa_level(spec.alpha)} level."
    yield f"All results were computed with scedcore {results.document['provenance']['versions']['scedcore']}."

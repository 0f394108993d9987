"""What a reader needs to check an analysis, and a paper leaves out: the data as read, options and assumptions."""

from collections.abc import Iterator, Mapping
from typing import Any

from scedcore.engine.record import StudyRecord
from scedcore.model.text import listed
from scedcore.options.fields import summary
from scedcore.options.plain import to_plain
from scedcore.report import tables
from scedcore.report.analyses import ReportedAnalysis
from scedcore.report.content import Block, Bullets, Paragraph, Tabular

_MOST_NOTES, _MOST_TERMS = 30, 40


def data_as_read(results: StudyRecord) -> list[Block]:
    data = results.document["data"]
    blocks: list[Block] = [Paragraph(tables.data_sentence(data)), *map(Paragraph, data["notes"])]
    rules = dict.fromkeys(one.assignments.rule for one in results.comparisons if one.assignments)
    blocks += [Paragraph(f"Design: {rule.rstrip('.')}.") for rule in rules]
    note = "Each phase is given with its number of sessions. Blanks are sessions without a score."
    return [*blocks, Tabular("Sessions of each case", tables.data_table(data), note)]


def notes_on(analysis: ReportedAnalysis) -> list[str]:
    """The method's notes, each once. One that not all contrasts or groups share says whose it is."""
    carriers: dict[str, list[str]] = {}
    for found in analysis.findings:
        for note in found.notes:
            contrast = found.contrast if len(analysis.parts) > 1 else None
            carriers.setdefault(note, []).append(", ".join(filter(None, [contrast, found.group])))
    everyone = sum(bool(found.notes) for found in analysis.findings)
    notes = [
        note if len(names) >= everyone or not all(names) else f"{listed(names, 4)}: {note}"
        for note, names in carriers.items()
    ]
    if more := len(notes[_MOST_NOTES:]):
        return [*notes[:_MOST_NOTES], f"The results as JSON hold {more:,} more notes."]
    return notes


def particulars(analysis: ReportedAnalysis) -> Iterator[Block]:
    described = analysis.about
    if purpose := summary(type(analysis.method)):
        yield Paragraph(purpose, "Method.")
    if options := _as_in_a_spec(to_plain(analysis.method))[1:-1]:
        yield Paragraph(options, "Options.")
    if described.null_hypothesis:
        yield Paragraph(described.null_hypothesis, "Null hypothesis.")
    elif any(row.p_value is not None for found in analysis.findings for row in found.rows):
        yield Paragraph("The method does not state what its p values test.", "Null hypothesis.")
    if described.assumptions:
        yield Bullets("Assumptions.", described.assumptions)
    else:
        yield Paragraph("The method states none.", "Assumptions.")
    if not described.sources:
        yield Paragraph("The method names no source.", "Sources.")
    if notes := notes_on(analysis):
        yield Bullets("Notes.", notes)
    if described.terms and 1 < len(analysis.terms) <= _MOST_TERMS and not analysis.only_describes:
        names = "; ".join(f"{analysis.words(term)}: {term}" for term in analysis.terms)
        yield Paragraph(f"{names}.", "Terms in the result files.", "note")


def _as_in_a_spec(value: Any) -> str:
    if isinstance(value, Mapping):
        shown = {name: _as_in_a_spec(item) for name, item in value.items() if item is not None}
        return "{" + ", ".join(f"{name}: {text}" for name, text in shown.items() if text not in ("{}", "[]")) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_in_a_spec, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)

"""A study's results as text within 100 columns: the findings first, then the data, then every table."""

from scedcore.engine.record import StudyRecord
from scedcore.options.plain import name_of
from scedcore.report import tables, wording
from scedcore.report.analyses import ReportedAnalysis, analyses_of
from scedcore.report.appendix import notes_on
from scedcore.report.content import Tabular, plain
from scedcore.report.estimate_tables import estimate_tables
from scedcore.statistics.apa import apa_level

_WHERE_ALL_ARE = "'--out' or '--format csv' gives them all."


def study_text(results: StudyRecord) -> str:
    spec, analyses, data = results.loaded.spec, analyses_of(results), results.study.summary()
    blocks = tables.paragraphs(filter(None, [spec.title]))
    blocks += tables.paragraphs(plain(paragraph.runs()) for paragraph in wording.summary(analyses, wording.in_full))
    read = tables.paragraphs([tables.data_sentence(data), *data["notes"]])
    blocks.append(
        "\n".join(["== Data", *read, "", tables.abridged(tables.data_table(data), "'--out' gives them all.")])
    )
    blocks += [_analysis(one) for one in analyses if one.carried_out]
    closing = f"Intervals are {apa_level(spec.alpha)}. Seed: {results.loaded.seed}."
    if spec.correction:
        closing += f" Adjusted p: {spec.correction}, across the outcomes and the contrasts."
    return "\n\n".join([*blocks, *tables.paragraphs([closing])])


def _analysis(analysis: ReportedAnalysis) -> str:
    method = name_of(analysis.method)
    heading = analysis.name if analysis.name == method else f"{analysis.name} ({method})"
    outcome = f": {analysis.outcome}" if len(analysis.results.study.datasets) > 1 else ""
    grids = "\n\n".join(_table(one, analysis) for one in estimate_tables(analysis, _p_text))
    return "\n".join([*tables.paragraphs([f"== {heading}{outcome}"]), grids, *tables.paragraphs(notes_on(analysis))])


def _table(block: Tabular, analysis: ReportedAnalysis) -> str:
    footnotes = [*block.remarks, *(f"[{letter}] {note}" for letter, note in block.footnotes.items())]
    subtitle = block.title.removeprefix(analysis.heading).removeprefix(": ")
    grid = tables.abridged(block.table, _WHERE_ALL_ARE)
    return "\n".join([*tables.paragraphs([f"{subtitle}:"] if subtitle else []), grid, *tables.paragraphs(footnotes)])


def _p_text(p: float) -> str:
    """More digits than a paper gives, since an exact test's p is often checked against another program's."""
    return "< 0.0001" if p < 0.0001 else tables.number(p, "p_value")

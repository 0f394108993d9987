"""The report of one study: the graph and a summary, then Method, Results, References and an appendix."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from scedcore.contracts.findings import Findings
from scedcore.engine.record import StudyRecord
from scedcore.model.errors import located
from scedcore.report import appendix, wording
from scedcore.report.analyses import ReportedAnalysis, analyses_of, analysis_of, with_outcome
from scedcore.report.content import Block, Paragraph, Picture, Report, Section, Tabular, closing_sections
from scedcore.report.estimate_tables import estimate_tables
from scedcore.report.method_section import method_paragraphs
from scedcore.report.phase_table import phase_tables
from scedcore.report.references import reference_list
from scedcore.storage import formats

if TYPE_CHECKING:
    from scedcore.report.graphic import Graphic

#: More graphs than the first go to the appendix, and more than the second into one file beside the report.
MOST_GRAPHS_IN_FRONT, MOST_GRAPHS_IN_THE_REPORT = 6, 50
ALL_GRAPHS = "graphs.pdf"


def study_files(results: StudyRecord) -> dict[str, bytes]:
    """The files of an output folder, by name."""
    from scedcore.report.bundle import report_files

    with located(results.loaded.place):
        writer = _Writer(results)
        files = report_files(writer.report(), results.loaded.spec.graph.formats) | writer.files_beside
    return formats.result_files(results.to_json(), results.to_csv()) | files


def tables_only(results: StudyRecord) -> Report:
    """What a notebook shows."""
    analyses = analyses_of(results)
    sections = [Section("Summary", list(wording.summary(analyses, wording.in_brief)))]
    sections += [Section(one.heading, [*estimate_tables(one), *_notes(one)]) for one in analyses]
    return Report(results.loaded.spec.title or "", [*sections, Section("Data", appendix.data_as_read(results))])


class Account(NamedTuple):
    """One of the findings without its pictures, for a screen."""

    title: str
    sentences: Sequence[Block]
    #: Its tables, options, assumptions and sources.
    details: Sequence[Block]


def account(results: StudyRecord, place: int) -> Account:
    one, found = analysis_of(results, [place]), results.findings[place]
    contrast = one.parts[0].comparison if found.contrast and len(results.study.contrasts) > 1 else None
    details = [*estimate_tables(one), *appendix.particulars(one), *reference_list(one.about.sources)]
    return Account(": ".join(filter(None, [one.heading, contrast, found.group])), wording.in_full(one), details)


def _notes(analysis: ReportedAnalysis) -> list[Paragraph]:
    return [Paragraph(note, kind="note") for note in appendix.notes_on(analysis)]


class _Writer:
    def __init__(self, results: StudyRecord) -> None:
        from scedcore.report.figures import Figures

        self._results, self._options, self._analyses = results, results.loaded.spec.graph, analyses_of(results)
        self._figures = Figures(results, self._options, self._note_fault)
        self._faults: list[Block] = []
        self.files_beside: dict[str, bytes] = {}

    def report(self) -> Report:
        results = self._results
        opening, later_graphs = self._opening()
        carried_out = [one for one in self._analyses if one.carried_out]
        references = reference_list(source for one in carried_out for source in one.about.sources)
        sections = [
            Section("Summary", opening),
            Section("Method", method_paragraphs(results, carried_out)),
            Section("Results", []),
            *self._results_sections(),
            *([Section("References", references)] if references else []),
            Section("Appendix", [], opens_appendix=True),
            *([Section("Graphs", later_graphs, 2)] if later_graphs else []),
            Section("The data as read", appendix.data_as_read(results), 2),
            *(Section(one.heading, list(self._particulars(one)), 2) for one in carried_out),
            *closing_sections(results.loaded.text, results.document["provenance"], 2),
        ]
        return Report(results.loaded.spec.title or "Analysis of a single-case experiment", sections)

    def _opening(self) -> tuple[list[Block], list[Picture]]:
        """The first section, and the graphs that go to the appendix."""
        from scedcore.report.graphic import one_pdf

        graphs = list(self._figures.graphs())
        summary = [*self._take_faults(), *wording.summary(self._analyses, wording.in_brief)]
        if len(graphs) > MOST_GRAPHS_IN_THE_REPORT:
            self.files_beside[ALL_GRAPHS] = one_pdf(graphs)
            return [*summary, Paragraph(f"The {len(graphs):,} graphs of the data are in the file {ALL_GRAPHS}.")], []
        pictures = self._drawn(graphs)
        if len(pictures) > MOST_GRAPHS_IN_FRONT:
            return [*summary, Paragraph("The graphs of the data are in the appendix.", see=pictures)], pictures
        return [*pictures[:1], *summary, *pictures[1:]], []

    def _results_sections(self) -> Iterator[Section]:
        for data in self._results.study.datasets:
            own = [one for one in self._analyses if one.outcome == data.name]
            effect_sizes = [one for one in own if one.is_effect_size]
            tables = phase_tables(self._results, data, effect_sizes)
            opening = Paragraph(
                "The level and the variability of the scores were described for each phase.", see=tables
            )
            paragraphs = wording.effect_sizes_in_words(effect_sizes)
            heading = with_outcome("Levels and effect sizes" if effect_sizes else "Levels", data.name, self._results)
            yield Section(heading, [opening, *paragraphs, *tables], 2)
            for one in (one for one in own if not one.is_effect_size):
                yield Section(one.heading, self._in_full(one), 2)

    def _in_full(self, analysis: ReportedAnalysis) -> list[Block]:
        shown: list[Tabular | Picture] = [*estimate_tables(analysis), *self._drawn(self._figures.pictures(analysis))]
        return [*wording.pointing_to(shown, wording.in_full(analysis)), *self._take_faults(), *shown]

    def _particulars(self, analysis: ReportedAnalysis) -> Iterator[Block]:
        yield from appendix.particulars(analysis)
        if analysis.is_effect_size:
            yield from self._in_full(analysis)

    def _drawn(self, graphics: Sequence["Graphic"]) -> list[Picture]:
        return [one.in_report(self._options.formats, self._options.dpi) for one in graphics]

    def _note_fault(self, findings: Findings, member: str, error: Exception) -> None:
        self._faults.append(wording.fault(findings, member, error))

    def _take_faults(self) -> list[Block]:
        faults, self._faults = self._faults, []
        return [one for rank, one in enumerate(faults) if one not in faults[:rank]]

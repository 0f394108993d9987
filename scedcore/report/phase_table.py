"""The table that every paper has: each case's mean and SD in each phase, beside its effect sizes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scedcore.engine.record import StudyRecord
from scedcore.model.dataset import ArrayDataset
from scedcore.model.result import Row
from scedcore.reading.records import ONLY_CASE
from scedcore.report.analyses import Part, ReportedAnalysis, capitalized, with_outcome
from scedcore.report.cells import NO_NUMBER, Footnotes, Precision, remarks_on, shared_and_own
from scedcore.report.content import Tabular, Text, italic, joined, plain
from scedcore.spec.graph import GraphOptions

#: The characters that fit across a page, and those between two columns.
_PAGE, _GUTTER = 112, 2
_LEVEL: Text = joined(italic("M"), " (", italic("SD"), ")")


class _Phase(NamedTuple):
    """The same phase in different cases."""

    condition: int
    #: The stage's name, or whether the condition took turns in it.
    stage: str
    #: Counts the case's phases of this kind, from 1.
    number: int


class _Level(NamedTuple):
    scores: int
    mean: float | None
    sd: float | None


class _Column(NamedTuple):
    heading: Text
    cells: Sequence[Text]
    spanner: str = ""

    @property
    def width(self) -> int:
        words = f"{plain(self.heading)} {self.spanner[:12]}".split()
        return _GUTTER + min(30, max(map(len, [*words, *(plain(cell) for cell in self.cells)])))


def phase_tables(results: StudyRecord, data: ArrayDataset, effect_sizes: Sequence[ReportedAnalysis]) -> list[Tabular]:
    """One table if all fits across a page. Otherwise the effect sizes follow in tables of their own."""
    options, levels = results.loaded.spec.graph, list(_levels(data))
    names = _phase_names(levels, data, options)
    precision = Precision.of([one.mean for own in levels for one in own.values()])
    cases = list(map(options.shown, data.layout.cases))
    stub = [] if cases == [ONLY_CASE] else [_Column("Case", cases)]

    def level(one: _Level | None) -> str:
        if one is None or one.mean is None:
            return NO_NUMBER
        return f"{precision.text(one.mean)} ({precision.text(one.sd) or NO_NUMBER})"

    columns = list(stub)
    for phase, name in names.items() if len(names) * _GUTTER < _PAGE else ():
        columns.append(_Column(italic("n"), [str(own[phase].scores if phase in own else 0) for own in levels], name))
        columns.append(_Column(_LEVEL, [level(own.get(phase)) for own in levels], name))
    title, note = "Mean scores in each phase", joined(italic("n"), " = number of scores. ")
    if len(columns) == len(stub) or _width(columns) > _PAGE:
        lines = [
            (case if rank == 0 else "", *entry)
            for case, own in zip(cases, levels, strict=True)
            for rank, entry in enumerate(own.items())
        ]
        columns = [
            _Column("Case", [case for case, _, _ in lines]),
            _Column("Phase", [names[phase] for _, phase, _ in lines]),
            _Column(italic("n"), [str(one.scores) for *_, one in lines]),
            _Column(italic("M"), [precision.text(one.mean) or NO_NUMBER for *_, one in lines]),
            _Column(italic("SD"), [precision.text(one.sd) or NO_NUMBER for *_, one in lines]),
        ][0 if stub else 1 :]
    elif effect_sizes and all(len(one.parts) == 1 for one in effect_sizes):
        footnotes = Footnotes()
        lines_of = [(one.parts[0].comparison, case) for one in effect_sizes[:1] for case in data.layout.cases]
        effects = [_effect_column(one, lines_of, footnotes) for one in effect_sizes]
        if _width([*columns, *effects]) <= _PAGE:
            note = joined(
                note, f"Effect sizes are for {effect_sizes[0].parts[0].comparison}. ", _definitions(effect_sizes)
            )
            title = with_outcome(f"{title}, and effect sizes", data.name, results)
            return [_tabular(title, [*columns, *effects], note, footnotes)]
    return [_tabular(with_outcome(title, data.name, results), columns, note), *_effect_tables(results, effect_sizes)]


def _width(columns: Sequence[_Column]) -> int:
    return sum(column.width for column in columns)


def _tabular(title: str, columns: Sequence[_Column], note: Text, footnotes: Footnotes | None = None) -> Tabular:
    table = [column.heading for column in columns], list(zip(*(column.cells for column in columns), strict=True))
    spanners = [column.spanner for column in columns]
    return Tabular(title, table, note, spanners if any(spanners) else (), footnotes.by_letter if footnotes else {})


def _levels(data: ArrayDataset) -> Iterator[dict[_Phase, _Level]]:
    """For each case, in order of time."""
    scores, conditions = data.outcome[0], data.condition[0]
    for j, stages in enumerate(data.stages()):
        levels, seen = {}, Counter[tuple[int, str]]()
        for stage in stages:
            for condition in stage.conditions:
                kind = condition, stage.name or ("alternating" if stage.alternating else "")
                seen[kind] += 1
                own = scores[j, stage.rows][conditions[j, stage.rows] == condition]
                own = own[np.isfinite(own)]
                mean, sd = float(own.mean()) if own.size else None, float(own.std(ddof=1)) if own.size > 1 else None
                levels[_Phase(*kind, seen[kind])] = _Level(own.size, mean, sd)
        yield levels


def _phase_names(
    levels: Sequence[dict[_Phase, _Level]], data: ArrayDataset, options: GraphOptions
) -> dict[_Phase, str]:
    """In order of time, each with no more than it takes to tell it from the others."""
    places: dict[_Phase, int] = {}
    for own in levels:
        for place, phase in enumerate(own):
            places[phase] = max(place, places.get(phase, 0))
    repeated = {phase[:2] for phase in places if phase.number > 1}
    stages = Counter(condition for condition, _ in {phase[:2] for phase in places})
    names = {}
    for phase in sorted(places, key=places.__getitem__):
        name = capitalized(options.shown(data.labels[phase.condition]))
        if phase[:2] in repeated:
            name += f"{phase.number}" if len(name) == 1 and name.isalpha() else f" {phase.number}"
        if phase.stage and stages[phase.condition] > 1:
            name += f" ({options.shown(phase.stage)})"
        names[phase] = name
    return names


def _effects(part: Part) -> dict[str | None, Row]:
    return {row.case: row for row in part.of_term("effect")}


def _effect_column(analysis: ReportedAnalysis, lines: Sequence[tuple[str, str]], footnotes: Footnotes) -> _Column:
    """`lines` are each a comparison and a case."""
    effects = {part.comparison: _effects(part) for part in analysis.parts}
    rows = [effects.get(comparison, {}).get(case) for comparison, case in lines]
    precision = Precision.of([row.estimate for row in rows if row])
    has_interval = any(precision.interval(row) for row in rows if row)
    title = f"{analysis.short_title} [{analysis.interval}]" if has_interval else analysis.short_title
    of_column, of_rows = shared_and_own([remarks_on(row) if row else [] for row in rows])
    heading = footnotes.marked(title, of_column)
    texts = (f"{precision.text(row.estimate)} {precision.interval(row)}".strip() if row else "" for row in rows)
    return _Column(
        heading, [footnotes.marked(text or NO_NUMBER, own) for text, own in zip(texts, of_rows, strict=True)]
    )


def _effect_tables(results: StudyRecord, effect_sizes: Sequence[ReportedAnalysis]) -> Iterator[Tabular]:
    """As many effect sizes side by side as fit, with the cases under each comparison."""
    pairs = (
        (part.comparison, case)
        for one in effect_sizes
        for part in one.parts
        for found in part.findings
        for case in found.data.layout.cases
    )
    lines = list(dict.fromkeys(pairs))
    comparisons, shown = list(dict.fromkeys(comparison for comparison, _ in lines)), results.loaded.spec.graph.shown
    is_one_case = len({case for _, case in lines}) == 1
    stub = _Column(*(("Comparison", comparisons) if is_one_case else ("Case", [shown(case) for _, case in lines])))
    sets: list[list[ReportedAnalysis]] = []
    room = 0
    for one in effect_sizes:
        if (width := _effect_column(one, lines, Footnotes()).width) > room:
            sets.append([])
            room = _PAGE - stub.width
        sets[-1].append(one)
        room -= width
    for rank, own in enumerate(sets):
        footnotes = Footnotes()
        columns = [stub, *(_effect_column(one, lines, footnotes) for one in own)]
        cells: list[Sequence[Text]] = []
        for place, row in enumerate(zip(*(column.cells for column in columns), strict=True)):
            if len(comparisons) > 1 and not is_one_case and (place == 0 or lines[place][0] != lines[place - 1][0]):
                cells.append([lines[place][0]])
            cells.append(row)
        title = with_outcome("Further effect sizes" if rank else "Effect sizes", own[0].outcome, results)
        scope = f"Effect sizes are for {comparisons[0]}. " if len(comparisons) == 1 and not is_one_case else ""
        table = [column.heading for column in columns], cells
        yield Tabular(title, table, scope + _definitions(own), footnotes=footnotes.by_letter)


def _definitions(effect_sizes: Sequence[ReportedAnalysis]) -> str:
    sentences = []
    for one in effect_sizes:
        name = one.about.title.removesuffix(f" ({one.short_title})")
        is_abbreviated = name != one.about.title
        sentences.append(
            f"{one.short_title} = {name[0].lower()}{name[1:]} ({one.variant})."
            if is_abbreviated
            else f"{one.short_title}: {one.variant}."
        )
    if any(row.lower is not None for one in effect_sizes for part in one.parts for row in part.rows):
        sentences.append("CI = confidence interval.")
    return " ".join(sentences)

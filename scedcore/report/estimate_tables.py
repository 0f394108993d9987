"""An analysis's results as APA tables: those across cases first, and in each the most important terms first."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from scedcore.model.result import NUMBERS, Row
from scedcore.report.analyses import ReportedAnalysis
from scedcore.report.cells import NO_NUMBER, Footnotes, Precision, remarks_on, shared_and_own, whole_or_decimal
from scedcore.report.content import Tabular, Text, italic, joined
from scedcore.report.wording import CORRECTIONS
from scedcore.statistics.apa import apa_probability

_FEWEST_FEATURES, _MOST_FEATURES = 3, 8
#: More terms than this with the same beginning, such as one for each study, get a table of their own.
_MOST_OF_A_FAMILY = 10
#: More distinct remarks than this get a column, in place of lettered notes.
_MOST_FOOTNOTES = 20

PFormat = Callable[[float], str]


class _Entry(NamedTuple):
    #: The part's comparison, if the study has several.
    comparison: str
    row: Row
    adjusted_p: float | None


class _Line(NamedTuple):
    subheading: str
    stub: str
    entry: _Entry


def estimate_tables(analysis: ReportedAnalysis, p_text: PFormat = apa_probability) -> list[Tabular]:
    is_named = len(analysis.parts) > 1
    entries = [
        _Entry(part.comparison if is_named else "", row, p)
        for part in analysis.carried_out
        for row, p in zip(part.rows, part.adjusted_p, strict=True)
    ]
    tables, features = [], set()
    for own in _feature_sets(analysis, entries):
        tables.append(_feature_table(analysis, entries, own))
        features |= set(own)
    entries = [one for one in entries if ":" not in one.row.term or _feature(one.row.term) not in features]
    return tables + [_table(analysis, *arranged, p_text) for arranged in _arranged(analysis, entries)]


def _arranged(analysis: ReportedAnalysis, entries: Sequence[_Entry]) -> Iterator[tuple[str, str, list[_Line]]]:
    """Each table's title, the heading of its first column, and its lines."""
    unit, heading = analysis.units[0], analysis.heading
    ranks = {term: rank for rank, term in enumerate(analysis.terms)}
    comparisons = list(dict.fromkeys(one.comparison for one in entries))
    entries = sorted(entries, key=lambda one: (comparisons.index(one.comparison), ranks.get(one.row.term, -1)))
    overall = [one for one in entries if one.row.case is None]
    own = [one for one in entries if one.row.case is not None]
    cases = {one.row.case for one in own}
    if len(analysis.findings[0].data.layout.cases) == 1 and not analysis.is_by_group:
        # The only case's rows need no table of their own, and none at all where they repeat those across cases.
        across = {(one.comparison, one.row.term, one.row.estimate) for one in overall}
        repeats = [
            one for one in own if _is_bare(one.row) and (one.comparison, one.row.term, one.row.estimate) in across
        ]
        entries = overall = [one for one in entries if one not in repeats]
        own, cases = [], set()

    def name(entry: _Entry) -> str:
        return "All cases" if entry.row.case is None else analysis.case_name(entry.row.case)

    def by_term(chosen: Sequence[_Entry]) -> list[_Line]:
        return [_Line(one.comparison, analysis.words(one.row.term), one) for one in chosen]

    def by_case(chosen: Sequence[_Entry]) -> list[_Line]:
        return [
            _Line(": ".join(filter(None, [one.comparison, analysis.words(one.row.term)])), name(one), one)
            for one in chosen
        ]

    terms = {one.row.term for one in entries}
    if len(terms) == 1 and (len(cases) > 1 or len(comparisons) == len(entries) > 1):
        words = analysis.words(terms.pop())
        title = heading if words in ("Effect", analysis.short_title) else f"{heading}: {words}"
        if len(cases) > 1:
            yield title, unit, [_Line(one.comparison, name(one), one) for one in entries]
        else:
            yield title, "Comparison", [_Line("", one.comparison, one) for one in entries]
        return
    sizes = Counter(_feature(term) for term in {one.row.term for one in overall} if ":" in term)
    families: dict[str, list[_Entry]] = {}
    for one in overall:
        is_apart = ":" in one.row.term and sizes[_feature(one.row.term)] > _MOST_OF_A_FAMILY
        families.setdefault(_feature(one.row.term) if is_apart else "", []).append(one)
    for feature, family in families.items():
        subtitle = analysis.words(f"{feature}:each") if feature else "Results across cases" if own else ""
        yield ": ".join(filter(None, [heading, subtitle])), "Quantity", by_term(family)
    if own:
        yield f"{heading}: Results for each {unit.lower()}", unit, by_case(own)


def _table(analysis: ReportedAnalysis, title: str, stub: str, lines: Sequence[_Line], p_text: PFormat) -> Tabular:
    rows = [line.entry.row for line in lines]
    columns = _numeric_columns(analysis, rows, [line.entry.adjusted_p for line in lines], p_text)
    remarks, footnotes = list(map(remarks_on, rows)), Footnotes()
    in_column = (analysis.is_a_verdict and len(columns) == 1) or len(
        {remark for own in remarks for remark in own}
    ) > _MOST_FOOTNOTES
    if in_column:
        columns.append(("Remarks", [" ".join(own) for own in remarks]))
        remarks = [[] for _ in rows]
    of_table, remarks = shared_and_own(remarks)
    cells: list[list[Text]] = []
    for subheading, block in groupby(range(len(lines)), key=lambda rank: lines[rank].subheading):
        ranks = list(block)
        of_rows = [remarks[rank] for rank in ranks]
        if subheading:
            of_block, of_rows = shared_and_own(of_rows)
            cells.append([footnotes.marked(subheading, of_block)])
        for rank, marks in zip(ranks, of_rows, strict=True):
            cells.append([footnotes.marked(lines[rank].stub, marks), *(own[rank] for _, own in columns)])
    headings = [stub, *(heading for heading, _ in columns)]
    return Tabular(title, (headings, cells), _note(analysis, lines), footnotes=footnotes.by_letter, remarks=of_table)


def _numeric_columns(
    analysis: ReportedAnalysis, rows: Sequence[Row], adjusted: Sequence[float | None], p_text: PFormat
) -> list[tuple[Text, list[str]]]:
    """Those that have anything to show."""
    amounts = [row for row in rows if not _is_probability(row)]
    main = [row.estimate for row in amounts if row.term == amounts[0].term]
    precision = Precision.of(main, [value for row in amounts for value in (row.estimate, row.se)])
    if all(_is_bare(row) and _feature(row.term) != "effect" for row in rows):
        precision = whole_or_decimal([row.estimate for row in rows])
    df = whole_or_decimal([row.df for row in rows])

    def estimate(row: Row) -> str:
        return NO_NUMBER if row.state != "ok" else "" if _is_probability(row) else precision.text(row.estimate)

    def each(values: Sequence[float | None], text: Callable[[float], str]) -> list[str]:
        return ["" if value is None else text(value) for value in values]

    symbols = {_symbol(row, analysis) for row in rows if row.statistic is not None}
    columns: list[tuple[Text, list[str]]] = [
        ("Estimate", list(map(estimate, rows))),
        (italic("SD" if analysis.is_bayesian else "SE"), [precision.text(row.se) for row in rows]),
        (analysis.interval, list(map(precision.interval, rows))),
        (
            italic(*symbols) if symbols in ({"t"}, {"z"}) else "Statistic",
            [Precision().text(row.statistic) for row in rows],
        ),
        (italic("df"), [df.text(row.df) for row in rows]),
        (italic("p"), each([row.p_value for row in rows], p_text)),
        ("MC error", each([row.p_value_se for row in rows], lambda error: f"{error:.4f}".removeprefix("0"))),
        (joined("Adjusted ", italic("p")), each(adjusted, p_text)),
        ("Posterior probability", each([row.probability for row in rows], apa_probability)),
    ]
    return [(heading, cells) for heading, cells in columns if any(cells)]


def _symbol(row: Row, analysis: ReportedAnalysis) -> str:
    """t or z, if the statistic is the estimate's distance from its null value in standard errors."""
    if row.statistic is None or row.estimate is None or not row.se:
        return ""
    ratios = ((row.estimate - null) / row.se for null in (0, analysis.method.claims.null))
    is_wald = any(math.isclose(ratio, row.statistic, rel_tol=1e-6, abs_tol=1e-9) for ratio in ratios)
    return "" if not is_wald else "z" if row.df is None else "t"


def _note(analysis: ReportedAnalysis, lines: Sequence[_Line]) -> Text:
    rows, notes = [line.entry.row for line in lines], list[Text]()
    if len(analysis.parts) == 1 and analysis.findings[0].contrast:
        notes.append(f"Results are for {analysis.parts[0].comparison}. ")
    if analysis.variant:
        notes.append(f"Definition: {analysis.variant}. ")
    has_interval = any(row.lower is not None or row.upper is not None for row in rows)
    if analysis.is_bayesian:
        notes += [italic("SD"), " = posterior standard deviation. The appendix defines each probability. "]
    if has_interval and not analysis.interval.endswith("interval"):
        notes.append("CrI = credible interval. " if analysis.is_bayesian else "CI = confidence interval. ")
    tested = [row for row in rows if row.statistic is not None]
    symbols = {_symbol(row, analysis) for row in tested}
    if symbols == {"t", ""} and all(row.df is None for row in tested if not _symbol(row, analysis)):
        notes += ["The statistic is ", italic("t"), " where ", italic("df"), " are given. "]
    if any(row.p_value_se is not None for row in rows):
        notes += ["MC error = Monte Carlo standard error of a sampled ", italic("p"), " value. "]
    if any(line.entry.adjusted_p is not None for line in lines):
        how = CORRECTIONS[analysis.results.loaded.spec.correction or ""]
        notes += ["Adjusted ", italic("p"), f" is corrected across outcomes and comparisons by {how}. "]
    return joined(*notes)


def _is_probability(row: Row) -> bool:
    return row.probability is not None and row.probability == row.estimate


def _is_bare(row: Row) -> bool:
    return all(getattr(row, name) is None for name in NUMBERS if name != "estimate")


def _feature(term: str) -> str:
    return term.partition(":")[0]


def _feature_sets(analysis: ReportedAnalysis, entries: Sequence[_Entry]) -> Iterator[list[str]]:
    """Bare estimates of several features of the same parts, as in mean:A1 and sd:A1, get a column for each feature."""
    if not all(_is_bare(one.row) for one in entries):
        return
    sets: list[tuple[set[str], set[str]]] = []
    for feature, _, part in (term.partition(":") for term in analysis.terms if ":" in term):
        linked = [one for one in sets if feature in one[0] or part in one[1]]
        merged = {feature}.union(*(one for one, _ in linked)), {part}.union(*(one for _, one in linked))
        sets = [*(one for one in sets if one not in linked), merged]
    order = list(dict.fromkeys(map(_feature, analysis.terms)))
    for features in sorted((sorted(one, key=order.index) for one, _ in sets), key=lambda own: order.index(own[0])):
        if len(features) >= _FEWEST_FEATURES:
            yield from (features[start : start + _MOST_FEATURES] for start in range(0, len(features), _MOST_FEATURES))


def _feature_table(analysis: ReportedAnalysis, entries: Sequence[_Entry], features: Sequence[str]) -> Tabular:
    lines: dict[tuple[str, str | None, str], dict[str, Row]] = {}
    for comparison, row, _ in entries:
        feature, _, part = row.term.partition(":")
        if part and feature in features:
            lines.setdefault((comparison, row.case, part), {})[feature] = row
    precisions = {
        one: whole_or_decimal([line[one].estimate for line in lines.values() if one in line]) for one in features
    }
    names = {case: "All cases" if case is None else analysis.case_name(case) for _, case, _ in lines}
    skipped = int(not any(names.values()))
    cells: list[list[Text]] = []
    footnotes = Footnotes()
    above: tuple[str, str | None] = "", None
    for (comparison, case, part), line in lines.items():
        if comparison != above[0]:
            cells.append([comparison])
        numbers = [
            footnotes.marked(precisions[one].text(line[one].estimate) or NO_NUMBER, remarks_on(line[one]))
            if one in line
            else ""
            for one in features
        ]
        cells.append(
            ["" if (comparison, case) == above and cells else names[case], analysis.part_words(part), *numbers][
                skipped:
            ]
        )
        above = comparison, case
    are_pairs = all("-" in part for *_, part in lines)
    words = [analysis.words(f"{feature}:{{}}").replace("{}", "").strip(", ") for feature in features]
    headings = ["Case", "Phases" if are_pairs else "Phase", *words][skipped:]
    title = f"{analysis.heading}: {'Between' if are_pairs else 'Within'} phases"
    # Only the method can say what its parts and features are.
    note = " ".join(dict.fromkeys(note for found in analysis.findings for note in found.notes))
    return Tabular(title, (headings, cells), note, footnotes=footnotes.by_letter)

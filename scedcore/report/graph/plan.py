"""Which figures a study gets, and which panels each of them has."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import attrs
import numpy as np

from scedcore.contracts.findings import Findings
from scedcore.engine.record import StudyRecord
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import InputError, unknown
from scedcore.model.study import Study
from scedcore.options.plain import name_of
from scedcore.reading.records import ONLY_CASE
from scedcore.report.graph.marks import Marks
from scedcore.report.graph.model_lines import OnFault, model_lines
from scedcore.report.graph.panels import Panel, panel_of
from scedcore.report.graph.series import PlottedSeries, probe_candidates, series_of
from scedcore.spec.graph import GraphOptions
from scedcore.statistics.regressors import groups_of

#: Whether a design's cases are the tiers of one multiple baseline. Under any other design the data decide.
_HAS_TIERS = {"multiple_baseline": True, "multiple_probe": True, "phase": False}


class Tier(NamedTuple):
    panel: Panel
    #: Whether the phase lines of the panel before it step down into it.
    continues: bool


@attrs.frozen(eq=False)
class Plan:
    """One figure."""

    #: Those of the left axis, and those of the right.
    outcomes: Sequence[str]
    right_outcomes: Sequence[str]
    #: The study, or other group of cases, if the graph is split by one.
    group: str | None
    #: In reading order.
    tiers: Sequence[Tier]
    #: The panels of all of its pages, which share their scales.
    on_all_pages: Sequence[Panel]
    conditions: Sequence[str]
    fitted_by: Sequence[Findings]
    options: GraphOptions
    #: Its number among the pages, from 1, and how many there are. None for a figure that need not fit a page.
    page: tuple[int, int] | None = None

    @property
    def panels(self) -> list[Panel]:
        return [tier.panel for tier in self.tiers]

    @property
    def has_staircase(self) -> bool:
        return any(tier.continues for tier in self.tiers[1:])

    @property
    def shares_scale(self) -> bool:
        """A percentage and a count never share an axis."""
        return self.options.shared_scale and len({panel.series[0].full_score for panel in self.on_all_pages}) == 1

    @property
    def in_days(self) -> bool:
        return self.on_all_pages[0].series[0].data.layout.in_days

    @property
    def first_date(self) -> datetime.date | None:
        """The date of day 1, if the axis is to show dates."""
        return self.on_all_pages[0].series[0].data.layout.first_date if self.options.calendar else None

    def pages(self) -> list["Plan"]:
        """The panels in nearly equal parts."""
        count = -(-len(self.tiers) // self.options.cases_per_page)
        ends = [-(-len(self.tiers) * page // count) for page in range(count + 1)]
        parts = enumerate(pairwise(ends), 1)
        return [attrs.evolve(self, tiers=self.tiers[start:end], page=(page, count)) for page, (start, end) in parts]


class _Source(NamedTuple):
    """The series of one panel, and the names that lead to it from the outermost, as in ("Ann", "hitting")."""

    names: tuple[str, ...]
    series: list[PlottedSeries]


class Planner:
    def __init__(self, results: StudyRecord, options: GraphOptions, on_fault: OnFault) -> None:
        design = name_of(results.loaded.design)
        if design == "multiple_probe" and options.max_step is None:  # Its probes are meant to stand alone.
            step = min(float(data.layout.usual_step.min()) for data in results.study.datasets)
            options = attrs.evolve(options, max_step=None if results.study.datasets[0].layout.in_days else 1.5 * step)
        self._results, self._study, self._options, self._on_fault = results, results.study, options, on_fault
        self._data = {data.name: data for data in results.study.datasets}
        _check_names(results.study, options)
        self._marks = Marks.of(options, [data.layout for data in results.study.datasets])
        self._has_tiers = _HAS_TIERS.get(design)
        if options.type:
            self._has_tiers = {"multiple_baseline": True, "phase": False}.get(options.type)

    def figures(self) -> Iterator[Plan]:
        """For each outcome and each group of cases, page by page."""
        for outcomes in self._sets_of_outcomes():
            sources, fitted_by = self._sources(outcomes)
            for group, own in self._groups(sources).items():
                yield from self._plan(outcomes, group, own, fitted_by).pages()

    def whole(self, outcome: str | None) -> Plan:
        """All cases of one outcome in one figure."""
        if outcome is not None and outcome not in self._data:
            raise InputError(unknown("outcome", outcome, self._data))
        outcomes = next(names for names in self._sets_of_outcomes() if outcome in (None, *names))
        sources, fitted_by = self._sources(outcomes)
        if not sources:
            raise InputError(f"none of the graph's 'cases' has '{outcomes[0]}'.", option="cases")
        groups = self._groups(sources)
        if len(groups) == 1:
            return self._plan(outcomes, *groups.popitem(), fitted_by)
        tiers = [tier for group, own in groups.items() for tier in self._tiers(own, prefix=group)]
        return self._of_tiers(outcomes, None, tiers, fitted_by)

    def _sets_of_outcomes(self) -> list[tuple[str, ...]]:
        """Those that share a figure."""
        options = self._options
        left = [name for name in options.together or options.stacked if name not in options.right_axis]
        if options.right_axis and not left:
            left = [name for name in self._data if name not in options.right_axis][:1]
            if not left:
                raise InputError("the graph's 'right_axis' leaves no outcome for the left axis.", option="right_axis")
        shared = tuple(dict.fromkeys([*left, *options.right_axis]))
        return list(dict.fromkeys(shared if name in shared else (name,) for name in self._data))

    def _sources(self, outcomes: Sequence[str]) -> tuple[list[_Source], list[Findings]]:
        is_stacked = len(outcomes) > 1 and bool(self._options.stacked)
        series: dict[tuple[str, ...], list[PlottedSeries]] = {}
        fitted_by = []
        for data in (self._data[name] for name in outcomes):
            lines = model_lines(data, self._results.findings, self._options, self._on_fault)
            fitted_by += lines.fitted_by
            for names, one in zip(_names(self._study, data), series_of(data, self._options, lines.values), strict=True):
                series.setdefault((*names, data.name) if is_stacked else names, []).append(one)
        sources = [_Source(*entry) for entry in series.items()]
        if wanted := self._options.cases:
            chosen = {one.names: one for name in wanted for one in sources if name in _aliases(one)}
            sources = list(chosen.values())
        return sources, fitted_by

    def _groups(self, sources: Sequence[_Source]) -> dict[str | None, list[_Source]]:
        """The panels of each figure. The group's own name is taken off the front of theirs."""
        groups: dict[str | None, list[_Source]] = {}
        if column := self._options.for_each:
            data = {one.series[0].data for one in sources}
            found = {own: groups_of(own, column, "for_each") for own in data}
            for one in sources:
                values, codes = found[one.series[0].data]
                group = _with_heading(values[codes[one.series[0].place]], column)
                is_named_by_it = one.names[0] == group and len(one.names) > 1
                groups.setdefault(group, []).append(one._replace(names=one.names[1:]) if is_named_by_it else one)
            return groups
        is_review = [name.casefold() for name in self._study.case_columns[:1]] == ["study"]
        if not is_review and not _are_nested(sources, 0):
            return {None: list(sources)} if sources else {}
        for one in sources:
            groups.setdefault(one.names[0], []).append(one._replace(names=one.names[1:]))
        return {None: groups[ONLY_CASE]} if list(groups) == [ONLY_CASE] else groups

    def _plan(
        self, outcomes: Sequence[str], group: str | None, sources: Sequence[_Source], fitted_by: Sequence[Findings]
    ) -> Plan:
        return self._of_tiers(outcomes, group, self._tiers(sources), fitted_by)

    def _of_tiers(
        self, outcomes: Sequence[str], group: str | None, tiers: Sequence[Tier], fitted_by: Sequence[Findings]
    ) -> Plan:
        right = [name for name in outcomes if name in self._options.right_axis]
        left = [name for name in outcomes if name not in right]
        panels = [tier.panel for tier in tiers]
        return Plan(left, right, group, tiers, panels, self._study.labels, fitted_by, self._options)

    def _tiers(self, sources: Sequence[_Source], prefix: str | None = None) -> list[Tier]:
        tiers = []
        for siblings in _sibling_sets(sources, 0):
            panels = [self._panel(one, prefix, is_alone=len(sources) == 1) for one in siblings]
            steps_down = _is_staggered(panels) if self._has_tiers is None else self._has_tiers
            if steps_down and not self._options.cases:
                panels.sort(key=_start)
            tiers += [Tier(panel, steps_down and rank > 0) for rank, panel in enumerate(panels)]
        return tiers

    def _panel(self, source: _Source, prefix: str | None, *, is_alone: bool) -> Panel:
        shown, case = self._options.shown, source.series[0].case
        names = [*([prefix] if prefix else []), *source.names]
        if is_alone:  # A name that the reader made up tells nothing.
            names = [name for name in names if shown(name) != ONLY_CASE]
        name = " / ".join(map(shown, names))
        if shown(case) != case and not self._options.stacked:
            name = shown(case)
        marks = self._marks.for_panel({*_aliases(source), *case.split(" / ")})
        return panel_of(name, source.series, marks, self._options)


def _names(study: Study, data: ArrayDataset) -> list[tuple[str, ...]]:
    """Each case's name in its parts."""
    columns: dict[str, Sequence[object]] = {name: data.column(name)[:, 0].tolist() for name in study.case_columns}
    columns = columns or {"case": data.layout.cases}
    parts = ([_with_heading(str(name), heading) for name in names] for heading, names in columns.items())
    return list(zip(*parts, strict=True))


def _with_heading(name: str, heading: str) -> str:
    """A bare number, as in "Pupil 1"."""
    return f"{heading[0].upper()}{heading[1:]} {name}" if name.isdigit() else name


def _aliases(source: _Source) -> set[str]:
    """What a spec may call a panel: by its case, or by any part of its name."""
    return {source.series[0].case, *source.names}


def _are_nested(sources: Sequence[_Source], depth: int) -> bool:
    """Whether the names at this depth are those of groups, such as children with several behaviours each."""
    return len({one.names[depth] for one in sources}) < len(sources)


def _sibling_sets(sources: Sequence[_Source], depth: int) -> Iterator[Sequence[_Source]]:
    """The sets of panels that could be the tiers of one design."""
    if not _are_nested(sources, depth):
        yield sources
        return
    groups: dict[str, list[_Source]] = {}
    for one in sources:
        groups.setdefault(one.names[depth], []).append(one)
    for own in groups.values():
        yield from _sibling_sets(own, depth + 1)


def _start(panel: Panel) -> float:
    return panel.phases[1].first_session if len(panel.phases) > 1 else np.inf


def _is_staggered(panels: Sequence[Panel]) -> bool:
    """Cases that start alike, change at different sessions, and do not all return to where they began."""
    sequences = [[phase.identity for phase in panel.phases] for panel in panels]
    starts = {round(start) for start in map(_start, panels) if start < np.inf}
    all_reverse = all(sequence[0] in sequence[1:] for sequence in sequences if len(sequence) > 2)
    has_reversals = all_reverse and any(len(sequence) > 2 for sequence in sequences)
    return len(starts) > 1 and len({sequence[0] for sequence in sequences}) == 1 and not has_reversals


def _check_names(study: Study, options: GraphOptions) -> None:
    outcomes = [data.name for data in study.datasets]
    for option in ("together", "right_axis", "stacked"):
        _require_known(option, "outcome", getattr(options, option), outcomes)
    cases = [name for data in study.datasets for name in data.layout.cases]
    cases += [part for data in study.datasets for names in _names(study, data) for part in names]
    _require_known("cases", "case", options.cases or (), cases)
    for option in ("minor_lines", "arrows", "brackets", "goals"):
        named = [mark.case for mark in getattr(options, option) if mark.case is not None]
        _require_known(option, "case", named, [*cases, *options.stacked])
    stages = (
        data.layout.stage_names[data.layout.present] for data in study.datasets if data.layout.stage_names is not None
    )
    words = [*study.labels, *outcomes, *options.probes, *(name for names in stages for name in set(names)), *cases]
    _require_known("labels", "condition or outcome", options.labels or (), words)
    if options.probes:
        kinds = (probe_candidates(data, options)[data.layout.present] for data in study.datasets)
        known = [*sorted({name for names in kinds for name in names if name}), *outcomes]
        _require_known("probes", "kind of session", options.probes, known)
    if options.calendar and study.datasets[0].layout.first_date is None:
        message = "the graph's 'calendar' needs sessions that are dates, counted in days."
        raise InputError(message, option="calendar")


def _require_known(option: str, kind: str, names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"in the graph's '{option}': {unknown(kind, name, known)}", option=option)

"""What one panel shows, before any drawing: its phases, its points, and which of them a line joins."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import attrs
import numpy as np

from scedcore.model.arrays import Bools, Floats, Ints
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import InputError
from scedcore.model.layout import Layout
from scedcore.report.graph.marks import Marks
from scedcore.report.graph.series import PlottedSeries
from scedcore.spec.graph import GraphOptions

#: A line joins sessions up to this many usual steps apart. Dates must also be a week apart to break it.
_MOST_STEPS_JOINED, _MOST_DAYS_JOINED = 3, 6
#: A phase with this many scores shows a pace of its own, as weekly sessions after a daily baseline do.
_FEWEST_FOR_A_PACE = 4


@attrs.frozen
class PanelPhase:
    """One of the case's stages."""

    conditions: tuple[str, ...]
    #: From the data's column of stages.
    name: str | None
    first_session: float
    last_session: float

    @property
    def alternating(self) -> bool:
        return len(self.conditions) > 1

    @property
    def identity(self) -> tuple[str | None, tuple[str, ...]]:
        """Equal for the phases of two cases that are the same step of a design."""
        return self.name, () if self.alternating else self.conditions


@attrs.frozen(eq=False)
class Path:
    """The scores of one outcome under one condition, between two vertical lines."""

    outcome: str
    condition: str
    #: The kind of probe, or "".
    probe: str
    #: Its place among the panel's phases.
    phase: int
    session: Floats
    score: Floats
    #: Whether a line comes to each point from the one before.
    joined: Bools
    #: A model's values at these sessions, and those of guides.
    lines: Mapping[str, Floats]

    def broken(self, values: Floats) -> Floats:
        """One value for each point, with NaN put in wherever the line breaks."""
        return np.insert(values, np.flatnonzero(~self.joined[1:]) + 1, np.nan)


class Criterion(NamedTuple):
    first_session: float
    last_session: float
    score: float

    def ends(self, step: float) -> tuple[float, float]:
        """Its line reaches a little past its sessions, so that it shows even for one."""
        return self.first_session - 0.4 * step, self.last_session + 0.4 * step


@attrs.frozen(eq=False)
class Panel:
    name: str
    series: Sequence[PlottedSeries]
    phases: Sequence[PanelPhase]
    #: Where the lines between phases stand, and the minor ones.
    changes: Floats
    minor_changes: Floats
    paths: Sequence[Path]
    criteria: Sequence[Criterion]
    marks: Marks
    #: The usual step between its sessions.
    step: float

    @property
    def sessions(self) -> Floats:
        return np.concatenate([one.session for one in self.series])


def panel_of(name: str, series: Sequence[PlottedSeries], marks: Marks, options: GraphOptions) -> Panel:
    """`series` are one case's outcomes."""
    timeline = _timeline(series, options)
    session, step = timeline.layout.session[0], float(timeline.layout.usual_step[0])
    stages = timeline.stages()[0]
    phases = [
        PanelPhase(
            tuple(timeline.labels[c] for c in one.conditions), one.name, session[one.start], session[one.stop - 1]
        )
        for one in stages
    ]
    changes = np.array([_line_before(one.first_session, session, step) for one in phases[1:]])
    criteria = list(_criteria(series[0], changes)) if options.guides and not options.cumulative else []
    starts = [one.first_session for one in criteria[1:]] + [one.session for one in marks.minor_lines]
    minor = np.setdiff1d([_line_before(start, session, step) for start in starts], changes)
    paths = [path for one in series for path in _paths(one, changes, minor, options)]
    return Panel(name, series, phases, changes, minor, paths, criteria, marks, step)


def _line_before(start: float, session: Floats, step: float) -> float:
    """Midway between two sessions, but after a gap just before the later one, where the change is known to hold."""
    return float((start + np.max(session[session < start], initial=start - step)) / 2)


def _timeline(series: Sequence[PlottedSeries], options: GraphOptions) -> ArrayDataset:
    """The sessions and conditions of all the panel's outcomes, as one series whose stages are the panel's."""
    data = series[0].data
    every = np.concatenate([one.session[one.shapes_phases] for one in series])
    conditions = np.concatenate([one.condition[one.shapes_phases] for one in series])
    session, first, again = np.unique(every, return_index=True, return_inverse=True)
    if (differs := conditions != conditions[first][again]).any():
        raise InputError(
            f"in session {every[differs.argmax()]:g}, the outcomes of {series[0].case} are under different conditions, "
            "so they cannot share a panel. In the graph, list them under 'stacked'.",
            option="together",
        )
    layout = Layout(("",), session[None], [len(session)], alternating=data.layout.alternating)
    if data.layout.stage_names is not None:
        names = [one.own(np.asarray(one.data.layout.stage_names))[one.shapes_phases] for one in series]
        layout = attrs.evolve(layout, stage_names=np.concatenate(names)[first][None])
    timeline = ArrayDataset(np.zeros((1, 1, len(session))), conditions[first][None, None], layout, labels=data.labels)
    if options.type is None or layout.stage_names is not None:
        return timeline
    # The data's own stages stand wherever they agree with the type that was asked for.
    wanted = options.type == "alternating"
    agrees = timeline.alternates.all() == wanted
    return timeline if agrees else timeline.replace(layout=attrs.evolve(layout, alternating=wanted))


def _criteria(series: PlottedSeries, changes: Floats) -> Iterator[Criterion]:
    if series.data.criterion is None:
        return
    goal = series.own(series.data.criterion)
    session, goal = series.session[np.isfinite(goal)], goal[np.isfinite(goal)]
    begins = np.flatnonzero((np.diff(goal) != 0) | (np.diff(changes.searchsorted(session)) != 0)) + 1
    for start, stop in pairwise([0, *begins, len(goal)] if len(goal) else []):
        yield Criterion(session[start], session[stop - 1], goal[start])


def _paths(series: PlottedSeries, changes: Floats, minor: Floats, options: GraphOptions) -> Iterator[Path]:
    session, score, condition = series.session, series.score, series.condition
    phase, part = changes.searchsorted(session), minor.searchsorted(session)
    gaps_before = _follows_gap(series, phase, options).cumsum()
    breaks_at_blanks = not options.join_blanks and not _is_sparse(series)
    if options.cumulative:
        score = _running_total(series, phase)
    keys = zip(phase.tolist(), part.tolist(), condition.tolist(), series.probe.tolist(), strict=True)
    rows_of: dict[tuple[int, int, int, str], list[int]] = {}
    for row, key in enumerate(keys):
        rows_of.setdefault(key, []).append(row)
    for (number, _, code, probe), listed in rows_of.items():
        measured = np.flatnonzero(np.isfinite(score[listed]))
        rows = np.array(listed)[measured]
        if not rows.size:
            continue
        joined = (np.diff(gaps_before[rows], prepend=-1) == 0) & (not probe)
        if breaks_at_blanks:
            joined[1:] &= np.diff(measured) == 1
        lines = {name: values[rows] for name, values in series.lines.items()}
        yield Path(series.data.name, series.data.labels[code], probe, number, session[rows], score[rows], joined, lines)


def _usual_step(session: Floats) -> float:
    return float(Layout(("",), session[None], [len(session)]).usual_step[0]) if len(session) else 1.0


def _is_sparse(series: PlottedSeries) -> bool:
    """Whether blanks are the rule, as for an outcome that is scored in every third session."""
    measured = np.isfinite(series.score)
    return not measured.all() and _usual_step(series.session[measured]) > 1.5 * _usual_step(series.session)


def _follows_gap(series: PlottedSeries, phase: Ints, options: GraphOptions) -> Bools:
    """The scores that come too long after the one before, of whichever condition, for a line to join them."""
    rows = np.flatnonzero(np.isfinite(series.score))
    session, follows = series.session[rows], np.zeros(len(phase), bool)
    longest = np.full(len(rows), options.max_step or _MOST_STEPS_JOINED * _usual_step(session))
    elapsed = np.diff(session, prepend=session[:1])
    if options.max_step is None:
        for number in np.unique(phase[rows][elapsed > longest]):
            if (own := phase[rows] == number).sum() >= _FEWEST_FOR_A_PACE:
                longest[own] = longest[own].clip(_MOST_STEPS_JOINED * _usual_step(session[own]))
        if series.data.layout.in_days:
            longest = longest.clip(_MOST_DAYS_JOINED)
        longest *= 1.1  # Sessions that were read off a graph are a little off.
    follows[rows] = elapsed > longest.clip(max=options.cut_gaps_over or np.inf)
    return follows


def _running_total(series: PlottedSeries, phase: Ints) -> Floats:
    """It runs on from phase to phase. Conditions that take turns each keep a total of their own."""
    score, condition = series.score, series.condition
    total, reached = np.full(len(score), np.nan), 0.0
    for number in np.unique(phase):
        for code in np.unique(condition[phase == number]):
            own = (phase == number) & (condition == code)
            total[own] = reached + np.nancumsum(score[own])
        reached += np.nansum(score[phase == number])
    return np.where(np.isfinite(score), total, np.nan)

"""An analysis as a picture: the method's own, or else its case effects with intervals beside the average."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scedcore.contracts.abilities import HasPicture, HasPlots, Plot
from scedcore.contracts.findings import Findings
from scedcore.model.result import Row
from scedcore.report.analyses import ReportedAnalysis
from scedcore.report.lettering import Lettering
from scedcore.report.style import PAGE_HEIGHT, POINTS, WIDTH, Drawing, add_panel, house_style
from scedcore.statistics.apa import apa_level

#: In inches.
_ROW, _FOOT, _MARGIN = 0.2, 0.62, 0.12
_MOST_NAMED = 50
#: More marks than this are drawn as pixels, which keeps the file small.
_MOST_VECTOR_MARKS = 2000


class DrawnPicture(NamedTuple):
    figure: Figure
    #: What its marks mean.
    note: str = ""
    #: Those of a `Plot`.
    name: str = ""
    title: str = ""

    def get_figure(self) -> Figure:
        return self.figure


def own_pictures(findings: Findings, font: str | None) -> Iterator[DrawnPicture]:
    """None if the method draws nothing for these findings."""
    method, plots = findings.method, []
    if findings.has_estimates and isinstance(method, HasPlots):
        plots = list(method.plots(findings))
    elif findings.has_estimates and isinstance(method, HasPicture):
        plots = [Plot("", "", "", lambda figure: method.draw(figure, findings))]
    for plot in plots:
        with house_style(font):
            plot.draw(figure := Drawing(figsize=(WIDTH, 3.5), layout="constrained", font=font))
        if figure.axes:
            yield DrawnPicture(figure, plot.description, plot.name, plot.title)


def effects_picture(analysis: ReportedAnalysis, font: str | None) -> DrawnPicture | None:
    """All contrasts in one. None if there is no effect to show."""
    if analysis.main_term != "effect":
        return None
    is_crowded = sum(len(part.of_term("effect")) + 1 for part in analysis.parts) > _MOST_NAMED
    lines = list(_lines(analysis, ranked=is_crowded))
    every = 1 + (len(lines) - 1) // _MOST_NAMED
    names, lettering = _named(lines, every), Lettering(8, font)
    rows = {place: row for place, (_, row) in enumerate(lines) if row}
    with house_style(font):
        labels = [lettering.shortened(lines[place][0], 0.45 * WIDTH * POINTS, 1) for place in names]
        left = _MARGIN + max(map(lettering.width, labels), default=0) / POINTS
        height = min(PAGE_HEIGHT - _FOOT - _MARGIN, _ROW * (len(lines) + 0.5))
        figure = Drawing(figsize=(WIDTH, _MARGIN + height + _FOOT), font=font)
        axes = add_panel(figure, left, _MARGIN, WIDTH - left - 2 * _MARGIN, height)
        _draw_rows(axes, {place: row for place, row in rows.items() if row.case}, "s", 1.5 if is_crowded else 4.5)
        overall = {place: row for place, row in rows.items() if row.case is None}
        if overall:
            _draw_rows(axes, overall, "D", 6.5)
        axes.axvline(analysis.method.claims.null, color="black", linewidth=0.7, dashes=(5, 2.5))
        _draw_open_ends(axes, rows)
        axes.set_ylim(len(lines) - 1 + 0.75 * every, -0.75 * every)
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
        beside = axes.get_yaxis_transform()
        for place, label in zip(names, labels, strict=True):
            axes.text(
                -0.01,
                place,
                label,
                transform=beside,
                ha="right",
                va="center",
                size=8,
                style="normal" if place in rows else "italic",
            )
        for place in (place for place in names if place in rows and rows[place].estimate is None):
            axes.text(0.01, place, "no estimate", transform=beside, va="center", size=8, color="0.35")
        title = analysis.about.title if analysis.is_effect_size else analysis.words("effect")
        axes.set_xlabel(Lettering(9, font).shortened(title, (WIDTH - left) * POINTS, 2))
        axes.xaxis.set_label_coords(0.5, -0.27 / height)
    order = ["They are in order of size."] if is_crowded else []
    first, *rest = _caption(analysis, list(rows.values()))
    return DrawnPicture(figure, " ".join([first, *order, *rest]))


def _lines(analysis: ReportedAnalysis, *, ranked: bool) -> Iterator[tuple[str, Row | None]]:
    """From the top down. A line without a row names a comparison. `ranked` cases are too many to have names."""
    for part in analysis.parts:
        rows = [row for row in part.of_term("effect") if row.estimate is not None or (row.case and not ranked)]
        is_named = len(analysis.parts) > 1 and rows
        if is_named and len(rows) == 1:
            yield part.comparison, rows[0]
            continue
        if is_named:
            yield part.comparison, None
        for row in sorted(rows, key=lambda row: (row.case is None, -(row.estimate or 0))) if ranked else rows:
            yield "All cases" if row.case is None else "" if ranked else analysis.case_name(row.case), row


def _named(lines: Sequence[tuple[str, Row | None]], every: int) -> list[int]:
    """The lines that have a name, and room for it."""
    places: list[int] = []
    for place, (name, _) in enumerate(lines):
        if name and (not places or place - places[-1] >= every):
            places.append(place)
    return places


def _caption(analysis: ReportedAnalysis, rows: Sequence[Row]) -> Iterator[str]:
    if any(row.case for row in rows):
        yield f"Squares are the estimates of single {analysis.units[1]}."
    if any(row.case is None for row in rows):
        yield "A diamond is an estimate across cases."
    if any(row.lower is not None or row.upper is not None for row in rows):
        yield f"Horizontal lines are {apa_level(analysis.alpha)} intervals."
    if any((row.lower is None) != (row.upper is None) for row in rows):
        yield "An arrowhead marks an unbounded end."
    yield f"The dashed line stands at {analysis.method.claims.null:g}, the value for no effect."


def _draw_rows(axes: Axes, rows: dict[int, Row], marker: str, size: float) -> None:
    numbers = [(place, row.estimate, row.lower, row.upper) for place, row in rows.items()]
    places, estimates, lowers, uppers = np.array(numbers, float).reshape(-1, 4).T
    ends = np.where(np.isnan([lowers, uppers]), estimates, [lowers, uppers])
    bounded = np.isfinite(ends).all(0) & ~(np.isnan(lowers) & np.isnan(uppers))
    as_pixels = len(rows) > _MOST_VECTOR_MARKS
    if bounded.any():
        axes.hlines(
            places[bounded],
            ends[0, bounded],
            ends[1, bounded],
            color="black" if size > 2 else "0.7",
            linewidth=min(1, size / 4),
            rasterized=as_pixels,
        )
    axes.plot(estimates, places, marker, color="black", markersize=size, rasterized=as_pixels)


def _draw_open_ends(axes: Axes, rows: dict[int, Row]) -> None:
    """An interval that lacks one end runs to the edge."""
    low, high = axes.get_xlim()
    axes.set_xlim(low, high)
    for place, row in rows.items():
        if (row.lower is None) != (row.upper is None):
            edge, head = (low, "<") if row.lower is None else (high, ">")
            start = next(value for value in (row.estimate, row.lower, row.upper) if value is not None)
            axes.plot(
                [start, edge],
                [place] * 2,
                color="black",
                linewidth=1,
                marker=head,
                markevery=[1],
                markersize=4,
                clip_on=False,
            )

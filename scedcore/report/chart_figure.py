"""Draws a simulation's charts. Lengths are in inches."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from scedcore.model.text import level_text
from scedcore.report.charts import Chart, Row, is_sharp_null, series_of
from scedcore.report.lettering import inches_wide
from scedcore.report.style import MARKERS, WIDTH, Drawing, add_panel, house_style, wrapped

#: Okabe and Ito's colours. Markers and dashes tell the lines apart without them.
_COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)))
_MARK: dict[str, Any] = {"color": "0.55", "linewidth": 0.7, "zorder": 1}
_SHADE: dict[str, Any] = {"facecolor": "0.88", "linewidth": 0, "zorder": 0}
_LEFT, _RIGHT, _BETWEEN, _HEADING, _LEGEND_ROW = 0.65, 0.08, 0.1, 0.3, 0.19

#: For each analysis and term, its line's label and look.
Looks = Mapping[tuple[str, str], dict[str, Any]]


def line_looks(rows: Sequence[Row]) -> Looks:
    series = list(dict.fromkeys(map(series_of, rows)))
    several_terms = len({term for _, term in series}) > 1
    return {
        (analysis, term): {
            "label": wrapped(f"{analysis}: {term}" if several_terms else analysis, 80, 1),
            "color": _COLOURS[rank % len(_COLOURS)],
            "linestyle": _DASHES[rank % len(_DASHES)],
            "marker": MARKERS[rank % len(MARKERS)],
            "markersize": 3.2,
            "markeredgewidth": 0.7,
            "linewidth": 0.9,
            **({"markerfacecolor": "white"} if rank % 2 else {}),
        }
        for rank, (analysis, term) in enumerate(series)
    }


def draw_charts(shown: Sequence[Chart], looks: Looks) -> Figure:
    with house_style():
        sheets = [_Sheet(chart, looks) for chart in shown]
        figure = Drawing(figsize=(WIDTH, sum(sheet.height for sheet in sheets) or 1))
        for sheet, bottom in zip(sheets, np.cumsum([sheet.height for sheet in sheets]), strict=True):
            sheet.draw(figure, bottom - sheet.height)
        if not sheets:
            figure.text(0.5, 0.5, "No analysis gave a rejection rate, coverage or bias to draw.", ha="center")
    return figure


class _Sheet:
    """Measures a chart, then draws it."""

    def __init__(self, chart: Chart, looks: Looks) -> None:
        present = {series_of(row) for rows in chart.panels.values() for row in rows}
        self.chart = chart
        self.looks = {series: look for series, look in looks.items() if series in present}
        self.rows = -(-len(chart.panels) // chart.columns)
        self.panel_width = (WIDTH - _LEFT - _RIGHT + _BETWEEN) / chart.columns - _BETWEEN
        self.panel_height = {1: 2.3, 2: 1.7, 3: 1.4}.get(self.rows, 1.05)
        one_line = all(inches_wide(", ".join(fixed), 7.5) < self.panel_width for fixed in chart.panels)
        self.separator, self.title_room = (", ", 0.22) if one_line else ("\n", 0.34)
        self.named = range(0, len(chart.levels), 1 + int(len(chart.levels) * 0.12 / self.panel_width))
        self.names = [wrapped(level_text(chart.levels[k]), 20, 1) if chart.across else "" for k in self.named]
        if chart.columns > 2:
            self.names = [re.sub(r"^0\.", ".", name) for name in self.names]
        widest = max(inches_wide(name, 6.5) for name in self.names)
        self.upright = widest < self.panel_width / len(self.names)
        self.legend: list[Artist] = [Line2D([], [], **look) for look in self.looks.values()]
        self.legend += [Line2D([], [], label=name, **_MARK) for name in chart.marks]
        self.legend += [Patch(label="No effect in any case", **_SHADE)] * chart.mixed_nulls
        longest = max(inches_wide(str(entry.get_label()), 8) for entry in self.legend)
        self.legend_columns = max(1, int(WIDTH / (longest + 0.6)))
        self.grid_end = _HEADING + self.rows * (self.title_room + self.panel_height)
        self.legend_top = self.grid_end + 0.32 + (0.1 if self.upright else widest)
        self.height = self.legend_top + _LEGEND_ROW * -(-len(self.legend) // self.legend_columns) + 0.12

    def draw(self, figure: Figure, top: float) -> None:
        def down(inches: float) -> float:
            return 1 - (top + inches) / figure.get_figheight()

        chart, centre = self.chart, (WIDTH + _LEFT - _RIGHT) / 2 / WIDTH
        for rank, (fixed, rows) in enumerate(chart.panels.items()):
            row, column = divmod(rank, chart.columns)
            above = top + _HEADING + self.title_room + row * (self.title_room + self.panel_height)
            left = _LEFT + column * (self.panel_width + _BETWEEN)
            axes = add_panel(figure, left, above, self.panel_width, self.panel_height)
            axes.set_title(self.separator.join(wrapped(part, 40, 1) for part in fixed), size=7.5, y=1, pad=4)
            self._frame(axes, first=column == 0, last=rank + chart.columns >= len(chart.panels))
            self._draw_lines(axes, rows)
        measure = chart.measure.replace("_", " ").capitalize()
        figure.text(centre, down(0.2), wrapped(chart.title, 80, 1), ha="center", size=10)
        figure.text(0.01, down((_HEADING + self.grid_end) / 2), measure, rotation=90, va="center")
        figure.text(centre, down(self.legend_top - 0.06), wrapped(chart.across or "", 80, 1), ha="center")
        names = [str(entry.get_label()) for entry in self.legend]
        place: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, down(self.legend_top)),
            "borderaxespad": 0,
        }
        figure.legend(self.legend, names, ncols=self.legend_columns, handlelength=3, columnspacing=1.2, **place)

    def _frame(self, axes: Axes, *, first: bool, last: bool) -> None:
        if on_root_scale(self.chart):
            axes.set_yscale("function", functions=(lambda rate: np.sqrt(np.maximum(rate, 0)), np.square))
        ticks = _ticks(self.chart)
        axes.set_yticks(ticks, [f"{tick + 0.0:.6g}".replace("-", "−") for tick in ticks])
        axes.set_xticks(self.named, self.names, rotation=0 if self.upright else 90)
        axes.set(xlim=(-0.5, len(self.chart.levels) - 0.5), ylim=(ticks[0], ticks[-1]))
        axes.tick_params(length=2, labelsize=6.5 if self.chart.columns > 2 else 8, labelleft=first, labelbottom=last)
        for value in self.chart.marks.values():
            axes.axhline(value, **_MARK)

    def _draw_lines(self, axes: Axes, rows: Sequence[Row]) -> None:
        chart = self.chart
        places = [chart.levels.index(row[chart.across]) if chart.across else 0 for row in rows]
        if chart.mixed_nulls:
            for place in {place for place, row in zip(places, rows, strict=True) if is_sharp_null(row)}:
                axes.axvspan(place - 0.5, place + 0.5, **_SHADE)
        for rank, (series, look) in enumerate(self.looks.items()):
            numbers = np.full((len(chart.levels), 3), np.nan)
            for place, row in zip(places, rows, strict=True):
                if series_of(row) == series:
                    numbers[place] = np.array(
                        [row[chart.measure], row["rejection_lower"], row["rejection_upper"]], float
                    )
            # Side by side, so that equal values do not hide each other.
            shift = ((rank + 0.5) / len(self.looks) - 0.5) * (0.3 if chart.across else 0.8)
            across = np.arange(len(chart.levels)) + shift
            axes.add_line(Line2D(across, numbers[:, 0], clip_on=False, zorder=3, **look))
            bars = np.column_stack([numbers[:, 1:], np.full(len(across), np.nan)]).ravel()
            axes.add_line(Line2D(across.repeat(3), bars, color=look["color"], linewidth=0.6))


def on_root_scale(chart: Chart) -> bool:
    return chart.kind == "type-i-error" and chart.span[1] > 0.3 > 2 * max(chart.marks.values())


def _ticks(chart: Chart) -> Sequence[float]:
    if on_root_scale(chart):
        return [0, *chart.marks.values(), 0.25, 0.5, 1]
    if chart.kind == "power":
        return [0, 0.2, 0.4, 0.6, 0.8, 1]
    low, high = min([chart.span[0], *chart.marks.values()]), max([chart.span[1], *chart.marks.values()])
    low, high = {"type-i-error": (0, min(1, 1.3 * high)), "coverage": (max(0, low - 0.05), 1)}.get(
        chart.kind, (low, high)
    )
    return list(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))

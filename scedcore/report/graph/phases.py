"""A graph's phase labels, and how its phase lines step from one panel into the next. Lengths are in points."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, count
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from scedcore.model.arrays import Floats
from scedcore.report.analyses import capitalized
from scedcore.report.graph.panels import Panel, PanelPhase
from scedcore.report.graph.plan import Plan, Tier
from scedcore.report.lettering import Lettering

_MOST_LINES, _CLEARANCE = 3, 2.5


class Step(NamedTuple):
    """A phase line that goes on from the panel above."""

    #: Its place among the changes of the upper panel, and among those of the lower.
    upper: int
    lower: int
    #: How many other lines it must turn above, so as to cross none.
    level: int


class Label(NamedTuple):
    text: str
    #: From the panel's left edge.
    middle: float


class Heading(NamedTuple):
    """What stands above one panel."""

    steps: Sequence[Step]
    #: The phases that need a label, with its words.
    named: Mapping[int, str]


def heading_of(plan: Plan, tier: Tier, above: Panel | None, marked: Sequence[str]) -> Heading:
    """`above` is the panel over this one on the page. `marked` conditions are known by their markers."""
    panel, known, steps = tier.panel, set(), []
    if above is not None:
        upper, lower = ([phase.identity for phase in one.phases] for one in (above, panel))
        if tier.continues:
            blocks = SequenceMatcher(None, upper, lower, autojunk=False).get_matching_blocks()
            pairs = [(block.a + k, block.b + k) for block in blocks for k in range(block.size)]
            known = {j for i, j in pairs if (i == 0) == (j == 0)}
            steps = _steps([(i - 1, j - 1) for i, j in pairs if i and j], above.changes, panel.changes)
        elif upper == lower and np.array_equal(above.changes, panel.changes):
            known = set(range(len(lower)))
    words = {rank: phase_name(phase, panel, plan, marked) for rank, phase in enumerate(panel.phases)}
    return Heading(steps, {rank: text for rank, text in words.items() if text and rank not in known})


def phase_name(phase: PanelPhase, panel: Panel, plan: Plan, marked: Sequence[str] = ()) -> str:
    shown = plan.options.shown
    if phase.alternating:
        if len(panel.phases) == 1:
            return ""
        return capitalized(shown(phase.name)) if phase.name else "Alternating conditions"
    condition = shown(phase.conditions[0])
    if phase.name is None or condition.casefold() == shown(phase.name).casefold():
        return capitalized(condition)
    stage = capitalized(shown(phase.name))
    is_told = phase.conditions[0] in marked or (len(condition) > 2 and condition.casefold() in stage.casefold())
    return stage if is_told else f"{stage} ({condition})"


def _steps(pairs: Sequence[tuple[int, int]], upper: Floats, lower: Floats) -> list[Step]:
    """Of two lines that step to the right over the same sessions, the later turns higher. To the left, the earlier."""
    start, end = [upper[i] for i, _ in pairs], [lower[j] for _, j in pairs]
    levels = [0] * len(pairs)
    for k in range(1, len(pairs)):
        if start[k] <= end[k - 1]:
            levels[k] = levels[k - 1] + 1
    for k in reversed(range(len(pairs) - 1)):
        if end[k + 1] <= start[k]:
            levels[k] = levels[k + 1] + 1
    return [Step(i, j, level) for (i, j), level in zip(pairs, levels, strict=True)]


class Labeller:
    """Fits the labels of a page's panels. A name that fits nowhere is abbreviated, and explained in `key`."""

    def __init__(
        self, headings: Sequence[Heading], edges: Sequence[Floats], room: tuple[float, float], lettering: Lettering
    ) -> None:
        """`edges` bound each panel's phases, and `room` is how far labels may reach, all from the panel's left."""
        self._room, self._lettering = room, lettering
        #: The abbreviation of each name that has one.
        self.key: dict[str, str] = {}
        names = {name for heading in headings for name in heading.named.values()}
        while True:
            fitted = [self._fit(*panel) for panel in zip(headings, edges, strict=True)]
            crowded = [name for _, unfitted in fitted for name in unfitted]
            if not (longest := self._longest(crowded, names)):
                break
            self.key[longest] = _abbreviation(longest, {*names, *self.key.values()})
        self.labels = [labels for labels, _ in fitted]
        #: False if some phase is too short even for an abbreviation.
        self.is_complete = not crowded

    def _longest(self, crowded: Sequence[str], names: set[str]) -> str | None:
        """The next name to abbreviate: one that does not fit, or else a neighbour that takes its room."""
        for candidates in (crowded, sorted(names) if crowded else []):
            if open_names := [name for name in candidates if name not in self.key and len(name) > 2]:
                return max(open_names, key=len)
        return None

    def _fit(self, heading: Heading, edges: Floats) -> tuple[list[Label], list[str]]:
        """Labels that fit within their own phase come first. The others may overhang where there is room."""
        taken = [(edges[step.lower + 1], edges[step.lower + 1]) for step in heading.steps]
        labels, waiting, unfitted = [], [], []

        def add(text: str, middle: float) -> None:
            half = self._lettering.width(text) / 2
            taken.append((middle - half, middle + half))
            labels.append(Label(text, middle))

        for rank, name in heading.named.items():
            left, right = edges[rank : rank + 2]
            if text := self._lettering.wrapped(self.key.get(name, name), right - left - 2 * _CLEARANCE, 2):
                add(text, (left + right) / 2)
            else:
                waiting.append((rank, name))
        for rank, name in waiting:
            middle = edges[rank : rank + 2].mean()
            left = max([self._room[0], *(end + _CLEARANCE for start, end in taken if start < middle)])
            right = min([self._room[1], *(start - _CLEARANCE for start, end in taken if end >= middle)])
            # It stays centred, so that it is plain which phase it names, but may slide into a margin.
            reach = [middle - left, right - middle]
            if rank == 0 and not heading.steps:
                reach[1] = min(reach[1], edges[1] - middle + 2 * _CLEARANCE)
            slides = (rank == 0 and reach[0] > reach[1]) or (rank == len(edges) - 2 and reach[1] > reach[0])
            width = sum(reach) if slides else 2 * min(reach)
            if text := self._lettering.wrapped(self.key.get(name, name), width, _MOST_LINES):
                half = self._lettering.width(text) / 2
                add(text, float(np.clip(middle, middle - reach[0] + half, middle + reach[1] - half)))
            else:
                unfitted.append(name)
        return sorted(labels, key=lambda label: label.middle), unfitted


def _abbreviation(name: str, taken: set[str]) -> str:
    initials = "".join(word[0] for word in name.split() if word[0].isalnum()).upper()[:3]
    usual = "BL" if name.casefold() == "baseline" else initials
    return next(short for short in chain([usual], ascii_uppercase, map(str, count(1))) if short and short not in taken)

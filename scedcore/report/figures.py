"""A study's figures: one at a time for a notebook, or all of them for a report."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure

from scedcore.contracts.findings import Findings
from scedcore.engine.record import StudyRecord
from scedcore.model.errors import InputError
from scedcore.report.analyses import Part, ReportedAnalysis
from scedcore.report.graph import words
from scedcore.report.graph.draw import draw_graph
from scedcore.report.graph.model_lines import OnFault
from scedcore.report.graph.plan import Planner
from scedcore.report.graphic import Graphic
from scedcore.report.pictures import DrawnPicture, effects_picture, own_pictures
from scedcore.report.wording import plain_sentence
from scedcore.spec.graph import GraphOptions

MOST_PANELS_IN_A_FIGURE = 500


def _raise(findings: Findings, member: str, error: Exception) -> None:
    raise error


class Figures:
    """Gives each figure a file name of its own. `on_fault` hears of a plugin's fault, which costs only its part."""

    def __init__(self, results: StudyRecord, options: GraphOptions, on_fault: OnFault = _raise) -> None:
        self._results, self._options, self._on_fault = results, options, on_fault
        self._names = Counter({"report": 1, "results": 1, "graphs": 1})

    def whole_graph(self, outcome: str | None) -> Figure:
        plan = Planner(self._results, self._options, self._on_fault).whole(outcome)
        if len(plan.tiers) > MOST_PANELS_IN_A_FIGURE:
            raise InputError(
                f"one figure holds {MOST_PANELS_IN_A_FIGURE} cases at most. Choose some with 'cases', or use 'graphs'.",
                option="cases",
            )
        return draw_graph(plan)

    def graphs(self) -> Iterator[Graphic]:
        for plan in Planner(self._results, self._options, self._on_fault).figures():
            page = str(plan.page[0]) if plan.page and plan.page[1] > 1 else ""
            name = self._name("graph", self._outcome(plan.outcomes[0]), plan.group or "", page)
            yield Graphic(name, words.title(plan), words.alt_text(plan), words.note(plan), partial(draw_graph, plan))

    def pictures(self, analysis: ReportedAnalysis) -> list[Graphic]:
        """The method's own for each contrast, the main one first; or else one of all its effects, if it has any."""
        graphics = []
        for part in (part for part in analysis.parts if len(part.findings) == 1):
            try:
                drawn = list(own_pictures(part.findings[0], self._options.font))
            except Exception as error:
                self._on_fault(part.findings[0], "draw", error)
                continue
            graphics += [self._graphic(analysis, [part], one, rank) for rank, one in enumerate(drawn)]
        if not graphics and (effects := effects_picture(analysis, self._options.font)):
            return [self._graphic(analysis, analysis.parts, effects, 0)]
        return graphics

    def _graphic(self, analysis: ReportedAnalysis, parts: Sequence[Part], drawn: DrawnPicture, rank: int) -> Graphic:
        contrast = parts[0].comparison if len(parts) < len(analysis.parts) else ""
        title = ": ".join(filter(None, [analysis.heading, contrast, drawn.title]))
        results = [plain_sentence(analysis, part) for part in parts if rank == 0]
        alt_text = " ".join(filter(None, [f"{title}.", drawn.note, *results]))
        short = contrast.replace(" compared with ", " vs ")
        name = self._name(analysis.name, self._outcome(analysis.outcome), short, drawn.name if rank else "")
        return Graphic(name, title, alt_text, drawn.note, drawn.get_figure)

    def _outcome(self, name: str) -> str:
        return name if len(self._results.study.datasets) > 1 else ""

    def _name(self, *parts: str) -> str:
        """Lower-case letters, digits and hyphens, which every file system takes."""
        plain = (unicodedata.normalize("NFKD", part).encode("ascii", "ignore").decode()[:40] for part in parts)
        name = wanted = "-".join(re.findall("[a-z0-9]+", " ".join(plain).lower())) or "analysis"
        while self._names[name] or re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name):  # Windows reserves these.
            self._names[wanted] += 1
            name = f"{wanted}-{max(self._names[wanted], 2)}"
        self._names[name] += 1
        return name

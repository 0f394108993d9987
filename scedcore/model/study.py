"""One study's data: every outcome under all of its conditions, and the contrasts to analyse."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from scedcore.model.contrasts import Contrast
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import Fix
from scedcore.model.stages import Stage


@attrs.frozen(eq=False)
class Study:
    #: A batch of one for each outcome. They share their `labels`, but need not share cases or sessions.
    datasets: Sequence[ArrayDataset]
    contrasts: Sequence[Contrast]
    #: The file's name as the spec gives it, or a few words on where the data came from.
    source: str
    #: Of the file's bytes; None if there is no file.
    sha256: str | None = None
    #: Everything that was interpreted, skipped or left out, a sentence each.
    notes: Sequence[str] = ()
    #: The columns that together name a case, the outermost first, if there are several.
    case_columns: Sequence[str] = ()
    #: The columns that have no role, though a method may use them.
    other_columns: Sequence[str] = ()
    #: How to round the numbers that look read off a graph, if any do.
    rounding: Fix | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return self.datasets[0].labels

    def summary(self) -> dict[str, Any]:
        """What was read, as every output begins with it."""
        return {
            "source": self.source,
            "baseline": " + ".join(self.labels[: self.datasets[0].baselines]),
            "treatment": ", ".join(dict.fromkeys(contrast.labels[1] for contrast in self.contrasts)),
            "conditions": list(self.labels),
            "contrasts": [contrast.name for contrast in self.contrasts],
            "outcomes": [
                {"name": data.name, "improvement": data.improvement, "scale": data.scale} for data in self.datasets
            ],
            "cases": self._cases(),
            "other_columns": list(self.other_columns),
            "notes": list(self.notes),
        }

    def _cases(self) -> list[dict[str, Any]]:
        """Outcomes that a case has in the same phases share one entry."""
        entries: dict[tuple[str, tuple[Stage, ...]], dict[str, Any]] = {}
        for data in self.datasets:
            blanks = (data.layout.present & ~data.observed[0]).sum(1).tolist()
            for j, (case, stages) in enumerate(zip(data.layout.cases, data.stages(), strict=True)):
                phases = [_phase(data, j, stage) for stage in stages]
                entry = {"case": case, "rows": stages[-1].stop, "phases": phases, "blanks": {}}
                entries.setdefault((case, tuple(stages)), entry)["blanks"][data.name] = blanks[j]
        return list(entries.values())


def _phase(data: ArrayDataset, j: int, stage: Stage) -> Mapping[str, Any]:
    phase = {"condition": " / ".join(data.labels[c] for c in stage.conditions), "rows": stage.stop - stage.start}
    if not stage.alternating:
        return phase
    turns = Counter(data.condition[0, j, stage.rows].tolist())
    return phase | {"alternating": {data.labels[c]: turns[c] for c in stage.conditions}}

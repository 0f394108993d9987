"""One outcome of one case, with all that the graph may draw of it."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from scedcore.model.arrays import Bools, Floats, Ints
from scedcore.model.dataset import ArrayDataset
from scedcore.reading.cells import label
from scedcore.spec.graph import GraphOptions

#: The name among a series' `lines` of a model's fitted values. Any other line is a guide.
FITTED = "_fitted"


@attrs.frozen(eq=False)
class PlottedSeries:
    """Every array has the case's n rows, in time order."""

    data: ArrayDataset
    #: The case's place in `data`.
    place: int
    #: The kind of probe that each row is, or "".
    probe: NDArray[Any]
    #: False for the rows of a probe condition that is slipped in among the sessions of other phases.
    shapes_phases: Bools
    lines: Mapping[str, Floats]

    @property
    def case(self) -> str:
        return self.data.layout.cases[self.place]

    @property
    def session(self) -> Floats:
        return self.own(self.data.layout.session)

    @property
    def score(self) -> Floats:
        return self.own(self.data.outcome[0])

    @property
    def condition(self) -> Ints:
        return self.own(self.data.condition[0])

    @property
    def full_score(self) -> float | None:
        """The most that the scale allows, if it has a limit."""
        scale = self.data.unlike[self.place].scale if self.data.unlike else self.data.scale
        if scale == "successes" and self.data.trials is not None:
            return float(np.nanmax(self.own(self.data.trials), initial=0)) or None
        return {"percentage": 100.0, "proportion": 1.0}.get(scale or "")

    def own(self, values: NDArray[Any]) -> NDArray[Any]:
        """This case's rows of a (J, T) array."""
        return values[self.place, : self.data.layout.lengths[self.place]]


def series_of(data: ArrayDataset, options: GraphOptions, lines: Mapping[str, Floats]) -> Iterator[PlottedSeries]:
    """`lines` are (J, T) each."""
    probe, slipped_in = probe_kinds(data, options), _slipped_in(data, options)
    for j, rows in enumerate(data.layout.lengths.tolist()):
        own = {name: values[j, :rows] for name, values in lines.items()}
        yield PlottedSeries(data, j, probe[j, :rows], ~slipped_in[j, :rows], own)


def probe_kinds(data: ArrayDataset, options: GraphOptions) -> NDArray[Any]:
    """The kind of probe that each session is, (J, T), or "" for an ordinary one."""
    kinds = np.full(data.layout.session.shape, data.name if data.name in options.probes else "", object)
    if options.probes:
        names = probe_candidates(data, options)
        kinds = np.where(np.isin(names, options.probes), names, kinds)
    return kinds


def probe_candidates(data: ArrayDataset, options: GraphOptions) -> NDArray[Any]:
    """(J, T) texts among which `probes` are looked for."""
    if options.probe_column is None:
        return np.array(data.labels, object)[data.condition[0]]
    return np.vectorize(label, otypes=[object])(data.column(options.probe_column).astype(object))


def _slipped_in(data: ArrayDataset, options: GraphOptions) -> Bools:
    """(J, T). A probe condition that comes once, as maintenance does, is a phase. One that interrupts others is not."""
    layout, condition = data.layout, data.condition[0]
    slipped_in = np.zeros(condition.shape, bool)
    if options.probe_column is not None:
        return slipped_in
    for code in (code for code, name in enumerate(data.labels) if name in options.probes):
        own = (condition == code) & layout.present
        if any(_interrupts(condition[j, :rows], code) for j, rows in enumerate(layout.lengths)):
            slipped_in |= own
    for j in np.flatnonzero(slipped_in.any(1)):
        others = layout.present[j] & ~slipped_in[j]
        # A stage, or a whole case, that has nothing but probes must stay.
        if layout.stage_names is None:
            slipped_in[j] &= others.any()
        else:
            slipped_in[j] &= np.isin(layout.stage_names[j], layout.stage_names[j, others])
    return slipped_in


def _interrupts(condition: Ints, code: int) -> bool:
    runs = condition[np.append(True, np.diff(condition) != 0)]
    places = np.flatnonzero(runs == code)
    return len(places) > 1 or any(0 < k < len(runs) - 1 and runs[k - 1] == runs[k + 1] for k in places)

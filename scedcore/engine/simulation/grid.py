"""A simulation spec as a list of conditions."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import attrs

from scedcore.contracts.abilities import EstimatesFromPilot
from scedcore.engine.simulation.condition import Condition, ConditionMaker
from scedcore.model.errors import InputError, located
from scedcore.model.study import Study
from scedcore.model.text import level_text
from scedcore.options.convert import convert
from scedcore.options.document import place_of
from scedcore.options.fields import options_of
from scedcore.reading.study import open_data, study_of
from scedcore.spec.model import LoadedSpec, split_off
from scedcore.spec.simulation import SimulateOptions, Size

MAX_CONDITIONS = 20_000
MAX_STUDIES = 2_000_000_000
#: What a search for a target power tries, unless the spec lists its own.
SEARCHED = {"cases": range(1, 31), "sessions": range(4, 101)}
#: The factor whose levels are the entries of `listed`.
SETTING = "setting"

#: For each key, the values that are crossed.
Levels = dict[str, tuple[Any, ...]]


@attrs.frozen
class Grid:
    options: SimulateOptions
    conditions: list[Condition]
    #: The names of the conditions that vary.
    factors: list[str]
    pilot: Study | None
    #: The values taken from the pilot data.
    estimated: dict[str, Any]


def read_grid(loaded: LoadedSpec) -> Grid:
    given = loaded.spec.simulate
    if given is None:
        raise InputError("the spec has no 'simulate'. To analyse data, use 'sced run'.")
    if loaded.spec.data is not None:
        raise InputError("a spec has either 'data' or 'simulate'. Pilot data go under 'simulate.pilot'.")
    chosen, rest = split_off(given, ("generator",))
    options: SimulateOptions = convert(rest, SimulateOptions, "simulate")
    loaded.require_analyses()
    maker = ConditionMaker(loaded, chosen.get("generator", options.generator))
    with located(place_of(given)):
        typed = _levels(given.get("conditions", {}) if isinstance(given, Mapping) else options.conditions, maker)
        entries = [split_off(entry, ("name",)) for entry in options.listed] or [({}, {})]
        listed = [_levels(entry, maker) for _, entry in entries]
        if options.vary and not all(options.vary in own for own in listed):
            typed.setdefault(options.vary, tuple(SEARCHED[options.vary]))
        pilot = None
        if options.pilot:
            pilot = study_of(open_data(options.pilot, loaded.folder), options.pilot, loaded.folder)
        estimated = _from_pilot(pilot, maker.generator, typed) if pilot else {}
        blocks = [typed | _levels(estimated, maker) | own for own in listed]
        _require_feasible(blocks, options.replicates)
        names = list(dict.fromkeys(name for block in blocks for name in block))
        conditions: list[Condition] = []
        for block, own, (named, _) in zip(blocks, listed, entries, strict=True):
            for values in product(*block.values()):
                condition = maker.make(len(conditions) + 1, dict(zip(block, values, strict=True)), names)
                conditions.append(_in_setting(condition, own, named.get("name")) if options.listed else condition)
        if options.vary == "sessions" and any(isinstance(one.size.sessions, tuple) for one in conditions):
            raise InputError("a search over 'sessions' takes one length for all cases, so give no inner list.")
        if len({json.dumps(condition.values) for condition in conditions}) < len(conditions):
            raise InputError("one of the 'conditions' lists the same value twice.")
    crossed = [str(name) for name in names if any(len(block.get(name, ())) > 1 for block in blocks)]
    settings = {condition.values[SETTING] for condition in conditions} if options.listed else ()
    return Grid(options, conditions, [SETTING, *crossed] if len(settings) > 1 else crossed, pilot, estimated)


def _levels(given: Mapping[str, Any], maker: ConditionMaker) -> Levels:
    for name in given:
        maker.require_known(name)
    return {name: convert(value, tuple[Any, ...], name) for name, value in given.items()}


def _in_setting(condition: Condition, entry: Levels, name: str | None) -> Condition:
    """An entry of `listed` that has no name goes by the values that it fixes."""
    fixed = (f"{key} {level_text(condition.values[key])}" for key, values in entry.items() if len(values) == 1)
    return attrs.evolve(condition, values={SETTING: str(name or ", ".join(fixed)), **condition.values})


def _require_feasible(blocks: Sequence[Levels], replicates: int) -> None:
    counts = [math.prod(map(len, levels.values())) for levels in blocks]
    if not all(counts):
        raise InputError("one of the 'conditions' is an empty list.")
    if sum(counts) > MAX_CONDITIONS or sum(counts) * replicates > MAX_STUDIES:
        raise InputError(
            f"this grid has {sum(counts):,} conditions of {replicates:,} replicates. A run may have "
            f"{MAX_CONDITIONS:,} conditions and {MAX_STUDIES:,} studies at most. Split it over several specs."
        )


def _from_pilot(pilot: Study, generator: type, typed: Levels) -> dict[str, Any]:
    if not issubclass(generator, EstimatesFromPilot):
        raise InputError("this generator cannot take its conditions from pilot data. Type them in.")
    data = pilot.contrasts[0].of(pilot.datasets[0])
    if data is None or len(pilot.datasets) * len(pilot.contrasts) > 1:
        raise InputError("give the pilot one 'outcome' and one 'treatment': a study is planned for one at a time.")
    size = {"cases": len(data.layout.cases), "sessions": round(data.layout.lengths.mean())}
    types = {name: annotation for name, (_, annotation) in (options_of(Size) | options_of(generator)).items()}
    given = {name: convert(value, types[name], name) for name in types if name in typed for value in typed[name][:1]}
    # Rounded, so that typing the printed values in gives the same simulation.
    estimates = {name: type(value)(float(f"{value:.4g}")) for name, value in generator.estimate(data, given).items()}
    return {name: value for name, value in (size | estimates).items() if name not in typed}

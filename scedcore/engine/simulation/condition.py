"""One condition of a simulation, built from its values."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import attrs

from scedcore.contracts.abilities import HasClusters
from scedcore.contracts.components import Generator
from scedcore.contracts.protocols import Design
from scedcore.model.errors import InputError, located, unknown
from scedcore.options.convert import build, convert, select, selector, with_options
from scedcore.options.document import place_of
from scedcore.options.fields import options_of
from scedcore.options.plain import default_of, name_of, to_plain
from scedcore.options.registry import installed
from scedcore.spec.model import ANALYSIS_KEYS, MAX_CELLS, Analysis, LoadedSpec, split_off
from scedcore.spec.simulation import Size

DESIGN = "design"


@attrs.frozen
class Condition:
    #: Counted from 1 through the grid.
    number: int
    values: Mapping[str, Any]
    size: Size
    generator: Generator
    design: Design
    analyses: tuple[Analysis, ...]

    @property
    def clusters(self) -> int:
        return self.generator.clusters if isinstance(self.generator, HasClusters) else 1

    @property
    def cells(self) -> int:
        return self.clusters * self.size.cells

    @property
    def stream(self) -> int:
        """Names the condition's random numbers. It follows from what is simulated, not from the rest of the grid."""
        defaults = _defaults(self.generator.__class__)
        changed = {name: value for name, value in to_plain(self.generator).items() if value != defaults.get(name)}
        text = json.dumps([self.size.cases, self.size.sessions, changed], sort_keys=True)
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:16])


class ConditionMaker:
    """A condition's keys are `cases`, `sessions`, the generator's options, `design`, `design.OPTION` and
    `ANALYSIS.OPTION`, where `method` counts as an option.

    Conditions that have the same design or analysis share one object.
    """

    def __init__(self, loaded: LoadedSpec, generator: Any) -> None:
        """`generator` is a name, a class, or an object whose options stand where a condition gives none."""
        self._loaded = loaded
        is_object = attrs.has(type(generator))
        self._preset = attrs.asdict(generator, recurse=False, filter=lambda field, _: field.init) if is_object else {}
        self.generator: type = type(generator) if is_object else generator
        if not (isinstance(self.generator, type) and attrs.has(self.generator)):
            with located(place_of(generator)):
                self.generator = installed().load(convert(generator, str, "generator"), "generator")
        given = convert(loaded.spec.analyses, tuple[Any, ...], "analyses")
        self._analyses = {
            one.name: split_off(item, ANALYSIS_KEYS)[1] for one, item in zip(loaded.analyses, given, strict=True)
        }
        self._made: dict[str, Any] = {}

    def require_known(self, name: str) -> None:
        owner = name.rpartition(".")[0]
        valid = [DESIGN, *self._analyses] if owner else [*options_of(Size), *options_of(self.generator), DESIGN]
        if (owner or name) not in valid:
            hint = " An option of the design or an analysis is written as in 'design.min_length' or 'hlm.df'."
            message = unknown("analysis", owner, valid) if owner else unknown("condition", name, valid) + hint
            raise InputError(message, place=place_of(name))

    def make(self, number: int, given: Mapping[str, Any], names: list[str]) -> Condition:
        """`names` are the keys of all conditions, for each of which this one gets a value."""
        size = build(Size, {name: value for name, value in given.items() if name in options_of(Size)})
        own = {
            name: value for name, value in given.items() if name in options_of(self.generator).keys() - options_of(Size)
        }
        generator = build(self.generator, self._preset | own)
        label, design = self._design(given)
        analyses = tuple(self._analysis(analysis, given) for analysis in self._loaded.analyses)
        owners = {DESIGN: design} | {analysis.name: analysis.method for analysis in analyses}
        values = {}
        for name in names:
            owner, _, key = name.rpartition(".")
            holder = owners[owner] if owner else size if name in options_of(Size) else generator
            if owner and key == selector("design" if owner == DESIGN else "method"):
                values[str(name)] = name_of(holder)
            elif name == DESIGN and name not in options_of(self.generator):
                values[str(name)] = label
            else:
                values[str(name)] = _level(getattr(holder, key, None))
        condition = Condition(number, values, size, generator, design, analyses)
        if condition.cells > MAX_CELLS:
            raise InputError(f"clusters × cases × sessions may be {MAX_CELLS:,} at most in a simulation.")
        return condition

    def _design(self, given: Mapping[str, Any]) -> tuple[str, Design]:
        own = given.get(DESIGN) if DESIGN not in options_of(self.generator) else None
        if own is None and self._loaded.design is None:
            raise InputError("a simulation needs a 'design', such as '{type: phase, sequence: AB}'.")
        named, chosen = split_off(self._loaded.spec.design if own is None else own, ("name",))
        design = self._component(DESIGN, with_options(chosen, "design", _options_for(DESIGN, given)), "design")
        return str(named.get("name", _in_words(chosen))), design

    def _analysis(self, analysis: Analysis, given: Mapping[str, Any]) -> Analysis:
        if not (options := _options_for(analysis.name, given)):
            return analysis
        chosen = with_options(self._analyses[analysis.name], "method", options)
        return attrs.evolve(analysis, method=self._component(analysis.name, chosen, "method"))

    def _component(self, name: str, chosen: Any, kind: Any) -> Any:
        if (key := repr((name, chosen))) not in self._made:
            self._made[key] = select(chosen, [kind], name)
        return self._made[key]


@cache
def _defaults(cls: type) -> dict[str, Any]:
    return {name: default_of(field) for name, (field, _) in options_of(cls).items()}


def _options_for(owner: str, given: Mapping[str, Any]) -> dict[str, Any]:
    return {name.rpartition(".")[2]: value for name, value in given.items() if name.rpartition(".")[0] == owner}


def _level(value: Any) -> Any:
    """As a cell of the results. A component, such as a statistic, goes by its name and the options that were set."""
    if not attrs.has(type(value)):
        return to_plain(value)
    options = {name: (getattr(value, name), default) for name, default in _defaults(value.__class__).items()}
    changed = {name: _level(own) for name, (own, default) in options.items() if to_plain(own) != default}
    return _in_words({"type": name_of(value), **changed})


def _in_words(chosen: Any) -> str:
    """As in "phase (sequence ABAB)"."""
    if not isinstance(chosen, Mapping):
        return str(_level(chosen))
    options = ", ".join(f"{name} {_level(value)}" for name, value in chosen.items() if name != "type")
    return f"{_level(chosen.get('type'))} ({options})".replace("'", "") if options else str(_level(chosen.get("type")))

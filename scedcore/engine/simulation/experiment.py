"""A checked simulation, and its division into tasks."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import attrs

from scedcore.engine.planning import smallest_p
from scedcore.engine.provenance import versions
from scedcore.engine.simulation.checkpoint import stamp_of
from scedcore.engine.simulation.condition import Condition
from scedcore.engine.simulation.contrasts import run_on_batch
from scedcore.engine.simulation.grid import Grid, read_grid
from scedcore.engine.simulation.tally import OMNIBUS, ROUNDING, term_and_contrast
from scedcore.engine.simulation.task import Task
from scedcore.model.errors import InputError, located, unknown
from scedcore.options.document import place_of
from scedcore.options.plain import to_plain
from scedcore.spec.model import LoadedSpec

#: A batch holds this many studies and data cells at most: enough to hide Python's overhead, and little memory.
_BATCH_STUDIES = 2_500
_BATCH_CELLS = 2**20


@attrs.frozen
class Experiment:
    loaded: LoadedSpec
    grid: Grid
    keeps_estimates: bool = False

    @classmethod
    def of(cls, loaded: LoadedSpec) -> Self:
        with located(loaded.place):
            grid = read_grid(loaded)
            if loaded.size.cases or loaded.size.sessions:
                raise InputError("in a simulation, 'cases' and 'sessions' go under 'conditions', not 'design'.")
            if loaded.spec.correction:
                raise InputError("a simulated study has one outcome, so 'correction' does not apply. Remove it.")
            if grouped := next((analysis for analysis in loaded.analyses if analysis.for_each), None):
                raise InputError("a simulation does not take 'for_each'. Simulate one group.", place=grouped.place)
            if chosen := next((analysis for analysis in loaded.analyses if analysis.for_outcomes), None):
                raise InputError("a simulated study has one outcome. Remove 'for_outcomes'.", place=chosen.place)
        return cls(loaded, grid)

    @property
    def alpha(self) -> float:
        return self.grid.options.alpha or self.loaded.spec.alpha

    @property
    def definition(self) -> dict[str, Any]:
        """All that decides the numbers, but for the seed, as the user gave it."""
        spec = self.loaded.spec
        given = {"simulate": spec.simulate, "design": spec.design, "analyses": spec.analyses}
        given |= {"contrasts": spec.contrasts or None}
        order = {"conditions": list(self.grid.conditions[0].values)}
        return to_plain(given | order | {"alpha": self.alpha, "pilot": self.grid.estimated})

    @property
    def stamps(self) -> dict[str, list[str]]:
        """For each analysis, the versions of the code that its numbers depend on."""
        stamps = {}
        for i, analysis in enumerate(self.loaded.analyses):
            used = (part for one in self.grid.conditions for part in (one.analyses[i].method, one.design))
            stamps[analysis.name] = stamp_of([self.grid.conditions[0].generator, *_distinct(used)])
        return stamps

    @cached_property
    def components(self) -> list[object]:
        conditions = self.grid.conditions
        methods = (analysis.method for condition in conditions for analysis in condition.analyses)
        return _distinct([conditions[0].generator, *(condition.design for condition in conditions), *methods])

    @property
    def versions(self) -> dict[str, str]:
        return versions(self.components)

    def batch(self, condition: Condition) -> int:
        options, cells = self.grid.options, condition.cells
        # A quarter at most, so that even one small condition is shared between workers.
        wanted = options.batch or min(_BATCH_STUDIES, math.ceil(options.replicates / 4))
        return max(1, min(wanted, _BATCH_CELLS // cells))

    def task(self, condition: Condition, first: int) -> Task:
        options, pilot = self.grid.options, self.grid.pilot
        return Task(
            condition=condition,
            first=first,
            replicates=min(self.batch(condition), options.replicates + 1 - first),
            seed=self.loaded.seed,
            analyses=condition.analyses,
            pairs=self.loaded.spec.pairs,
            keeps_estimates=self.keeps_estimates,
            terms=options.terms,
            alpha=self.alpha,
            improvement=options.improvement or (pilot and pilot.datasets[0].improvement) or "increase",
        )

    def tasks(self, condition: Condition) -> Iterator[Task]:
        for first in range(1, self.grid.options.replicates + 1, self.batch(condition)):
            yield self.task(condition, first)

    @cached_property
    def bound(self) -> dict[int, dict[str, float] | InputError]:
        """For each condition's number, the smallest p of the analyses that have one, or else the design's refusal."""
        alike = {(one.size, _setup(one)): one for one in self.grid.conditions}
        found = {key: self._smallest_p(condition) for key, condition in alike.items()}
        return {one.number: found[one.size, _setup(one)] for one in self.grid.conditions}

    def _smallest_p(self, condition: Condition) -> dict[str, float] | InputError:
        size = condition.size
        try:
            with located(place_of(self.loaded.spec.design)):
                assignments = condition.design.assignments(size.layout(), None)
        except InputError as error:
            error.message = f"with {size.cases} cases of {size.sessions} sessions: {error.message}"
            return error
        return smallest_p(condition.analyses, assignments)

    def hopeless(self, analysis: str, conditions: Iterable[Condition]) -> list[Condition]:
        """Those in which an analysis cannot reject, whatever the data."""
        floors = ((one, self.bound[one.number]) for one in conditions)
        return [one for one, p in floors if isinstance(p, dict) and p.get(analysis, 0) > self.alpha * ROUNDING]

    def possible(self) -> list[Condition]:
        """The conditions to run. A size that the design refuses is an error, but a search passes over it."""
        refusals = {number: error for number, error in self.bound.items() if isinstance(error, InputError)}
        possible = [condition for condition in self.grid.conditions if condition.number not in refusals]
        if refusals and not (possible and self.grid.options.vary):
            raise next(iter(refusals.values()))
        kinds = {(_setup(condition), condition.clusters > 1): condition for condition in possible}
        found = {term for condition in kinds.values() for term in self._try_out(condition)}
        for term in (term for term in self.grid.options.terms if term not in found):
            raise InputError(f"no analysis has the term '{term}'.", place=place_of(self.loaded.spec.simulate))
        return possible

    def _try_out(self, condition: Condition) -> Iterator[str]:
        """One study, so that a fault in the spec is refused before the work starts. Gives the terms that it has."""
        for analysis in condition.analyses:
            if analysis.method.claims.needs_design and condition.clusters > 1:
                message = f"'{analysis.name}' tests one study against its design, so it takes no 'clusters'."
                raise InputError(message, place=analysis.place)
        task = attrs.evolve(self.task(condition, 1), replicates=1)
        parts = task.run().parts
        for analysis in condition.analyses:
            if not parts[analysis.name]:
                batch = task.generate()
                every = batch._replace(context=attrs.evolve(batch.context, terms=None))
                own = [term.name for found in run_on_batch(analysis.method, *every) for term in found.result.terms]
                message = unknown("term", task.terms[0], own)
                raise InputError(f"'{analysis.name}' has none of the 'terms': {message}", place=analysis.place)
            terms = [(term_and_contrast(key)[0], part["sums"]) for key, part in parts[analysis.name].items()]
            effects = [sums for term, sums in terms if term in ("effect", OMNIBUS)]
            if self.grid.options.vary and all(sums and "rejection" not in sums for sums in effects):
                message = f"'{analysis.name}' gives neither a p-value nor an interval, so it has no power."
                raise InputError(f"{message} Use it as a randomization test's statistic.", place=analysis.place)
            yield from (term for term, _ in terms)


def _setup(condition: Condition) -> tuple[int, ...]:
    """The same for conditions that share their design and their methods."""
    return id(condition.design), *(id(analysis.method) for analysis in condition.analyses)


def _distinct(components: Iterable[object]) -> list[object]:
    return list({id(component): component for component in components}.values())

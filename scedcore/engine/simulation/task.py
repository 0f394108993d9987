"""One batch of one condition: generate, analyse, summarise. It is what a worker receives."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from scedcore.contracts.abilities import TakesManyConditions, declared_alternation, declared_null
from scedcore.contracts.components import Sample
from scedcore.contracts.protocols import Context
from scedcore.engine.drawn_batches import drawn_data
from scedcore.engine.simulation import tally
from scedcore.engine.simulation.condition import Condition
from scedcore.engine.simulation.contrasts import contrasts_of, run_on_batch
from scedcore.engine.simulation.estimates import rows_of
from scedcore.model.contrasts import Contrast
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import InputError, located
from scedcore.spec.model import Analysis

#: For each analysis, the part of each of its terms.
Parts = dict[str, dict[str, tally.Part]]


class Batch(NamedTuple):
    data: ArrayDataset
    sample: Sample
    contrasts: list[Contrast]
    context: Context


class Done(NamedTuple):
    parts: Parts
    #: Lines of the file of estimates, if it was asked for.
    estimates: str


@attrs.frozen(kw_only=True)
class Task:
    condition: Condition
    #: The number of the first replicate, counted from 1, and how many there are.
    first: int
    replicates: int
    seed: int
    analyses: tuple[Analysis, ...]
    terms: tuple[str, ...]
    alpha: float
    improvement: Literal["increase", "decrease"]
    #: The spec's contrasts.
    pairs: tuple[Any, ...] = ()
    keeps_estimates: bool = False

    @property
    def key(self) -> tuple[int, int]:
        return self.condition.number, self.first

    def generate(self) -> Batch:
        """Each cluster is a study of its own, with its own draw from the design."""
        condition, design = self.condition, self.condition.design
        rng = np.random.Generator(np.random.SFC64([self.seed, condition.stream, self.first]))
        own, layout = (
            attrs.evolve(condition.size.layout(clusters), alternating=declared_alternation(design))
            for clusters in (1, condition.clusters)
        )
        assignments = design.assignments(own, None)
        if len(assignments.labels) > 2 and not isinstance(condition.generator, TakesManyConditions):
            raise InputError(f"the design has {len(assignments.labels)} conditions, and this generator takes two.")
        treated = assignments.draw(rng, self.replicates * condition.clusters).reshape(-1, *layout.session.shape)
        sample = condition.generator.generate(layout, treated, rng)
        context = Context(
            alpha=self.alpha,
            seed=int(rng.integers(2**32)),
            design=design,
            assignments=assignments if condition.clusters == 1 else None,
            terms=frozenset(tally.with_omnibus(self.terms)),
            cases=False,
            intervals=False,
            p_values=self.keeps_estimates,
        )
        fields: dict[str, Any] = {"improvement": self.improvement, "columns": sample.columns}
        data = drawn_data(design, assignments, treated, sample.outcome, layout, **fields)
        return Batch(data, sample, contrasts_of(data, assignments, self.pairs), context)

    def run(self) -> Done:
        parts: Parts = {}
        lines: list[str] = []
        with _thread_pools().limit(limits=1), np.errstate(all="ignore"):
            batch = self.generate()
            for analysis in self.analyses:
                try:
                    parts[analysis.name] = dict(self._analyse(analysis, batch, lines))
                except InputError:
                    raise
                except Exception as error:  # Counted and shown; the other analyses go on.
                    parts[analysis.name] = dict.fromkeys(self.terms, tally.crashed(error, self.replicates, self.first))
        return Done(parts, "".join(lines))

    def _analyse(self, analysis: Analysis, batch: Batch, lines: list[str]) -> Iterator[tuple[str, tally.Part]]:
        claims, labels, generator = analysis.method.claims, batch.data.labels, self.condition.generator
        with located(analysis.place):
            found = list(run_on_batch(analysis.method, *batch))
        for pair, result, truths in found:
            contrast = f"{labels[pair[1]]} vs {labels[pair[0]]}" if pair else ""
            for term in filter(None, map(result.term, tally.with_omnibus(self.terms))):
                truth = tally.truth_of(term, claims, truths, batch.data.direction())
                part = tally.summarise(term, truth, claims.null, self.alpha, self.first)
                if truth is None and truths and term.name in claims.estimands and not term.per_case:
                    part["truth_is_no_null"] = True
                if pair and isinstance(generator, TakesManyConditions):
                    part["null"] = declared_null(generator.between(*pair))
                yield tally.key_of(term.name, contrast), part
                if self.keeps_estimates:
                    lines.append(
                        rows_of(term, truth, (self.condition.number, analysis.name, contrast, term.name), self.first)
                    )


@cache
def _thread_pools() -> Any:
    """The handle that keeps BLAS to one thread, since the workers already fill the cores."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

"""Runs a method on a simulated batch: as it is with two conditions, and with more on each contrast in turn."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from scedcore.contracts.abilities import HasOmnibus
from scedcore.contracts.components import Sample, Truths
from scedcore.contracts.designs import Drawn
from scedcore.contracts.protocols import Context, Test
from scedcore.engine.comparisons import among_drawn
from scedcore.engine.drawn_batches import contrast_rows, run_on_contrast
from scedcore.engine.redrawing import rows_of
from scedcore.model.assignments import Assignments
from scedcore.model.contrasts import Contrast
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import InputError, unknown
from scedcore.model.result import Result
from scedcore.statistics.pieces import joined_terms

_TRIED_BOTH_WAYS = 10


class Found(NamedTuple):
    #: The numbers of the two conditions. None for a result on all of the design's conditions, be they only two.
    pair: tuple[int, int] | None
    result: Result
    truths: Truths


def contrasts_of(batch: ArrayDataset, assignments: Assignments, pairs: Sequence[Any]) -> list[Contrast]:
    """The spec's `pairs`, or else those that `sced run` would compare. None are needed between two conditions."""
    labels = batch.labels
    for label in (label for pair in pairs for side in pair for label in side if label not in labels):
        raise InputError(unknown("condition", label, labels), option="contrasts")
    if any(len(side) > 1 for pair in pairs for side in pair) or (pairs and len(labels) == 2):
        raise InputError("a simulation's 'contrasts' are pairs of single conditions, out of three or more.")
    if pairs or len(labels) == 2:
        return [Contrast(*pair) for pair in pairs]
    first = batch.replicates(slice(1)).select(range(len(assignments.cases)))
    others = among_drawn(Drawn(first, assignments)) if assignments.criteria is None else []
    return [Contrast(labels[:1], (label,)) for label in labels[1:]] + others


def run_on_batch(
    method: Test, batch: ArrayDataset, sample: Sample, contrasts: Sequence[Contrast], context: Context
) -> Iterator[Found]:
    if not contrasts or method.claims.conditions == "all":
        yield Found(None, _on_all_conditions(method, batch, context), {} if contrasts else sample.truths)
        return
    if isinstance(method, HasOmnibus) and (omnibus := method.omnibus(batch, context)):
        yield Found(None, omnibus, {})
    for contrast in contrasts:
        pair = batch.labels.index(contrast.reference[0]), batch.labels.index(contrast.compared[0])
        if method.claims.needs_design:
            result = run_on_contrast(method, batch, contrast, context)
        else:
            result = _on_contrast(method, batch, contrast, pair, attrs.evolve(context, assignments=None))
        yield Found(pair, result, sample.truths_between(*pair) if sample.truths_between else {})


def _on_all_conditions(method: Test, batch: ArrayDataset, context: Context) -> Result:
    """A batch has one column of criteria, so a method that needs them gets the studies with like steps together."""
    try:
        return method.run(batch, context)
    except InputError as refusal:
        drawn = context.assignments
        if refusal.code != "no_criterion" or drawn is None or drawn.criteria is None:
            raise
    return _in_groups(
        batch,
        batch.condition,
        lambda own: method.run(own.replace(criterion=drawn.criterion(own.condition[0])), context),
    )


def _on_contrast(
    method: Test, batch: ArrayDataset, contrast: Contrast, pair: tuple[int, int], context: Context
) -> Result:
    """Where the other conditions fall differs between the studies. To run them at once, those sessions stay, as blanks.

    That joins the phases on either side, and may move a case's first session. Most methods take no notice. If the
    first studies show that this one does, each study gets just its own sessions, as in `sced run`.
    """
    first = contrast.of(batch.replicates(slice(1)))
    assert first is not None
    rows = contrast_rows(batch, first, pair)
    layout = attrs.evolve(batch.layout, alternating=first.layout.alternating, stage_names=None)
    outcome, treated = np.where(rows, batch.outcome, np.nan), rows & (batch.condition == pair[1])
    with_blanks = batch.replace(outcome=outcome, treated=treated, labels=contrast.labels, layout=layout)
    at_once = method.run(with_blanks.with_rows(rows.sum(0) > 0), context)

    def on_own_sessions(alike: ArrayDataset) -> Result:
        own = contrast.of(alike.replicates(slice(1)))
        assert own is not None
        kept = rows_of(own.layout, alike.layout)
        outcome, treated = (own.layout.padded(one[:, kept]) for one in (alike.outcome, alike.condition == pair[1]))
        return method.run(own.replace(outcome=outcome, treated=treated), context)

    tried = slice(_TRIED_BOTH_WAYS)
    if _agree(at_once, _in_groups(batch.replicates(tried), rows[tried], on_own_sessions)):
        return at_once
    return _in_groups(batch, rows, on_own_sessions)


def _agree(whole: Result, start: Result) -> bool:
    """Whether the first studies of the `whole` have the numbers of `start`."""
    for term in start.terms:
        other = whole.term(term.name, per_case=term.per_case)
        for field, values in term.numbers.items():
            if other is None or not np.allclose(other.number(field)[: len(values)], values, rtol=1e-4, equal_nan=True):
                return False
    return True


def _in_groups(batch: ArrayDataset, keys: NDArray[Any], run: Callable[[ArrayDataset], Result]) -> Result:
    """Runs the studies that have the same `keys` (R, ...) together."""
    group = np.unique(keys.reshape(len(keys), -1), axis=0, return_inverse=True)[1].ravel()
    if not group.any():
        return run(batch)
    members = (np.flatnonzero(group == one) for one in range(group.max() + 1))
    return Result(joined_terms(((own, run(batch.replicates(own)).terms) for own in members), batch.outcome.shape[:2]))

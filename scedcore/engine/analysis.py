"""Runs a spec's analyses on one study."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import attrs
import numpy as np

from scedcore.contracts.abilities import HasOmnibus
from scedcore.contracts.designs import Drawn
from scedcore.contracts.findings import Findings
from scedcore.contracts.protocols import Context, Dataset
from scedcore.engine.comparisons import Comparison, as_designed, comparisons_of, dataset_of, drawn_study
from scedcore.engine.data import Data, read_data
from scedcore.engine.record import StudyRecord
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import InputError, Problems, located, unknown
from scedcore.model.result import Result, Row
from scedcore.reading.cells import key
from scedcore.spec.model import Analysis, LoadedSpec
from scedcore.statistics.cautions import with_cautions
from scedcore.statistics.regressors import groups_of
from scedcore.statistics.unlike import run_on_unlike

_Run = Callable[[Dataset, Context], Result | None]


def analyse_study(loaded: LoadedSpec, data: "Data | None" = None) -> StudyRecord:
    """An analysis that fails or is refused does not stop the others. If all are refused, so is the run."""
    with located(loaded.place):
        if loaded.spec.simulate is not None:
            raise InputError("this spec describes a simulation. Run it with 'sced simulate'.")
        loaded.require_analyses()
        study = read_data(loaded, data)
    _require_known_outcomes(loaded.analyses, [data.name for data in study.datasets])
    study = as_designed(study, loaded)
    comparisons = comparisons_of(study, loaded)
    context = Context(alpha=loaded.spec.alpha, seed=loaded.seed, design=loaded.design, explain=True)
    findings: list[Findings] = []
    for whole in study.datasets:
        own, drawn = [one for one in comparisons if one.whole is whole], drawn_study(whole, loaded)
        for analysis in loaded.analyses:
            if analysis.covers(whole.name):
                findings += _of_outcome(analysis, whole, drawn, own, context)
    if all(found.refusal for found in findings):
        problems = Problems()
        for refusal in filter(None, (found.refusal for found in findings)):
            problems.add(refusal)
        problems.refuse()
    return StudyRecord(loaded, study, comparisons, findings)


def _require_known_outcomes(analyses: Sequence[Analysis], outcomes: Sequence[str]) -> None:
    for analysis in analyses:
        for name in analysis.for_outcomes:
            if key(name) not in map(key, outcomes):
                raise InputError(unknown("outcome", name, outcomes), option="for_outcomes", place=analysis.place)


def _of_outcome(
    analysis: Analysis, whole: ArrayDataset, drawn: Drawn | None, comparisons: Sequence[Comparison], context: Context
) -> Iterator[Findings]:
    method = analysis.method
    run = partial(run_on_unlike, method)
    of_whole = context
    if drawn is not None and method.claims.needs_design:
        whole, of_whole = dataset_of(drawn), attrs.evolve(context, assignments=drawn.assignments)
    if method.claims.conditions == "all":
        yield from _of_groups(analysis, run, whole, of_whole, None)
        return
    if isinstance(method, HasOmnibus) and len(whole.labels) > 2:
        yield from _of_groups(analysis, method.omnibus, whole, of_whole, None)
    for one in comparisons:
        if one.refusal and method.claims.needs_design:
            yield _refused(
                Findings(analysis.name, method, one.data, context.alpha, (), (), {}, one.contrast.name), one.refusal
            )
        elif one.assignments and one.assignments.not_drawn and method.claims.needs_design:
            row = Row(None, "effect", state="undefined", reason=one.assignments.not_drawn)
            yield Findings(analysis.name, method, one.data, context.alpha, [row], (), {}, one.contrast.name)
        else:
            own = attrs.evolve(context, assignments=one.assignments)
            yield from _of_groups(analysis, run, one.data, own, one.contrast.name)


def _of_groups(
    analysis: Analysis, run: _Run, data: ArrayDataset, context: Context, contrast: str | None
) -> Iterator[Findings]:
    empty = Findings(analysis.name, analysis.method, data, context.alpha, (), (), {}, contrast)
    if analysis.for_each is None:
        yield from _filled(empty, analysis, run, context)
        return
    with located(analysis.place):
        if analysis.method.claims.needs_design:
            raise InputError("'for_each' cannot split a design. Write a spec for each group, with 'where'.")
        names, group_of_case = groups_of(data, analysis.for_each, "for_each")
    members = np.split(np.argsort(group_of_case, kind="stable"), np.bincount(group_of_case).cumsum()[:-1])
    for name, cases in zip(names, members, strict=True):
        own = attrs.evolve(empty, data=data.select(cases.tolist()), group=name)
        yield from _filled(own, analysis, run, attrs.evolve(context, assignments=None))


def _filled(empty: Findings, analysis: Analysis, run: _Run, context: Context) -> Iterator[Findings]:
    """Nothing, if the method has no result of this kind."""
    data = empty.data
    try:
        with located(analysis.place), np.errstate(all="ignore"):
            result = run(data, context)
            if result is None:
                return
            unexplained = data if result.residuals is None else data.replace(outcome=result.residuals[None])
            cautioned = Result(with_cautions(result.terms, analysis.method.claims, unexplained))
        rows = cautioned.rows(data.layout.cases)
    except InputError as refusal:
        yield _refused(empty, refusal)
    except Exception as error:
        yield attrs.evolve(empty, rows=[Row(None, "effect", state="failed", reason=f"{type(error).__name__}: {error}")])
    else:
        yield attrs.evolve(empty, rows=rows, notes=result.notes, details=result.details)


def _refused(empty: Findings, refusal: InputError) -> Findings:
    row = Row(None, "effect", state="refused", reason=refusal.message.rstrip("."))
    return attrs.evolve(empty, rows=[row], refusal=refusal)

"""The contrasts and the analyses that suit a study, each with its reason."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any, Literal

import attrs
import numpy as np

from scedcore.contracts.abilities import AdaptsToData
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import InputError
from scedcore.model.study import Study
from scedcore.options.convert import component
from scedcore.options.plain import to_plain
from scedcore.reading.conditions import CONTROLS
from scedcore.statistics.regressors import groups_of

ApparentDesign = Literal["alternating", "reversal", "staggered", "ab"]
_FEWEST_FOR_A_MODEL = 3
_STUDY = re.compile(r"(study|article|paper|authors?)([ _.]?(id|name|no|number))?", re.IGNORECASE)
#: A method, the reason for it, and its options.
_Choice = tuple[str, str, dict[str, Any]]
_SMD: _Choice = "smd", "each case's difference, in baseline standard deviations", {}


@attrs.frozen
class Advice:
    method: str
    reason: str
    #: Every choice spelled out, so that a stored spec keeps its numbers when a default changes.
    options: dict[str, Any]
    #: The key that the user must give first, if any.
    needs: Literal["improvement", "design"] | None = None


def apparent_design(data: ArrayDataset) -> ApparentDesign:
    """What the phases look like. Whether they were drawn at random cannot be seen."""
    cases = data.stages()
    if any(stage.alternating for stages in cases for stage in stages):
        return "alternating"
    if any(stages[0].conditions == stage.conditions for stages in cases for stage in stages[1:]):
        return "reversal"
    starts = {data.layout.session[j, stages[1].start] for j, stages in enumerate(cases) if stages[1:]}
    return "staggered" if len(starts) > 1 else "ab"


def advised_contrasts(study: Study) -> list[list[str]]:
    """Treatments that alternate after a baseline are set against each other too. Empty if the default will do."""
    labels, baselines = study.labels, study.datasets[0].baselines
    stages = (stage for data in study.datasets for own in data.stages() for stage in own)
    pairs = {pair for stage in stages if stage.conditions[0] >= baselines for pair in combinations(stage.conditions, 2)}
    if not pairs or baselines > 1:
        return []
    among = [sorted((labels[a], labels[b]), key=lambda one: one.casefold() not in CONTROLS) for a, b in sorted(pairs)]
    return among + [list(contrast.labels) for contrast in study.contrasts]


def advised_analyses(study: Study) -> list[Advice]:
    advice = []
    for (method, reason, options), datasets in _choices(study):
        pairs = [data for whole in datasets for contrast in study.contrasts if (data := contrast.of(whole))]
        keys = {"for_each": options.pop("for_each")} if "for_each" in options else {}
        if len(datasets) < len(study.datasets):
            keys["for_outcomes"] = [data.name for data in datasets]
        chosen = component("method", method, **options)
        needs: Any = "design" if chosen.claims.needs_design else None
        if chosen.claims.follows_improvement and not all(own.improvement for data in pairs for own in data.recordings):
            needs = "improvement"
        advice.append(Advice(method, reason, keys | _spelled_out(chosen, pairs), needs))
    return advice


def _choices(study: Study) -> list[tuple[_Choice, list[ArrayDataset]]]:
    """Each with the outcomes that it suits. Counts and percentages get other methods than ratings do."""
    if studies := column_of_studies(study.datasets[0]):
        return [(choice, list(study.datasets)) for choice in _for_a_review(study.datasets, studies)]
    kinds = [own for kind in (True, False) if (own := [data for data in study.datasets if _are_events(data) == kind])]
    found: list[tuple[_Choice, list[ArrayDataset]]] = []
    for alternatives in zip(*map(_for_a_study, kinds), strict=True):
        is_shared = alternatives[0] == alternatives[-1]
        found += [(alternatives[0], list(study.datasets))] if is_shared else zip(alternatives, kinds, strict=True)
    return found


def column_of_studies(data: ArrayDataset) -> str | None:
    for name in filter(_STUDY.fullmatch, data.columns):
        with suppress(InputError):
            if len(groups_of(data, name)[0]) >= _FEWEST_FOR_A_MODEL:
                return name
    return None


def _have_a_true_zero(datasets: Sequence[ArrayDataset]) -> bool:
    return all(recording.scale not in (None, "other") for data in datasets for recording in data.recordings)


def _are_events(data: ArrayDataset) -> bool:
    """Whether each score stands for a number of events that can be worked out."""
    return _have_a_true_zero([data]) and (data.scale != "rate" or data.minutes is not None)


def _for_a_review(datasets: Sequence[ArrayDataset], studies: str) -> Iterator[_Choice]:
    are_ratios = _have_a_true_zero(datasets)
    yield "standards", "screens each study against the What Works Clearinghouse standards", {"for_each": studies}
    yield "nap", "how little the conditions overlap in each series", {}
    yield ("lrr", "each series' change, as a ratio", {}) if are_ratios else _SMD
    yield "meta", "the average over the studies", {"effect_size": "lrr" if are_ratios else "nap", "cluster": studies}


def _for_a_study(datasets: Sequence[ArrayDataset]) -> Iterator[_Choice]:
    """For outcomes of one kind: a description, a screen, a model, two effect sizes and a test."""
    design = apparent_design(datasets[0])
    has_many = all(len(data.layout.cases) >= _FEWEST_FOR_A_MODEL and not data.unlike for data in datasets)
    has_whole_lags = all(data.layout.has_whole_lags for data in datasets)
    are_events = _are_events(datasets[0])
    yield "describe", "level, trend and spread in each phase", {}
    yield "standards", "screens the design against the What Works Clearinghouse standards", {}
    if has_many and are_events:
        yield "glmm", "the average effect as a ratio, and how it varies between cases", {}
    elif has_many:
        yield "hlm", "the average effect, and how it varies between cases", {}
    elif are_events and all(len(data.layout.cases) == 1 for data in datasets):
        yield "glmm", "the change as a ratio, allowing for autocorrelation", {"random": []}
    elif are_events:
        yield "glm", "each case's change, as a ratio", {}
    elif design in ("ab", "staggered") and has_whole_lags:
        yield "bits", "each case's change in level, allowing for autocorrelation", {}
    else:
        yield "ols", "each case's difference between the conditions", {}
    yield "nap", "how little the conditions overlap", {}
    if are_events:
        yield "lrr", "an effect size for reviews of counts and percentages", {}
    elif has_many and design == "staggered" and has_whole_lags:
        yield "bc_smd", "an effect size comparable with those of group studies", {}
    else:
        yield _SMD
    yield "randomization", "whether the treatment did anything, with no model of the scores", {}


@np.errstate(all="ignore")
def _spelled_out(method: Any, pairs: list[ArrayDataset]) -> dict[str, Any]:
    """An option on which the outcomes or the contrasts disagree is left for the method to choose for each."""
    versions = []
    for data in pairs if isinstance(method, AdaptsToData) else ():
        with suppress(InputError):
            versions.append(to_plain(method.settled(data)))
    first, *others = versions or [to_plain(method)]
    agreed = {name: value for name, value in first.items() if all(other[name] == value for other in others)}
    return {name: value for name, value in agreed.items() if name != "method" and not _is_blank(name, value)}


def _is_blank(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return all(item is None for item in value.values())
    return value is None or (value == [] and name != "random")

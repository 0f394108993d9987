"""The six features of visual analysis, in numbers."""

from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np

from sced_effects import phases
from sced_effects.batches import in_cache
from sced_effects.features import EDGE_POINTS, Stretch, distance, overlap
from sced_effects.phases import DescribedPhase, Phases
from scedcore import (
    MOST_CASES_IN_A_SENTENCE,
    About,
    Bools,
    Claims,
    Context,
    Dataset,
    Findings,
    Flag,
    Floats,
    InputError,
    Result,
    Term,
    apa_number,
    listed,
    option,
)

MOST_PHASES = 100


@attrs.frozen(kw_only=True)
class Describe:
    """Level, trend, variability, immediacy, overlap, consistency and autocorrelation, as aids to visual analysis."""

    by: Literal["phase", "condition"] | None = option(
        None,
        help="Describe each `phase`, or each `condition` as a whole. Unless it is given, conditions that take "
        "turns are described as a whole, and all else by phase.",
    )

    claims = Claims(effect=None, conditions="all", unlike_series=True)
    about = About(
        title="Features of visual analysis",
        assumptions=(
            "These numbers support a reading of the graph; they test nothing.",
            "Trends and autocorrelations of short phases are very uncertain, and the latter are biased downwards.",
        ),
        terms={
            "n:{}": "Number of scores, {}",
            "mean:{}": "Mean, {}",
            "sd:{}": "Standard deviation, {}",
            "median:{}": "Median, {}",
            "minimum:{}": "Minimum, {}",
            "maximum:{}": "Maximum, {}",
            "trend:{}": "Slope, {}",
            "autocorrelation:{}": "Autocorrelation, {}",
            "level_change:{}": "Change in mean, {}",
            "trend_change:{}": "Change in slope, {}",
            "sd_change:{}": "Change in SD, {}",
            "immediacy:{}": "Immediate change, {}",
            "overlap:{}": "Overlap, {}",
            "consistency:{}": "Distance between like phases, {}",
            "autocorrelation": "Autocorrelation within phases",
        },
        procedure="Level, trend, variability, immediacy, overlap and consistency were computed for each phase, to "
        "support the visual analysis (Kratochwill et al., 2010).",
        sources=(
            "Kratochwill, T. R., Hitchcock, J., Horner, R. H., Levin, J. R., Odom, S. L., Rindskopf, D. M., & "
            "Shadish, W. R. (2010). Single-case designs technical documentation. What Works Clearinghouse.",
        ),
    )

    def run(self, data: Dataset, context: Context) -> Result:
        terms = in_cache(lambda piece: [term for term in self._terms(piece) if context.wants(term.name)], data)
        if not context.explain:
            return Result(terms)
        notes = [
            f"A change is the condition that comes later in this list minus the one that comes earlier: "
            f"{listed(data.labels, len(data.labels))}. {phases.legend(data)}",
            f"The slope is that of a least-squares line, per {'day' if data.layout.in_days else 'session'}. The "
            "immediate change is that in the median of the three measurements nearest to the phase line. The overlap "
            "is the share of the compared phase within the other's range. The distance between like phases is taken "
            "point by point, and is 0 if they are identical. The autocorrelation is at lag 1, about each phase's mean.",
        ]
        return Result(terms, notes, {"parts": _parts_in_words(self._phases(data), data)})

    def sentence(self, findings: Findings) -> str:
        data = findings.data
        if len(data.layout.cases) > MOST_CASES_IN_A_SENTENCE:
            return f"The table gives the level, trend and variability of each phase for {len(data.layout.cases)} cases."
        numbers = {(row.case, row.term): row.estimate for row in findings.rows}
        named, sentences = self._phases(data), []
        for j, case in enumerate(data.layout.cases):
            own = sorted(named.found(), key=lambda phase, j=j: named.rows(phase)[0, j].argmax())  # type: ignore[misc]
            own = [phase for phase in own if numbers.get((case, f"mean:{named.name(phase)}")) is not None]
            levels = []
            for phase in own:
                mean, sd = (numbers[case, f"{feature}:{named.name(phase)}"] for feature in ("mean", "sd"))
                spread = "" if sd is None else f" (SD = {apa_number(sd)})"
                levels.append(f"{apa_number(mean or 0)}{spread} in {_in_words(phase, own, data)}")
            sentences += [f"For {case}, the mean was {listed(levels, MOST_PHASES)}."] if levels else []
        return " ".join(sentences) or "There were no scores."

    def fitted(self, findings: Findings) -> Floats:
        """Each phase's trend line."""
        lines = np.full(findings.data.outcome.shape, np.nan)
        named = self._phases(findings.data)
        with np.errstate(all="ignore"):
            for phase, one in _stretches(findings.data, named).items():
                line = one.mean[..., None] + np.nan_to_num(one.trend)[..., None] * one.time
                lines = np.where(named.rows(phase), line, lines)
        return lines[0]

    def _phases(self, data: Dataset) -> Phases:
        pooled = phases.taking_turns(data) if self.by is None else np.full(data.outcome.shape, self.by == "condition")
        if (((np.diff(data.phase) > 0) & ~pooled[..., 1:]).sum(-1) >= MOST_PHASES).any():
            raise InputError(f"describe lists {MOST_PHASES} phases of a case at most. Add 'by: condition'.")
        return Phases.of(data, pooled)

    def _terms(self, data: Dataset) -> Iterator[Term]:
        named = self._phases(data)
        stretches = _stretches(data, named)
        has = {phase: np.asarray(named.rows(phase).any(-1)) for phase in stretches}
        for phase, one in stretches.items():
            yield from _of_phase(named.name(phase), one, has[phase])
        for before, after, cases in named.changes():
            yield from _of_change(named.name(before, after), before, after, stretches, cases)
        for phase, one in stretches.items():
            following = DescribedPhase(phase.number + 1, phase.condition)
            if phase.number and (like := stretches.get(following)):
                flags = [Flag.absent(~has[following]), *_needs(1, one, like)]
                yield Term(f"consistency:{named.name(phase, following)}", distance(one, like), flags=flags)
        yield _autocorrelation("autocorrelation", list(stretches.values()), [])


def _in_words(phase: DescribedPhase, of_case: list[DescribedPhase], data: Dataset) -> str:
    label = data.labels[phase.condition]
    if [one.condition for one in of_case].count(phase.condition) == 1:
        return label
    return f"{label} phase {phase.number}" if phase.number else f"{label} while the conditions alternated"


def _parts_in_words(named: Phases, data: Dataset) -> dict[str, str]:
    """For tables: "Baseline phase 2" in place of A2, and "Baseline and Training" in place of A1-B1."""
    found = named.found()
    words = {phase: _in_words(phase, found, data) for phase in found}
    pairs = [(before, after) for before, after, _ in named.changes()]
    pairs += [
        (one, later)
        for one in found
        if one.number and (later := DescribedPhase(one.number + 1, one.condition)) in words
    ]
    parts = {named.name(phase): text for phase, text in words.items()}
    return parts | {named.name(*pair): " and ".join(words[phase] for phase in pair) for pair in pairs}


def _stretches(data: Dataset, named: Phases) -> dict[DescribedPhase, Stretch]:
    return {phase: Stretch(data.outcome, data.layout, data.observed & named.rows(phase)) for phase in named.found()}


def _needs(least: int, *stretches: Stretch) -> list[Flag]:
    short = np.any([one.count < least for one in stretches], 0)
    return [Flag.undefined(short, "a phase has no measurement" if least == 1 else "it takes two measurements a phase")]


def _of_phase(name: str, one: Stretch, has: Bools) -> Iterator[Term]:
    absent = Flag.absent(~has)
    yield Term(f"n:{name}", one.count, flags=[absent])
    for feature, least in {"mean": 1, "median": 1, "trend": 2, "sd": 2, "minimum": 1, "maximum": 1}.items():
        yield Term(f"{feature}:{name}", getattr(one, feature), flags=[absent, *_needs(least, one)])
    yield _autocorrelation(f"autocorrelation:{name}", [one], [absent])


def _of_change(
    name: str, before: DescribedPhase, after: DescribedPhase, stretches: dict[DescribedPhase, Stretch], has: Bools
) -> Iterator[Term]:
    first, second = stretches[before], stretches[after]
    a, b, sign = (first, second, 1) if after.condition > before.condition else (second, first, -1)

    def term(feature: str, estimate: Floats, least: int, *more: Flag) -> Term:
        flags = [Flag.absent(~has), *_needs(least, a, b), *more]
        return Term(f"{feature}:{name}", estimate, flags=flags)

    yield term("level_change", b.mean - a.mean, 1)
    yield term("trend_change", b.trend - a.trend, 2)
    yield term("sd_change", b.sd - a.sd, 2)
    if before.number:  # Pooled conditions have no phase line.
        few = Flag.remark(np.minimum(a.count, b.count) < EDGE_POINTS, "from fewer than three measurements")
        yield term("immediacy", sign * (second.edge(last=False) - first.edge(last=True)), 1, few)
    yield term("overlap", overlap(a, b), 1)


def _autocorrelation(name: str, stretches: list[Stretch], first: list[Flag]) -> Term:
    """Two points always give -1/2, so only phases of three or more count."""
    pairs, products, squares = np.sum([one.lag_sums * (one.count > 2) for one in stretches], 0)
    flags = [
        Flag.undefined(np.all([one.count < 3 for one in stretches], 0), "it takes three measurements a phase"),
        Flag.undefined(pairs == 0, "no two measurements are one step apart"),
        Flag.undefined(squares == 0, "the outcome does not vary"),
    ]
    return Term(name, products / squares, flags=[*first, *flags])

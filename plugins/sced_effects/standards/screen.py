"""The method: it tells which design each case has, and applies that design's rules."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, get_args

import attrs
import numpy as np

from sced_effects.standards import rules
from sced_effects.standards.rules import Shortfall
from sced_effects.standards.series import BASELINE, RatedSeries, series_of
from scedcore import (
    About,
    Bools,
    Claims,
    Context,
    Dataset,
    Design,
    DrawsWholeStudy,
    Findings,
    Flag,
    Floats,
    InputError,
    OrdersFreely,
    Result,
    SkipsSessions,
    Term,
    counted,
    listed,
    option,
    with_caveats,
)

Kind = Literal["reversal", "multiple_baseline", "multiple_probe", "alternating", "changing_criterion"]

#: By rating.
VERDICTS = (
    "does not meet the standards",
    "meets the standards with reservations",
    "meets the standards without reservations",
)
UNSEEN = (
    "The data cannot show whether the researcher controlled when conditions changed, whether observers were "
    "checked for agreement and agreed, whether one condition carried over into the next, whether something else "
    "changed with the treatment, or whether equal session numbers mean the same day in different cases."
)
SCREEN = "This screens the design's structure and its measurements. It is no official rating."
NOT_COVERED = (
    "the screen does not cover a design of three or more conditions that is no reversal, multiple baseline or "
    "alternation, unless it is declared to be a changing-criterion design"
)


@attrs.frozen(kw_only=True)
class Standards:
    """Screens the design against the What Works Clearinghouse's standards, and names each rule that fails."""

    rules: Kind | None = option(
        None, help="The design whose rules apply. By default it is told from the spec's design and from the data."
    )

    revision = 2
    claims = Claims(effect=None, conditions="all", unlike_series=True)
    about = About(
        title="What Works Clearinghouse design standards (5.0)",
        assumptions=(SCREEN, UNSEEN),
        sources=(
            "What Works Clearinghouse. (2022). Procedures and standards handbook, version 5.0. "
            "U.S. Department of Education, Institute of Education Sciences.",
        ),
        terms={"rating": "Rating (2: without reservations; 1: with reservations; 0: not met)"},
        procedure="The phases and measurements were screened against the design standards of the What Works "
        "Clearinghouse (2022), as far as the data themselves can show them.",
    )

    def run(self, data: Dataset, context: Context) -> Result:
        shape, design = data.outcome.shape[:2], context.design
        if self.rules == "alternating":
            data = (
                data.replace(layout=attrs.evolve(data.layout, alternating=True)) if not data.alternates.any() else data
            )
        rating = np.full(shape, np.nan)
        applied: dict[Kind, Bools] = {kind: np.zeros(shape, bool) for kind in get_args(Kind)}
        broken: dict[Shortfall, Bools] = {}
        declared = self.rules or _declared_kind(design, data)
        for r in range(shape[0]):
            cases = list(series_of(data, r))
            kinds: list[Kind | None] = [declared] * len(cases) if declared else _kinds(cases)
            for j, (kind, shortfalls) in enumerate(zip(kinds, _shortfalls(cases, kinds, design), strict=True)):
                if kind is not None:
                    rating[r, j], applied[kind][r, j] = rules.rating_of(shortfalls), True
                for shortfall in shortfalls:
                    broken.setdefault(shortfall, np.zeros(shape, bool))[r, j] = True
        names = {kind.replace("_", " "): where for kind, where in applied.items() if where.any()}
        reasons = [Flag.remark(where, f"{name} rules", "") for name, where in names.items()]
        reasons += [Flag.remark(broken[shortfall], shortfall.text) for shortfall in sorted(broken)]
        across = [Flag.remark(np.any(flag.where, -1), flag.text, "") for flag in reasons]
        terms = [_rating(rating, reasons), _rating(np.fmin.reduce(rating, -1), across)]
        return Result(terms, _notes(data), {"rules": list(names)}) if context.explain else Result(terms)

    def sentence(self, findings: Findings) -> str:
        ratings = [int(row.estimate) for row in findings.by_case("rating") if row.estimate is not None]
        text = (
            f"In a screen against the What Works Clearinghouse's rules for {listed(findings.details['rules'])} "
            f"designs (version 5.0), the design {VERDICTS[min(ratings)]}."
        )
        if better := sum(rating > min(ratings) for rating in ratings):
            text += f" That is the lowest rating among the cases, and {counted(better, 'case')} rated higher."
        return with_caveats(text, findings, ["rating"])


def _declared_kind(design: Design | None, data: Dataset) -> Kind | None:
    if isinstance(design, SkipsSessions):
        return "multiple_probe"
    if isinstance(design, DrawsWholeStudy) and data.criterion is None:
        with suppress(InputError):  # Whether the design fits is for the tests that need it to say.
            if (drawn := design.as_drawn(data)) and drawn.assignments.criteria is not None:
                return "changing_criterion"
    return None


def _kinds(cases: Sequence[RatedSeries]) -> list[Kind | None]:
    """None for a case that no rules cover."""
    kinds = list(map(_own_kind, cases))
    rest = {j: cases[j].phases for j, kind in enumerate(kinds) if kind is None}
    is_staggered = len({own[1].start for own in rest.values() if len(own) > 1 and own[0].condition == BASELINE}) > 1
    is_plain = {j: len({one.condition for one in own}) <= 2 for j, own in rest.items()}
    tiers = [j for j in rest if is_staggered or is_plain[j]]
    kind: Kind = "multiple_probe" if any(rules.has_probes(cases[j]) for j in tiers) else "multiple_baseline"
    # Cases that get the conditions in either order, and all change at once, are a crossover and no tiers.
    is_crossover = not is_staggered and any(rest[j][0].condition != BASELINE for j in tiers)
    for j in tiers:
        kinds[j] = kind if len(tiers) > 1 and not is_crossover else "reversal"
    return kinds


def _own_kind(series: RatedSeries) -> Kind | None:
    """The design that a case is by itself, if any."""
    if series.alternations:
        return "alternating"
    if series.criterion is not None and len(np.unique(series.criterion[np.isfinite(series.criterion)])) > 1:
        return "changing_criterion"
    return "reversal" if rules.reversals(series.phases) else None


def _shortfalls(
    cases: Sequence[RatedSeries], kinds: Sequence[Kind | None], design: Design | None
) -> list[list[Shortfall]]:
    is_unrestricted = isinstance(design, OrdersFreely) and design.orders_freely
    found: list[list[Shortfall]] = [[] for _ in cases]
    for j, (series, kind) in enumerate(zip(cases, kinds, strict=True)):
        if kind == "alternating":
            found[j] = rules.alternating(series, is_unrestricted=is_unrestricted)
        elif kind == "changing_criterion":
            found[j] = rules.changing_criterion(series)
        elif kind == "reversal":
            found[j] = rules.reversal(series)
    if tiers := [j for j, kind in enumerate(kinds) if kind in ("multiple_baseline", "multiple_probe")]:
        of_tiers = rules.tiers([cases[j] for j in tiers], probed=kinds[tiers[0]] == "multiple_probe")
        for j, shortfalls in zip(tiers, of_tiers, strict=True):
            found[j] = shortfalls
    return found


def _rating(rating: Floats, reasons: Sequence[Flag]) -> Term:
    verdicts = (Flag.remark(rating == level, verdict, "") for level, verdict in enumerate(VERDICTS))
    return Term("rating", rating, flags=[Flag.undefined(np.isnan(rating), NOT_COVERED), *verdicts, *reasons])


def _notes(data: Dataset) -> list[str]:
    key = "; ".join(f"{rating}: {verdict}" for rating, verdict in enumerate(VERDICTS))
    notes = [
        f"What Works Clearinghouse 5.0. Ratings are {key}. Blanks do not count as measurements, and the rating "
        "across cases is the lowest of theirs; a subset of the cases may rate higher.",
        f"{SCREEN} {UNSEEN}",
    ]
    if not all(recording.improvement for recording in data.recordings):
        notes.append("Without 'improvement', the way in which a case's scores moved under treatment counts as better.")
    return notes

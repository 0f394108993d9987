"""Computes the effect sizes of a review, and puts them in clusters."""

from collections.abc import Sequence

import attrs
import numpy as np

from scedcore import (
    Bools,
    Context,
    Dataset,
    Flag,
    Floats,
    InputError,
    Ints,
    Term,
    Test,
    groups_of,
    masked_mean,
    predictors,
    run_on_unlike,
)

#: The robust errors decompose a matrix for each cluster.
LARGEST_CLUSTER = 1_000


@attrs.frozen(eq=False)
class Collected:
    """N effect sizes, cluster by cluster: one for each series or, as for bc_smd, one for each cluster."""

    names: list[str]
    #: (R, N) each; NaN where there is none.
    estimate: Floats
    se: Floats
    #: For the first review: why each effect is missing, or "".
    reasons: list[str]
    #: Each moderator's column (N,), by its label.
    moderators: dict[str, Floats]
    clusters: list[str]
    cluster: Ints
    #: Whether effects were turned round so that a higher one is an improvement in every series.
    is_turned: bool


def collect(method: Test, data: Dataset, cluster: str | None, moderators: Sequence[str], context: Context) -> Collected:
    cases = data.layout.cases
    clusters, group = groups_of(data, cluster) if cluster else (list(cases), np.arange(len(cases)))
    order = np.argsort(group, kind="stable")
    if np.bincount(group).max() > LARGEST_CLUSTER:
        raise InputError(f"a value of '{cluster}' may have {LARGEST_CLUSTER:,} series at most.", option="cluster")
    asked = attrs.evolve(context, terms=frozenset({"effect"}), inference=True, explain=False, assignments=None)
    if method.claims.effect == "case":
        term = _effect(method, data, asked, per_case=True)
        names, numbers = [cases[j] for j in order], [term.number(field)[:, order] for field in ("estimate", "se")]
        reasons = np.array(_reasons(term), object)[order].tolist()
        members = list(order[:, None])
        group = group[order]
    else:
        members = np.split(order, np.bincount(group).cumsum()[:-1])
        terms = [_of_study(method, data.select(own.tolist()), asked) for own in members]
        names, numbers = (
            clusters,
            [np.column_stack([one.number(field) for one in terms]) for field in ("estimate", "se")],
        )
        reasons = [_reasons(term)[0] for term in terms]
        group = np.arange(len(clusters))
    estimate, se = numbers
    columns: dict[str, Floats] = {}
    if moderators:
        is_described = np.ones(len(members), bool)
        for name in moderators:
            blank = _is_blank(data, name)
            for i in (i for i, own in enumerate(members) if blank[own].any()):
                is_described[i], reasons[i] = False, reasons[i] or f"the moderator '{name}' is blank"
        estimate[:, ~is_described] = np.nan
        has_effect = np.isfinite(estimate).sum(0) > 0
        columns = _moderators(data, moderators, members, has_effect if has_effect.any() else is_described)
    signs = _signs(method, data)
    if signs is not None:
        firsts = [own[0] for own in members]
        estimate = method.claims.null + signs[firsts] * (estimate - method.claims.null)
    return Collected(names, estimate, se, reasons, columns, clusters, group, signs is not None)


def _is_blank(data: Dataset, name: str) -> Bools:
    """(J,) the cases without any value in a column, as an unmatched key of a joined table leaves them."""
    values = data.column(name)
    given = data.layout.present & np.not_equal(values, np.array(None)) & (values == values)
    if not given.any():
        raise InputError(f"the moderator '{name}' is blank for every case. Fill it in.", option="moderators")
    return ~given.any(1)


def _moderators(data: Dataset, names: Sequence[str], members: list[Ints], is_kept: Bools) -> dict[str, Floats]:
    """Each effect's mean over its `members`, the cases behind it. Only the effects that are kept define the levels."""
    kept = np.flatnonzero(is_kept)
    if not len(kept):
        return {}
    chosen = data.select(np.concatenate([members[i] for i in kept]).tolist())
    effect_of_case = np.repeat(kept, [len(members[i]) for i in kept])
    sizes = np.bincount(effect_of_case, minlength=len(members))
    columns = {}
    for label, values in predictors(chosen, names, "moderator").items():
        of_cases = masked_mean(values, chosen.layout.present & (values == values))
        columns[label] = np.bincount(effect_of_case, of_cases, len(members)) / np.where(is_kept, sizes, np.nan)
    return columns


def _effect(method: Test, data: Dataset, context: Context, *, per_case: bool) -> Term:
    term = run_on_unlike(method, data, context).term("effect", per_case=per_case)
    if term is None:
        raise InputError("the 'effect_size' reports no 'effect' where its claims say.", option="effect_size")
    return term


def _of_study(method: Test, data: Dataset, context: Context) -> Term:
    """A study that the method refuses is left out, with the reason."""
    try:
        return _effect(method, data, context, per_case=False)
    except InputError as refusal:
        if refusal.code == "no_improvement":
            raise
        unlike = "its cases differ in their scale or in which way is better"
        flag = Flag.undefined(True, unlike if refusal.code == "unlike_series" else refusal.message.rstrip("."))
        return Term("effect", np.full(len(data.outcome), np.nan), flags=[flag])


def _reasons(term: Term) -> list[str]:
    return [next((flag.text for flag in flags if flag.kind != "remark"), "") for flags in term.flags_of(0)]


def _signs(method: Test, data: Dataset) -> Floats | None:
    """(J,) 1 or −1, if the series differ in which way is better and the method takes no notice."""
    recordings = data.recordings
    if method.claims.scale == "equivariant" and len({recording.scale for recording in recordings}) > 1:
        raise InputError("this effect is in each outcome's own units, and the series' scales differ. Choose another.")
    ways = [recording.improvement for recording in recordings]
    if method.claims.follows_improvement or len(set(ways)) == 1:
        return None
    if None in ways:
        raise InputError(f"it is not said which way is better for {data.layout.cases[ways.index(None)]}.")
    return np.where(np.array(ways) == "increase", 1.0, -1.0)

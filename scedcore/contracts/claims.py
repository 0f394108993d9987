"""What a method says about itself."""

from collections.abc import Iterable, Mapping
from typing import Literal

import attrs

Scenario = Literal[
    "independent",
    "autocorrelated",
    "heterogeneous",
    "three_cases",
    "trend",
    "unequal_lengths",
    "correlated_effects",
    "unequal_variances",
    "overdispersed",
]


@attrs.frozen(kw_only=True)
class Claims:
    """Properties of a method's `effect` term. They select the checks of `sced validate`."""

    #: Where the main `effect` is reported: for each "case", for the "study", or None if there is none.
    effect: Literal["case", "study"] | None = "case"
    #: "two" gives the method each contrast in turn; "all" gives it every condition at once.
    conditions: Literal["two", "all"] = "two"
    #: The method itself allows for cases that differ in `improvement` or `scale`.
    unlike_series: bool = False
    #: The value of `effect` when the treatment does nothing.
    null: float = 0.0
    bounds: tuple[float, float] = (-float("inf"), float("inf"))
    #: The outcomes that the method is meant for.
    outcomes: Literal["any", "counts", "percentages"] = "any"
    #: Adding a constant to the outcome changes nothing.
    location_invariant: bool = False
    #: Multiplying the outcome by a > 0 multiplies the effect by a, or leaves it unchanged.
    scale: Literal["equivariant", "invariant"] | None = None
    #: Negating the outcome reflects the effect about `null`.
    reflects: bool = False
    #: Exchanging the two conditions reflects the effect about `null`.
    symmetric: bool = False
    #: The effect follows `improvement`: negating the outcome and reversing `improvement` changes nothing.
    follows_improvement: bool = False
    #: Weighing the effects of several cases by their own precision does not bias their average.
    weighs_by_precision: bool = False
    #: It allows for the length of each session. Otherwise counts get a caveat where the conditions differ in that.
    uses_minutes: bool = False
    needs_design: bool = False
    #: Over all assignments of the design, the share with p ≤ alpha is at most alpha.
    exact: bool = False
    #: Where p-values and intervals keep their nominal error rates.
    valid_under: tuple[Scenario, ...] = ()
    #: Where they are known not to, and why. Validation measures and reports these. With "trend" or "autocorrelated"
    #: among them, the `effect` gets a caveat whenever a study's data show that.
    known_limits: Mapping[Scenario, str] = attrs.field(factory=dict)
    #: For each term, the name of the generator's true value that it estimates.
    estimands: Mapping[str, str] = attrs.field(factory=dict)
    #: Relative numerical error of the estimate. Closer values count as tied.
    precision: float = 1e-11


def _sentences(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@attrs.frozen(kw_only=True)
class About:
    """A method in plain words, for the report."""

    title: str
    null_hypothesis: str | None = None
    assumptions: tuple[str, ...] = attrs.field(default=(), converter=_sentences)
    #: References in APA style, each ending in its DOI as a link where it has one.
    sources: tuple[str, ...] = attrs.field(default=(), converter=_sentences)
    #: Each term in words, for tables, as in {"var_effect": "Variance of the effect between cases"}, the most important
    #: first. "effect:{}" stands for all terms that begin with "effect:", and the rest of the name fills its "{}".
    terms: Mapping[str, str] = attrs.field(factory=dict)
    #: What was done, as a sentence or two in the past tense for a paper's Method section, free of software terms.
    procedure: str | None = None

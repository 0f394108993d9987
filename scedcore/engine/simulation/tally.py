"""What a simulation keeps of its replicates: sums that can be added in any order."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import attrs
import numpy as np

from scedcore.contracts.claims import Claims
from scedcore.contracts.components import Truths
from scedcore.model.arrays import Floats
from scedcore.model.result import Flag, Term

#: A p that equals alpha but for rounding rejects.
ROUNDING = 1 + 1e-9
_Z = 1.959963984540054
_MOST_REASONS = 20
OMNIBUS = "omnibus"

#: One task's part, as plain values: "sums" maps a measure to (count, Σx, Σx²) over replicates, and
#: "reasons" maps a failure's status to (count, first replicate).
Part = dict[str, Any]


def with_omnibus(terms: tuple[str, ...]) -> tuple[str, ...]:
    """Where there are three conditions or more, the test of all at once goes with the `effect` of each contrast."""
    return (OMNIBUS, *terms) if "effect" in terms and OMNIBUS not in terms else terms


def key_of(term: str, contrast: str) -> str:
    """What a part is stored under."""
    return f"{term}\t{contrast}" if contrast else term


def term_and_contrast(key: str) -> tuple[str, str]:
    term, _, contrast = key.partition("\t")
    return term, contrast


def summarise(term: Term, truth: Floats | float | None, null: float, alpha: float, first: int) -> Part:
    """`first` is the number of the batch's first replicate. Results for each case are averaged over the cases."""
    estimate, p, lower, upper = map(term.number, ("estimate", "p_value", "lower", "upper"))
    measures: dict[str, Any] = {"estimate": estimate}
    no_interval = np.where(np.isnan(lower) | np.isnan(upper), np.nan, 0.0)
    by_interval = term.p_value is None and term.lower is not None and term.name == "effect"
    if by_interval:
        measures["rejection"] = ((lower > null) | (upper < null)) + no_interval
    elif term.p_value is not None:
        measures["rejection"] = (p <= alpha * ROUNDING) + 0 * p
    if term.lower is not None:
        measures["width"] = upper - lower
        measures["unbounded"] = np.isinf(measures["width"]) + no_interval
    if truth is not None:
        measures |= {"error": estimate - truth, "squared_error": (estimate - truth) ** 2, "truth": truth + 0 * estimate}
        measures["coverage"] = ((lower <= truth) & (truth <= upper)) + no_interval + 0 * truth
    sums = {name: _sums(values) for name, values in measures.items()}
    # Without true values, the estimates of single cases would also vary with the cases' own effects.
    if term.se is not None and (truth is not None or not term.per_case):
        sums["calibration"] = _calibration(measures.get("error", estimate), term.number("se"))
    return {
        "sums": sums,
        "reasons": _reasons(term, ~np.isfinite(estimate + measures.get("rejection", 0)), first),
        "crashes": [flag.status for flag in term.flags if flag.kind == "failed" and np.any(flag.where)],
        "per_case": term.per_case and estimate.shape[1] > 1,
        "by_interval": by_interval,
        "truth_is_zero": truth is not None and not np.any(truth),
        "truth_is_no_null": truth is not None and not term.per_case and bool(np.any(np.abs(truth - null) > 1e-9)),
    }


def crashed(error: Exception, size: int, first: int) -> Part:
    status = Flag.failed(True, f"{type(error).__name__}: {error}"[:300]).status
    return {"sums": {}, "reasons": {status: [size, first]}, "crashes": [status]}


def truth_of(term: Term, claims: Claims, truths: Truths, direction: int) -> Floats | float | None:
    """An estimand such as "effect:" stands for all terms that begin so."""
    stem, colon, rest = term.name.partition(":")
    name = claims.estimands.get(term.name) or claims.estimands.get(stem + colon, "") + rest
    if name not in truths:
        return None
    value = truths[name]().by_case if term.per_case else truths[name]().overall
    if value is not None and claims.follows_improvement and stem == "effect":
        null = 0.0 if rest else claims.null
        return null + direction * (value - null)
    return value


def _of_replicates(values: Floats) -> Floats:
    if values.ndim == 1:
        return values
    known = np.isfinite(values)
    return np.where(known, values, 0).sum(1) / known.sum(1)


def _sums(values: Floats) -> list[float]:
    values = _of_replicates(values)
    values = values[np.isfinite(values * values)]
    return [len(values), float(values.sum()), float((values * values).sum())]


def _calibration(error: Floats, se: Floats) -> list[float]:
    """The 4 × 4 sums of products of 1, the squared SE, the error and its square, from which `_se_bias` follows."""
    lacking = 0 * (error + se)
    z = np.array([_of_replicates(values + lacking) for values in (1, se**2, error, error**2)])
    z = z[:, np.isfinite((z * z).sum(0))]
    return np.einsum("ir,jr->ij", z, z).ravel().tolist()


def _reasons(term: Term, lacking: Any, first: int) -> dict[str, list[int]]:
    """Each replicate that lacks a result is counted once, under the first flag that explains it."""
    reasons: dict[str, list[int]] = {}
    if not lacking.any():
        return reasons
    counted = np.zeros(len(lacking), bool)
    flags = sorted(term.flags, key=lambda flag: flag.kind == "remark")
    for where, text in [*((flag.where, flag.status) for flag in flags), (True, "undefined: no value was given")]:
        new = (lacking & where).reshape(len(lacking), -1).any(1) & ~counted
        if new.any():
            key = text if len(reasons) < _MOST_REASONS else "other reasons"
            reasons.setdefault(key, [0, first + int(new.argmax())])[0] += int(new.sum())
            counted |= new
    return reasons


@attrs.define
class Tally:
    """One term of one analysis in one condition. Its sums are exact, so the order of the parts cannot matter."""

    sums: dict[str, list[Fraction]] = attrs.Factory(dict)
    reasons: dict[str, list[int]] = attrs.Factory(dict)
    #: The reasons that are faults of the computation, and not of the data.
    crashes: set[str] = attrs.Factory(set)
    per_case: bool = False
    by_interval: bool = False
    truth_is_zero: bool = False
    #: Through a curved link, effects with a mean of 0 on the generator's scale have another on the method's.
    #: It is also set where the generator cannot tell.
    truth_is_no_null: bool = False
    #: For one of several contrasts: its true null hypothesis.
    null: str | None = None

    def add(self, part: Mapping[str, Any]) -> None:
        for name, values in part["sums"].items():
            before = self.sums.get(name, [Fraction(0)] * len(values))
            self.sums[name] = [old + Fraction(new) for old, new in zip(before, values, strict=True)]
        for text, (count, first) in part["reasons"].items():
            known = self.reasons.get(text, [0, first])
            self.reasons[text] = [known[0] + count, min(known[1], first)]
        self.crashes.update(part["crashes"])
        self.per_case |= part.get("per_case", False)
        self.by_interval |= part.get("by_interval", False)
        self.truth_is_zero |= part.get("truth_is_zero", False)
        self.truth_is_no_null |= part.get("truth_is_no_null", False)
        self.null = self.null or part.get("null")

    def mean(self, name: str) -> tuple[float | None, float | None]:
        """A measure's mean over the replicates that have it, and its Monte Carlo error."""
        count, total, squares = self.sums.get(name, [Fraction(0)] * 3)
        if not count:
            return None, None
        return float(total / count), math.sqrt(max(squares / count - (total / count) ** 2, Fraction(0)) / count)

    def columns(self) -> dict[str, Any]:
        (rate, rate_se), (bias, bias_se) = self.mean("rejection"), self.mean("error")
        (coverage, coverage_se), (squared, squared_se) = self.mean("coverage"), self.mean("squared_error")
        lower, upper = (None, None) if rate is None else _wilson(rate, rate_se, int(self.sums["rejection"][0]))
        truth, truth_se = self.mean("truth")
        # A mean of true values that cannot be told from 0 is no base for a ratio.
        base = truth if abs(truth or 0) > max(10 * (truth_se or 0), 1e-12) else None
        width, width_se = (None, None) if self.mean("unbounded")[0] else self.mean("width")
        se_bias, se_bias_se = _se_bias(self.sums.get("calibration", []))
        return {
            "failed": sum(count for count, _ in self.reasons.values()),
            "rejection_rate": rate,
            "rejection_se": rate_se,
            "rejection_lower": lower,
            "rejection_upper": upper,
            "mean_estimate": self.mean("estimate")[0],
            "bias": bias,
            "bias_se": bias_se,
            "rmse": None if squared is None else math.sqrt(squared),
            "coverage": coverage,
            "coverage_se": coverage_se,
            "mean_estimate_se": self.mean("estimate")[1],
            "truth": truth,
            "relative_bias": None if bias is None or not base else bias / base,
            "relative_bias_se": None if bias_se is None or not base else bias_se / abs(base),
            "rmse_se": squared_se / (2 * math.sqrt(squared)) if squared and squared_se is not None else squared,
            "se_bias": se_bias,
            "se_bias_se": se_bias_se,
            "width": width,
            "width_se": width_se,
        }


def _se_bias(sums: Sequence[Fraction]) -> tuple[float | None, float | None]:
    """The root mean square SE over the SD of the errors, less 1, and its Monte Carlo error by the delta method."""
    if not sums or sums[0] < 2:
        return None, None
    count, moments = float(sums[0]), np.array([float(one / sums[0]) for one in sums]).reshape(4, 4)
    _, claimed, error, squared = moments[0]
    actual = squared - error**2
    if actual <= 1e-12 * squared or not claimed:
        return None, None
    ratio = math.sqrt(claimed / actual * (count - 1) / count)
    slopes = ratio / 2 * np.array([0, 1 / claimed, 2 * error / actual, -1 / actual])
    return ratio - 1, math.sqrt(max(slopes @ (moments - np.outer(moments[0], moments[0])) @ slopes, 0) / count)


def _wilson(rate: float, se: float | None, count: int) -> tuple[float, float]:
    """The 95% score interval, at the number of independent trials that has this error."""
    trials = rate * (1 - rate) / se**2 if se and 0 < rate < 1 else count
    centre = (rate + _Z**2 / (2 * trials)) / (1 + _Z**2 / trials)
    half = _Z * math.sqrt(rate * (1 - rate) / trials + (_Z / (2 * trials)) ** 2) / (1 + _Z**2 / trials)
    return max(min(centre - half, rate), 0.0), min(max(centre + half, rate), 1.0)

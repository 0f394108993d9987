"""The Bayesian rate ratio for counts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, Literal

import attrs
import numpy as np

from sced_bayes import notes, pictures, sentences
from sced_bayes.counts.exposure import Exposed
from sced_bayes.counts.integral import integrate
from sced_bayes.counts.model import CountSeries
from sced_bayes.counts.solution import TERMS, CountSolution
from sced_bayes.method import ROPE_WORDS, SEPARATE_CASES, CaseByCaseMethod
from sced_bayes.points import BOTH_CONDITIONS, Points
from sced_bayes.priors import DISPERSION_SCALE, RatePrior
from sced_bayes.table import ResultTable
from scedcore import BOUNDED_SCALES, About, Bools, Claims, Dataset, Findings, InputError, Result, Scenario, option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Beyond it, rounding in the log likelihood reaches the results.
LARGEST_COUNT = 10_000_000


@attrs.frozen(kw_only=True)
class RateRatio(CaseByCaseMethod):
    """Bayesian ratio of each case's treatment rate to its baseline rate, for overdispersed and autocorrelated counts.

    Under condition c, a phase's first count has the mean λ_c, and each later one the mean λ_c + ρ·(y_{t−1} − λ_c).
    """

    family: Literal["negative_binomial", "poisson"] = option(
        "negative_binomial", help="The counts' distribution. `poisson` assumes that they are not overdispersed."
    )
    rope: tuple[float, float] | None = option(
        (0.8, 1.25), above=0, help="The region of practical equivalence: the rate ratios that count as no effect."
    )
    prior: RatePrior = option(RatePrior(), help="The priors of each condition's rate and of the overdispersion.")

    revision: ClassVar[int] = 2

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.family == "poisson" and self.prior.dispersion_scale is not None:
            raise InputError("Poisson counts have no 'dispersion_scale'. Remove it, or 'family'.", option="prior")

    @property
    def about(self) -> About:
        poisson = self.family == "poisson"
        counts = "Poisson" if poisson else "negative binomial"
        return About(
            title="Bayesian rate ratio",
            null_hypothesis="None is tested. The result is how probable each ratio is, given the data and priors.",
            assumptions=(
                "The outcome counts events, with no ceiling in reach. Sessions are equally long, or their lengths are "
                "given.",
                f"Each condition has one rate, with no trend. Given the count before, a count is {counts}.",
                "A count carries over a fixed share, 0 or more, of the one before; this starts afresh in each phase.",
                SEPARATE_CASES,
            ),
            sources=(
                "Liboschik, T., Fokianos, K., & Fried, R. (2017). tscount: An R package for analysis of count time "
                "series following generalized linear models. Journal of Statistical Software, 82(5), 1–51. "
                "https://doi.org/10.18637/jss.v082.i05",
            ),
            terms={
                "rate_ratio": "Rate ratio",
                "rate_ratio:{}": "Rate ratio, {} priors",
                "effect": "Log rate ratio",
                "effect:{}": "Log rate ratio, {} priors",
                "baseline": "Baseline rate",
                "treatment": "Treatment rate",
                **ROPE_WORDS,
                "dispersion": "Variance as a multiple of the mean",
                "autocorrelation": "Autocorrelation",
            },
            procedure=f"Each case's counts were analysed with a Bayesian {counts} model with a rate for each condition "
            "and first-order autoregression (Liboschik et al., 2017). The posterior distribution of the ratio of the "
            "rates was computed by numerical integration.",
        )

    @property
    def claims(self) -> Claims:
        valid: tuple[Scenario, ...] = ("independent", "autocorrelated", "overdispersed")
        limits: dict[Scenario, str] = {"trend": "Each condition has one rate, so a trend passes for an effect."}
        if self.family == "poisson":
            valid = ("independent",)
            limits["overdispersed"] = "Poisson intervals are too narrow for counts that vary more than their mean."
        return Claims(
            outcomes="counts",
            uses_minutes=True,
            symmetric=True,
            valid_under=valid if self.prior == RatePrior() else (),
            known_limits=limits,
            estimands={"effect": "log_ratio", "rate_ratio": "ratio"},
            precision=1e-6,
        )

    @property
    def _terms(self) -> tuple[str, ...]:
        return TERMS if self.family == "poisson" else (*TERMS, "dispersion")

    def _solve(self, data: Dataset, points: Points, table: ResultTable, widening: float) -> Iterator[CountSolution]:
        exposed = Exposed.of(data, points)
        sound = table.screen(points.entry, _faults(data, exposed))
        if not sound.any():
            return
        points, exposure, prior = exposed.points.take(sound), exposed.exposure[sound], self.prior
        mean = points.outcome.sum(1) / exposure.sum(1, where=points.measured)
        mean = mean if prior.rate_mean is None else np.full(len(mean), prior.rate_mean)
        scale = None if self.family == "poisson" else widening * (prior.dispersion_scale or DISPERSION_SCALE)
        for integral, error in integrate(CountSeries(points, exposure, prior.rate_shape / widening, mean, scale)):
            yield CountSolution(integral, error)

    def _notes(self, cases: notes.Cases, result: Result, data: Dataset) -> Iterator[str]:
        yield from notes.on_rate_priors(self.prior, cases, self.sensitivity, poisson=self.family == "poisson")
        yield from notes.on_reading(self.interval, data, self.rope, "a rate ratio")
        yield from notes.on_counts(cases, data, poisson=self.family == "poisson")

    def sentence(self, findings: Findings) -> str:
        return sentences.rate_ratios(findings, self.rope, poisson=self.family == "poisson")

    def draw(self, figure: "Figure", findings: Findings) -> None:
        pictures.rate_ratios(figure, findings, self.rope)


def _faults(data: Dataset, exposed: Exposed) -> dict[str, Bools]:
    points, counts = exposed.points, exposed.points.outcome
    not_counts = (
        "a rate times its session's minutes must give a whole count, 0 or more"
        if data.scale == "rate"
        else "the outcomes are not counts; each must be a whole number, 0 or more"
    )
    return {
        "it takes counts that have no ceiling, and these scores have one": np.full(
            len(counts), data.scale in BOUNDED_SCALES
        ),
        "a measured session has no length in minutes": np.isnan(exposed.exposure).any(1),
        not_counts: ((counts < 0) | (counts != counts.round())).any(1),
        f"a count may be {LARGEST_COUNT:,} at most; use 'bits'": counts.max(1) > LARGEST_COUNT,
        BOTH_CONDITIONS: points.lacks_a_condition,
        "no events were counted": ~counts.any(1),
    }

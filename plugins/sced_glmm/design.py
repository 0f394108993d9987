"""From a batch of data sets and the options of `glmm` to the arrays that its engines take."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sced_glmm import irls
from sced_glmm.batches import flattened, take
from sced_glmm.defaults import choose
from sced_glmm.ends import all_at_one_end, nearly_at_an_end, stays_at_an_end
from sced_glmm.hierarchy import Nesting
from sced_glmm.links import LOGIT
from sced_glmm.scores import NOMINAL_TRIALS, Scores
from sced_glmm.specification import Specification, require_countable
from sced_glmm.studies import ModelStructure, Studies
from scedcore import Bools, Dataset, Flag, Floats, InputError, Regressors, groups_of

MOST_EVENTS = 10_000_000
MOST_TERMS = 100
#: Cases × sessions × terms, for about 1 GB of working arrays.
MOST_NUMBERS = 20_000_000
#: Where the trials are unknown, one event is taken to be one of this many, to tell whether there were only a few.
_FEW_TRIALS = 10
#: The slopes that baseline and treatment each inform, and the random terms that they do.
_SLOPES = ("trend",), ("trend_change", "curvature")
_OWN_TERMS = ("baseline", "trend"), ("effect", "trend_change")


class DesignMatrix:
    """The columns are those of `regressors` with the random terms first, each scaled to a root mean square of 1."""

    def __init__(self, asked: Specification, read: Scores):
        require_countable(asked, read)
        self.asked, self.read, data = asked, read, read.data
        self.regressors = regressors = Regressors.of(
            data, asked.trend is not False, asked.moderators, curvature=asked.curvature, covariates=asked.covariates
        )
        if len(regressors.names) > MOST_TERMS or len(regressors.names) * data.layout.session.size > MOST_NUMBERS:
            raise InputError(
                f"a model may have {MOST_TERMS} fixed terms, and {MOST_NUMBERS:,} for cases × sessions × terms. "
                f"This one has {len(regressors.names)} terms. Use fewer moderators or covariates.",
                code="too_large",
            )
        self.names = sorted(regressors.names, key=lambda name: name not in asked.random)
        self.order = [regressors.names.index(name) for name in self.names]
        q, clusters = len(asked.random), None if asked.cluster is None else groups_of(data, asked.cluster)[1]
        unstructured = asked.covariance == "unstructured" and q > 1
        self.model = ModelStructure(
            read.link, asked.family not in ("poisson", "binomial"), unstructured, q, Nesting(clusters)
        )

        #: (R, 2, J, T) the measured sessions of baseline and of treatment, and (R, 2, J) their number.
        self.conditions = np.stack([data.observed & ~data.treated, data.observed & data.treated], 1)
        self.counts = self.conditions.sum(-1)
        #: (R, 2, J) a case's condition that stays at one end of the scale, and (R, 2) one that nearly all cases' do.
        self.at_an_end = stays_at_an_end(read.link, read.values[:, None], self.conditions)
        size = self.conditions * (read.size * (1 if read.sizes_known else _FEW_TRIALS))[:, None]
        self.sparse = nearly_at_an_end(read.link, flattened(read.values)[:, None], size.reshape(len(size), 2, -1))
        self.size = read.size * (1 if read.sizes_known else NOMINAL_TRIALS)

        columns = regressors.rows(data, read.values)[self.order].swapaxes(0, 1)
        lengths = np.sqrt(np.einsum("rpjt,rpjt->rp", columns, columns) / self.counts.sum((1, 2))[:, None])
        #: (R, p) what each column was divided by, and (R, p, J, T) the columns.
        self.units = np.where(lengths > 0, lengths, 1)
        self.columns = columns / self.units[..., None, None]
        self.choices = choose(asked, data, self.columns[:, self.among(regressors.basic)])
        self.between_df = self._between_df()

    @property
    def end_direction(self) -> Floats:
        """(R, J) −1 or 1 where a case's own effect would be −∞ or ∞, as a condition stays at an end; else 0."""
        above_floor = np.any(self.conditions & (self.read.values[:, None] > 0), -1)
        ends = self.at_an_end * np.where(above_floor, 1.0, -1.0)
        return np.sign(ends[:, 1] - ends[:, 0])

    def among(self, names: tuple[str, ...]) -> Bools:
        """(p,) which columns these are."""
        return np.array([name in names for name in self.names])

    def included(self, flat: Bools) -> Bools:
        """(R, p) the terms of each study, where the conditions that `flat` (R, 2) marks have no slope."""
        return ~((flat | ~self.choices.trend[:, None]) @ np.array([self.among(names) for names in _SLOPES]))

    def varying(self, flat: Bools) -> Bools:
        """(R, q) the random terms of each study. In the conditions that `flat` marks, cases cannot be told apart."""
        held = flat @ np.array([self.among(names) for names in _OWN_TERMS])
        if "effect" not in self.asked.random:
            # The baseline level is then that of both conditions.
            held[:, self.among(("baseline",))] = flat.all(1, keepdims=True)
        return ~held[:, : self.model.q]

    def obstacles(self, flat: Bools) -> list[Flag]:
        """(R,) what rules a study out before it is fitted."""
        read, included, measured = self.read, self.included(flat), self.counts.sum(2)
        mean = (read.values * self.size).sum((1, 2)) / self.size.sum((1, 2))
        enough = irls.rank(self._pooled(included)) == included.sum(1)
        units = "cases in a cluster, or clusters," if self.asked.cluster else "cases"
        return [
            *(flag.at(np.any(flag.where, -1)) for flag in read.flags),
            Flag.undefined(measured[:, 0] == 0, "no baseline measurement"),
            Flag.undefined(measured[:, 1] == 0, "no treatment measurement"),
            *all_at_one_end(read.link, mean),
            Flag.undefined((read.values * self.size).max((1, 2)) > MOST_EVENTS, f"a count is above {MOST_EVENTS:,}"),
            Flag.undefined(~enough, "a term repeats the others, or has too few measurements"),
            Flag.undefined(
                self.between_df.min(1) < 1,
                f"too few {units} to tell how they differ; for a single case, use 'random: []'",
            ),
            Flag.undefined(self.within_df(flat) < 1, "too few measurements for this model"),
        ]

    def within_df(self, flat: Bools) -> Floats:
        """(R,) the measurements less the fixed terms."""
        return self.counts.sum((1, 2)) - self.included(flat).sum(1) + 0.0

    def studies(self, flat: Bools, usable: Bools, *, serial: bool, each_case: bool = False) -> Studies:
        """Those that are `usable`. Without `serial`, errors are independent whatever the choices.

        With `each_case`, every condition of a case that stays at an end counts as separated.
        """
        link, scores, data = self.read.link, self.read.values, self.read.data
        included = self.included(flat)
        sizes, events = (np.einsum("rcjt,rjt->rcj", self.conditions, one) for one in (self.size, self.size * scores))
        levels = link.predictor((events + 0.5) / (sizes + (link is LOGIT)))
        start = np.einsum("rcjt,rcj->rjt", self.conditions, np.where(sizes > 0, levels, 0))
        separated = self._separated(included, usable)
        if each_case:
            separated |= np.any(self.conditions & self.at_an_end[..., None], 1)
        has_gaps = np.any(data.observed[..., 1:] & ~data.observed[..., :-1])
        order = np.argsort(~data.observed, axis=-1, kind="stable") if has_gaps else None

        def measured_first(values: NDArray[Any]) -> NDArray[Any]:
            if order is None:
                return values
            return np.take_along_axis(values, order if values.ndim == 3 else order[:, :, None], -1)

        lags = np.full(scores.shape, np.inf)
        if serial and self.choices.autocorrelation.any():
            session, free = (measured_first(one) for one in (data.layout.session[None], data.observed & ~separated))
            linked = free[..., 1:] & free[..., :-1] & self.choices.autocorrelation[:, None, None]
            steps = data.layout.lags(np.diff(session), data.layout.step[:, None]) / usual_lag(data)
            lags[..., 1:] = np.where(linked, np.maximum(steps, 1), np.inf)
        columns = np.multiply(self.columns.swapaxes(1, 2), included[:, None, :, None], order="C")
        studies = Studies(
            scores=measured_first(scores),
            size=measured_first(self.size),
            columns=measured_first(columns),
            included=included.astype(float),
            varying=self.varying(flat).astype(float),
            lags=lags,
            separated=measured_first(separated),
            start=measured_first(start),
        )
        return take(studies, usable)

    def _pooled(self, included: Bools) -> Floats:
        """(R, p, J · T) the columns of a regression that ignores the cases."""
        return self.columns.reshape(*included.shape, -1) * included[..., None]

    def _separated(self, included: Bools, usable: Bools) -> Bools:
        """(R, J, T). Random terms cannot run off to infinity, so these are as in the regression without them."""
        link, count = self.read.link, len(included)
        scores, size = self.read.values.reshape(count, -1), self.size.reshape(count, -1)
        separated, inside = np.zeros(scores.shape, bool), (scores > link.floor) & (scores < link.ceiling)
        if (suspect := usable & (~inside & (size > 0)).any(1)).any():
            columns = self._pooled(included)
            suspect &= irls.rank(columns * inside[:, None]) < included.sum(1)
        if suspect.any():
            regression = take(irls.Regression(scores, size, columns, np.zeros((count, 1))), suspect)
            mean = np.vecdot(regression.scores, regression.size) / regression.size.sum(1)
            start = link.predictor(mean)[:, None] + np.zeros(regression.scores.shape)
            separated[suspect] = irls.fit(link, regression, start)[0].separated
        return separated.reshape(self.size.shape)

    def _between_df(self) -> Floats:
        """(R, levels) the units that inform each level's variances, less the terms that are constant within them."""
        asked, clusters, (count, _, cases) = self.asked, self.model.nesting.clusters, self.counts.shape
        if not asked.random:
            return np.ones((count, 1))
        informs = (self.counts > 0).all(1) if set(asked.random) - {"baseline"} else (self.counts > 0).any(1)
        if asked.has_random_slope:
            own = self.columns[:, : self.model.q].swapaxes(1, 2).reshape(count * cases, self.model.q, -1)
            informs &= irls.rank(own).reshape(count, cases) == self.model.q
        predictors = np.concatenate([self.regressors.moderators, self.regressors.covariates])
        predictors = np.where(self.read.data.layout.present, predictors, np.nan)
        low, high = np.fmin.reduce(predictors, -1), np.fmax.reduce(predictors, -1)
        of_cases = (low == high).all(1)
        case_df = informs.sum(1) - 1.0 - of_cases.sum()
        if clusters is None:
            return case_df[:, None]
        first = np.unique(clusters, return_index=True)[1]
        of_clusters = of_cases & (low == low[:, first[clusters]]).all(1)
        cluster_df = (self.model.nesting.summed(0, informs + 0.0) > 0).sum(1) - 1.0 - of_clusters.sum()
        return np.column_stack([case_df - cluster_df, cluster_df])


def usual_lag(data: Dataset) -> float:
    """The lags that usually pass between rows: 1, unless sessions are numbered as 7, 14, 21 and so on."""
    return float(np.quantile(data.layout.lags(data.layout.usual_step, data.layout.step), 0.5, method="lower"))

"""The built-in test statistics."""

import attrs
import numpy as np

from scedcore import About, Bools, Claims, Dataset, Floats, Ints, counted, masked_median, option

_DIFFERENCE = Claims(location_invariant=True, scale="equivariant", reflects=True, symmetric=True)


@attrs.frozen
class MeanDifference:
    """The mean of all treatment sessions minus that of all baseline sessions."""

    claims = attrs.evolve(_DIFFERENCE, estimands={"effect": "difference"})
    about = About(title="difference in means")

    def unit_effect(self, data: Dataset) -> Floats:
        return data.treated.astype(float)

    def compute(self, data: Dataset) -> Floats:
        centred, measured = deviations(data)
        weights = (data.treated & data.observed).astype(float)
        treated = np.einsum("rjt->rj", weights)
        sums = np.einsum("rjt,rjt->rj", centred, weights) - _mean(centred, measured) * treated
        return _difference(sums, treated, measured)

    def tabulate(self, data: Dataset, schedules: Bools) -> Floats:
        centred, measured = deviations(data)
        rows, shape = schedules.shape[1], (*centred.shape[:2], len(schedules))
        weights = schedules.T.astype(float)
        if isinstance(measured, int) and len(schedules) < centred.size:
            # With more data than schedules, it is cheaper to put the arithmetic into the weights.
            treated = weights.sum(0)
            return (centred.reshape(-1, rows) @ _difference(weights - treated / rows, treated, rows)).reshape(shape)
        sums, treated = ((part.reshape(-1, rows) @ weights).reshape(shape) for part in (centred, data.observed + 0.0))
        sums -= _mean(centred, measured)[..., None] * treated
        return _difference(sums, treated, np.expand_dims(measured, -1))


def deviations(data: Dataset) -> tuple[Floats, Floats | int]:
    """Deviations from each case's mean, 0 in blanks, and the number of outcomes.

    Under a large offset, rounding leaves the deviations a small mean of their own, which callers remove.
    """
    if data.observed.all():
        rows = data.outcome.shape[2]
        return data.outcome - _mean(data.outcome, rows)[..., None], rows
    measured, filled = data.observed.sum(-1, float), np.where(data.observed, data.outcome, 0.0)
    return (filled - _mean(filled, measured)[..., None]) * data.observed, measured


def _mean(values: Floats, count: Floats | int) -> Floats:
    return np.einsum("rjt->rj", values) / count


def _difference(treated_sum: Floats, treated: Floats, measured: Floats | int) -> Floats:
    """Deviations sum to 0, so the difference of means is S_B · n / (n_A · n_B)."""
    pairs = treated * (measured - treated)
    treated_sum *= measured / np.where(pairs > 0, pairs, np.nan)
    return treated_sum


@attrs.frozen
class MedianDifference:
    """The median of all treatment sessions minus that of all baseline sessions."""

    claims = _DIFFERENCE
    about = About(title="difference in medians")

    def compute(self, data: Dataset) -> Floats:
        treatment, baseline = data.treated & data.observed, ~data.treated & data.observed
        return masked_median(data.outcome, treatment) - masked_median(data.outcome, baseline)

    def tabulate(self, data: Dataset, schedules: Bools) -> Floats:
        """The scores are sorted once. A schedule's medians are then found by counting up through them."""
        order = data.outcome.argsort()
        ordered = np.take_along_axis(data.outcome, order, -1)
        measured, count_type = ~np.isnan(ordered)[..., None], np.min_scalar_type(order.shape[-1])
        treatment = (np.ascontiguousarray(schedules.T)[order] & measured).cumsum(-2, dtype=count_type)
        baseline = measured.cumsum(-2, dtype=count_type) - treatment
        return _median_by_count(ordered, treatment) - _median_by_count(ordered, baseline)


def _median_by_count(ordered: Floats, so_far: Ints) -> Floats:
    """(R, J, K), from sorted scores (R, J, T) and how many up to each belong to the condition (R, J, T, K)."""
    size = so_far[:, :, -1:]
    first = np.arange(0, ordered.size, ordered.shape[-1]).reshape(*ordered.shape[:2], 1)
    places = ((so_far <= middle).sum(-2, dtype=so_far.dtype) for middle in ((size - 1) // 2, size // 2))
    low, high = (ordered.take(first + place, mode="clip") for place in places)
    return np.where(size[:, :, 0] > 0, (low + high) / 2, np.nan)


@attrs.frozen(kw_only=True)
class DelayedDifference:
    """The difference in means, for an effect that sets in, and wears off, some sessions after a change of phase."""

    delay: int = option(2, minimum=1, help="How many sessions after each change still count with the phase before.")

    claims = attrs.evolve(_DIFFERENCE, symmetric=False)

    @property
    def about(self) -> About:
        return About(title=f"difference in means after a delay of {counted(self.delay, 'session')}")

    def unit_effect(self, data: Dataset) -> Floats:
        return self._delayed(data.treated).astype(float)

    def compute(self, data: Dataset) -> Floats:
        return MeanDifference().compute(data.replace(treated=self._delayed(data.treated) & data.layout.present))

    def tabulate(self, data: Dataset, schedules: Bools) -> Floats:
        return MeanDifference().tabulate(data, self._delayed(schedules))

    def _delayed(self, treated: Bools) -> Bools:
        delayed = np.zeros(treated.shape, bool)
        delayed[..., self.delay :] = treated[..., : -self.delay]
        return delayed


@attrs.frozen
class SlopeChange:
    """The least-squares slope within the treatment phases minus that within the baseline phases, for each session."""

    claims = attrs.evolve(_DIFFERENCE, estimands={"effect": "trend_change"})
    about = About(title="change in slope")

    def unit_effect(self, data: Dataset) -> Floats:
        if data.layout.alternating:
            return data.treated * (data.layout.session - data.layout.session[:, :1])
        return data.layout.time_in_treatment(data.treated)

    def compute(self, data: Dataset) -> Floats:
        """Each slope is Σ t y / Σ t², with the time t centred within each phase. Conditions that alternate have one."""
        measured, shape = data.observed, data.outcome.shape
        within_case = data.condition if data.layout.alternating else np.maximum(data.phase, 0)
        phase = np.arange(shape[0] * shape[1]).reshape(*shape[:2], 1) * (int(within_case.max()) + 1) + within_case
        elapsed = (data.layout.session - data.layout.session[:, :1]) * measured
        sums, counts = (np.bincount(phase.ravel(), values.ravel()) for values in (elapsed, measured))
        time, scores = (elapsed - (sums / np.maximum(counts, 1))[phase]) * measured, deviations(data)[0]
        slopes = []
        for own_time in (time * ~data.treated, time * data.treated):
            spread = np.einsum("rjt,rjt->rj", own_time, own_time)
            slopes.append(np.einsum("rjt,rjt->rj", own_time, scores) / np.where(spread > 0, spread, np.nan))
        return slopes[1] - slopes[0]

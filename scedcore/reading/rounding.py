"""Numbers that were read off a published graph, such as session 1.98 or 100.03%. They are rounded only on request."""

import attrs
import numpy as np

from scedcore.model.arrays import Floats
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import Fix
from scedcore.model.text import listed
from scedcore.reading.options import DataOptions

#: How far from a whole number a digitized value usually lies at most.
_NEAR = 0.25
#: How far past an end of the scale, as a share of the scale.
_OVERSHOOT = 0.02
_TOPS = {"percentage": 100.0, "proportion": 1.0}
_IN_WORDS = {"sessions": "the sessions", "scores": "the counts", "limits": "the scores just outside their scale"}


@attrs.define
class Rounding:
    """Rounds what the options ask for, and notes what else looks digitized."""

    options: DataOptions
    notes: list[str]
    _unasked: list[str] = attrs.field(factory=list, init=False)

    @property
    def offer(self) -> Fix | None:
        if not (kinds := list(dict.fromkeys(self._unasked))):
            return None
        return Fix.of(f"Round {listed(_IN_WORDS[kind] for kind in kinds)}", round=[*self.options.round, *kinds])

    def of_sessions(self, times: Floats) -> Floats:
        if "sessions" in self.options.round:
            return self._noted(times, np.floor(times + 0.5), "sessions to whole numbers")
        if _nearly_whole(times):
            found = f"Sessions such as {_example(times):g} look read off a graph, and were left as they are."
            self._suggest("sessions", found, "makes them whole")
        return times

    def of_scores(self, data: ArrayDataset) -> ArrayDataset:
        """Each series is rounded by its own scale."""
        scores = self._within_limits(self._whole(data.outcome[0], data), data)
        return data.replace(outcome=scores[None]) if self.options.round else data

    def _whole(self, scores: Floats, data: ArrayDataset) -> Floats:
        are_counts = np.array([own.scale in ("count", "successes") for own in data.recordings])
        if "scores" in self.options.round:
            chosen = are_counts[:, None] if data.scale is None and are_counts.any() else True
            whole = np.where(chosen, np.floor(scores + 0.5), scores)
            return self._noted(scores, whole, f"scores of '{data.name}' to whole numbers")
        if are_counts.any() and _nearly_whole(counts := scores[are_counts]):
            self._suggest("scores", f"'{data.name}' has counts such as {_example(counts):g}.", "makes them whole")
        return scores

    def _within_limits(self, scores: Floats, data: ArrayDataset) -> Floats:
        top = _top(data)
        reach = _OVERSHOOT * np.where(np.isfinite(top), top, np.fmax.reduce(scores, None))
        is_outside = (scores < 0) | (scores > top)
        is_near = is_outside & (scores >= -reach) & (scores <= top + reach)
        if "limits" in self.options.round:
            what = f"scores of '{data.name}' that lay just outside its scale to the scale's end"
            return self._noted(scores, np.where(is_near, scores.clip(0, top), scores), what)
        if is_outside.any() and is_near[is_outside].all() and (scores[is_outside] % 1 > 0).all():
            found = f"{scores[is_outside][0]:g} in '{data.name}' lies just outside the scale, as if read off a graph,"
            self._suggest("limits", f"{found} and was left as it is.", "moves such scores to the scale's end")
        return scores

    def _suggest(self, kind: str, found: str, effect: str) -> None:
        self._unasked.append(kind)
        self.notes.append(f"{found} 'round: {kind}' under 'data' {effect}.")

    def _noted(self, before: Floats, after: Floats, what: str) -> Floats:
        change = np.nan_to_num(np.abs(after - before))
        if change.any():
            most = change.argmax()
            self.notes.append(
                f"Rounded {np.count_nonzero(change):,} {what}; the largest change was from {before.flat[most]:g} to "
                f"{after.flat[most]:g}."
            )
        return after


def _top(data: ArrayDataset) -> Floats:
    """(J, 1) or (J, T). Scores of no stated scale that end near 100 are taken for percentages."""
    unstated = 100.0 if 99 < np.fmax.reduce(data.outcome, None) <= 100 * (1 + _OVERSHOOT) else np.inf
    scales = [own.scale for own in data.recordings]
    top = np.array([unstated if scale is None else _TOPS.get(scale, np.inf) for scale in scales])[:, None]
    if data.trials is None:
        return top
    are_successes = np.array([scale == "successes" for scale in scales])[:, None]
    return np.where(are_successes & np.isfinite(data.trials), data.trials, top)


def _nearly_whole(values: Floats) -> bool:
    off = np.abs(values - values.round())[values == values]
    return bool(len(off) and np.mean(off > 1e-9) > 0.5 and np.mean(off < _NEAR) > 0.9)


def _example(values: Floats) -> float:
    return float(values[np.abs(values - values.round()) > 1e-9][0])

"""Narrows an interval across cases to the effects that the exact additive method really accepts.

That method's distribution depends on which assignments tie, and so on δ. Without ties it accepts more, which gives
an interval that is never too short. Its ends are then tested in earnest, and moved inwards until one is accepted.
"""

from collections.abc import Callable

import numpy as np

from sced_randomization.intervals.stretches import Stretches
from scedcore import Bools, Floats

#: Whether the test accepts each of these effects.
Accepts = Callable[[Floats], Bools]

#: In ranges of the scores: a step to one side of a point, and a distance beyond which nothing changes.
BESIDE, FAR = 1e-7, 1e3
_MOST_POINTS = 200
_HALVINGS = 30


def outermost_accepted(candidates: Stretches, side: int, accepts: Accepts, unit: float) -> tuple[float, bool]:
    """The lower (−1) or upper (1) end, among the effects accepted without ties.

    Also says whether the end was found, or may be too far out.
    """

    def accepts_outwards(distances: Floats) -> Bools:
        is_accepted = candidates.hold(side * distances, BESIDE * unit / 2)
        if is_accepted.any():
            is_accepted[is_accepted] = accepts(side * distances[is_accepted])
        return is_accepted

    end, is_found = _greatest_accepted(side * np.concatenate(candidates), accepts_outwards, unit)
    return side * end, is_found


def _greatest_accepted(points: Floats, accepts: Accepts, unit: float) -> tuple[float, bool]:
    """From the δ at which a case's p changes. Each is tried, and so is a step to either side of it."""
    finite = points[np.isfinite(points)]
    far = np.abs(finite).max(initial=0) + FAR * unit
    points = np.unique(points.clip(-far, far))[::-1]
    points = points[np.diff(points, prepend=np.inf) < -BESIDE * unit]
    effects = (points[:_MOST_POINTS, None] + np.array([1, 0, -1]) * BESIDE * unit).ravel()
    done = 0
    while done < len(effects):
        # The end is usually among the first few, and each try is a whole test, so the batches grow slowly.
        is_accepted = accepts(effects[done : done + 1 + done // 4])
        if is_accepted.any():
            i, side = divmod(done + int(is_accepted.argmax()), 3)
            if points[i] == far:
                return np.inf, True
            return _bisected(points[i], points[i - 1], accepts) if side == 0 and i > 0 else points[i], True
        done += len(is_accepted)
    return (points[_MOST_POINTS - 1], False) if len(points) > _MOST_POINTS else (-np.inf, True)


def _bisected(inside: float, outside: float, accepts: Accepts) -> float:
    """The end lies between two points, where two other assignments change places."""
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if accepts(np.array([middle]))[0] else (inside, middle)
    return outside

"""What a file shows of how its scores were recorded. `sced init` writes that into the spec, and says so."""

import re

import numpy as np

from scedcore.model.arrays import Floats
from scedcore.model.dataset import ArrayDataset, Scale
from scedcore.reading.cells import key
from scedcore.reading.headings import usual_role
from scedcore.reading.recording import SPELLINGS

_PERCENTAGE = re.compile(r"%|percent|prozent|pourcent|porcent|\b(pct|perc)\b")
_PROPORTION = re.compile(r"proportion|\b(prop|share)\b")
_COUNT = re.compile(r"\b(number|n|times|events|errors)\b")
_FREQUENCY = re.compile(r"frequenc|\b(counts?|freq|episodes|incidents)\b")
_RATING = re.compile(r"\b(rating|likert|scale|vas|index|level|severity|intensity)\b")
#: Whole numbers that are no counts of events: marks, feelings, times, a stated range, or a questionnaire such as PHQ-9.
_NO_COUNT = re.compile(
    r"\b(scores?|tests?|quiz|exam|marks?|grades?|points|ratings?|rated|mood|anxiety|pain|stress|distress|depression"
    r"|fatigue|confidence|suds|hours?|min(ute)?s?|sec(ond)?s?|duration|latency)\b|\d ?(-|–|to) ?\d|[a-z]{3}-\d"
)
#: Also headings of a count, if it reaches 0.
_BEHAVIOUR = re.compile(r"\b(aggression|sib|self.injury|tantrums|outbursts|hits|disruptions|behaviou?rs?|responses)\b")
_HIGHEST_RATING = 10
#: A column of only these may as well describe the cases.
_VAGUE = {"up", "down", "higher", "lower", "more", "less", "+", "-", "other"}
#: With more trials, whole numbers fall on the steps of a percentage by chance.
_MOST_TRIALS = 40


def recording_columns(data: ArrayDataset) -> dict[str, str]:
    """The columns that say each series' direction, scale, trials or minutes, as `from_columns` takes them."""
    found: dict[str, str] = {}
    for name, column in data.columns.items():
        if column.dtype.kind == "f":
            role = "trials" if key(name) == "intervals" else usual_role(name)
            least = np.fmin.reduce(np.where(data.observed[0], column, np.nan), 1)
            if role in ("trials", "minutes") and np.fmin.reduce(least) >= 1 and (role == "trials" or all(least >= 1)):
                found.setdefault(role, name)
            continue
        by_case = [{key(value) for value in set(own) if value is not None} for own in column]
        values: set[str] = set().union(*by_case)
        for fact, spellings in SPELLINGS.items():
            if values - _VAGUE and values <= spellings.keys() and max(map(len, by_case)) == 1:
                found.setdefault(fact, name)
    return found


def apparent_scale(data: ArrayDataset) -> Scale | None:
    scores, heading = np.unique(data.outcome[data.observed]), data.name.casefold().replace("_", " ")
    if len(scores) < 3 or scores[0] < 0 or _RATING.search(heading):
        return None
    if _PERCENTAGE.search(heading) or _PROPORTION.search(heading):
        return "proportion" if scores[-1] <= 1 else "percentage" if scores[-1] <= 100 else None
    are_whole = bool((scores % 1 == 0).all())
    if are_whole and data.trials is not None and (data.outcome <= data.trials)[data.observed].all():
        return "successes"
    if _NO_COUNT.search(heading) and not _FREQUENCY.search(heading):
        return None
    if are_whole and (_FREQUENCY.search(heading) or _COUNT.search(heading)):
        return "count"
    if 30 < scores[-1] <= 100 and len(scores) > 5 and _are_shares_of_trials(scores):
        return "percentage"
    if not are_whole or scores[-1] == 100:
        return None
    if scores[-1] <= _HIGHEST_RATING:  # As a rating from 1 to 7 or from 0 to 10 is, so it takes both signs of a count.
        return "count" if scores[0] == 0 and (_BEHAVIOUR.search(heading) or _spread_grows_with_level(data)) else None
    return "count" if scores[0] == 0 or _spread_grows_with_level(data) else None


def _are_shares_of_trials(percentages: Floats) -> bool:
    """As 0, 8, 17 and 25 are of 12 trials, to within their own rounding."""
    trials = np.arange(2, _MOST_TRIALS + 1)[:, None]
    misses = np.abs(percentages - 100 * np.round(percentages * trials / 100) / trials)
    rounding = 0.5 if (percentages % 1 == 0).all() else 0.05
    by_chance = np.minimum(2 * rounding * trials[:, 0] / 100, 1) ** len(percentages)
    return bool(((misses <= rounding + 1e-9).all(1) & (by_chance < 1e-4)).any())


def _spread_grows_with_level(data: ArrayDataset) -> bool:
    """Over the phases, as it does for counts: a slope of log variance on log mean that is two SEs above 0."""
    measured = data.observed[0]
    scores, case = data.outcome[0, measured], np.nonzero(measured)[0]
    phase = np.unique(case * len(data.labels) + data.condition[0, measured], return_inverse=True)[1]
    sizes = np.bincount(phase)
    means = np.bincount(phase, scores) / sizes
    squares = np.bincount(phase, (scores - means[phase]) ** 2)
    usable = (sizes > 2) & (squares > 0)
    if usable.sum() < 4:
        return False
    # The log of a sample variance has a variance of about 2 / df.
    df = sizes[usable] - 1
    level = np.log(means[usable]) - np.average(np.log(means[usable]), weights=df)
    return bool(df @ (level * np.log(squares[usable] / df)) > 2 * np.sqrt(2 * df @ level**2))

"""Given the phase column: which column is the time, and which columns tell one series from another."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import attrs
import numpy as np

from scedcore.model.arrays import Bools, Floats, Ints
from scedcore.reading.cells import key
from scedcore.reading.guess.columns import Profile, count, determines, groups
from scedcore.reading.ordering import restarts_in_each_phase

#: The headings of columns that name series, and of those that may.
NAMES, MAY_NAME = ("case", "measure"), ("group", "tier")
_MOST_NAMING, _MOST_TRIED = 4, 10


@attrs.frozen(eq=False)
class Arrangement:
    """One way to cut a table's rows into series."""

    phase: Profile
    #: None where the order of the rows is the time.
    session: Profile | None
    naming: tuple[Profile, ...]
    #: A column that could name series too, or in place of these. The user must say.
    doubtful: Profile | None = None
    rival: tuple[Profile, ...] | None = None

    @cached_property
    def codes(self) -> Ints:
        """Each row's series."""
        return groups(self.naming, len(self.phase.codes))

    @cached_property
    def times(self) -> Floats:
        times = None if self.session is None else self.session.times
        return np.arange(len(self.codes), dtype=float) if times is None else times

    @cached_property
    def order(self) -> Ints:
        """The rows that have a phase, series by series and in time order."""
        order = np.lexsort((self.times, self.codes))
        return order[self.phase.given[order]]

    def changes(self, column: Profile) -> Bools:
        """Where, in that order, the column changes within a series."""
        return (np.diff(column.codes[self.order]) != 0) & (np.diff(self.codes[self.order]) == 0)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @cached_property
    def conditions(self) -> Ints:
        """How many each series has."""
        pairs = groups([self.codes, self.phase], len(self.codes))[self.order]
        return np.bincount(self.codes[self.order][np.unique(pairs, return_index=True)[1]], minlength=len(self.sizes))

    @property
    def is_plausible(self) -> bool:
        """Most series have several sessions in several conditions."""
        return bool(np.median(self.sizes) >= 3 and np.average(self.conditions > 1, weights=self.sizes) > 0.6)

    @property
    def returns(self) -> int:
        """How often a series comes back to a condition."""
        return int(self.changes(self.phase).sum() - np.maximum(self.conditions - 1, 0).sum())

    @property
    def is_in_blocks(self) -> bool:
        """Each series' rows stand together in the file."""
        return bool(np.count_nonzero(np.diff(self.codes)) == len(self.sizes) - 1)

    def split_by(self, column: Profile) -> "Arrangement":
        return attrs.evolve(self, naming=(*self.naming, column))


def find_series(
    phase: Profile,
    columns: Sequence[Profile],
    sessions: Sequence[Profile] | None,
    naming: Sequence[Profile],
    *,
    may_add: bool,
    has_scores: bool,
) -> Arrangement:
    """The time and the naming columns that go best with this phase.

    `sessions` (one column, or none) and `naming` are what the user has said, and `may_add` allows more naming columns.
    `has_scores` is whether the outcome is known, and so is not among the `columns`.
    """
    free = [column for column in columns if column is not phase and column not in naming]
    # A column that follows the phases, such as their number, cannot name series that run through them.
    labels = [one for one in free if one.is_label and not determines(one, phase) and not determines(phase, one)]
    labels = [one for one in labels if one.hint != "outcome" and one.dates is None] if may_add else []
    labels = sorted(labels, key=lambda one: (one.hint not in NAMES, one.hint not in MAY_NAME, not one.is_text))
    candidates = _session_candidates(free, has_scores) if sessions is None else sessions
    found = None
    for slack in (0, 1 + len(phase.codes) // 50):  # With slack, the reader will name the rows that repeat a session.
        for session in candidates:
            # Sessions and numbered cases make rows unique either way round. The right way gives the fewer series.
            if found is None or (found.session and not found.session.hint and session in found.naming):
                base = Arrangement(phase, session, tuple(naming))
                other = _with_unique_sessions(base, labels[:_MOST_TRIED], slack, trusted=sessions is not None)
                found = other if other and (found is None or len(other.sizes) < len(found.sizes)) else found
    if found is None:
        found = _without_unique_sessions(
            Arrangement(phase, None, tuple(naming)), labels, candidates, sessions is not None
        )
    found = _split_further(found, [one for one in labels if one is not found.session])
    counts_through_cases = found.session and _numbers_rows(found.session) and found.naming and found.is_in_blocks
    return attrs.evolve(found, session=None) if counts_through_cases and sessions is None else found


def _session_candidates(columns: Sequence[Profile], has_scores: bool) -> list[Profile]:
    """The likeliest first. The last column of numbers is left for the scores."""
    numeric = [] if has_scores else [column for column in columns if not column.is_text]
    able = [one for one in columns if one.times is not None and one.hint in (None, "session") and numeric != [one]]
    return sorted(
        able,
        key=lambda one: (not key(one.heading).startswith("session"), not one.hint, _numbers_rows(one), one.is_text),
    )


def _numbers_rows(column: Profile) -> bool:
    return not column.hint and column.numbers is not None and bool((np.diff(column.numbers) == 1).all())


def _with_unique_sessions(
    base: Arrangement, labels: Sequence[Profile], slack: int, *, trusted: bool
) -> Arrangement | None:
    """With the naming columns that make the fewest series in which no session repeats."""
    rows, fitting = len(base.codes), list[Arrangement]()
    labels = [one for one in labels if one is not base.session]
    for size in range(_MOST_NAMING + 1):
        for chosen in combinations(labels, size):
            if any(set(one.naming) <= {*base.naming, *chosen} for one in fitting):
                continue
            series = attrs.evolve(base, naming=(*base.naming, *chosen))
            if rows - count(series.codes, series.times) <= slack and _holds_up(series, chosen, trusted):
                fitting.append(series)
        if fitting:
            break
    if not fitting:
        return None
    fitting.sort(key=lambda one: (len(one.sizes), -sum(column.hint is not None for column in one.naming)))
    best = fitting[0]
    rivals = [one for one in fitting if len(one.sizes) == len(best.sizes) and not determines(one.codes, best.codes)]
    is_settled = not rivals or all(column.hint for column in best.naming)
    return best if is_settled else attrs.evolve(best, rival=rivals[0].naming)


def _holds_up(series: Arrangement, chosen: Sequence[Profile], trusted: bool) -> bool:
    """Any column of scores makes rows unique with some other, so the series must also look like series."""
    if not series.is_plausible and not all(column.hint for column in chosen):
        return False
    return trusted or (series.session is not None and _tells_time(series.session, series))


def _tells_time(session: Profile, series: Arrangement) -> bool:
    """Sessions go up in steps that are mostly alike, or fill their range. Scores do neither."""
    if session.hint == "session" or session.is_text:
        return True
    within = np.diff(series.codes[series.order]) == 0
    steps = np.diff(series.times[series.order])[within]
    as_typed = np.argsort(series.codes, kind="stable")
    rising = np.mean(np.diff(series.times[as_typed])[np.diff(series.codes[as_typed]) == 0] > 0)
    if not len(steps) or not (session.is_whole or np.median(steps) == 1):
        return False
    is_even = np.mean(steps == np.median(steps)) > 0.6
    starts_at_one = np.nanmin(series.times) <= 1
    if rising > 0.9:
        return bool(is_even or starts_at_one)
    is_shared = 1.5 * count(series.times) < len(series.codes) and starts_at_one
    return bool(is_even and (is_shared or steps.max() == 1))


def _without_unique_sessions(
    base: Arrangement, labels: Sequence[Profile], candidates: Sequence[Profile], is_given: bool
) -> Arrangement:
    """Numbers that begin again in each phase give way to the rows' order. The reader asks about any other repeats."""
    series = _split_further(base, [one for one in labels if one.hint != "session"])
    for session in candidates:
        assert session.times is not None
        if not is_given and restarts_in_each_phase(series.codes, series.phase.codes, session.times):
            return series
    for session in candidates:
        timed = attrs.evolve(series, session=session)
        one_condition_each = count(timed.codes, timed.times, timed.phase) == count(timed.codes, timed.times)
        never_falls = (np.diff(timed.times)[np.diff(timed.codes) == 0] >= 0).all()
        rows = np.bincount(groups([timed.codes, timed.times], len(timed.codes)))
        counts_up = never_falls and one_condition_each and np.mean(rows > 1) > 0.8 and count(timed.times) > 4
        if is_given or session.hint or session.dates is not None or counts_up:
            return timed
    return series


def _split_further(series: Arrangement, labels: Sequence[Profile]) -> Arrangement:
    """Adds the columns that name series although no session repeats without them, as when tiers share a numbering."""
    for column in labels:
        finer = series.split_by(column)
        if len(finer.sizes) == len(series.sizes):
            continue
        if column.hint in NAMES and np.median(finer.sizes) > 1:
            series = finer
        elif finer.is_plausible and finer.conditions.min() > (0 if column.is_text else 1):
            verdict = _names_series(series, finer, column)
            if verdict:
                series = finer
            elif verdict is None and series.doubtful is None:
                series = attrs.evolve(series, doubtful=column)
    return _without_redundant(series)


def _names_series(whole: Arrangement, finer: Arrangement, column: Profile) -> bool | None:
    """None where the structure cannot tell."""
    stretches = int(whole.changes(column).sum()) + len(whole.sizes)
    takes_turns = stretches > 2 * len(finer.sizes)
    tidier = finer.changes(finer.phase).sum() < whole.changes(whole.phase).sum() and finer.returns < whole.returns
    if takes_turns:
        if not column.is_text and column.hint is None and finer.sizes.max() > 2 * finer.sizes.min():
            return False
        is_tiers = tidier and (finer.returns == 0 or column.hint in MAY_NAME)
        return True if is_tiers else None if column.hint in (*MAY_NAME, "phase") else False
    if stretches > len(finer.sizes) or column.hint in ("phase", "stage", "session", "criterion"):
        return False
    # One stretch after another, each with its own phases: cases, or the pairs of a reversal design.
    if not tidier:
        return None if column.hint in MAY_NAME else False
    untimed = whole.session is None or _numbers_rows(whole.session)
    return True if untimed and (column.hint in MAY_NAME or (column.is_text and not whole.naming)) else None


def _without_redundant(series: Arrangement) -> Arrangement:
    for column in reversed(series.naming):
        fewer = attrs.evolve(series, naming=tuple(one for one in series.naming if one is not column))
        if column.hint not in NAMES and len(fewer.sizes) == len(series.sizes):
            series = fewer
    return series

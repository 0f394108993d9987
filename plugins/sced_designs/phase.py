"""AB, ABAB, ABC and other sequences of phases, in which the changes of phase are drawn."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import permutations

import attrs
import numpy as np

from sced_designs.cuts import cuts
from sced_designs.frame import Frame, codes_of_letters, codes_of_names, letters, require_names, with_follow_up
from sced_designs.starts import Starts, for_each_case, listing, listings, require_distinct, start_schedules
from scedcore import (
    Assignments,
    Bools,
    Conditions,
    Dataset,
    Drawn,
    InputError,
    Layout,
    Schedules,
    counted,
    listed,
    option,
)

_MOST_IN_RANDOM_ORDER = 5


@attrs.frozen(kw_only=True)
class Phase:
    """AB, ABAB, ABC, ABAC and the like. Each case's changes of phase are drawn on their own."""

    alternating = False
    examples = (
        {"sequence": "AB"},
        {"sequence": "ABAB", "min_length": 2},
        {"starts": (3, 5, 6)},
        {"sequence": "ABAC", "min_length": 2, "follow_up_sessions": 1},
        {"sequence": "ABC", "min_length": 2, "random_order": True},
        {"sequence": "ABA", "changes": ((3, 4), (6, 7, 8))},
    )

    starts: Starts | None = option(
        None, help="For AB: the sessions in which treatment could start. One list, or a list for each case."
    )
    changes: tuple[tuple[float, ...], ...] | None = option(
        None, help="For each change of phase, the sessions in which the new phase could begin."
    )
    min_length: int | None = option(
        attrs.Factory(lambda self: 3 if self.starts is None and self.changes is None else None, takes_self=True),
        minimum=1,
        help="The fewest rows in a phase, blank ones included. 3 unless `starts` or `changes` is given.",
    )
    sequence: str | None = option(
        None,
        help="The order of the phases whose changes are drawn, such as ABAB or ABAC. By default each case's own. "
        "A later phase of another condition is a follow-up, which was not drawn.",
    )
    conditions: tuple[str, ...] | None = option(
        None, help="The names of A, B, C and so on. By default A is the baseline, and the rest follow as they appear."
    )
    random_order: bool = option(False, help="Which condition is A, B and so on is drawn too, for each case.")
    follow_up_sessions: int = option(0, minimum=0, help="Before there are data: the sessions of a closing follow-up.")

    def __attrs_post_init__(self) -> None:
        if self.starts is not None and (self.min_length is not None or self.changes is not None):
            raise InputError("give either 'starts', or 'min_length' and 'changes'.", option="min_length")
        if self.starts is None and self.min_length is None and self.changes is None:
            raise InputError("give either 'starts' or 'min_length'.", option="min_length")
        if self.sequence is not None:
            used = sorted(set(self.sequence.upper()))
            if re.search(r"(.)\1", self.sequence.upper()) or len(used) < 2 or tuple(used) != letters(len(used)):
                message = "'sequence' must alternate between the letters from A on, as in AB, ABAB or ABAC."
                raise InputError(message, option="sequence")
        if self.starts is not None and ((self.sequence or "AB").upper() != "AB" or self.random_order):
            raise InputError("'starts' is for AB designs. Use 'min_length' or 'changes' for others.", option="starts")
        if self.conditions is not None:
            require_names(self.conditions, self._conditions)
        for window in self.changes or ():
            require_distinct(window, "changes")

    @property
    def procedure(self) -> str:
        name = f"an {self.sequence.upper()} design" if self.sequence and self.sequence[0] in "Aa" else "a phase design"
        if self.conditions:
            name += f" ({listed(self.conditions)})"
        if self.starts is not None:
            return "an AB design in which each case's start of treatment is drawn at random from listed sessions"
        what = "order of conditions and changes of phase are" if self.random_order else "changes of phase are"
        limit = f", with at least {counted(self.min_length, 'session')} in each phase" if self.min_length else ""
        source = " from listed sessions" if self.changes else ""
        return f"{name} in which each case's {what} drawn at random{source}{limit}"

    def assignments(self, layout: Layout, observed: Bools | None) -> Assignments:
        if observed is None or (self._conditions or 2) > 2:
            names = self.conditions or letters(self._conditions or 2)
            return with_follow_up(layout, names, self.follow_up_sessions, partial(self._drawn, observed=None))
        if layout.breaks is not None and self.starts is None:
            raise InputError(_interrupted(layout.cases[layout.breaks.any(1).argmax()]))
        return self._drawn(layout, [own[:rows] for own, rows in zip(observed, layout.lengths, strict=True)])

    def as_drawn(self, data: Dataset) -> Drawn | None:
        conditions = self._conditions or len(self.conditions or data.labels)
        if conditions == 2 and self.conditions is None:
            return None
        if self._conditions:
            codes = codes_of_letters(conditions, self.conditions, data)
        else:
            codes = codes_of_names(self.conditions or data.labels, data)
        frame = Frame.observed(data, codes)
        stretches = np.diff(frame.drawn, prepend=False, append=False).sum(1) // 2
        if stretches.max() > 1:
            raise InputError(_interrupted(data.layout.cases[stretches.argmax()]))
        own = self._drawn(frame.drawn_layout(), list(map(frame.own_conditions, range(len(stretches)))), conditions)
        rule = own.rule if self.sequence is None else f"{own.rule}, where {_legend(frame)}"
        return Drawn(data, frame.assignments(own.cases, rule))

    @property
    def _conditions(self) -> int | None:
        """How many conditions the options speak of."""
        return 2 if self.starts is not None else len(set(self.sequence.upper())) if self.sequence else None

    def _drawn(self, layout: Layout, observed: Sequence[Conditions] | None, conditions: int = 2) -> Assignments:
        if self.starts is not None:
            starts = for_each_case(self.starts, layout)
            return Assignments(layout, start_schedules(layout, starts), f"AB, with starts {listings(starts, layout)}")
        if self.sequence is not None:
            sequences = [tuple(ord(letter) - ord("A") for letter in self.sequence.upper())] * len(layout.cases)
        elif observed is not None:
            sequences = [tuple(own[np.append(True, own[1:] != own[:-1])].astype(int).tolist()) for own in observed]
        else:
            raise InputError("there are no data to read the phases from. Add 'sequence', such as AB or ABAB.")
        conditions = self._conditions or conditions
        orders = [_in_every_order(own) if self.random_order else (own,) for own in sequences]
        rule = f"{self.sequence or 'phases'}{' in a drawn order' if self.random_order else ''}"
        rule += limits_text(self.min_length, self.changes)
        return Assignments(layout, cuts_of_cases(layout, conditions, orders, self.min_length, self.changes), rule)


def cuts_of_cases(
    layout: Layout,
    conditions: int,
    orders: Sequence[tuple[tuple[int, ...], ...]],
    min_length: int | None,
    changes: Sequence[Sequence[float]] | None,
) -> tuple[Schedules, ...]:
    """Each case's schedules, from the sequences of conditions that are open to it."""
    shared: dict[object, Schedules] = {}
    cases = []
    for name, session, rows, own in zip(layout.cases, layout.session, layout.lengths.tolist(), orders, strict=True):
        phases, windows = len(own[0]), None
        if rows < phases * (min_length or 1):
            raise InputError(f"case {name} has {rows} rows, too few for {phases} phases with min_length {min_length}.")
        if changes is not None:
            if len(changes) != phases - 1:
                raise InputError(f"case {name} has {phases - 1} changes of phase, and 'changes' lists {len(changes)}.")
            if missing := [one for window in changes for one in window if one not in session[1:rows]]:
                raise InputError(
                    f"no phase of case {name} could begin in session {missing[0]:g}. Correct 'changes', or add blank "
                    "rows for the sessions that were missed.",
                    code="start_outside",
                )
            windows = tuple(frozenset(session.searchsorted(window).tolist()) for window in changes)
        key = rows, conditions, own, min_length or 1, windows
        if key not in shared:
            shared[key] = cuts(*key)
        if not shared[key].count:
            raise InputError(f"'changes' leaves no way to place the phases of case {name}.")
        cases.append(shared[key])
    return tuple(cases)


def limits_text(min_length: int | None, changes: Sequence[Sequence[float]] | None) -> str:
    limits = [f"at least {counted(min_length, 'row')} a phase (min_length)"] if min_length else []
    if changes is not None:
        limits.append(f"changes in {', '.join(map(listing, changes))}")
    return f" with {' and '.join(limits)}"


def _in_every_order(sequence: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
    codes = sorted(set(sequence))
    if len(codes) > _MOST_IN_RANDOM_ORDER:
        raise InputError(f"'random_order' takes {_MOST_IN_RANDOM_ORDER} conditions at most. Use a crossover design.")
    return tuple(sorted(tuple(order[codes.index(code)] for code in sequence) for order in permutations(codes)))


def _legend(frame: Frame) -> str:
    names = (frame.labels[code] for code in frame.codes)
    return listed(f"{letter} is {name}" for letter, name in zip(letters(len(frame.codes)), names, strict=True))


def _interrupted(case: str) -> str:
    return (
        f"case {case} has a left-out condition between its phases, so the data do not show which changes could have "
        "been drawn. Give the whole 'sequence', such as ABCA, or 'starts', or a custom design."
    )

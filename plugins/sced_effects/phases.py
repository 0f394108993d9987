"""Phases by name: A1, B1, A2 and so on, where A is the baseline condition, and B and C are the others."""

from collections.abc import Iterator
from string import ascii_uppercase
from typing import NamedTuple, Self

import attrs
import numpy as np

from scedcore import Bools, Dataset, Ints, listed


class DescribedPhase(NamedTuple):
    #: Counts the phases of its condition from 1. It is 0 for sessions that are pooled, as those that take turns are.
    number: int
    condition: int


@attrs.frozen(eq=False)
class Phases:
    #: (R, J, T). Each row's phase, as number × conditions + condition; −1 in padding.
    code: Ints
    letters: list[str]
    #: (J, T). Rows that follow a left-out condition, and so share no phase line with the row before.
    apart: Bools | None

    @classmethod
    def of(cls, data: Dataset, pooled: Bools | None = None) -> Self:
        """The `pooled` rows, (R, J, T), have their conditions in place of phases."""
        conditions = len(data.labels)
        counted = np.ones(data.outcome.shape, bool) if pooled is None else ~pooled
        begins = counted & ((np.diff(data.phase, prepend=-1) > 0) | (np.diff(counted, prepend=False)))
        number = np.zeros(data.outcome.shape, np.int64)
        for condition in range(conditions):
            own = counted & (data.condition == condition)
            number += own * (begins & own).cumsum(-1)
        apart = data.layout.breaks if data.layout.stage_names is None else None
        return cls(np.where(data.layout.present, conditions * number + data.condition, -1), letters(data), apart)

    def rows(self, phase: DescribedPhase) -> Bools:
        return self.code == phase.number * len(self.letters) + phase.condition

    def found(self) -> list[DescribedPhase]:
        """Every phase in the batch."""
        return [self._phase(code) for code in np.flatnonzero(np.bincount(self.code.ravel() + 1)[1:]).tolist()]

    def changes(self) -> Iterator[tuple[DescribedPhase, DescribedPhase, Bools]]:
        """Each change of condition in the batch: the phases before and after it, and the (R, J) cases that have it.

        Two pooled conditions make one pair, however often they change.
        """
        conditions = len(self.letters)
        before, after = self.code[..., :-1], self.code[..., 1:]
        are_pooled = (before < conditions) & (after < conditions)
        changed = (after >= 0) & ((before - after) % conditions != 0)
        changed &= are_pooled | ((before >= conditions) & (after >= conditions))
        if self.apart is not None:
            changed &= are_pooled | ~self.apart[:, 1:]
        replicate, case, _ = np.nonzero(changed)
        pairs = np.stack([before[changed], after[changed]])
        pairs = np.where(are_pooled[changed], np.sort(pairs, axis=0), pairs)
        base = int(self.code.max()) + 1
        keys = pairs[0] * base + pairs[1]
        for key in np.unique(keys).tolist():
            has = np.zeros(self.code.shape[:2], bool)
            has[replicate[keys == key], case[keys == key]] = True
            yield self._phase(key // base), self._phase(key % base), has

    def name(self, *phases: DescribedPhase) -> str:
        """As in "A1", or "A1-B1" for a pair."""
        return "-".join(f"{self.letters[one.condition]}{one.number or ''}" for one in phases)

    def _phase(self, code: int) -> DescribedPhase:
        return DescribedPhase(*divmod(code, len(self.letters)))


def letters(data: Dataset) -> list[str]:
    """Each condition's letter. Three or more conditions that are called by letters keep their own."""
    if len(data.labels) > 2 and all(len(label) == 1 and label.isalpha() for label in data.labels):
        return list(data.labels)
    return [ascii_uppercase[i % 26] * (1 + i // 26) for i in range(len(data.labels))]


def legend(data: Dataset) -> str:
    meanings = [f"{letter} is '{label}'" for letter, label in zip(letters(data), data.labels, strict=True)]
    first = letters(data)[0]
    return f"In the terms, {listed([*meanings, f'{first}2 is the second phase of {first}'], len(meanings) + 1)}."


def taking_turns(data: Dataset) -> Bools:
    """(R, J, T). The rows of the stages in which conditions alternate."""
    rows = np.zeros(data.outcome.shape, bool)
    may_alternate = data.alternates.any(1) | (data.layout.stage_names is not None)
    for replicate in np.flatnonzero(may_alternate).tolist():
        for j, stages in enumerate(data.stages(replicate)):
            for stage in stages:
                rows[replicate, j, stage.rows] = stage.alternating
    return rows


def sizes(data: Dataset, counted: Bools | bool = True) -> Ints:
    """(R, J, P). The counted rows in each of a case's phases, in order of time; 0 after its last."""
    replicates, cases, _ = data.outcome.shape
    most = data.phase.max() + 1
    slot = np.arange(replicates * cases).reshape(replicates, cases, 1) * most + data.phase
    counts = np.bincount(slot[(data.phase >= 0) & counted], minlength=replicates * cases * most)
    return counts.reshape(replicates, cases, most)

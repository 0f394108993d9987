"""The parts of a spec."""

import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from scedcore.contracts.protocols import Design, Test
from scedcore.model.errors import InputError, Problems
from scedcore.model.layout import Layout
from scedcore.options import document
from scedcore.options.convert import build, convert, select
from scedcore.options.document import Entries, place_of
from scedcore.options.fields import option
from scedcore.options.plain import name_of, to_plain
from scedcore.reading.cells import key
from scedcore.reading.options import DataOptions
from scedcore.spec.graph import GraphOptions

#: The largest study that is planned or simulated, as cases × sessions.
MAX_CELLS = 1_000_000
#: A path to a YAML file, or the same content as Python values.
SpecSource = str | os.PathLike[str] | Mapping[str, Any]


@attrs.frozen(kw_only=True)
class Spec:
    """The top level of a spec."""

    format: Literal[1] = option(1, help="The version of the spec format.")
    title: str | None = option(None, help="Heads the output.")
    seed: int | None = option(
        None, minimum=0, help="Fixes every random draw. The seed used is always recorded in the result."
    )
    alpha: float = option(0.05, above=0, below=1, help="The significance level; intervals have level 1 − alpha.")
    correction: Literal["bonferroni", "holm", "sidak", "fdr_bh", "fdr_by"] | None = option(
        None, help="Adjusts each test's p-values across the outcomes and the contrasts, into `p_adjusted`."
    )
    data: DataOptions | None = option(None, help="The study's measurements.")
    contrasts: tuple[tuple[tuple[str, ...], ...], ...] = option(
        (),
        help="The pairs of conditions to compare, the reference first, as in `[[A, B], [B, C]]`. A list in place of "
        "a label merges conditions. By default, each other condition against the baseline.",
    )
    design: Any = option(None, help="How conditions were drawn: a `type` and its options.")
    analyses: Any = option(
        None,
        help="A list of methods, each with its options. Each may have a `name`; `for_each: COLUMN` to run it "
        "apart for each value of a column, such as the study; and `for_outcomes: [NAME]` to run it on those alone.",
    )
    graph: GraphOptions = option(GraphOptions(), help="How the data are drawn.")
    simulate: Any = option(None, help="In place of `data`: the studies to simulate.")

    def __attrs_post_init__(self) -> None:
        require_usual_alpha(self.alpha)
        for pair in self.pairs:
            labels = [{key(label) for label in side} for side in pair]
            if len(pair) != 2 or not all(labels) or labels[0] & labels[1]:
                message = "each of the 'contrasts' needs two different conditions, as in 'contrasts: [[A, B], [A, C]]'."
                raise InputError(message, option="contrasts")
        if len({key(repr(pair)) for pair in self.pairs}) < len(self.pairs):
            raise InputError("'contrasts' lists a pair twice. Keep one.", option="contrasts")
        if self.contrasts and self.data and self.data.treatment:
            raise InputError("give 'contrasts' or the data's 'treatment', not both.", option="contrasts")

    @property
    def pairs(self) -> tuple[Any, ...]:
        """The contrasts. `[A, B]` is short for `[[A, B]]`."""
        is_flat = list(map(len, self.contrasts)) == [1, 1]
        return (self.contrasts[0] + self.contrasts[1],) if is_flat else self.contrasts


def require_usual_alpha(alpha: float) -> None:
    if alpha > 0.5:
        raise InputError(
            f"'alpha' is the significance level, and {alpha:g} would give {100 * (1 - alpha):g}% intervals. "
            f"For {100 * alpha:g}% intervals, write 'alpha: {1 - alpha:g}'.",
            option="alpha",
        )


@attrs.frozen(kw_only=True)
class StudySize:
    """Keys that every design takes, for `sced design` before there are data."""

    cases: int | tuple[str, ...] | None = option(
        None, minimum=1, maximum=10_000, help="The number of cases, or their names."
    )
    sessions: int | tuple[int, ...] | None = option(
        None, minimum=2, maximum=10_000, help="The number of sessions, or a number for each case."
    )

    def layout(self) -> Layout:
        if self.cases is None or self.sessions is None:
            raise InputError("without 'data', the design needs 'cases' and 'sessions', as in 'cases: 4'.")
        names = None if isinstance(self.cases, int) else self.cases
        if names and len(set(names)) < len(names):
            raise InputError("two of the design's 'cases' have the same name.")
        count = self.cases if isinstance(self.cases, int) else len(self.cases)
        lengths = [self.sessions] * count if isinstance(self.sessions, int) else self.sessions
        if not count or len(lengths) != count:
            raise InputError(f"'sessions' lists {len(lengths)} numbers for {count} cases.")
        if count * max(lengths) > MAX_CELLS:
            raise InputError(f"'cases' × 'sessions' may be {MAX_CELLS:,} at most.")
        return Layout.of([range(1, length + 1) for length in lengths], names)

    def require(self, *layouts: Layout) -> None:
        """Refuse data of another size than planned, under all of their conditions and under the two compared."""
        planned, layout = len(self.cases) if isinstance(self.cases, tuple) else self.cases, layouts[0]
        if planned not in (None, *(len(one.cases) for one in layouts)):
            raise InputError(f"the design has {planned} 'cases', but the data have {len(layout.cases)}.")
        if self.sessions is not None and not any(np.array_equiv(self.sessions, one.lengths) for one in layouts):
            raise InputError(
                f"the design has {self.sessions} 'sessions', but the cases have {layout.lengths.tolist()} rows. "
                "Keep a row with a blank outcome for each missed session."
            )


@attrs.frozen(kw_only=True)
class AnalysisKeys:
    """The keys that an analysis may have besides its method's options."""

    name: str | None = option(None, help="Tells this analysis from another by the same method.")
    for_each: str | None = option(None, help="A column, such as the study. Each of its values is analysed apart.")
    for_outcomes: tuple[str, ...] = option((), help="The outcomes to analyse in this way. By default, all.")


ANALYSIS_KEYS = tuple(attrs.fields_dict(AnalysisKeys))


@attrs.frozen
class Analysis:
    name: str
    method: Test
    place: str | None = None
    for_each: str | None = None
    for_outcomes: tuple[str, ...] = ()

    def covers(self, outcome: str) -> bool:
        return not self.for_outcomes or key(outcome) in map(key, self.for_outcomes)


@attrs.frozen
class LoadedSpec:
    """A spec with its components loaded."""

    spec: Spec
    design: Design | None
    size: StudySize
    analyses: tuple[Analysis, ...]
    seed: int
    #: The spec as the user gave it.
    source: str | Mapping[str, Any]
    path: Path | None

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    @property
    def place(self) -> str | None:
        return str(self.path) if self.path else None

    @property
    def text(self) -> str:
        return self.source if isinstance(self.source, str) else json.dumps(to_plain(self.source), default=str)

    def require_analyses(self) -> None:
        if not self.analyses:
            raise InputError("the spec has no 'analyses'. Add a list of methods; 'sced plugins' shows them.")


def load(source: SpecSource) -> LoadedSpec:
    """Check a spec, and load its components. A refusal holds all of the problems that were found."""
    path = None if isinstance(source, Mapping) else Path(source).expanduser()
    given = source if isinstance(source, Mapping) else document.read_text(Path(source).expanduser())
    tree = document.parse(given, str(path)) if isinstance(given, str) else given
    if not isinstance(tree, Mapping):
        raise InputError("a spec must hold keys with values, as in 'key: value'.", place=place_of(tree))
    problems, design, size = Problems(), None, StudySize()
    with problems.gathering():
        spec: Spec = build(Spec, tree, place_of(tree))
    if _is_given(tree.get("design")):
        sizes, rest = split_off(tree["design"], ("cases", "sessions"))
        with problems.gathering():
            design = select(rest, ["design"], "design")
        with problems.gathering():
            size = build(StudySize, sizes, place_of(tree["design"]))
    analyses = _analyses(tree.get("analyses"), problems)
    problems.refuse()
    seed = secrets.randbits(32) if spec.seed is None else spec.seed
    return LoadedSpec(spec, design, size, analyses, seed, given, path)


def _is_given(value: Any) -> bool:
    return value is not None and not getattr(value, "is_null", False)


def split_off(value: Any, keys: tuple[str, ...]) -> tuple[dict[str, Any], Any]:
    """The core's own keys of a component's mapping, and the rest."""
    if not isinstance(value, Mapping):
        return {}, value
    rest = Entries({name: item for name, item in value.items() if name not in keys})
    rest.place = place_of(value) or ""
    return {name: value[name] for name in keys if name in value}, rest


def _analyses(listed: Any, problems: Problems) -> tuple[Analysis, ...]:
    analyses: dict[str, Analysis] = {}
    for item in convert(listed, tuple[Any, ...], "analyses") if _is_given(listed) else ():
        with problems.gathering():
            own, rest = split_off(item, ANALYSIS_KEYS)
            method, keys = select(rest, ["method"], "analyses"), build(AnalysisKeys, own, place_of(item))
            name = keys.name or name_of(method)
            if name in analyses:
                raise InputError(f"two analyses are called '{name}'. Give each its own 'name'.", place=place_of(item))
            analyses[name] = Analysis(name, method, place_of(item), keys.for_each, keys.for_outcomes)
    return tuple(analyses.values())

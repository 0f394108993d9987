"""Before any analysis: how to read a file, and what suits the study in it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from scedcore.engine.data import read_data
from scedcore.engine.starter import read_unaided
from scedcore.engine.starter.advice import Advice, ApparentDesign, advised_analyses, apparent_design
from scedcore.model.errors import Fix
from scedcore.spec.model import SpecSource, load


@attrs.frozen
class Recommendation:
    """What suits a study, judged from its data and from what its spec says of them."""

    #: What was read, as under "data" in the results' JSON.
    read: dict[str, Any]
    #: What the phases look like: "ab", "staggered", "reversal" or "alternating".
    design: ApparentDesign
    #: Each has its `method`, `options` and `reason`. One that `needs` "improvement" or "design" cannot run yet.
    analyses: list[Advice]
    #: How to round the numbers that look read off a graph, if any do.
    rounding: Fix | None = None


def guess_spec(file: str | os.PathLike[str], given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A spec's `data` for a file or a folder of studies, as `sced init` works it out, with `contrasts` if need be.

    `given` holds the keys of `data` that are already settled. Where two readings fit, the `InputError` has a fix
    for each: add the chosen one's `changes` to `given`, and call again.
    """
    start = read_unaided(Path(file), given or {})
    keys = {name: _without_blanks(value) for name, value in start.keys.items()}
    return {"data": {"file": os.fspath(file), **keys}} | ({"contrasts": start.contrasts} if start.contrasts else {})


def _without_blanks(value: Any) -> Any:
    return {name: item for name, item in value.items() if item is not None} if isinstance(value, dict) else value


def recommend(spec: SpecSource) -> Recommendation:
    """The analyses that `sced init` advises for the data of a spec, each with its reason."""
    loaded = load(spec)
    study = read_data(loaded)
    advice = advised_analyses(study)
    if loaded.design is not None:
        advice = [attrs.evolve(one, needs=None) if one.needs == "design" else one for one in advice]
    return Recommendation(study.summary(), apparent_design(study.datasets[0]), advice, study.rounding)

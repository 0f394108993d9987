"""One study, written out as a data file and a spec that `sced run` analyses."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from scedcore.contracts.protocols import Dataset, Design, Test
from scedcore.engine.simulation.experiment import Experiment
from scedcore.model.errors import InputError
from scedcore.options.plain import name_of, to_plain
from scedcore.spec.model import Analysis
from scedcore.storage import formats


def replicate_files(experiment: Experiment, condition: int, replicate: int) -> dict[str, bytes]:
    """Conditions and replicates are counted from 1."""
    conditions, replicates = experiment.grid.conditions, experiment.grid.options.replicates
    if experiment.loaded.spec.seed is None:
        raise InputError("a replicate can be made again only from its seed. Give the one that the run printed.")
    if not (1 <= condition <= len(conditions) and 1 <= replicate <= replicates):
        raise InputError(f"this simulation has conditions 1 to {len(conditions)} and replicates 1 to {replicates}.")
    chosen = conditions[condition - 1]
    offset = (replicate - 1) % experiment.batch(chosen)
    data, _, contrasts, context = experiment.task(chosen, replicate - offset).generate()
    top = {"title": f"Replicate {replicate} of condition {condition}", "seed": context.seed, "alpha": context.alpha}
    top["contrasts"] = [list(contrast.labels) for contrast in contrasts] or None
    design = chosen.design if chosen.clusters == 1 else None
    study = data.replicates(slice(offset, offset + 1))
    if context.assignments is not None:
        study = study.replace(criterion=context.assignments.criterion(study.condition[0]))
    return study_files(study, design, chosen.analyses, top)


def study_files(
    data: Dataset, design: Design | None, analyses: Sequence[Analysis], top: Mapping[str, Any]
) -> dict[str, bytes]:
    """data.csv and spec.yaml for the first replicate. `top` holds the spec's title, seed and the like."""
    rows = formats.long_rows(data)
    read = {"file": "data.csv", "baseline": data.labels[0], "improvement": data.improvement}
    for name, values in (("criterion", data.criterion), ("stage", data.layout.stage_names)):
        # A design names its own stages.
        if values is not None and (name == "criterion" or design is None):
            read[name] = name
            for row, value in zip(rows, values[data.layout.present].tolist(), strict=True):
                row[name] = to_plain(value)
    spec = {
        **top,
        "data": read,
        "design": to_plain(design),
        "analyses": [plain_analysis(analysis.name, analysis.method) for analysis in analyses],
    }
    text = yaml.safe_dump(_without_nulls(spec), sort_keys=False, allow_unicode=True)
    return {"data.csv": formats.to_csv(rows).encode(), "spec.yaml": text.encode()}


def plain_analysis(name: str, method: Test) -> dict[str, Any]:
    return _without_nulls({"name": name, "method": name_of(method), **to_plain(method)})


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value

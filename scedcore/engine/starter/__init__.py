"""What `sced init` writes: a spec for a data file, or an example."""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from scedcore.engine.starter.advice import advised_analyses, apparent_design
from scedcore.engine.starter.unaided import Starter, read_unaided
from scedcore.model.errors import yaml_value

__all__ = ["Starter", "example", "read_unaided", "spec_text"]


def example(data_name: str) -> tuple[str, str]:
    """A spec that reads `data_name`, and that file's text."""
    rows = _resource("example.csv")
    start = read_unaided(None, {"table": rows, "improvement": "increase"})
    model = next(one for one in advised_analyses(start.study) if one.method == "hlm")
    return _render("example.yaml.jinja", file=data_name, model=model), rows


def spec_text(start: Starter, data: Path, folder: Path) -> str:
    """A commented spec for the file `data`, to be saved in `folder`."""
    study = start.study
    return _render(
        "spec.yaml.jinja",
        title=data.resolve().stem,
        data={"file": _path_from(folder, data), **start.keys},
        outcomes=[one.name for one in study.datasets],
        says=lambda fact: fact in start.keys or start.keys.get("from_columns", {}).get(fact),
        guessed_scale=start.guessed_scale,
        rounding=None if "round" in start.keys else study.rounding,
        contrasts=start.contrasts,
        design=apparent_design(study.datasets[0]),
        analyses=advised_analyses(study),
    )


def _path_from(folder: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()
    except ValueError:  # On another drive.
        return file.absolute().as_posix()


def _as_yaml(value: Any) -> str:
    if isinstance(value, Mapping):
        value = {name: item for name, item in value.items() if item is not None}
    return yaml_value(value[0] if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str) else value)


def _resource(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _render(name: str, **facts: Any) -> str:
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    environment.filters["yaml"] = _as_yaml
    return environment.from_string(_resource(name)).render(facts)

"""A plan's schedule and its power."""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs

import scedcore
from scedcore.app.confinement import confined
from scedcore.app.draft import SIZE, Draft, Values
from scedcore.app.jobs.drawings import Drawings
from scedcore.app.worker import tell

_POWER = "power"


def schedule_spec(draft: Draft) -> Values:
    return {name: value for name, value in draft.spec.items() if name != "simulate"}


def power_spec(draft: Draft) -> Values:
    """The size that the design plans, unless the simulation has its own, searches for one or takes a pilot's."""
    if not draft.planned_size:
        return draft.spec
    simulate = draft.section("simulate")
    size = {} if simulate.get("pilot") else dict(draft.planned_size)
    size.pop(str(simulate.get("vary")), None)
    return draft.spec | {
        "design": {name: value for name, value in draft.design.items() if name not in SIZE},
        "simulate": simulate | {"conditions": size | draft.section("simulate", "conditions")},
    }


@attrs.frozen
class DrawnSchedule:
    overview_html: str
    #: What `sced design --out` writes, by name.
    files: dict[str, bytes]
    rows: list[Values]

    @property
    def page_to_print(self) -> str:
        return self.files["schedule.html"].decode()

    @property
    def study_spec(self) -> Values:
        """For the scores, once they are there."""
        return scedcore.spec_values(self.files["study.yaml"].decode())


def look_at_schedule(folder: Path, draft: Draft) -> DrawnSchedule:
    with confined(folder, draft.spec), TemporaryDirectory(dir=folder.parent) as out:
        drawn = scedcore.schedule(schedule_spec(draft))
        return DrawnSchedule(
            scedcore.schedule_html(drawn), {one.name: one.read_bytes() for one in drawn.save(out)}, drawn.rows
        )


def power_folder(folder: Path, draft: Draft) -> Path:
    """Named after what is simulated, so that the same plan finds its checkpoint and its results again."""
    definition = json.dumps(power_spec(draft) | {"title": None}, sort_keys=True)
    return folder.parent / _POWER / hashlib.sha256(definition.encode()).hexdigest()[:16]


def has_power(folder: Path, draft: Draft) -> bool:
    return (power_folder(folder, draft) / "results.json").exists()


def simulate_power(folder: Path, draft: Draft) -> tuple[Drawings, str]:
    """The curves, and the tables as HTML. One process does it all, so that Stop can end it at any moment."""
    out = power_folder(folder, draft)
    for outdated in set(out.parent.glob("*")) - {out}:
        shutil.rmtree(outdated)
    with confined(folder, draft.spec):
        simulation = scedcore.simulate(power_spec(draft), workers=1, out=out, progress=lambda *counts: tell(counts))
        return Drawings.of(simulation.graphs()), scedcore.simulation_html(simulation)

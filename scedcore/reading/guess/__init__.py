"""Works out a file's layout and its columns' roles from the table's structure, with the headings as a hint.

Where two readings fit and would change a result, it refuses, with each reading as a fix.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scedcore.model.errors import Fix, InputError, located
from scedcore.options.convert import build, component
from scedcore.options.fields import summary
from scedcore.options.registry import installed
from scedcore.reading.cells import coded
from scedcore.reading.compounds import phases_and_numbers
from scedcore.reading.guess.columns import Profile, profile_of, profiles_of
from scedcore.reading.guess.naming import Keys, naming_keys
from scedcore.reading.guess.outcomes import find_outcomes
from scedcore.reading.guess.phases import find_phase, stage_beside
from scedcore.reading.guess.series import Arrangement, find_series
from scedcore.reading.layouts.common import data_sheets
from scedcore.reading.options import FACTS, DataOptions
from scedcore.reading.protocols import recognised_by
from scedcore.reading.selecting import matching
from scedcore.reading.study import Opened, long_table
from scedcore.reading.table import Table

#: The roles whose columns a layout may make itself, headed by the role's name.
_MADE = ("case", "session", "phase", "outcome")


def guess_options(opened: Opened, given: Mapping[str, Any]) -> Keys:
    """The keys of `data` that the file needs, those that the user has `given` among them."""
    with located(opened.name):
        layout = given.get("layout") or _layout(opened, _options(given))
        options = _options({**given, "layout": layout})
        keys = _roles(long_table(opened, options, []), options, set(given))
    if opened.is_folder and isinstance(case := keys.get("case"), list | str):
        keys["case"] = [name for name in ([case] if isinstance(case, str) else case) if name != "study"] or None
    if layout == "long":
        return keys | dict(given)
    made = {role: name for role, name in keys.items() if name not in (role, [role]) or role not in _MADE}
    return {"layout": layout} | made | dict(given)


def _options(given: Mapping[str, Any]) -> DataOptions:
    """Outcomes are not yet known by name, so what is said of each must wait."""
    return build(DataOptions, {name: value for name, value in given.items() if name not in FACTS})


def _layout(opened: Opened, options: DataOptions) -> str:
    sheets = data_sheets(opened.sources[0].sheets, options, [])
    names = [entry.name for entry in installed().entries("layout")]
    fitting = [name for name in names if recognised_by(component("layout", name), sheets)]
    if len(fitting) > 1:
        fixes = [Fix.of(summary(installed().load(name, "layout")), layout=name) for name in [*fitting, "long"]]
        raise InputError("how are the cells arranged?", code="which_layout", fixes=fixes)
    return fitting[0] if fitting else "long"


def _roles(table: Table, options: DataOptions, given: set[str]) -> Keys:
    for heading, wanted in (options.where or {}).items():
        kept = matching(coded(table.columns[table.find("'where'", heading)]), wanted)
        table = table.take(kept) if kept.sum() > 2 else table
    columns = profiles_of(table)
    said: dict[str, list[Profile]] = {role: [] for role in given}
    for role, name in options.named_columns():
        if role in given:
            said[role].append(columns[table.find(role, name)])
    columns, compound_keys = _with_compound_split(columns, said)

    naming = said.get("case", []) + said.get("measure", [])
    sessions = [one for one in said["session"] if one.times is not None] if "session" in said else None
    columns = [one for one in columns if one not in said.get("stage", []) + said.get("criterion", [])]
    roleless = [one for one in columns if one not in said.get("outcome", [])]

    def arrange(phase: Profile) -> Arrangement:
        return find_series(phase, roleless, sessions, naming, may_add="case" not in said, has_scores="outcome" in said)

    if "phase" in said:
        series = arrange(said["phase"][0])
        stage = stage_beside(series, roleless)
    else:
        series, stage = find_phase([one for one in roleless if one not in naming], arrange, "outcome" in said)
    outcomes = said.get("outcome") or find_outcomes(series, [one for one in columns if one is not stage])

    keys = {} if "case" in said else naming_keys(series, columns, outcomes, next(iter(said.get("measure", [])), None))
    keys["session"] = series.session and series.session.heading
    keys |= {"phase": series.phase.heading, "outcome": [one.heading for one in outcomes]}
    criterion = next((one for one in roleless if one.hint == "criterion" and not one.is_text), None)
    others = {role: one.heading for role, one in {"stage": stage, "criterion": criterion}.items() if one is not None}
    return keys | others | compound_keys


def _with_compound_split(columns: list[Profile], said: dict[str, list[Profile]]) -> tuple[list[Profile], Keys]:
    """A column of cells such as BL3 or baseline-12 is the phase, and the session or the score. It goes into `said`."""
    has_scores = any(not one.is_text and one.hint not in ("case", "session") for one in columns)
    for column in said.get("phase") or [one for one in columns if one.is_compound and one.dates is None]:
        owner = np.zeros(len(column.codes), np.int64)
        phase, number = (profile_of(column.heading, part, owner) for part in phases_and_numbers(column.labels))
        rest = [phase, *(one for one in columns if one is not column)]
        if column in said.get("outcome", []) or (column.is_compound and not has_scores):
            said |= {"phase": [phase], "outcome": [number]}
            return rest, {}
        if column in said.get("session", []) or (column.is_compound and _counts_rows(phase, number)):
            said |= {"phase": [phase], "session": []}
            return rest, {"session": column.heading}
    return columns, {}


def _counts_rows(phase: Profile, number: Profile) -> bool:
    """The number goes up by one from row to row within a phase, as in BL1, BL2, and unlike A1, A1, B1."""
    if number.numbers is None or len(phase.values) < 2:
        return False
    goes_on = np.diff(phase.codes) == 0
    return bool(2 * goes_on.sum() >= len(goes_on) and np.mean(np.diff(number.numbers)[goes_on] == 1) > 0.7)

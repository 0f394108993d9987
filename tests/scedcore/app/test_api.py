"""The public calls on which the app stands."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scedcore
from scedcore import InputError, spec_text, spec_values
from scedcore.app.jobs.memory import remembered

SPECS = Path(__file__).parents[3] / "specs"
WRITTEN = """\
# Agreed with the school.
title: 'Study: one'
data:
  file: a.csv  # the second export
  baseline: [007, 1.10, no, "null"]
  session: null
analyses:
  - method: nap  # overlap
  - {method: hlm, trend: yes}
  - method: bits  # each case
"""


def test_values_keep_the_spelling_of_labels():
    data = spec_values(WRITTEN)["data"]
    assert data == {"file": "a.csv", "baseline": ["007", "1.10", "no", "null"], "session": None}


def test_a_change_leaves_the_rest_of_the_text_alone():
    values = spec_values(WRITTEN)
    assert spec_text(values, WRITTEN) == WRITTEN
    values["data"]["file"] = "b.csv"
    del values["analyses"][1]
    expected = WRITTEN.replace("a.csv", "b.csv").replace("  - {method: hlm, trend: yes}\n", "")
    assert spec_text(values | {"seed": 3}, WRITTEN) == expected + "seed: 3\n"


def test_a_change_does_not_spread_through_an_alias():
    text = "# Two alike.\nanalyses:\n  - &one {method: hlm}\n  - *one\n  - {<<: *one, name: third}\n"
    values = spec_values(text)
    values["analyses"][0]["trend"] = True
    again = spec_text(values, text)
    assert spec_values(again) == values
    assert "# Two alike." in again


TEXTS = st.text(max_size=8) | st.sampled_from(["~", "null", "1e3", "0x1F", "a: b", "#", "2026-03-04", "=", "<<", " 1"])
KEYS = TEXTS.filter(lambda name: name != "<<")
TREES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | TEXTS.filter(lambda text: text not in ("true", "false")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


def as_text(tree):
    if isinstance(tree, dict):
        return {name: as_text(item) for name, item in tree.items()}
    return list(map(as_text, tree)) if isinstance(tree, list) else None if tree is None else str(tree)


@given(before=TREES, after=TREES)
def test_any_values_come_back_from_their_text(before, after):
    like = spec_text({"key": before})
    assert as_text(spec_values(like)) == as_text({"key": before})
    assert as_text(spec_values(spec_text({"key": after}, like))) == as_text({"key": after})


def test_a_question_is_answered_by_a_fix(tmp_path):
    file = tmp_path / "study.csv"
    file.write_text("date,phase,score\n" + "".join(f"0{day}/03/2026,{'AB'[day > 4]},{day}\n" for day in range(1, 9)))
    with pytest.raises(InputError) as question:
        scedcore.guess_spec(file)
    data = scedcore.guess_spec(file, question.value.fixes[0].changes)["data"]
    assert (data["dates"], data["session"], data["outcome"]) == ("day_first", "date", ["score"])


def test_advice_says_what_each_analysis_still_needs():
    data = {"file": SPECS / "data/self_esteem.csv"}
    needs = {one.method: one.needs for one in scedcore.recommend({"data": data}).analyses}
    assert (needs["describe"], needs["nap"], needs["randomization"]) == (None, "improvement", "design")
    settled = scedcore.recommend({"data": data | {"improvement": "increase"}, "design": "phase"})
    assert not any(one.needs for one in settled.analyses)


def test_cells_have_roles_and_the_fault_is_found_far_down(tmp_path):
    rows = [f"Ann,{i},{'AB'[i > 9]},{'x7' if i == 27 else i},ok" for i in range(1, 40)]
    (tmp_path / "a.csv").write_text("\n".join(["Autumn term", "Pupil,session,phase,Words,note", *rows]))
    data = {"file": tmp_path / "a.csv", "case": "pupil", "outcome": "words"}
    with pytest.raises(InputError) as refusal:
        scedcore.read(data["file"], case="pupil", outcome="words")
    cells = scedcore.sheet_cells(data, refusal.value, most_rows=10)
    assert cells.roles == ["case", "session", "phase", "outcome", None]
    assert (cells.heading_row, cells.row_count, cells.faulty) == (2, 41, [(29, 4)])
    assert list(cells.rows) == list(range(21, 31))
    assert cells.rows[29] == ["Ann", "27", "B", "x7", "ok"]


def test_columns_that_a_layout_folds_are_scores(tmp_path):
    (tmp_path / "a.csv").write_text("session,Baseline,Treatment\n1,2,\n2,3,\n3,,7\n4,,8\n")
    cells = scedcore.sheet_cells({"file": tmp_path / "a.csv", "layout": "phase_columns"})
    assert cells.roles == ["session", "outcome", "outcome"]


def test_fields_describe_nested_and_alternative_values():
    fields = {one.name: one for one in scedcore.section_fields("data")}
    assert [one.sort for one in fields["improvement"].types] == ["choice", "mapping"]
    join = fields["join"].types[0].items[0]
    assert (join.sort, join.fields[0].name, join.fields[0].required) == ("group", "file", True)
    statistic = next(one for one in scedcore.components("method")["randomization"].fields if one.name == "statistic")
    assert {one.choices for one in statistic.types} == {("statistic",), ("method",)}


def test_a_file_that_vanishes_while_the_folder_is_listed_stops_no_calculation(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "rglob", lambda *_: [tmp_path / "gone"])
    assert remembered("step", {}, lambda: 3) == 3

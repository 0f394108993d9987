"""Files as researchers keep them, beyond the plain long table."""

import datetime
import os
import subprocess
import sys
import tracemalloc
from importlib.metadata import entry_points
from pathlib import Path

import attrs
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import scedcore
from scedcore import InputError, Sheet, Table
from scedcore.engine.starter import read_unaided
from scedcore.options import registry
from tests.conftest import SHARED
from tests.scedcore.reading.writers import labelled, scores_in, sessions_in, study_in

SCORES = [4, 6, 5, 12, 15, 13, 5, 3, 6, 14, 12, 16]


@pytest.fixture
def unaided(tmp_path):
    def unaided(columns, **given):
        pd.DataFrame(columns).to_csv(tmp_path / "d.csv", index=False)
        return read_unaided(tmp_path / "d.csv", given)

    return unaided


def test_a_column_that_numbers_the_pairs_is_not_the_phase(unaided):
    columns = {"session": range(1, 13), "phase": [1] * 6 + [2] * 6, "condition": [0, 0, 0, 1, 1, 1] * 2, "y": SCORES}
    start = unaided(columns)
    assert (start.keys["phase"], start.keys["case"], start.study.other_columns) == ("condition", None, ["phase"])


def test_tiers_that_share_one_numbering_are_told_apart(unaided):
    phases = list("AAAAAABAABBABBBBBB")
    start = unaided({"Session": range(1, 19), "Facet": [1, 2, 3] * 6, "Phase": phases, "Requests": SCORES + SCORES[:6]})
    assert (start.keys["case"], start.keys["outcome"]) == (["Facet"], ["Requests"])


def test_a_behaviour_that_never_occurs_is_no_case(unaided):
    start = unaided({"Session": range(1, 7), "Biting": 0, "Hitting": SCORES[:6], "Condition": list("AAABBB")})
    assert (start.keys["case"], start.keys["outcome"]) == (None, ["Hitting"])


def test_stages_beside_conditions(unaided):
    stages = ["Baseline"] * 3 + ["Comparison"] * 6 + ["Best"] * 3
    conditions = [None] * 3 + ["Cards", "iPad", "iPad", "Cards", "Cards", "iPad"] + ["iPad"] * 3
    start = unaided({"Session": range(1, 13), "Phase": stages, "Condition": conditions, "Correct": SCORES})
    assert (start.keys["stage"], start.study.labels) == ("Phase", ("Baseline", "Cards", "iPad"))


def test_a_functional_analysis_is_set_against_its_control(unaided):
    conditions = ["Alone", "Play", "Demand", "Demand", "Alone", "Play"] * 2
    study = unaided({"Session": range(1, 13), "Condition": conditions, "Rate": SCORES}).study
    assert [contrast.name for contrast in study.contrasts] == ["Alone vs Play", "Demand vs Play"]


def test_rows_in_time_order_are_never_offered_for_stacked_measures(load):
    rows = [("x" if i < 6 else "y", i % 6 + 1, "AB"[i % 6 > 2], score) for i, score in enumerate(SCORES)]
    frame = pd.DataFrame(rows, columns=["what", "session", "phase", "outcome"])
    for data in (frame, frame.drop(columns="session")):
        with pytest.raises(InputError) as caught:
            load(data.assign(case="Ann"))
        changes = [fix.changes for fix in caught.value.fixes]
        assert {"measure": "what"} in changes
        assert "session" not in data or {"session": None} not in changes


def test_r_row_names_do_not_shift_the_columns(load):
    text = '"session" "phase" "outcome"\n"1" 4 "A" 3\n"2" 5 "A" 2\n"3" 6 "B" 8\n'
    assert study_in(load(text)) == {"C1": [(4, "A", 3), (5, "A", 2), (6, "B", 8)]}


@pytest.mark.parametrize("slip", ["Amir.", "AMIR", "Ａmir", "Amir\u200b", "Amir ,"])
def test_a_stray_mark_does_not_make_another_case(load, slip):
    assert list(study_in(load(labelled(Amir="A A B B").replace("Amir,1", f'"{slip}",1')))) == ["Amir"]


DIGITIZED = "session,phase,outcome\n0.94,A,-0.2\n1.98,A,33.4\n3.05,B,100.03\n4.01,B,97.2\n"


def test_digitized_numbers_are_rounded_only_on_request(load):
    plain = load(DIGITIZED, scale="percentage")
    assert (sessions_in(plain)[0], scores_in(plain)[2]) == (0.94, 100.03)
    assert [word in " ".join(plain.notes) for word in ("'round: sessions'", "'round: limits'")] == [True, True]
    rounded = load(DIGITIZED, scale="percentage", round=["sessions", "limits"])
    assert (sessions_in(rounded), scores_in(rounded)) == ([1, 2, 3, 4], [0, 33.4, 100, 97.2])
    assert "Rounded 4 sessions to whole numbers; the largest change was from 0.94 to 1." in rounded.notes
    assert (plain.rounding.changes, rounded.rounding) == ({"round": ["sessions", "limits"]}, None)


def test_each_series_is_rounded_by_its_own_scale(load):
    series = {"percentage": [33.4, 100.4, -0.2], "count": [100.9, 140.1, 3.1], "proportion": [0.5, 1.01, 0.25]}
    rows = [f"{name},{name},{phase},{y}" for name, own in series.items() for phase, y in zip("AAB", own, strict=True)]
    text, options = "\n".join(["case,kind,phase,outcome", *rows]), {"from_columns": {"scale": "kind"}}
    (rounded,) = load(text, **options, **load(text, **options).rounding.changes).datasets
    assert rounded.outcome[0].tolist() == [[33.4, 100, 0], [101, 140, 3], [0.5, 1, 0.25]]


@pytest.mark.parametrize(
    "form",
    ["%d %m %Y", "10:00 %d/%m/%Y", "%d_%m_%Y", "%a %d %m %y", "%d/%m/%Y 9:30 am", "%d. %m. %Y", "9:15 PM %d-%m-%Y"],
)
def test_a_day_that_comes_first_is_never_taken_for_the_month(load, refusal, form):
    days = [datetime.date(2026, 3, 4), datetime.date(2026, 3, 5), datetime.date(2026, 4, 1)]
    text = "session,phase,outcome\n" + "".join(f"{day:{form}},{p},1\n" for day, p in zip(days, "AAB", strict=True))
    assert sessions_in(load(text, dates="day_first")) == [1, 2, 29]
    assert "dates: day_first" in refusal(text)


@pytest.mark.parametrize("form", ["MOYR8", "WKYR10", "QYR8"])
def test_spss_months_weeks_and_quarters_are_dates(load, tmp_path, form):
    days = [datetime.date(2026, month, 1) for month in (1, 4, 7)]
    frame = pd.DataFrame({"session": days, "phase": list("AAB"), "outcome": [1.0, 2, 3]})
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_format={"session": form})
    assert sessions_in(load((tmp_path / "d.sav").read_bytes())) == [1, 91, 182]


@pytest.mark.parametrize("scores", [[1, True, 3], [True, 1, 3], [0, 2, False]])
def test_true_among_numbers_is_refused_wherever_it_stands(refusal, scores):
    rows = [["phase", "outcome"], *map(list, zip("AAB", scores, strict=True))]
    assert "is not a number" in refusal({"Data": rows})


def test_trials_marked_true_or_false_are_added_up(load):
    rows = [[t, "AB"[t > 1], mark] for t in (1, 2) for mark in (True, False, t > 1)]
    study = load({"Data": [["session", "phase", "outcome"], *rows]}, repeats="sum", scale="successes")
    assert (scores_in(study), study.datasets[0].trials.tolist()) == ([1, 2], [[3, 3]])


def workbook(tmp_path, **cells):
    book = openpyxl.Workbook()
    for row in (["phase", "outcome"], ["A", 1], ["B", 2]):
        book.active.append(row)
    for place, (value, form) in cells.items():
        book.active[place], book.active[place].number_format = value, form
    book.save(tmp_path / "far.xlsx")
    return (tmp_path / "far.xlsx").read_bytes()


@pytest.mark.parametrize("value", [1e10, 1e15, -1e12, 1e300])
def test_a_huge_duration_is_no_crash(load, tmp_path, value):
    try:
        assert scores_in(load(workbook(tmp_path, B3=(value, "[h]:mm")))) == [1, value]
    except InputError as refusal:
        assert "d.csv" in str(refusal)  # noqa: PT017


@pytest.mark.parametrize("place", ["Z1000000", "XFD1800", "ZZ40000"])
def test_a_stray_cell_is_refused_before_the_sheet_is_loaded(refusal, tmp_path, place):
    content = workbook(tmp_path, **{place: ("x", "General")})
    tracemalloc.start()
    assert "stray cells" in refusal(content)
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()


def test_a_stray_cell_in_an_ods_file(refusal, tmp_path):
    from odf import opendocument, table

    sheet, book = table.Table(name="Data"), opendocument.OpenDocumentSpreadsheet()
    for rows, columns in ((1, 1), (900_000, None), (1, 30)):
        sheet.addElement(row := table.TableRow(numberrowsrepeated=rows))
        row.addElement(table.TableCell(numbercolumnsrepeated=columns or 1))
        if columns:
            row.addElement(table.TableCell(valuetype="float", value=1))
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "far.ods")
    assert "row 900,002 and column 31" in refusal((tmp_path / "far.ods").read_bytes())


def test_an_encoding_with_a_mark_may_be_named(load):
    assert list(study_in(load(labelled(Zoë="A B").encode("utf-8-sig"), encoding="utf-8-sig"))) == ["Zoë"]


@attrs.frozen
class Notebook:
    """Lines of one case's scores, with a bar at each change of phase."""

    def recognises(self, content):
        return content.startswith(b"#notebook")

    def sheets(self, content, options):
        return [Sheet.of([line.split() for line in content.decode().splitlines()[1:]])]


@attrs.frozen
class Bars:
    def recognises(self, sheets):
        return "|" in sheets[0].head[0]

    def table(self, sheets, options, notes):
        rows = [
            [name, "AB"[cells[:i].count("|") % 2], score]
            for name, *cells in sheets[0].head
            for i, score in enumerate(cells)
            if score != "|"
        ]
        return Table.of(["case", "phase", options.outcome[0]], rows, sheets[0].place)


def test_a_plugin_adds_a_format_and_a_layout(tmp_path, monkeypatch):
    class Plugin:
        @staticmethod
        @scedcore.hookimpl
        def sced_register(register):
            register("format", "notebook", Notebook)
            register("layout", "bars", Bars)

    known = registry.Registry(entry_points(group="scedcore"))
    known.add(Plugin, "theirs")
    monkeypatch.setattr(registry.installed(), "__dict__", known.__dict__)
    (tmp_path / "d.txt").write_text("#notebook\nAnn 1 3 2 | 7 9 8\nBo 2 2 4 1 | 6 8\n")
    start = read_unaided(tmp_path / "d.txt", {})
    assert (start.keys["layout"], scores_in(start.study)) == ("bars", [1, 3, 2, 7, 9, 8, 2, 2, 4, 1, 6, 8])


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
def test_at_a_terminal_a_question_is_numbered(tmp_path):
    import pty

    (tmp_path / "d.csv").write_text(labelled(Ann="X Y Y X Y X X Y"))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\n")
    command = [sys.executable, "-m", "scedcore", "init", "d.csv"]
    subprocess.run(command, stdin=terminal, stderr=terminal, stdout=subprocess.DEVNULL, cwd=tmp_path, timeout=60)
    assert b"2. To set the others against Y" in os.read(keyboard, 10_000)
    assert "baseline: Y" in (tmp_path / "d.yaml").read_text()
    os.close(keyboard)
    os.close(terminal)


def test_the_reference_files(reference):
    sced = f"{Path(sys.executable).as_posix()} -m scedcore"
    done = subprocess.run(
        [sys.executable, SHARED / "check_files"], env=os.environ | {"SCED": sced}, capture_output=True
    )
    assert done.returncode == 0, done.stdout
    assert done.stdout.count(b": right\n") >= 10

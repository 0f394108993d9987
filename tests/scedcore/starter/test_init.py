import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import scedcore
from scedcore.cli.init import init
from scedcore.engine.starter import read_unaided
from tests.scedcore.reading.writers import labelled

SPECS = Path(__file__).parents[3] / "specs"
AB = "A A A A B B B B B"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(*words):
    return CliRunner().invoke(init, list(map(str, words)), catch_exceptions=False)


def spec_for(text, *words):
    Path("d.csv").write_text(text, encoding="utf-8")
    start("d.csv", *words)
    return yaml.safe_load(Path("d.yaml").read_text(encoding="utf-8"))


def runs(spec):
    results = scedcore.run(spec)
    assert results.rows
    assert not results.failures
    return results


def test_the_example_runs():
    start()
    assert runs("example.yaml")["randomization"].rows


@pytest.mark.parametrize("name", ["self_esteem.csv", "spreadsheet_sheets.xlsx", "spreadsheet_phase_columns.csv"])
def test_two_commands_give_a_result_and_assume_nothing(name):
    assert "Baseline: " in start(SPECS / "data" / name, "--out", "sub/s.yaml").stdout
    spec = yaml.safe_load(Path("sub/s.yaml").read_text(encoding="utf-8"))
    assert "design" not in spec
    assert "improvement" not in spec["data"]
    runs("sub/s.yaml")


@pytest.mark.parametrize(
    ("cases", "model"),
    [
        ({"Ann": AB}, "bits"),
        ({"Ann": "A A A B B B A A A B B B"}, "ols"),
        ({"Ann": "A B B A B A A B A B"}, "ols"),
        ({"Ann": AB, "Ben": "A " + AB, "Cy": "A A " + AB}, "hlm"),
    ],
)
def test_the_analyses_suit_the_design_and_those_in_comments_run_too(cases, model):
    text = re.sub(r"(?m)(\d+)$", lambda found: str(int(found[1]) ** 2 % 7 + found.start() % 5 + 0.5), labelled(**cases))
    assert [one["method"] for one in spec_for(text)["analyses"]] == ["describe", "standards", model]
    runs("d.yaml")
    switched_on = re.sub(r"#(?=design:|  \w+:|- method|improvement: increase)", "", Path("d.yaml").read_text())
    Path("d.yaml").write_text(switched_on)
    assert len(runs("d.yaml").findings) == 6


def rows(template):
    values = [(case, t, "AB"[t > 3], (t * t + 3 * j) % 7 + 0.5) for j, case in enumerate("XY") for t in range(1, 8)]
    return "".join(
        template.format(c=c, t=t, p=p, y=y, n=10 * ord(c) + t, a=ord(c), z=int(p == "B")) + "\n"
        for c, t, p, y in values
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kind,Sitzung,Bedingung,Wert\n" + rows("{c},{t},{p},{y}"), ("Kind", "Sitzung", "Bedingung", "Wert")),
        ("w,b,s,k\n" + rows("{y},{p},{t},{c}"), ("k", "s", "b", "w")),
        ("k,s,b,w\n" + rows("{a},{t},{z},{y}"), ("k", "s", "b", "w")),
        ("ID,Student,Date,Condition,age,w\n" + rows("{n},{c},2026-03-0{t},{p},{a},{y}"), None),
        ("Child,Phase,hits,misses\n" + rows("{c},{p},{y},1{y}"), ("Child", None, "Phase", ["hits", "misses"])),
    ],
)
def test_columns_are_told_by_heading_or_by_content(text, expected):
    data = spec_for(text)["data"]
    found = tuple(data[role] for role in ("case", "session", "phase", "outcome"))
    assert found == (expected or ("Student", "Date", "Condition", "w"))


def test_every_condition_is_set_against_the_baseline():
    spec_for(labelled(Ann=AB + " C C C"))
    assert {row["contrast"] for row in runs("d.yaml").rows} == {None, "B vs A", "C vs A"}


def test_what_is_ambiguous_is_asked_for_and_nothing_is_written():
    text = labelled(Ann="X Y Y X Y X X Y")
    Path("d.csv").write_text(text)
    asked = start("d.csv")
    assert asked.exit_code == 2
    assert re.findall(r'(?m)--set "(.*)"$', asked.stderr) == ["baseline: X", "baseline: Y"]
    assert not Path("d.yaml").exists()
    spec = spec_for(text, "--set", "baseline: Y", "--set", "improvement: decrease")
    assert (spec["data"]["baseline"], spec["data"]["improvement"]) == ("Y", "decrease")
    assert "nap" in [one["method"] for one in spec["analyses"]]


@pytest.mark.parametrize("name", ["null", "a: b #c", "{{ 7*7 }}", "[x]", "Zoë's", "010", "x\x1b[0m", "a\\b"])
def test_any_heading_survives_the_spec(name):
    spec_for(labelled(Ann=AB).replace("outcome", name))
    assert runs("d.yaml").study.datasets[0].name == name


@pytest.mark.parametrize(("mine", "words"), [("d.yaml", ["d.csv"]), ("example.yaml", []), ("example.csv", [])])
def test_nothing_is_overwritten(mine, words):
    Path("d.csv").write_text(labelled(Ann=AB))
    Path(mine).write_text("mine")
    with pytest.raises(scedcore.InputError, match="exists"):
        start(*words)
    assert Path(mine).read_text() == "mine"
    assert {path.name for path in Path().iterdir()} == {"d.csv", mine}


def test_a_spec_for_each_reference_file_runs(reference):
    files = [*reference.glob("data/*.csv"), *reference.glob("inputs/*.xlsx"), *reference.glob("inputs/*.csv")]
    for file in files:
        if "expected" not in file.name and not file.with_suffix(".refused.txt").exists():
            start(file)
            runs(f"{file.stem}.yaml")


@pytest.mark.parametrize(
    ("heading", "draw", "scale", "model"),
    [
        ("outcome", lambda rng, treated: rng.poisson(np.where(treated, 1, 8)), "count", "glmm"),
        ("outcome", lambda rng, treated: rng.poisson(np.where(treated, 90, 12)), "count", "glmm"),
        ("outcome", lambda rng, treated: (rng.binomial(12, 0.3 + 0.4 * treated) / 0.12).round(), "percentage", "glmm"),
        ("% on task", lambda rng, treated: rng.uniform(10, 50, len(treated)) + 40 * treated, "percentage", "glmm"),
        ("outcome", lambda rng, treated: rng.normal(40 + 10 * treated, 4).round(), None, "hlm"),
        ("pain rating", lambda rng, treated: rng.binomial(10, 0.6 - 0.5 * treated), None, "hlm"),
    ],
)
def test_counts_and_percentages_get_a_model_that_suits_them(sced, tmp_path, monkeypatch, heading, draw, scale, model):
    monkeypatch.chdir(tmp_path)
    session, case = np.tile(np.arange(20), 4), np.arange(4).repeat(20)
    treated = session >= 5 + 3 * case
    table = {"case": case, "session": session, "phase": np.where(treated, "B", "A")}
    pd.DataFrame(table | {heading: draw(np.random.default_rng(1), treated)}).to_csv("d.csv", index=False)
    assert ("from the look of the scores" in sced("init", "d.csv").stdout) == bool(scale)
    spec = yaml.safe_load((tmp_path / "d.yaml").read_text())
    assert (spec["data"].get("scale"), spec["analyses"][2]["method"]) == (scale, model)
    assert sced("run", "d.yaml").exit_code == 0


def test_a_review_gets_its_directions_and_scales_from_the_file_and_a_meta_analysis(sced, tmp_path):
    specs = Path(__file__).parents[3] / "specs"
    assert sced("init", specs / "data/review.csv", "--out", tmp_path / "r.yaml").exit_code == 0
    assert scedcore.run(tmp_path / "r.yaml")["meta"].overall() == scedcore.run(specs / "review.yaml")["meta"].overall()


@pytest.mark.parametrize(
    ("heading", "scores", "scale"),
    [
        ("Happiness", "6 7 3 5 1 2 1 1 2", None),
        ("Happiness", "6 7 9 8 0 2 1 3 2", None),
        ("Test score", "0 2 1 3 12 18 9 15 20", None),
        ("PHQ-9", "19 22 14 17 3 0 4 2 1", None),
        ("Worry (0-40)", "19 22 14 17 3 0 4 2 1", None),
        ("Number of hours slept", "4 5 3 5 7 8 6 7 9", None),
        ("Test score (%)", "10 25 20 15 70 85 60 75 90", "percentage"),
        ("Pain episodes", "4 6 3 5 2 1 1 2 1", "count"),
        ("SIB", "4 6 3 5 2 0 0 1 0", "count"),
    ],
)
def test_ratings_and_test_scores_are_not_taken_for_counts(heading, scores, scale):
    rows = [f"{i},{phase},{score}" for i, (phase, score) in enumerate(zip(AB.split(), scores.split(), strict=True), 1)]
    assert spec_for("\n".join([f"session,phase,{heading}", *rows]))["data"].get("scale") == scale


def test_a_folders_studies_may_have_their_own_headings_and_labels():
    Path("studies").mkdir()
    styles = [
        ("Participant,Session,Condition,Score", "A", "B"),
        ("Case,X,Phase,Y", "BL", "DRA"),
        ("case,session,phase,outcome", "Pre", "Post"),
    ]
    for gain, (headings, *labels) in enumerate(styles, 1):
        rows = [f"{case},{i},{labels[i > 3]},{i % 2 + 10.5 * gain * (i > 3)}" for case in "PQ" for i in range(8)]
        Path(f"studies/{gain}.csv").write_text("\n".join([headings, *rows]))
    with pytest.raises(scedcore.InputError) as question:
        read_unaided(Path("studies"), {})
    answer = question.value.fixes[0].changes
    assert answer == {"baseline": ["A", "BL", "Pre"], "treatment": ["B", "DRA", "Post"]}
    keys = read_unaided(Path("studies"), answer).keys
    results = scedcore.run({"data": {"file": "studies", **keys}, "analyses": [{"method": "ols", "trend": False}]})
    assert [row.estimate for row in results["ols"].by_case()] == pytest.approx(np.repeat([10.5, 21, 31.5], 2))
    assert "read 'Score', 'Y' as 'outcome'" in " ".join(results.study.notes)


def test_a_long_list_of_cases_is_cut_short():
    rows = [f"P{case},{i},{phase},{i / 3}" for case in range(300) for i, phase in enumerate("AABB")]
    Path("d.csv").write_text("\n".join(["case,session,phase,outcome", *rows]))
    printed = start("d.csv").stdout
    assert "and 280 more lines" in printed
    assert len(printed.splitlines()) < 40


def test_a_table_of_characteristics_inside_the_folder_is_recognised():
    Path("studies").mkdir()
    for name in ("Ames", "Bell", "Cole"):
        rows = [f"{i},{phase},{i / 3}" for i, phase in enumerate(AB.split())]
        Path(f"studies/{name}.csv").write_text("\n".join(["session,phase,outcome", *rows]))
    Path("studies/coding.csv").write_text("Study,age\nAmes,7\nBell,9\nCole,8")
    with pytest.raises(scedcore.InputError, match="characteristics") as refusal:
        read_unaided(Path("studies"), {})
    join = yaml.safe_load(refusal.value.message.partition("'data': ")[2])
    assert "age" in read_unaided(Path("studies"), join).study.datasets[0].columns


def classroom(**columns):
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"pupil": np.repeat(["Ann", "Bo", "Cy"], 14), "session": np.tile(np.arange(1, 15), 3)})
    treated = frame["session"] > np.repeat([4, 6, 8], 14)
    frame = frame.assign(phase=np.where(treated, "B", "A"), outbursts=rng.poisson(np.where(treated, 1, 14)))
    return frame.assign(**{name: rng.choice(values, 42) for name, values in columns.items()}).to_csv(index=False)


def test_each_outcome_gets_the_model_that_suits_its_scale():
    spec = spec_for(classroom(mood=[2, 3, 4, 5, 6]), "--set", "improvement: decrease")
    chosen = {one["method"]: one.get("for_outcomes") for one in spec["analyses"]}
    assert (chosen["glmm"], chosen["lrr"], chosen["hlm"], chosen["nap"]) == ("outbursts", "outbursts", "mood", None)
    assert runs("d.yaml")["glmm"].overall().estimate < 0


@pytest.mark.parametrize("heading", ["Session length (min)", "minutes_observed", "Obs. minutes"])
def test_the_length_of_the_sessions_is_no_outcome(heading):
    data = spec_for(classroom(**{heading: [10, 15, 20], "IOA %": [85.5, 90, 100]}))["data"]
    assert (data["outcome"], data["from_columns"]) == ("outbursts", {"minutes": heading})


def test_columns_that_may_only_describe_the_sessions_are_asked_about():
    Path("d.csv").write_text(classroom(Minutes=[10, 15, 20], fidelity=[80, 90, 100]))
    with pytest.raises(scedcore.InputError, match="which columns are outcomes") as question:
        read_unaided(Path("d.csv"), {})
    studies = [read_unaided(Path("d.csv"), fix.changes).study for fix in question.value.fixes]
    readings = {(*(data.name for data in one.datasets), one.datasets[0].minutes is not None) for one in studies}
    assert {("outbursts", True), ("outbursts", False), ("outbursts", "Minutes", "fidelity", False)} <= readings


def test_a_total_may_be_the_number_of_trials():
    Path("d.csv").write_text(classroom(Total=[30, 40]))
    with pytest.raises(scedcore.InputError, match="which columns are outcomes") as question:
        read_unaided(Path("d.csv"), {})
    (data,) = read_unaided(Path("d.csv"), question.value.fixes[0].changes).study.datasets
    assert (data.name, data.scale, np.nanmax(data.trials)) == ("outbursts", "successes", 40)


@pytest.mark.parametrize(("answer", "rounded"), [("y", "sessions"), ("n", None)])
def test_at_a_terminal_rounding_is_offered(answer, rounded, monkeypatch):
    rows = [f"{i + 0.97},{phase},{i % 4}.5" for i, phase in enumerate(AB.split())]
    Path("d.csv").write_text("\n".join(["session,phase,outcome", *rows]))
    monkeypatch.setattr(sys.modules["scedcore.cli.init"], "_is_at_a_terminal", lambda: True)
    CliRunner().invoke(init, ["d.csv"], input=answer, catch_exceptions=False)
    text = Path("d.yaml").read_text(encoding="utf-8")
    assert (yaml.safe_load(text)["data"].get("round"), "#round: sessions" in text) == (rounded, not rounded)

"""Several conditions, measures and naming columns, in one spec."""

import json
import os
import re
import subprocess
import sys

import attrs
import numpy as np
import pandas as pd
import pytest

import scedcore
from scedcore import Claims, EachCase, Estimate, InputError, Result, Term
from scedcore.testing import validate


def stacked():
    rng = np.random.default_rng(3)
    rows = [
        (school, pupil, measure, t, phase, float(rng.poisson(4 + 6 * (phase == "Training") + 3 * pupil)))
        for school in ("North", "South")
        for pupil in (1, 2)
        for measure in ("requests", "tantrums")
        for t, phase in enumerate(["Baseline"] * (3 + pupil) + ["Training"] * 5 + ["Follow-up"] * 3, 1)
    ]
    return pd.DataFrame(rows, columns=["school", "pupil", "measure", "session", "phase", "score"])


DATA = {"case": ["school", "pupil"], "measure": "measure", "outcome": "score"}


@attrs.frozen
class Difference(EachCase):
    def analyse(self, case, alpha):
        return Estimate(case.treatment.mean() - case.baseline.mean(), p_value=0.01)


def test_a_plugin_of_two_conditions_works_on_each_contrast_of_each_measure():
    frame, contrasts = stacked(), [["Baseline", "Training"], ["Training", "Follow-up"]]
    spec = {"data": DATA, "contrasts": contrasts, "correction": "bonferroni", "analyses": [Difference()]}
    results = scedcore.run(spec, frame)
    means = frame.groupby(["measure", "school", "pupil", "phase"])["score"].mean()
    assert len(results.rows) == 2 * 2 * 4
    for row in results.rows:
        (school, pupil), (later, earlier) = row["case"].split(" / "), row["contrast"].split(" vs ")
        own = means[row["outcome"], school, int(pupil)]
        assert (row["estimate"], row["p_adjusted"]) == pytest.approx((own[later] - own[earlier], 0.04))
    assert results["Difference", "tantrums", "Follow-up vs Training"].frame.shape[0] == 4
    with pytest.raises(InputError, match=re.escape("results['Difference', 'requests', 'Training vs Baseline']")):
        results["Difference"]


def test_every_condition_is_described_and_drawn_whichever_are_compared():
    results = scedcore.analyse(stacked(), "describe", read=DATA | {"treatment": "Training"})
    assert [row.estimate for row in results["describe", "requests"].by_case("n:C1")] == [3] * 4
    assert "Follow-up" in {text.get_text() for axes in results.graph().axes for text in axes.texts}


def test_a_method_may_ask_for_all_conditions():
    @attrs.frozen
    class Count:
        claims = Claims(effect=None, conditions="all")

        def run(self, data, context):
            return Result([Term("conditions", data.condition.max(-1) + 1.0)])

    rows = scedcore.analyse(stacked(), Count(), read=DATA).rows
    assert {(row["contrast"], row["estimate"]) for row in rows} == {(None, 3)}


def test_where_keeps_rows_and_says_how_many():
    results = scedcore.analyse(stacked(), Difference(), **DATA, where={"school": "north", "measure": ["requests"]})
    assert {(row["outcome"], row["case"]) for row in results.rows} == {("requests", f"North / {j}") for j in (1, 2)}
    assert "Kept the 25 rows where school is north and measure is requests, and left out 75." in results.study.notes
    with pytest.raises(InputError, match="Did you mean 'North'"):
        scedcore.analyse(stacked(), "describe", **DATA, where={"school": "Nort"})


def test_each_series_has_its_own_direction_and_scale():
    frame = stacked().query("measure == 'requests' and phase != 'Follow-up'")
    frame = frame.assign(way=np.where(frame["pupil"] == 1, "Increase", "decrease"), items=30)
    frame = frame.assign(kind=np.where(frame["school"] == "North", "count", "successes"))
    read = DATA | {"from_columns": {"improvement": "way", "scale": "kind", "trials": "items"}}
    together = scedcore.analyse(frame, "lrr", read=read)["lrr"].by_case()
    for row, (_, own) in zip(together, frame.groupby(["school", "pupil"]), strict=True):
        facts = {"improvement": own["way"].iloc[0], "scale": own["kind"].iloc[0], "trials": 30}
        [alone] = scedcore.analyse(own, "lrr", read=DATA | facts)["lrr"].by_case()
        assert (row.estimate, row.se) == (alone.estimate, alone.se)
    with pytest.raises(InputError, match="no common effect"):
        scedcore.analyse(frame, "hlm", read=read)


def test_an_analysis_can_run_for_each_group():
    frame = stacked()
    spec = {"data": DATA | {"treatment": "Training"}, "analyses": [{"method": "hlm", "for_each": "school"}]}
    each = scedcore.run(spec, frame)["hlm", "requests", "South"].overall()
    alone = scedcore.analyse(frame.query("school == 'South'"), "hlm", read=spec["data"])["hlm", "requests"].overall()
    assert each == alone


def test_weekly_dates_have_one_unit_of_autocorrelation():
    frame = stacked().query("measure == 'requests' and phase != 'Follow-up'")
    dated = frame.assign(session=pd.Timestamp("2026-01-05") + pd.to_timedelta(7 * frame["session"], "D"))
    for method in ("hlm", "bits", "describe", "ols"):
        numbered, weekly = (scedcore.analyse(one, method, read=DATA).frame for one in (frame, dated))
        chosen = numbered["term"] == "autocorrelation"
        assert chosen.any()
        assert list(weekly["estimate"][chosen]) == pytest.approx(list(numbered["estimate"][chosen]), abs=1e-4)


TABLE = "session,phase,outcome\n" + "".join(f"{t + 0.03},{'AB'[t > 4]},{t * t % 7}\n" for t in range(1, 10))


def test_one_refused_analysis_does_not_cost_the_others(sced, tmp_path):
    (tmp_path / "d.csv").write_text(TABLE.replace("3.03", "2.96"))
    (tmp_path / "s.yaml").write_text("data: {file: d.csv}\nanalyses: [bits, ols, nap]")
    done = sced("run", tmp_path / "s.yaml", "--format", "json", "--out", tmp_path / "out")
    bits, ols, nap = (one["refusal"] for one in json.loads(done.stdout)["analyses"])
    assert (done.exit_code, bits["code"], ols, nap["code"]) == (1, "fractional_sessions", None, "no_improvement")
    assert bits["fixes"][0]["changes"] == {"round": "sessions"}
    assert "add 'improvement: increase'" in done.stderr
    assert (tmp_path / "out" / "report.html").exists()


def test_all_of_a_specs_problems_are_reported_at_once(sced, tmp_path):
    lines = ["seed: -1", "data: {file: d.csv, improvment: up, dates: soon}", "design: {type: phaze}", "analyses:"]
    (tmp_path / "s.yaml").write_text("\n".join([*lines, "- {method: hlm, trend: maybe}", "- napp"]))
    done = sced("run", tmp_path / "s.yaml")
    assert done.exit_code == 2
    assert re.findall(r"line (\d)", done.stderr) == list("122356")


@pytest.mark.parametrize("spec", [{"alpha": 0.95}, {"simulate": {"alpha": 0.95}}])
def test_an_alpha_of_95_percent_is_a_mistake(spec):
    with pytest.raises(InputError, match=r"write 'alpha: 0\.05'"):
        scedcore.simulate(spec)


def test_a_data_file_in_place_of_a_spec_points_to_init(sced, tmp_path):
    (tmp_path / "my data.csv").write_text(TABLE)
    assert f'sced init "{tmp_path / "my data.csv"}"' in sced("run", tmp_path / "my data.csv").stderr


def test_a_tilde_is_the_home_folder(sced, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "d.csv").write_text(TABLE)
    (tmp_path / "s.yaml").write_text("data: {file: ~/d.csv}\nanalyses: [describe]")
    assert sced("run", "~/s.yaml").exit_code == sced("init", "~/d.csv", "--out", "~/t.yaml").exit_code == 0
    assert (tmp_path / "t.yaml").exists()


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    (tmp_path / "d.csv").write_text("case,phase,outcome\nŁukasz,A,1\nŁukasz,B,2\n", "utf-8")
    (tmp_path / "s.yaml").write_text("data: {file: d.csv}\nanalyses: [describe]")
    command = [sys.executable, "-m", "scedcore", "run", tmp_path / "s.yaml", "--format", "csv"]
    output = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout
    assert "Łukasz" in output.decode("utf-8-sig")


def test_a_misspelt_optional_member_is_reported():
    @attrs.frozen
    class Slip(Difference):
        def sentance(self, findings):
            return "Never used."

    [report] = validate(Slip(), quick=True)
    assert [one.detail for one in report.failures if one.check == "names of optional members"] == [
        "Slip has 'sentance', which is never used. Did you mean 'sentence'?"
    ]


@pytest.mark.parametrize(("trend", "carried", "caveat"), [(0, 0, None), (0.3, 0, "a trend"), (0, 0.8, "correlated")])
@pytest.mark.parametrize("method", ["nap", "smd", "ols"])
def test_a_published_method_says_when_the_data_undermine_it(method, trend, carried, caveat):
    scores = np.random.default_rng(2).normal(size=(4, 30))
    for t in range(1, 30):
        scores[:, t] += carried * scores[:, t - 1]
    data = scedcore.ArrayDataset.of(scores + trend * np.arange(30), ["A" * 14 + "B" * 16] * 4, improvement="increase")
    found = scedcore.analyse(data, method)[method]
    sentence = found.method.sentence(found)
    assert caveat in sentence if caveat else "does not allow for" not in sentence


def test_an_analysis_can_be_for_some_outcomes(tmp_path):
    analyses = [{"method": "hlm", "for_outcomes": "Requests"}, {"method": "ols", "for_outcomes": ["tantrums"]}]
    results = scedcore.run({"data": DATA, "analyses": analyses}, stacked())
    assert {(row["analysis"], row["outcome"]) for row in results.rows} == {("hlm", "requests"), ("ols", "tantrums")}
    results.save(tmp_path)
    assert "This was done for “Tantrums”." in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="tantrums"):
        scedcore.run({"data": DATA, "analyses": [{"method": "ols", "for_outcomes": "tantrum"}]}, stacked())


@pytest.mark.parametrize(("method", "is_misled"), [("nap", True), ("lrr", True), ("hlm", True), ("glmm", False)])
@pytest.mark.parametrize("longer", [1, 2])
def test_counts_from_longer_sessions_get_a_caveat_unless_the_method_allows_for_it(method, is_misled, longer):
    frame = stacked().query("measure == 'requests'")
    frame = frame.assign(length=np.where(frame["phase"] == "Training", 10 * longer, 10))
    read = DATA | {"scale": "count", "improvement": "increase", "from_columns": {"minutes": "length"}}
    results = scedcore.run({"data": read, "analyses": [method, "describe"]}, frame)
    assert not results.failures
    found = results[method, "Training vs Baseline"]
    assert ("were longer in one condition" in found.method.sentence(found)) == (is_misled and longer > 1)

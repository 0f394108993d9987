import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import linalg, optimize, stats

import scedcore
from tests.benchmarks.evidence_meta import reviews
from tests.benchmarks.harness import PeerMissing, run_r

READ = {"case": ["study", "child"], "scale": "count", "from_columns": {"improvement": "better"}}


def review(seed, studies=9):
    rng, rows = np.random.default_rng(seed), []
    for study in range(studies):
        mean, setting = rng.normal(0.6, 0.4 * (seed % 3 > 0)), ["home", "school"][study % 2]
        for child in range(rng.integers(1, 5)):
            sign, age, start = rng.choice([1, -1]), rng.integers(4, 12), rng.integers(4, 9)
            rate = rng.uniform(8, 30) * np.exp(sign * rng.normal(mean, 0.2 * (seed % 2)) * (np.arange(14) >= start))
            facts = f"S{study}", child, setting, age, "increase" if sign > 0 else "decrease"
            rows += [(*facts, t + 1, "AB"[int(t >= start)], y) for t, y in enumerate(rng.poisson(rate))]
    return pd.DataFrame(rows, columns=["study", "child", "setting", "age", "better", "session", "phase", "outcome"])


def analysed(frame, index="lrr", **options):
    meta = {"method": "meta", "effect_size": index, "cluster": "study", **options}
    results = scedcore.run({"data": READ, "analyses": [index, meta]}, frame)
    return results.effect_sizes, results["meta"]


def dense(y, v, x, cluster):
    """REML by a general optimizer, and CR2 by its definition on whole matrices."""
    same, n = cluster[:, None] == cluster, len(y)

    def fit(variances):
        covariance = np.diag(v + variances[1]) + variances[0] * same
        weight = np.linalg.inv(covariance)
        return covariance, weight, np.linalg.inv(x.T @ weight @ x)

    def deviance(variances):
        covariance, weight, bread = fit(variances)
        residuals = y - x @ bread @ x.T @ weight @ y
        return np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(bread)[1] + residuals @ weight @ residuals

    options = {"method": "Nelder-Mead", "options": {"xatol": 1e-9, "fatol": 1e-13}}
    tries = [optimize.minimize(lambda sds: deviance(sds**2), start, **options) for start in ([0.1, 0.1], [0.4, 0.3])]
    variances = min(tries, key=lambda found: found.fun).x ** 2
    covariance, weight, bread = fit(variances)
    maker, columns = np.eye(n) - x @ bread @ x.T @ weight, []
    for rows in (cluster == name for name in np.unique(cluster)):
        root = linalg.cholesky(covariance[np.ix_(rows, rows)])
        inner = root @ maker[rows] @ covariance @ maker[rows].T @ root.T
        adjustment = root.T @ np.linalg.inv(linalg.sqrtm(inner).real) @ root
        columns.append(maker[rows].T @ adjustment @ (weight @ x)[rows] @ bread)
    g = np.transpose(columns, (2, 0, 1))
    products = g @ covariance @ g.mT
    df = np.trace(products, axis1=1, axis2=2) ** 2 / (products**2).sum((1, 2))
    return bread @ x.T @ weight @ y, np.sqrt(((g @ y) ** 2).sum(1)), df, variances


@pytest.mark.parametrize("index", ["lrr", "nap"])
@pytest.mark.parametrize("seed", range(6))
def test_the_fit_equals_that_of_whole_matrices(index, seed):
    table, found = analysed(review(seed), index, moderators=["age", "setting"])
    variance = table[f"{index}_var"].to_numpy()
    variance = variance if index == "lrr" else np.full(len(table), variance.mean())
    x = np.column_stack([np.ones(len(table)), table["age"], table["setting"] == "school"])
    estimate, se, df, variances = dense(table[index].to_numpy(), variance, x, table["study"].to_numpy(str))
    rows = [found.overall(term) for term in ("effect", "effect:age", "effect:setting[school]")]
    assert np.ravel([(row.estimate, row.se, row.df) for row in rows]) == pytest.approx(
        np.transpose([estimate, se, df]).ravel(), rel=2e-4, abs=1e-7
    )
    ours = [found.overall(term).estimate for term in ("var_effect_cluster", "var_effect")]
    assert ours == pytest.approx(variances, abs=1e-6)


def test_the_table_of_effect_sizes_goes_into_metafor_and_agrees():
    table, found = analysed(review(1, 15), moderators=["setting"])
    code = """fit <- rma.mv(lrr ~ setting, lrr_var, random = ~ 1 | study / case, data = d)
    test <- coef_test(fit, vcov = "CR2"); c(test$beta, test$SE, test$df_Satt, fit$sigma2)"""
    try:
        theirs = run_r(code, ("metafor", "clubSandwich"), table)
    except PeerMissing as reason:
        pytest.skip(str(reason))
    rows = [found.overall(term) for term in ("effect", "effect:setting[school]")]
    ours = [getattr(row, field) for field in ("estimate", "se", "df") for row in rows]
    ours += [found.overall(term).estimate for term in ("var_effect_cluster", "var_effect")]
    assert ours == pytest.approx(theirs, rel=1e-3)


def test_with_equal_weights_the_cases_of_one_study_get_the_t_test():
    frame = review(2, 3).assign(study=lambda frame: frame["study"] + frame["child"].astype(str))
    table, found = analysed(frame, "tau", cluster=None)
    test, row = stats.ttest_1samp(table["tau"], 0), found.overall()
    assert (row.estimate, row.df, row.p_value) == pytest.approx((table["tau"].mean(), test.df, test.pvalue))


def test_each_study_is_left_out_in_turn():
    frame = review(4)
    found = analysed(frame)[1]
    for study in ("S0", "S5"):
        alone, row = analysed(frame[frame["study"] != study])[1].overall(), found.overall(f"without:{study}")
        assert (row.estimate, row.se, row.df) == pytest.approx((alone.estimate, alone.se, alone.df), rel=1e-5)


def test_predictions_and_percentages_follow_from_the_average():
    found = analysed(review(1))[1]
    average, new = found.overall(), found.overall("prediction")
    spread = sum(found.overall(term).estimate for term in ("var_effect_cluster", "var_effect")) + average.se**2
    assert (new.lower, new.upper) == pytest.approx(stats.t.interval(0.95, average.df, average.estimate, spread**0.5))
    fall = found.overall("percent_change:decrease")
    assert (fall.estimate, fall.lower) == pytest.approx(100 * (np.exp([-average.estimate, -average.upper]) - 1))


def test_a_series_that_fails_is_listed_and_stops_nothing():
    frame = review(1)
    broken = (frame["study"] == "S2") & (frame["child"] == 0)
    table, found = analysed(frame.assign(outcome=frame["outcome"] * ~broken))
    assert found.overall().estimate == pytest.approx(analysed(frame[~broken])[1].overall().estimate)
    assert "Left out (every score is at one end of the scale): S2 / 0." in found.notes
    assert "S2 / 0" in found.method.sentence(found)
    assert table.set_index("case")["lrr_status"]["S2 / 0"].startswith("undefined")


def test_an_effect_that_ignores_the_direction_is_turned_round():
    table, found = analysed(review(1), "glm", weights="equal", cluster=None)
    assert found.overall().estimate == pytest.approx(
        (table["glm"] * np.where(table["better"] == "increase", 1, -1)).mean()
    )


def test_one_effect_size_for_each_study_can_be_pooled():
    frame = review(5).assign(better="increase")
    each = {"method": "bc_smd", "for_each": "study"}
    meta = {"method": "meta", "effect_size": "bc_smd", "cluster": "study", "weights": "equal"}
    results = scedcore.run({"data": READ, "analyses": [each, meta]}, frame)
    values = results.frame.query("analysis == 'bc_smd' and term == 'effect'")["estimate"].dropna()
    assert results["meta"].overall().estimate == pytest.approx(values.mean())


def test_a_folder_of_studies_and_a_table_of_their_characteristics(tmp_path, sced):
    frame = review(1).assign(child=lambda frame: "=" + frame["child"].astype(str))
    (tmp_path / "studies").mkdir()
    for i, (name, own) in enumerate(frame.groupby("study")):
        own = own.drop(columns=["study", "setting"])
        own.to_csv(tmp_path / f"studies/{name}.csv", index=False, sep=",;"[i % 2])
    about = frame[["study", "setting"]].drop_duplicates()
    pd.concat([about, pd.DataFrame({"study": ["Lost"], "setting": "home"})]).to_excel(
        tmp_path / "about.xlsx", index=False
    )
    (tmp_path / "s.yaml").write_text(
        "data: {file: studies, case: child, scale: count, from_columns: {improvement: better},\n"
        "  join: {file: about.xlsx}}\n"
        "analyses: [lrr, {method: standards, for_each: study}, {method: meta, cluster: study, moderators: setting}]"
    )
    results = scedcore.run(tmp_path / "s.yaml")
    assert results["meta"].overall() == analysed(frame, moderators=["setting"])[1].overall()
    assert "The data have no rows for 'Lost' of about.xlsx." in results.study.notes

    assert sced("run", tmp_path / "s.yaml", "--out", tmp_path / "out").exit_code == 0
    written = pd.read_excel(tmp_path / "out/effect-sizes.xlsx", sheet_name=None, engine="openpyxl")
    assert list(written["effect-sizes"]["lrr_se"]) == pytest.approx(list(results.effect_sizes["lrr_se"]))
    assert len(written["effect-sizes-by-group"]) == 9
    assert len(pd.read_csv(tmp_path / "out/effect-sizes.csv")) == len(written["effect-sizes"])
    cells = openpyxl.load_workbook(tmp_path / "out/effect-sizes.xlsx").active.iter_rows()
    assert "f" not in {cell.data_type for row in cells for cell in row}

    about[1:].to_excel(tmp_path / "about.xlsx", index=False)
    notes = " ".join(scedcore.run(tmp_path / "s.yaml").study.notes)
    assert re.search("about.xlsx has no row for 'S0'", notes)


@pytest.mark.parametrize("index", ["lrr", "nap"])
def test_default_intervals_cover_in_autocorrelated_reviews(index):
    found = reviews(index, 1000, autocorrelation=0.4)
    assert (found["coverage"] > 0.93 - found["coverage_se"]).all()
    assert (found["relative_bias"].abs() < 0.015).all()


def test_series_with_a_blank_moderator_are_left_out_and_named():
    frame = review(1, 12)
    is_unmatched = frame["study"] == "S2"
    _, expected = analysed(frame[~is_unmatched], moderators=["setting", "age"])
    frame.loc[is_unmatched, ["setting", "age"]] = None
    _, found = analysed(frame, moderators=["setting", "age"])
    for term in ("effect", "effect:age", "effect:setting[school]"):
        one, other = found.overall(term), expected.overall(term)
        assert (one.estimate, one.se, one.df) == pytest.approx((other.estimate, other.se, other.df), rel=1e-5)
    assert any(note.startswith("Left out (the moderator 'setting' is blank): S2 / 0") for note in found.notes)


def test_a_level_that_only_failed_series_have_is_no_level():
    frame = review(1)
    frame.loc[frame["study"] == "S2", ["setting", "outcome"]] = ["clinic", 0]
    _, found = analysed(frame, moderators=["setting"])
    _, expected = analysed(frame[frame["study"] != "S2"], moderators=["setting"])
    term = "effect:setting[school]"
    assert found.overall(term).p_value == pytest.approx(expected.overall(term).p_value, rel=1e-5)


def test_a_term_that_rests_on_one_study_has_no_test():
    frame = review(1, 12)
    frame.loc[frame["study"] == "S4", "setting"] = "ward"
    _, found = analysed(frame, moderators=["setting"])
    ward = found.overall("effect:setting[ward]")
    assert (ward.estimate is None, ward.se, ward.p_value) == (False, None, None)
    assert found.overall("effect").p_value is not None
    assert found.overall("effect:setting[school]").p_value is not None
    assert "each of the studies left out in turn (apart from S4," in found.method.sentence(found)


def test_a_models_coefficient_is_not_called_by_the_models_name():
    _, found = analysed(review(1), "ols")
    assert "the average effect in the " in found.method.sentence(found)

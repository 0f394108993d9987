"""True values, null hypotheses and shares of variance, against closed forms and other programs."""

import math

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from scedcore import InputError, simulate
from scedcore.engine.simulation.variance import variance_shares
from tests.scedcore.simulation.test_simulation import rows, spec

MIDWAY = {"type": "phase", "starts": [21]}
BC_SMD = {"method": "bc_smd", "autocorrelation": False, "phase_variances": False}


def long_series(analyses, generator="normal", **conditions):
    return rows(analyses, MIDWAY, 40, {"generator": generator}, **{"cases": 12, "sessions": 40} | conditions)


def is_unbiased(row):
    return abs(row["bias"]) < 4 * row["bias_se"]


def test_the_between_case_smd_has_the_sd_of_the_cases_that_it_is_taken_over():
    simple = BC_SMD | {"trend": False}
    analyses = [simple | {"cluster": "study"}, {"method": "meta", "effect_size": simple, "cluster": "study"}]
    variances = {"baseline_variance": 0.5, "baseline_cluster_variance": 2.5}
    overall, within = long_series(analyses, clusters=12, cases=4, effect=1, **variances)
    assert (overall["truth"], within["truth"]) == pytest.approx((0.5, 1.5**-0.5))
    assert is_unbiased(overall)
    assert is_unbiased(within)


def test_the_between_case_smd_is_judged_at_the_time_that_it_is_taken():
    analyses = [BC_SMD | {"trend": True}, BC_SMD | {"name": "later", "after": 5}]
    averaged, later = long_series(analyses, effect=1, trend_change=0.1, baseline_variance=1)
    assert averaged["truth"] == pytest.approx((1 + 0.1 * 9.5) / math.sqrt(2))
    assert is_unbiased(averaged)
    assert later["truth"] is None


def test_under_a_trend_counts_have_a_true_ratio_and_no_true_difference():
    analyses = [{"method": name, "trend": True} for name in ("glm", "ols")]
    ratio, difference = long_series(analyses, "counts", effect=0.5, trend=0.02)
    assert is_unbiased(ratio)
    assert difference["truth"] is None


def test_a_model_of_the_mean_percentage_is_judged_by_the_odds_of_the_mean():
    glmm = {"method": "glmm", "scale": "percentage", "trials": 20, "trend": False, "autocorrelation": False}
    (row,) = long_series([glmm], "percentages", cases=6, effect=1, residual_variance=1, between_variance=0.1)
    assert row["truth"] < 0.9
    assert is_unbiased(row)


def test_a_mean_effect_of_0_is_not_claimed_on_a_scale_where_it_is_unknown():
    found = rows(["hlm", "lrr"], replicates=4, options={"generator": "counts"}, cases=4, moderator_effect=1)
    assert [row["null"] for row in found] == [None, "mean effect of 0"]


def test_two_equal_treatments_differ_in_no_case():
    given = spec(["ols"], {"type": "phase", "sequence": "ABC"}, 4, sessions=15, effect=1, effect_variance=1)
    (row,) = simulate(given | {"contrasts": [["B", "C"]]}, workers=1).rows
    assert row["null"] == "no effect in any case"


def test_shares_in_an_incomplete_grid_are_sequential_sums_of_squares():
    cells = [(a, b) for a in range(3) for b in range(4) if b >= a]
    frame = pd.DataFrame(cells, columns=["a", "b"])
    frame["rejection_rate"] = 0.2 * frame["b"] + np.random.default_rng(1).uniform(0, 0.1, len(cells))
    found = frame.assign(analysis="x", term="effect", null=None, contrast=None).to_dict("records")
    squares = anova_lm(ols("rejection_rate ~ C(a) + C(b)", frame).fit())["sum_sq"]
    shares = [row["share"] for row in variance_shares(found, ["a", "b"])]
    assert shares == pytest.approx((squares / squares.sum()).tolist(), abs=1e-8)


def test_a_search_over_unequal_lengths_is_refused():
    with pytest.raises(InputError, match="one length for all cases"):
        rows(options={"target_power": 0.8, "vary": "sessions"}, effect=1, sessions=[12, [12, 20]])

"""The gradual-effects model against its formula, summed session by session and fitted by a general optimizer."""

import numpy as np
import pytest
from scipy import optimize, special

import scedcore
from scedcore import ArrayDataset, component
from tests.sced_glmm.studies import find

TREATED = np.repeat([0, 1, 0, 1], [7, 9, 7, 9])
INVERSE_LINKS = {"poisson": np.exp, "binomial": special.expit, "gaussian": lambda eta: eta}


def means(family, baseline, effect, delay, treated=TREATED, m=9):
    dose = [sum(delay ** (t - s) * treated[s] for s in range(t + 1)) for t in range(len(treated))]
    return INVERSE_LINKS[family](baseline + effect * (1 - delay) / (1 - delay**m) * np.array(dose))


def own(found, term="effect"):
    return found.by_case(term)[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", INVERSE_LINKS)
def test_estimates_and_errors_are_those_of_nonlinear_quasi_likelihood(family, seed):
    rng, truth = np.random.default_rng(seed), (2.5 if family == "poisson" else 1, -2, 0.6)
    mean, kept = means(family, *truth), ~np.isin(np.arange(32), [3, 10, 11, 15, 22])
    draws = {
        "poisson": rng.poisson,
        "binomial": lambda p: rng.binomial(20, p) / 20,
        "gaussian": lambda m: rng.normal(m, 0.3),
    }
    y = draws[family](mean)[kept]
    variance = {"poisson": lambda m: m, "binomial": lambda m: m * (1 - m), "gaussian": np.ones_like}[family]

    def linearized(theta):
        mean = means(family, *theta)[kept]
        jacobian = optimize.approx_fprime(theta, lambda other: means(family, *other)[kept], 1e-7)
        return jacobian / np.sqrt(variance(mean))[:, None], (y - mean) / np.sqrt(variance(mean))

    theta = optimize.fsolve(lambda theta: np.dot(*linearized(theta)[::-1]), truth, epsfcn=1e-8, xtol=1e-7)
    jacobian, residuals = linearized(theta)
    se = np.sqrt(np.linalg.inv(jacobian.T @ jacobian).diagonal() * (residuals @ residuals) / (len(y) - 3))

    # Sessions that are missing from the table pass all the same.
    data = ArrayDataset.of([y], [TREATED[kept]], [np.flatnonzero(kept)])
    found = find(data, "gradual", family=family, sessions=9, scale="proportion" if family == "binomial" else None)
    rows = [own(found, term) for term in ("baseline", "effect", "delay")]
    np.testing.assert_allclose([[row.estimate, row.se] for row in rows], np.c_[theta, se], rtol=1e-4)
    np.testing.assert_allclose(found.method.fitted(found)[0], means(family, *theta)[kept], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("delay", "status"), [(0.0, "immediate"), (0.37, "ok"), (0.99999, "levelling off")])
def test_a_curve_without_noise_is_recovered(delay, status):
    y = means("poisson", 3, -1, delay) + np.where(np.arange(32) < 2, [1e-3, -1e-3] * 16, 0)
    found = find(ArrayDataset.of([y], [TREATED]), "gradual")
    assert (own(found).estimate, own(found, "delay").estimate) == pytest.approx((-1, delay), abs=2e-3)
    assert own(found, "percent_change").estimate == pytest.approx(-63.2, abs=0.1)
    assert status in own(found, "delay").status


def test_the_default_time_is_one_that_all_cases_reached_and_shorter_cases_are_marked():
    rng, conditions = np.random.default_rng(0), ["A" * 6 + "B" * n for n in (2, 8, 12)]
    data = ArrayDataset.of(
        [rng.poisson(means("poisson", 3, -1, 0.5, [c == "B" for c in own])) for own in conditions], conditions
    )
    settled = component("method", "gradual").settled(data)
    assert (settled.family, settled.sessions) == ("poisson", 8)
    found = find(data, "gradual")
    assert "after 8 sessions" in found.method.sentence(found)
    assert "For C1, the effect is projected" in found.method.sentence(found)
    assert component("method", "gradual").settled(data.replace(scale="other")).family == "gaussian"


@pytest.mark.parametrize(
    ("scores", "sign"), [([9, 12, 8, 10, 11, 0, 0, 0, 0, 0, 0], -1), ([0, 0, 0, 0, 0, 3, 11, 9, 12, 10, 9], 1)]
)
def test_a_condition_of_zeros_has_a_finite_effect(scores, sign):
    row = own(find(ArrayDataset.of([scores], ["AAAAABBBBBB"]), "gradual"))
    assert 3 < sign * row.estimate < 8
    assert row.p_value < 0.05
    assert "half an event" in row.status


def test_without_a_change_or_enough_sessions_there_is_no_delay():
    found = find(ArrayDataset.of([[4] * 8, [4, 5, 6, 2]], ["AAAABBBB", "AAAB"]), "gradual")
    assert own(found).estimate == pytest.approx(0)
    assert ["no delay" in own(found, "delay").reason, "too few" in found.by_case()[1].reason] == [True, True]


def test_the_models_own_curve_is_not_taken_for_a_trend_or_for_autocorrelation():
    rng, since = np.random.default_rng(3), np.maximum(np.arange(30) - 9, 0)
    scores = rng.poisson(40 * np.exp(-1.5 * (1 - 0.75**since)), (200, 30))
    rows = scedcore.analyse(scedcore.ArrayDataset.of(scores, ["A" * 10 + "B" * 20] * 200), "gradual")[
        "gradual"
    ].by_case()
    assert np.mean(["trend" in row.status or "autocorrelated" in row.status for row in rows]) < 0.1


def test_an_immediate_effect_whose_first_session_is_blank_has_no_interval_for_its_delay():
    scores = [9, 12, 10, 11, np.nan, 1, 3, 2, 4, 3]
    found = scedcore.analyse(ArrayDataset.of([scores], [np.arange(10) >= 4]), "gradual")["gradual"]
    (delay,), (effect,) = found.by_case("delay"), found.by_case()
    assert (delay.estimate, delay.se) == (pytest.approx(0, abs=1e-9), None)
    assert effect.estimate == pytest.approx(np.log(2.6 / 10.5))
    assert effect.p_value < 0.01

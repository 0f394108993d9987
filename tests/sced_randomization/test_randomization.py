import math
import tracemalloc
from fractions import Fraction
from pathlib import Path

import attrs
import numpy as np
import pytest
from scipy.stats import permutation_test

import scedcore
from scedcore import ArrayDataset, Claims, EachCase, EachStudy, Estimate, InputError, analyse

EXAMPLE = Path(__file__).parents[2] / "specs/data/self_esteem.csv"


def ab_study(lengths, effect, seed=0):
    rng = np.random.default_rng(seed)
    treated = [np.arange(rows) >= rng.integers(3, rows - 2) for rows in lengths]
    return ArrayDataset.of([rng.normal(size=len(one)) + effect * one for one in treated], treated)


def findings(data, design="phase", seed=1, **options):
    return analyse(data, "randomization", design=design, seed=seed, **options)["randomization"]


@pytest.mark.parametrize(
    ("combine", "p"),
    [("additive", 0.24**4 / 24), ("additive_exact", None), ("fisher", 0.00272147), ("raw", 3 / 25**4)],
)
def test_heyvaert_2017_table_1(combine, p):
    found = findings(EXAMPLE, combine=combine)
    assert [row.p_value for row in found.by_case()] == pytest.approx([0.04, 0.04, 0.04, 0.12])
    assert found.overall().p_value == pytest.approx(p or 0.00003072, rel=2e-6)
    assert found.details["assignments"] == 25**4


def lattice_cdf(total, cases, steps):
    """P(sum of `cases` uniform draws from 1..steps ≤ total), by inclusion and exclusion."""
    terms = range((total - cases) // steps + 1)
    return Fraction(
        sum((-1) ** k * math.comb(cases, k) * math.comb(total - k * steps, cases) for k in terms), steps**cases
    )


@pytest.mark.parametrize("effect", [0, 0.5, 1.5, 30])
def test_combinations_stay_accurate_with_200_cases(effect):
    data = ab_study([20] * 200, effect)
    exact = findings(data)
    total = round(15 * sum(row.p_value for row in exact.by_case()))
    assert exact.overall().p_value == pytest.approx(float(lattice_cdf(total, 200, 15)), rel=1e-8, abs=0)
    x = Fraction(total, 15)
    uniform = sum((-1) ** k * math.comb(200, k) * (x - k) ** 200 for k in range(int(x) + 1)) / math.factorial(200)
    assert findings(data, combine="additive").overall().p_value == pytest.approx(float(uniform), rel=1e-9, abs=0)


@pytest.mark.parametrize("effect", [0.2, 1.5])
def test_many_unequal_cases_are_rounded_and_say_so(effect):
    counts = [11, 13, 17, 23] * 10
    found = findings(ab_study([count + 5 for count in counts], effect))
    assert "rounded" in found.overall().status
    # Four groups of equal cases, each summed on its own lattice.
    sums, chances = np.zeros(1), np.ones(1)
    for k in counts[:3]:
        ways = np.diff([0, *(float(lattice_cdf(total, 10, k)) for total in range(10, 10 * k + 1))])
        sums, chances = np.add.outer(sums, np.arange(10, 10 * k + 1) / k).ravel(), np.outer(chances, ways).ravel()
    last = np.array([float(lattice_cdf(total, 10, 23)) if total >= 10 else 0 for total in range(231)])
    room = (sum(row.p_value for row in found.by_case()) - sums) * 23 + 1e-9
    assert found.overall().p_value == pytest.approx(chances @ last[room.clip(0, 230).astype(int)], rel=0.005, abs=0)


def test_raw_is_exact_at_six_billion_assignments_in_little_memory():
    data = ab_study([30] * 7, 0.4)
    tracemalloc.start()
    exact = findings(data, combine="raw").overall()
    assert tracemalloc.get_traced_memory()[1] < 100e6
    tracemalloc.stop()
    sampled = findings(data, combine="raw", max_exact=100, draws=200_000).overall()
    assert (exact.status, sampled.status) == ("ok", "sampled")
    assert exact.p_value * 25**7 == pytest.approx(round(exact.p_value * 25**7), abs=1e-4)
    assert abs(sampled.p_value - exact.p_value) < 4 * sampled.p_value_se


def alternating_study(cases, rows, effect=0.5):
    rng = np.random.default_rng(5)
    treated = [rng.permutation(rows) % 2 == 1 for _ in range(cases)]
    return ArrayDataset.of([rng.normal(size=rows) + effect * one for one in treated], treated)


def test_a_completely_randomized_design_is_scipys_permutation_test():
    data = alternating_study(1, 14)
    outcome, treated = data.outcome[0, 0], data.treated[0, 0]
    expected = permutation_test((outcome[treated], outcome[~treated]), lambda b, a: b.mean() - a.mean()).pvalue
    found = findings(data, "alternating")
    assert found.by_case()[0].p_value == pytest.approx(expected)
    assert found.details["smallest_p"] == 2 / math.comb(14, 7)


@pytest.mark.parametrize("combine", ["additive", "additive_exact", "fisher", "raw"])
def test_sampling_is_seeded_labelled_and_gives_its_error(combine):
    data = alternating_study(3, 14)
    exact = findings(data, "alternating", combine=combine).overall()
    options = {"combine": combine, "max_exact": 100, "draws": 999}
    runs = [findings(data, "alternating", seed, **options) for seed in range(40)]
    p = np.array([run.overall().p_value for run in runs])
    assert findings(data, "alternating", 0, **options).rows == runs[0].rows
    assert {row.status for row in runs[0].rows} == {"sampled"}
    assert any("999 assignments drawn with seed 0" in note for note in runs[0].notes)
    assert p.mean() == pytest.approx(exact.p_value, abs=p.std())
    assert np.mean([run.overall().p_value_se for run in runs]) == pytest.approx(p.std(), rel=0.4)


def test_a_sampled_p_is_never_zero():
    assert findings(alternating_study(1, 100, 9), "alternating").by_case()[0].p_value == 1 / 10_000


@attrs.frozen
class PlainDifference(EachCase):
    def analyse(self, case, alpha):
        return Estimate(case.treatment.mean() - case.baseline.mean())


@attrs.frozen
class PlainMeanDifference(EachStudy):
    def analyse(self, cases, alpha):
        return Estimate(np.mean([case.treatment.mean() - case.baseline.mean() for case in cases]))


def test_any_method_can_be_the_statistic():
    data = ab_study([9, 10, 11], 1)
    by_method, built_in = findings(data, statistic=PlainDifference()), findings(data)
    assert [row.p_value for row in by_method.rows] == [row.p_value for row in built_in.rows]
    across = findings(data, statistic=PlainMeanDifference()).overall()
    assert across.p_value == pytest.approx(findings(data, combine="raw").overall().p_value)


def test_two_sided_distance_is_from_the_statistics_own_null():
    @attrs.frozen
    class Shifted(PlainDifference):
        claims = Claims(null=50)

        def analyse(self, case, alpha):
            return Estimate(50 + case.treatment.mean() - case.baseline.mean())

    data = ab_study([12, 12], -1)
    assert findings(data, statistic=Shifted()).overall().p_value == findings(data).overall().p_value


def test_equal_outcomes_give_one():
    data = ArrayDataset.of([[0.1] * 8] * 2, ["AAAABBBB"] * 2)
    for combine in ("additive", "additive_exact", "fisher", "raw"):
        assert [row.p_value for row in findings(data, combine=combine).rows] == [1, 1, 1]


def test_a_blank_keeps_its_place():
    data = ArrayDataset.of([[1, 2, 1, np.nan, 8, 9, 8]], ["AAABBBB"])
    found = findings(data, {"type": "phase", "starts": [3, 4, 6]})
    assert (found.by_case()[0].p_value, found.details["assignments"]) == (pytest.approx(1 / 3), 3)


def test_a_case_without_a_statistic_is_named_and_the_others_go_on():
    data = ab_study([12] * 3, 2)
    outcome = data.outcome.copy()
    outcome[0, 1, data.treated[0, 1]] = np.nan
    found = findings(data.replace(outcome=outcome))
    assert found.by_case()[1].status.startswith("undefined")
    assert "without the cases" in found.overall().status
    assert found.overall().p_value == findings(data.select([0, 2])).overall().p_value
    assert found.details["smallest_p"] == pytest.approx(1 / 7**2)


def test_a_design_that_cannot_be_significant_says_so():
    assert any("cannot be significant" in note for note in findings(ab_study([12], 9)).notes)


@pytest.mark.parametrize(
    ("design", "options", "words"),
    [
        (None, {}, "needs a 'design'"),
        ({"type": "phase", "min_length": 4}, {}, "could not have drawn case C1.*min_length"),
        ({"type": "phase", "sequence": "ABA", "min_length": 2}, {}, "could not have drawn"),
        ({"type": "multiple_baseline", "scheme": "wampold_worsham"}, {"combine": "fisher"}, "combine: raw"),
        ({"type": "multiple_baseline", "scheme": "koehler_levin", "windows": [[4, 5], [6]]}, {}, "this combination"),
        ("phase", {"statistic": PlainMeanDifference(), "combine": "additive"}, "combine: raw"),
        ("phase", {"statistic": "randomization"}, "from the data alone"),
    ],
)
def test_refusals(design, options, words):
    with pytest.raises(InputError, match=words):
        findings(ArrayDataset.of([range(8)] * 2, ["AAABBBBB", "AAAABBBB"]), design, **options)


def sentence(data, design="phase", **options):
    found = findings(data, design, **options)
    return found.method.sentence(found)


def test_the_sentence_gives_the_test_the_cases_and_the_result():
    text = sentence(EXAMPLE, combine="fisher")
    assert "two-sided randomization test compared B with A in 4 cases, over the 390,625 assignments" in text
    assert "Fisher's method, which tests for an effect in any case and in either direction, gave p = .003." in text


LOW, HIGH = [2, 3, 2, 1, 2, 3], [8, 9, 7, 8, 9, 8]


def test_the_sentence_says_that_opposite_effects_are_opposite():
    data = ArrayDataset.of([LOW + HIGH, HIGH + LOW] * 2, ["AAAAAABBBBBB"] * 4, improvement="decrease")
    text = sentence(data)
    assert "in either direction, gave p < .001" in text
    assert "2 cases improved and 2 worsened" in text
    assert "0 is not one of them" in text
    assert "was 0.00, p <" not in text


def test_the_sentence_counts_the_cases_that_were_used():
    data = ArrayDataset.of([HIGH + LOW, [8] * 6 + LOW, [0] * 6 + HIGH], ["AAAAAABBBBBB"] * 3, improvement="decrease")
    text = sentence(data, statistic="smd")
    assert "in 1 of 3 cases (C1), over the 7 assignments" in text
    assert "There was no result for C2 and C3: the baseline SD is 0." in text
    assert "C1 improved" in text


def test_many_draws_of_many_cases_need_little_more_than_their_values():
    data, draws = alternating_study(12, 8), 400_000
    tracemalloc.start()
    findings(data, "alternating", max_exact=10, draws=draws, interval=False)
    assert tracemalloc.get_traced_memory()[1] < 12 * draws * 8 + 100e6
    tracemalloc.stop()
    with pytest.raises(InputError, match="250,000,000 at most"):
        findings(alternating_study(30, 30), "alternating", draws=10_000_000)


@pytest.mark.parametrize("alternative", ["two_sided", "less"])
@pytest.mark.parametrize("scale", [None, 1])
def test_a_simulation_reaches_the_exact_decisions_of_raw(alternative, scale):
    rng, layout = np.random.default_rng(2), scedcore.Layout.regular(5, 30)
    assignments = scedcore.component("design", "phase", sequence="AB").assignments(layout, None)
    treated = assignments.draw(rng, 150)
    outcome = rng.normal(size=treated.shape) - 0.5 * treated
    data = ArrayDataset(outcome if scale is None else outcome.round(), treated, layout)
    method = scedcore.component("method", "randomization", combine="raw", alternative=alternative, interval=False)
    exact = method.run(data, scedcore.Context(assignments=assignments)).term("effect").p_value
    for alpha in (0.05, *np.sort(exact)[[40, 110]]):
        quick = method.run(data, scedcore.Context(assignments=assignments, alpha=alpha, p_values=False)).term("effect")
        assert np.array_equal(quick.p_value <= alpha, exact <= alpha)
        assert quick.p_value == pytest.approx(exact, abs=2e-3)


@pytest.mark.parametrize("lengths", [[150] * 5 + [132], [150, 151, 153, 157]])
def test_the_exact_additive_method_decides_alike_where_only_the_decision_is_wanted(lengths):
    """A lattice, and lists of sums."""
    rng, layout = (
        np.random.default_rng(5),
        ArrayDataset.of([[0] * n for n in lengths], [[0] * n for n in lengths]).layout,
    )
    assignments = scedcore.component("design", "phase", sequence="AB", min_length=3).assignments(layout, None)
    treated = assignments.draw(rng, 40)
    data = ArrayDataset(np.where(layout.present, rng.poisson(2 + treated), np.nan), treated, layout)
    method = scedcore.component("method", "randomization", interval=False)
    exact = method.run(data, scedcore.Context(assignments=assignments)).term("effect").p_value
    for alpha in np.sort(exact)[[5, 20, 35]]:
        quick = method.run(data, scedcore.Context(assignments=assignments, alpha=alpha, p_values=False)).term("effect")
        assert np.array_equal(quick.p_value <= alpha, exact <= alpha)
        assert not np.array_equal(quick.p_value, exact)
        assert quick.p_value == pytest.approx(exact, abs=2e-3)


def test_the_delayed_difference_counts_the_first_treatment_sessions_with_the_baseline():
    data = ArrayDataset.of([[1, 2, 3, 2, 2, 8, 9, 10, 9, 9, 1, 3]], ["AAABBBBBAAAA"])
    row = findings(data, statistic={"type": "delayed_difference", "delay": 2}).by_case()[0]
    assert (row.estimate, row.p_value) == pytest.approx((9 - 2, 1 / 10))


def test_the_change_in_slope_is_that_of_two_regressions():
    sessions, scores = np.array([1, 2, 4, 5, 6, 7, 9, 10, 11]), np.array([3, 1, 4, 1, 5, 9, np.nan, 6, 15])
    data = ArrayDataset.of([scores], ["AAAABBBBB"], [sessions])
    before, after = (np.polyfit(sessions[rows], scores[rows], 1)[0] for rows in ([0, 1, 2, 3], [4, 5, 7, 8]))
    assert findings(data, statistic="slope_change").by_case()[0].estimate == pytest.approx(after - before)


@pytest.mark.parametrize("sessions", [4, 17, 255, 256, 600])
def test_medians_under_many_schedules_are_those_of_numpy(sessions):
    rng = np.random.default_rng(sessions)
    outcome = rng.poisson(9, (2, 3, sessions)).astype(float)
    outcome[1][rng.random((3, sessions)) < 0.3] = np.nan
    schedules = rng.random((9, sessions)) < np.linspace(0, 1, 9)[:, None]
    data = ArrayDataset(outcome, np.broadcast_to(schedules[4], outcome.shape), scedcore.Layout.regular(3, sessions))
    found = scedcore.component("statistic", "median_difference").tabulate(data, schedules)
    for r, j, k in np.ndindex(found.shape):
        a, b = (outcome[r, j][(schedules[k] == flag) & ~np.isnan(outcome[r, j])] for flag in (False, True))
        assert found[r, j, k] == np.median(b) - np.median(a) if len(a) and len(b) else np.isnan(found[r, j, k])

"""The randomization test beside R's SCRT, which gives p-values and no intervals. So ours are off wherever it races."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import attrs
import numpy as np
import yaml

import scedcore
from tests.benchmarks.harness import Measurement, PeerMissing, process, run_r, seconds
from tests.benchmarks.studies import AB, SCRT_TIERS, TIERS, batch, frame

#: SCRT takes one case at a time. A simulation would have them apart already, so only one study's time has the split.
EACH_CASE = """
cases <- function() split(d[c('phase', 'outcome')], d$case); ready <- cases()
seconds(function() for (one in {cases}) pvalue.systematic('{design}', '|A-B|', limit = {limit}, data = one))
"""
FREE = {"type": "alternating"}


def in_r(code, packages, table):
    """None where R lacks the packages, so that our own times are still given."""
    with suppress(PeerMissing):
        return run_r(code, packages, table)


def scrt(table, design="AB", limit=3, prepared=False):
    return in_r(EACH_CASE.format(design=design, limit=limit, cases="ready" if prepared else "cases()"), ["SCRT"], table)


def one_study(table, design, **options):
    options = {"interval": False, "design": design, "read": {"improvement": "increase"}} | options
    return seconds(lambda: scedcore.analyse(table, "randomization", **options).rows)


def in_a_simulation(cases, sessions, replicates, **options):
    data, context = batch(AB, cases, sessions, replicates)
    context, method = attrs.evolve(context, intervals=False, p_values=False), randomization(**options)
    return seconds(lambda: method.run(data.replace(), context)) / replicates


def randomization(**options):
    return scedcore.component("method", "randomization", **options)


def whole_command(job, design, cases, sessions, **options):
    table = scedcore.schedule({"design": design | {"cases": cases, "sessions": sessions}}).frame
    table["outcome"] = np.random.default_rng().normal(size=len(table)).round(2)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "data.csv"), index=False)
        spec = {"data": {"file": "data.csv", "improvement": "increase"}, "design": design}
        Path(folder, "spec.yaml").write_text(
            yaml.safe_dump(spec | {"analyses": [{"method": "randomization", **options}]})
        )
        wall, peak = process([sys.executable, "-m", "scedcore", "run", Path(folder, "spec.yaml")])
    return Measurement(f"{job}, whole command", wall, peak_mb=peak)


def measure():
    yield from tests()
    yield from intervals()
    yield whole_command(
        "Three conditions of 6 sessions: 17 million assignments, exact", FREE | {"conditions": 3}, 1, 18
    )
    yield whole_command("AB, 1 × 10,000, with `tau_u`", AB, 1, 10_000, statistic="tau_u")
    yield whole_command("Alternating, 12 × 30, 10 million draws", FREE, 12, 30, draws=10_000_000)


def tests():
    table = frame(AB, 5, 20)
    yield Measurement("AB, 5 × 20: each case's p", one_study(table, AB, combine="additive"), "SCRT", scrt(table), 2)
    ours, peer = in_a_simulation(5, 20, 2500, combine="additive"), scrt(table, prepared=True)
    yield Measurement("The same, for each study of a simulation", ours, "SCRT", peer, 1000)
    yield Measurement("AB, 7 × 30, `raw`, for each study of a simulation", in_a_simulation(7, 30, 500, combine="raw"))

    fit = in_r("seconds(function() suppressMessages(lme4::lmer(outcome ~ phase + (phase | case), d)))", ["lme4"], table)
    model = {"method": "hlm", "trend": False, "autocorrelation": False, "covariance": "unstructured"}
    ours = one_study(table, AB, statistic=model)
    yield Measurement(
        "AB, 5 × 20, a mixed model under 9,999 draws", ours, "one lme4 fit × 10,000", fit and 10_000 * fit, 100
    )

    abab = AB | {"sequence": "ABAB"}
    table = frame(abab, 1, 60)
    phase = np.array(["A1", "B1", "A2", "B2"])[(table["phase"] != table["phase"].shift()).cumsum() - 1]
    yield Measurement("ABAB, 1 × 60", one_study(table, abab), "SCRT", scrt(table.assign(phase=phase), "ABAB"), 100)
    table = frame(FREE, 1, 16)
    yield Measurement("Alternating, 1 × 16", one_study(table, FREE), "SCRT", scrt(table, "CRD", limit=2))
    table = frame(TIERS, 4, 20)
    peer = in_r(f"s <- d; seconds(function() {{ {SCRT_TIERS} }})", ["SCRT"], table)
    yield Measurement("Multiple baseline, 4 × 20", one_study(table, TIERS), "SCRT", peer, 2)


def intervals():
    """An interval may cost ten times its test, so the test alone may take as little as 1/11 of the time of both."""
    for name, design, cases, sessions, options in [
        ("AB, 5 × 20", AB, 5, 20, {}),
        ("AB, 7 × 30, `raw`", AB, 7, 30, {"combine": "raw"}),
        ("alternating, 3 × 18", FREE, 3, 18, {}),
        ("alternating, 3 × 18, medians", FREE, 3, 18, {"statistic": "median_difference"}),
    ]:
        table = frame(design, cases, sessions)
        both, test = (one_study(table, design, interval=flag, **options) for flag in (True, False))
        yield Measurement(f"Test and intervals: {name}", both, "baseline: the test alone", test, round(1 / 11, 2))

"""A systematic review: its table of effect sizes, its meta-analysis beside metafor, and the whole command."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import scedcore
from tests.benchmarks.harness import Measurement, process, run_r, seconds

READ = {"case": ["study", "child"], "scale": "count", "improvement": "increase"}
META = {"method": "meta", "cluster": "study", "leave_one_out": False}
INDICES = ["lrr", "nap", "smd", "tau"]
METAFOR = """seconds(function() coef_test(
  rma.mv(lrr, lrr_var, random = ~ 1 | study / case, data = d, sparse = TRUE), vcov = "CR2"))"""
#: SingleCaseES is in no package registry but CRAN. This is its time for the same job on a like machine.
BATCH_CALC_ES = 0.238


def review(studies, series, sessions=20):
    rng = np.random.default_rng()
    study, time = np.arange(studies).repeat(series), np.arange(sessions)
    treated = time >= rng.integers(5, sessions - 4, (len(study), 1))
    effect = rng.normal(0.5, 0.3, studies)[study] + rng.normal(0, 0.2, len(study))
    outcome = rng.poisson(rng.uniform(8, 30, (len(study), 1)) * np.exp(effect[:, None] * treated))
    names = {"study": study.repeat(sessions), "child": np.tile(np.arange(series).repeat(sessions), studies)}
    rows = {"session": np.tile(time + 1, len(study)), "phase": np.where(treated, "B", "A").ravel()}
    return pd.DataFrame(names | rows | {"outcome": outcome.ravel()})


def command(frame, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "review.csv"), index=False)
        spec = {"data": READ | {"file": "review.csv"}, "analyses": [*INDICES, META | {"leave_one_out": True}]}
        Path(folder, "spec.yaml").write_text(yaml.safe_dump(spec))
        arguments = [argument.replace("FOLDER", folder) for argument in arguments]
        return process([sys.executable, "-m", "scedcore", "run", Path(folder, "spec.yaml"), *arguments])


def measure():
    small = review(25, 3)
    ours = seconds(lambda: scedcore.run({"data": READ, "analyses": INDICES}, small).effect_sizes)
    yield Measurement("Four effect sizes of 75 series", ours, "baseline: SingleCaseES's stated time", BATCH_CALC_ES, 50)

    large = review(300, 3)
    data = scedcore.read(large, **READ)
    theirs = run_r(METAFOR, ("metafor", "clubSandwich"), scedcore.analyse(data, "lrr").effect_sizes)
    ours = seconds(lambda: scedcore.analyse(data, "meta", cluster="study", leave_one_out=False))
    yield Measurement("`meta` of 300 studies, with their effect sizes", ours, "metafor and clubSandwich", theirs, 20)

    for studies in (100, 1000):
        frame = review(studies, 10)
        for job, arguments in ("`sced run`", ()), ("`sced run --out`", ("--out", "FOLDER/out")):
            wall, peak = command(frame, *arguments)
            yield Measurement(f"{job}, {studies:,} studies of 10 series", wall, peak_mb=peak)

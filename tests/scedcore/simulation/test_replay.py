"""A study that is written out and analysed alone has the numbers that it had in its batch."""

import pandas as pd
import pytest

from scedcore import run, simulate
from scedcore.engine.simulation.replay import replicate_files
from scedcore.engine.simulation.running import prepare
from tests.scedcore.simulation.test_simulation import AB, spec

STAGES = {"type": "alternating", "conditions": ["X", "Y", "Z"], "block_size": 3}
STAGES |= {"baseline_sessions": 4, "final_sessions": 4}
SLOPES = {"method": "hlm", "trend": True, "autocorrelation": False, "phase_variances": False}
NUMBERS = ["estimate", "se", "p_value"]
STUDIES = {
    "clusters": (AB, [{"method": "meta", "effect_size": "nap", "cluster": "study"}], {"clusters": 4}, ()),
    "stages": (STAGES, ["randomization", "ols"], {"cases": 1, "sessions": 17}, ()),
    "stages in clusters": (STAGES, ["ols"], {"clusters": 2, "cases": 1, "sessions": 17}, ()),
    "phase pairs": (AB | {"sequence": "ABAC"}, [{"method": "smd", "phases": "averaged"}], {}, ()),
    "later phases": (AB | {"sequence": "ABC"}, [SLOPES], {"trend": 0.2}, [["B", "C"]]),
    "probes": ({"type": "multiple_probe", "starts": [7, 13, 19]}, ["randomization", "nap"], {}, ()),
    "criteria": ({"type": "changing_criterion", "criteria": [1, 2, 3]}, ["criterion_tracking", "ols"], {}, ()),
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_replicate_gives_its_numbers_again(name, tmp_path):
    design, analyses, conditions, contrasts = STUDIES[name]
    options = {"batch": 12, "terms": ["effect", "met"] if name == "criteria" else ["effect"]}
    given = spec(analyses, design, 12, options, **{"sessions": 24, "effect": 1} | conditions)
    given["contrasts"] = list(contrasts)
    simulate(given, workers=1, out=tmp_path, estimates=True)
    for file, content in replicate_files(prepare(given, None, None)[0], 1, 12).items():
        (tmp_path / file).write_bytes(content)
    alone = run(tmp_path / "spec.yaml").frame
    in_batch = pd.read_csv(tmp_path / "estimates.csv").query("replicate == 12")
    assert in_batch["analysis"].nunique() == len(analyses)
    for (analysis, term, contrast), expected in in_batch.groupby(["analysis", "term", "contrast"], dropna=False):
        found = alone[(alone["analysis"] == analysis) & (alone["term"] == term)]
        found = found[found["case"].isna() == expected["case"].isna().all()]
        found = found if pd.isna(contrast) else found[found["contrast"] == contrast]
        assert found[NUMBERS].to_numpy(float) == pytest.approx(expected[NUMBERS].to_numpy(), rel=1e-4, nan_ok=True)

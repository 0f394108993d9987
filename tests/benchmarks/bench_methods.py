"""Every method with its default options: through the API on small and large studies, as a command, and validated."""

import tempfile
from pathlib import Path

import numpy as np

import scedcore
from scedcore.spec.schema import loadable
from tests.benchmarks.bench_command import SCED, run_command
from tests.benchmarks.bench_simulation import peer
from tests.benchmarks.harness import Measurement, process, seconds
from tests.benchmarks.studies import AB, SIZES, frame

GENERATORS = {"any": "normal", "counts": "counts", "percentages": "percentages"}
NEEDED = {"reliable_change": {"reliability": 0.8, "sd": 1}}
#: These take only their own kind of design.
SKIPPED = "revusky", "criterion_tracking"


def measure():
    thousand_fits = 1000 * peer("lmerTest", [SIZES[0]] * 20)
    for name in (name for name in loadable("method") if name not in SKIPPED):
        analysis = {"method": name, **NEEDED.get(name, {})}
        generator = GENERATORS[scedcore.component("method", name, **NEEDED.get(name, {})).claims.outcomes]
        spec = {"data": {"improvement": "increase"}, "design": AB, "analyses": [analysis]}
        for cases, sessions in SIZES:
            table = frame(AB, cases, sessions, generator)
            api = seconds(lambda spec=spec, table=table: scedcore.run(spec, table).rows, budget=0.1)
            yield Measurement(f"{name}, {cases} × {sessions}, API", api)
        with tempfile.TemporaryDirectory() as folder:
            frame(AB, *SIZES[0], generator).to_csv(Path(folder, "data.csv"), index=False)
            wall, peak = run_command(folder, "data.csv", [analysis], 3)
        yield Measurement(f"{name}, command", wall, peak_mb=peak)
        wall, peak = process([*SCED, "validate", name])
        yield Measurement(f"{name}, `sced validate`", wall, "baseline: 1,000 lmerTest fits", thousand_fits, 1, peak)
    for sessions in (100_000, 1_000_000):
        scores = np.random.default_rng().normal(size=sessions)
        data = scedcore.ArrayDataset.of([scores], [np.arange(sessions) >= sessions // 2], improvement="increase")
        yield Measurement(f"nap, 1 × {sessions:,}, API", seconds(lambda data=data: scedcore.analyse(data, "nap")))

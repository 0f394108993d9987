"""Killed runs and killed workers, as real processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path

import attrs
import pytest
import yaml

from scedcore import EachStudy, Estimate, InputError, hookimpl, load_results, simulate
from scedcore.engine.simulation import cluster
from scedcore.options import registry

SPEC = """
simulate:
  replicates: 30000
  batch: 100
  conditions: {cases: [3, 4], sessions: 12, effect: 1}
design: {type: phase, sequence: AB}
analyses: [randomization]
"""
TASKS = 600
STORED = Path(__file__).parent / "format_1"

posix = pytest.mark.skipif(os.name != "posix", reason="it kills a process group")


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "spec.yaml").write_text(SPEC)
    return tmp_path / "spec.yaml"


@pytest.fixture
def start():
    """Starts `python -m` processes, and ends whatever is left of them."""
    started = []

    def launch(*words):
        command = [sys.executable, "-m", *map(str, words)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)
        )
        return started[-1]

    yield launch
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdout.close()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def finished(out):
    journal = out / "checkpoint.jsonl"
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


@posix
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_killed_run_resumes_with_nothing_lost(spec, tmp_path, start, how):
    out = tmp_path / "out"
    process = start("scedcore", "simulate", spec, "--out", out, "--workers", 2)
    wait_for(lambda: finished(out) > 20)
    os.killpg(process.pid, getattr(signal, how))
    process.wait()
    assert finished(out) < TASKS
    with (out / "checkpoint.jsonl").open("a") as journal:
        journal.write('\n{"condition": 1, "fir')
    resumed = simulate(spec, out=out, workers=1)
    assert finished(out) == TASKS + 1
    assert resumed.rows == simulate(spec, seed=resumed.document["provenance"]["seed"], workers=1).rows
    assert load_results(out / "results.json").document["rows"] == resumed.rows


@pytest.mark.parametrize(("old", "new"), [("effect: 1", "effect: 2"), ("AB", "ABA"), ("seed: 1", "seed: 2")])
def test_a_checkpoint_from_another_spec_is_refused(tmp_path, old, new):
    out = shutil.copytree(STORED, tmp_path / "out")
    (tmp_path / "other.yaml").write_text((STORED / "spec.yaml").read_text().replace(old, new))
    with pytest.raises(InputError, match="another spec"):
        simulate(tmp_path / "other.yaml", out=out)
    assert (out / "checkpoint.jsonl").read_bytes() == (STORED / "checkpoint.jsonl").read_bytes()


def test_a_users_own_file_is_not_taken_for_a_checkpoint(spec, tmp_path):
    (tmp_path / "checkpoint.jsonl").write_text("my notes")
    with pytest.raises(InputError, match="not a checkpoint"):
        simulate(spec, out=tmp_path)


def test_a_stored_checkpoint_of_format_1_opens_whole(tmp_path):
    out = shutil.copytree(STORED, tmp_path / "out")
    parts = [json.loads(line)["parts"] for line in (STORED / "checkpoint.jsonl").read_text().splitlines()[1:]]
    rejections = sum(part["randomization"]["effect"]["sums"]["rejection"][1] for part in parts)
    assert simulate(STORED / "spec.yaml", out=out, workers=1).rows[0]["rejection_rate"] == rejections / 100
    assert finished(out) == finished(STORED)


def stored_with(tmp_path, analysis):
    """The released checkpoint, as if its spec had had another analysis too, with absurd sums."""
    out = shutil.copytree(STORED, tmp_path / "out")
    header, *entries = map(json.loads, (out / "checkpoint.jsonl").read_text().splitlines())
    header["definition"]["analyses"].append(analysis)
    for entry in entries:
        entry["parts"][analysis] = {"effect": {"sums": {"rejection": [50, 5000, 5000]}, "reasons": {}}}
    (out / "checkpoint.jsonl").write_text("\n".join(map(json.dumps, [header, *entries])))
    return out, yaml.safe_load((STORED / "spec.yaml").read_text())


@pytest.mark.parametrize("typed", ["hlm", {"method": "hlm", "trend": False, "autocorrelation": False}])
def test_a_released_checkpoint_never_mixes_the_old_default_model_with_the_new(tmp_path, typed):
    out, spec = stored_with(tmp_path, "hlm")
    released = (out / "checkpoint.jsonl").read_bytes()
    spec["analyses"].append(typed)
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    spec = tmp_path / "spec.yaml"
    fresh = simulate(spec, workers=1).rows
    for _ in range(2):
        resumed = simulate(spec, out=out, workers=1).rows
        assert resumed[1] == fresh[1]
        assert resumed[0]["rejection_rate"] == fresh[0]["rejection_rate"]
    assert [path.read_bytes() for path in out.glob("checkpoint-before-*")] == [released]


def test_a_checkpoint_never_mixes_two_versions_of_a_plugin(tmp_path, monkeypatch):
    def with_plugin(version, answer):
        @attrs.frozen
        class Constant(EachStudy):
            def analyse(self, cases, alpha):
                return Estimate(answer)

        known = registry.Registry(entry_points(group="scedcore"))
        hook = hookimpl(lambda register: register("method", "constant", Constant))
        known.add(type("Plugin", (), {"sced_register": staticmethod(hook)}), "theirs", "sced-theirs", version)
        monkeypatch.setattr(registry.installed(), "__dict__", known.__dict__)
        spec = yaml.safe_load((STORED / "spec.yaml").read_text()) | {"analyses": ["constant"]}
        return simulate(spec, out=tmp_path, workers=1).rows[0]["mean_estimate"]

    assert [with_plugin("1.0", 1), with_plugin("1.0", 2), with_plugin("1.1", 3)] == [1, 1, 3]
    assert json.loads((tmp_path / "checkpoint.jsonl").read_text().splitlines()[0])["versions"]["sced-theirs"] == "1.1"


def test_a_checkpoint_that_was_cut_in_its_first_line_says_how_to_go_on(spec, tmp_path):
    (tmp_path / "checkpoint.jsonl").write_bytes((STORED / "checkpoint.jsonl").read_bytes()[:40])
    with pytest.raises(InputError, match="Delete the file to start"):
        simulate(spec, out=tmp_path)


def published_studies():
    """The shipped specs, with four replicates and the first level of each crossed factor."""
    paths = sorted((Path(__file__).parents[3] / "specs").glob("*_20??.yaml"))
    assert len(paths) >= 4
    for given in (yaml.safe_load(path.read_text(encoding="utf-8")) for path in paths):
        levels = given["simulate"]["conditions"].items()
        first = {name: own[:1] if isinstance(own, list) else own for name, own in levels}
        given["simulate"] |= {"replicates": 4, "batch": 2, "conditions": first}
        yield given


@posix
def test_a_dask_cluster_gives_identical_results_or_says_why_it_cannot(spec, tmp_path, start, monkeypatch):
    distributed = pytest.importorskip("distributed")
    address_file, out = tmp_path / "scheduler.json", tmp_path / "out"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", address_file]
    scheduler = start("dask", "scheduler", "--port", 0, *local)
    with distributed.Client(scheduler_file=address_file, set_as_default=False) as client:
        address = client.scheduler.address
        monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0.3)
        with pytest.raises(InputError, match="has no workers"):
            simulate(spec, scheduler=address)
        workers = [start("dask", "worker", "--nthreads", 1, "--no-nanny", *local) for _ in range(2)]
        client.wait_for_workers(2, timeout=120)
    for versions in ({"numpy": "1.0"}, {"sced-theirs": "1.0"}):
        with pytest.raises(InputError, match="Install the same versions"), cluster.connected(address, versions):
            pass

    for published in published_studies():
        alone = simulate(published, workers=1).rows
        assert alone == simulate(published, workers=2).rows == simulate(published, scheduler=address).rows

    run = start("scedcore", "simulate", spec, "--scheduler", address, "--seed", 5, "--out", out, "--format", "json")
    wait_for(lambda: finished(out) > 50)
    workers[0].kill()
    assert finished(out) < TASKS
    assert json.loads(run.communicate(timeout=120)[0])["rows"] == simulate(spec, seed=5, workers=1).rows

    def lose_the_scheduler():
        wait_for(lambda: finished(tmp_path / "lost") > 5)
        scheduler.kill()

    threading.Thread(target=lose_the_scheduler).start()
    with pytest.raises(InputError, match="was lost"):
        simulate(spec, scheduler=address, out=tmp_path / "lost")

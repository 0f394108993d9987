"""Reading, beside the library call that only loads the same file."""

import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

from scedcore.reading.options import DataOptions
from tests.benchmarks.harness import Measurement, process, seconds
from tests.scedcore.reading.writers import read_study, write_workbook


def study(cases, sessions, digits=2):
    generator = np.random.default_rng(cases + sessions)
    session = np.tile(np.arange(1, sessions + 1), cases)
    treated = session > np.repeat(generator.integers(3, sessions - 3, cases), sessions)
    return pd.DataFrame(
        {
            "case": np.repeat([f"P{j + 1}" for j in range(cases)], sessions),
            "session": session,
            "phase": np.where(treated, "B", "A"),
            "outcome": (generator.normal(20, 5, len(session)) + 8 * treated).round(digits),
        }
    )


def peak_mb(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(job, path, peer_name, peer, **options):
    def ours():
        return read_study(DataOptions(file=path.name, **options), path.parent)

    return Measurement(job, seconds(ours), peer_name, seconds(lambda: peer(path)), peak_mb=peak_mb(ours))


def text_files(path):
    def csv(job, frame, **dialect):
        frame.to_csv(path, index=False, **dialect)
        dialect.pop("na_rep", None)
        return compare(job, path, "baseline: pandas.read_csv", lambda file: pd.read_csv(file, **dialect))

    for cases, sessions in ((5, 20), (50, 20), (5, 200)):
        yield csv(f"CSV, {cases} cases of {sessions}", study(cases, sessions))
    yield csv("CSV, 100,000 rows", study(1000, 100))
    million = study(10_000, 100)
    yield csv("CSV, a million rows", million)
    yield csv("CSV, a million rows in ten cases", study(10, 100_000))
    yield csv("CSV, a million rows, shuffled", million.sample(frac=1, random_state=1))
    yield csv("CSV, a million rows, semicolons and decimal commas", million, sep=";", decimal=",")
    yield csv("TSV, a million rows, quoted", million, sep="\t", quoting=2)
    precise = study(10_000, 100, digits=14)
    precise.loc[::17, "outcome"] = np.nan
    yield csv("CSV, a million rows, 16 digits and NA", precise, na_rep="NA")
    dates = (pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(101), "D")).strftime("%d/%m/%Y")
    yield csv("CSV, a million rows, dates", million.assign(session=dates[million.session]))


def layouts(folder):
    frame = study(1000, 1000)
    wide = frame.pivot(index=["case", "session"], columns="phase", values="outcome")
    wide.to_csv(folder / "wide.csv")
    yield compare(
        "Phase columns, a million rows",
        folder / "wide.csv",
        "baseline: pandas.read_csv",
        pd.read_csv,
        layout="phase_columns",
    )
    pairs = [rows[["phase", "outcome"]].reset_index(drop=True) for _, rows in frame.groupby("case")]
    pd.concat(pairs, axis=1).to_csv(folder / "paired.csv", index=False)
    yield compare(
        "Paired, 1,000 cases of 1,000", folder / "paired.csv", "baseline: pandas.read_csv", pd.read_csv, layout="paired"
    )


def other_formats(folder):
    def read_excel(path):
        return pd.read_excel(path, sheet_name=None, engine="calamine")

    for cases, sessions in ((5, 20), (50, 200)):
        frame, size = study(cases, sessions), f"{cases} cases of {sessions}"
        for suffix in ("xlsx", "ods"):
            frame.to_excel(folder / f"d.{suffix}", index=False)
            yield compare(
                f"{suffix}, {size}", folder / f"d.{suffix}", "baseline: pandas.read_excel, calamine", read_excel
            )
        write_workbook(folder / "d.xls", {"Data": [list(frame), *frame.to_numpy().tolist()]})
        yield compare(f"xls, {size}", folder / "d.xls", "baseline: pandas.read_excel, calamine", read_excel)
        with pd.ExcelWriter(folder / "s.xlsx") as writer:
            for case, rows in frame.groupby("case"):
                rows.drop(columns="case").to_excel(writer, sheet_name=case, index=False)
        yield compare(
            f"Sheets, {size}", folder / "s.xlsx", "baseline: pandas.read_excel, calamine", read_excel, layout="sheets"
        )
        pyreadstat.write_sav(frame, folder / "d.sav")
        yield compare(f"SPSS, {size}", folder / "d.sav", "baseline: pandas.read_spss", pd.read_spss)


def frames():
    options = DataOptions()
    for cases, sessions in ((5, 20), (50, 20), (5, 200), (10_000, 100)):
        frame = study(cases, sessions)
        ours = seconds(lambda frame=frame: read_study(options, Path(), frame))
        yield Measurement(f"Data frame, {cases:,} cases of {sessions}", ours)


def start_up(path):
    study(5, 20).to_csv(path, index=False)
    ours, peer = (
        min(process([sys.executable, "-c", f"{code}({str(path)!r})"]) for _ in range(3))
        for code in ("import scedcore; scedcore.read", "import pandas; pandas.read_csv")
    )
    return Measurement("Whole process, 5 cases of 20", ours[0], "baseline: pandas.read_csv", peer[0], peak_mb=ours[1])


def measure():
    with tempfile.TemporaryDirectory() as name:
        yield from text_files(Path(name, "d.csv"))
        yield from layouts(Path(name))
        yield from other_formats(Path(name))
        yield from frames()
        yield start_up(Path(name, "d.csv"))

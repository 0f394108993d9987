"""Random studies, written as people keep them, are read rightly or get a question with the right choice."""

import os
from collections import Counter
from itertools import groupby, zip_longest

import numpy as np
import pytest

from scedcore import InputError
from scedcore.engine.starter import read_unaided
from tests.scedcore.reading import writers

SEEDS = [*range(int(os.environ.get("READING_SEEDS", 25))), 90, 184, 230, 359, 384, 408]
LABELS = [("A", "B"), ("Baseline", "Intervention"), ("BL", "Tx"), ("Pre", "Coaching"), ("Ohne", "Mit")]
HEADINGS = {
    "case": ["case", "Student", "Participant ID", "Kind", "who"],
    "session": ["session", "Day", "Sitzung", "t", "nr"],
    "phase": ["phase", "Condition", "Bedingung", "arm", "status"],
    "outcome": ["outcome", "Score", "Wert", "hits", "worry"],
    "measure": ["measure", "OutcomeName", "was", "Behaviour"],
    "school": ["school", "Ort", "site"],
}


def random_study(rng, labels, *, most_cases=5, shared_phases=False, reversal=None):
    phases = 4 if (rng.random() < 0.3 if reversal is None else reversal) else 2
    names = rng.choice(["Ann", "Bo", "Cy", "Dee", "Eli", "Flo"], rng.integers(1, most_cases + 1), replace=False)
    lengths, study = rng.integers(3, 8, phases), {}
    for name in names.tolist():
        lengths = lengths if shared_phases else rng.integers(3, 8, phases)
        conditions = np.repeat(np.arange(phases) % 2, lengths)
        scores = rng.poisson(6 + 9 * conditions) + rng.integers(10, size=len(conditions)) / 10 * (len(names) % 2)
        study[name] = [(t + 1, labels[c], float(y)) for t, (c, y) in enumerate(zip(conditions, scores, strict=True))]
    return study


def series_of(*studies):
    """Each series as its scores, phase by phase. Names are not compared."""
    runs = (
        [[None if y is None else float(y) for *_, y in run] for _, run in groupby(rows, lambda row: row[1])]
        for one in studies
        for rows in one.values()
    )
    return Counter(repr(phases) for phases in runs)


def design_columns(rng, rows, labels):
    """For one case: what researchers add for a regression or for their own records."""
    treated = np.array([label == labels[1] for _, label, _ in rows])
    time, phase = np.arange(len(rows)), np.append(0, np.diff(treated).cumsum())
    within = time - phase.searchsorted(phase)
    return {
        "trt": treated + 0,
        "since_start": treated * (within + 1),
        "time_c": time - treated.argmax(),
        "time2": time**2,
        "run": phase + 1,
        "age": np.full(len(rows), rng.integers(6, 12)),
        "observer": rng.choice(["JB", "MK"], len(rows)),
        "notes": np.where(rng.random(len(rows)) < 0.1, "tired", ""),
    }


def long_rows(rng, studies, labels, *, by=None):
    """`studies` differ in the column `by`."""
    extras = rng.choice(8, rng.integers(4), replace=False)
    has_session, is_numbered = rng.random() < 0.8, rng.random() < 0.3
    records = []
    for part, study in studies.items():
        for j, (case, rows) in enumerate(study.items(), 1):
            added = dict(list(design_columns(rng, rows, labels).items())[i] for i in extras)
            for i, (session, label, score) in enumerate(rows):
                record = {"case": j if is_numbered else case, "phase": label, "outcome": score}
                record |= {"session": session} if has_session else {}
                record |= {by: part} if by else {}
                records.append(record | {name: values[i].item() for name, values in added.items()})
    if has_session and rng.random() < 0.3:
        records.sort(key=lambda record: record["session"])
    roles = rng.permutation(list(records[0])).tolist()
    return [
        [str(rng.choice(HEADINGS.get(role, [role]))) for role in roles],
        *([one[r] for r in roles] for one in records),
    ]


def long(rng, labels):
    study = random_study(rng, labels)
    return long_rows(rng, {None: study}, labels), series_of(study)


def long_with_codes(rng, _):
    return long(rng, (0, 1))


def stacked_measures(rng, labels):
    first = random_study(rng, labels)
    second = {case: [(t, label, float(rng.poisson(40))) for t, label, _ in rows] for case, rows in first.items()}
    return long_rows(rng, {"requests": first, "tantrums": second}, labels, by="measure"), series_of(first, second)


def nested_cases(rng, labels):
    schools = {name: random_study(rng, labels, reversal=False) for name in ("North", "South")}
    return long_rows(rng, schools, labels, by="school"), series_of(*schools.values())


def trials(rng, labels):
    study, rows = (
        random_study(rng, labels, most_cases=3),
        [["child", "session", "phase", rng.choice(["item", "Wort"]), "ok"]],
    )
    for case, own in study.items():
        for i, (session, label, _) in enumerate(own):
            correct = rng.integers(2, size=4).tolist()
            rows += [
                [case, session, label, word, one]
                for word, one in zip(["cup", "dog", "sun", "hat"], correct, strict=True)
            ]
            own[i] = session, label, float(sum(correct))
    return rows, series_of(study)


def side_by_side(rng, labels):
    study, order = random_study(rng, labels), rng.choice([1, -1])
    headings = [cell for case in study for cell in ("Phase", case)[::order]]
    lines = zip_longest(*study.values(), fillvalue=(None,) * 3)
    body = [[cell for _, *pair in line for cell in pair[::order]] for line in lines]
    if rng.random() < 0.5:
        return [["Session", *headings], *([t, *row] for t, row in enumerate(body, 1))], series_of(study)
    return [headings, *body], series_of(study)


def phase_columns(rng, labels):
    study = random_study(rng, labels)
    return writers.phase_columns(study), series_of(study)


def phase_in_cell(rng, labels):
    study, form = random_study(rng, labels), rng.choice(["{}-{:g}", "{}: {:g}", "{} {:g}", "{1:g} ({0})"])
    lines = zip_longest(*([str(form).format(*row[1:]) for row in rows] for rows in study.values()))
    return [["session", *study], *([t, *line] for t, line in enumerate(lines, 1))], series_of(study)


def row_labels(rng, labels):
    study = random_study(rng, labels)

    def numbered(rows):
        runs = (enumerate(run, 1) for _, run in groupby(rows, lambda row: row[1]))
        return [[f"{label}{i}", score] for run in runs for i, (_, label, score) in run]

    return {case: [[None, "Worry"], *numbered(rows)] for case, rows in study.items()}, series_of(study)


def sheets(rng, labels):
    study = random_study(rng, labels)
    headings = [str(rng.choice(HEADINGS[role])) for role in ("session", "phase", "outcome")]
    return {case: [headings, *map(list, rows)] for case, rows in study.items()}, series_of(study)


def blocks(rng, labels):
    study = random_study(rng, labels)
    parts = ([[case], ["Session", "Phase", "Score"], *map(list, rows), []] for case, rows in study.items())
    return [row for part in parts for row in part], series_of(study)


def case_columns(rng, labels):
    study = random_study(rng, labels, shared_phases=True)
    body = [[*line[0][:2], *(row[2] for row in line)] for line in zip(*study.values(), strict=True)]
    return [["Session", "Phase", *(f"P{j + 1}" for j in range(len(study)))], *body], series_of(study)


def session_columns(rng, labels):
    study = random_study(rng, labels, shared_phases=True, reversal=False)
    first = next(iter(study.values()))
    headings = [f"{label} {t}" for t, label, _ in first]
    return [["Name", *headings], *([case, *(y for *_, y in rows)] for case, rows in study.items())], series_of(study)


def digitized(rng, _):
    study, sets = random_study(rng, ("Baseline", "Intervention"), reversal=False), {}
    for case, rows in study.items():
        for t, label, score in rows:
            sets.setdefault(f"{case} {label}" if len(study) > 1 else label, []).append((t + rng.normal(0, 0.03), score))
    body = [[cell for point in line for cell in point] for line in zip_longest(*sets.values(), fillvalue=(None, None))]
    return [[cell for name in sets for cell in (name, None)], ["X", "Y"] * len(sets), *body], series_of(study)


def readings(path, given, depth=0):
    """What each sequence of answers leads to. Every choice must lead somewhere."""
    try:
        study = read_unaided(path, given).study
        return [series_of(*(writers.study_in(study, outcome) for outcome in range(len(study.datasets))))]
    except InputError as error:
        question = error
    assert question.fixes, (given, str(question))
    assert depth < 3
    return [found for fix in question.fixes for found in readings(path, given | fix.changes, depth + 1)]


@pytest.mark.parametrize(
    "write",
    [
        long,
        long_with_codes,
        stacked_measures,
        nested_cases,
        trials,
        side_by_side,
        phase_columns,
        phase_in_cell,
        row_labels,
        sheets,
        blocks,
        case_columns,
        session_columns,
        digitized,
    ],
)
def test_no_study_is_misread(write, tmp_path):
    asked, faults = 0, []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        cells, expected = write(rng, LABELS[seed % len(LABELS)])
        path = tmp_path / f"{seed}.{'xlsx' if isinstance(cells, dict) else 'csv'}"
        if isinstance(cells, dict):
            writers.write_workbook(path, cells)
        else:
            path.write_text(writers.as_text(cells), "utf-8")
        try:
            found = readings(path, {})
        except AssertionError as error:
            faults.append((path.name, str(error)[:150]))
            continue
        asked += len(found) > 1
        faults += [] if expected in found else [(path.name, "misread")]
    assert not faults, " ".join(map(str, faults))
    assert write in (stacked_measures, trials) or asked < len(SEEDS) / 3

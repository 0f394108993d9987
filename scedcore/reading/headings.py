"""Finding the row of headings, and the headings that researchers commonly use."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from scedcore.reading.cells import Cell, key, label
from scedcore.reading.numerals import is_number
from scedcore.reading.sheet import Sheet

_USUAL = {
    "case": "case cases id participant subject student child client patient person pupil learner name tier",
    "group": "school class classroom site study group teacher cohort sheet",
    "measure": "measure measures variable",
    "tier": "behaviour behavior setting skill target task",
    "session": "session sessions time day date datetime timestamp week trial occasion measurement observation obs mt "
    "timepoint probe",
    "item": "item word question step stimulus attempt",
    "phase": "phase phases condition cond fase",
    "stage": "stage",
    "criterion": "criterion goal",
    "trials": "trials opportunities",
    "outcome": "outcome score scores value values y dv response",
}
_ROLES = {word: role for role, words in _USUAL.items() for word in words.split()}
_QUALIFIER = re.compile(r"[ _.-]*(id|no|nr|num|number|name|#|\d+)\.?$")
_IN_MINUTES = r"( \(?(in )?min(ute)?s?\)?)?"
#: Headings of several words, with a space for any _ . or -.
_PHRASES = {
    "trials": re.compile(r"(n|no|number of|total) ?(trials|intervals|opportunities)|(total )?possible|out of"),
    "minutes": re.compile(rf"(session|observation|obs) ?(length|duration|min(ute)?s){_IN_MINUTES}|min(ute)?s observed"),
    "agreement": re.compile(r".*\b(ioa|(inter ?)?(observer|rater) (agreement|reliability))\b.*|agreement|reliability"),
}
#: Headings of a score in one study, and of a fact about each session in another.
_FACT_OR_SCORE = {
    "minutes": re.compile(rf"(min(ute)?s?|duration|length){_IN_MINUTES}"),
    "trials": re.compile("total|attempts"),
    "fidelity": re.compile(r".*\b(fidelity|integrity)\b.*"),
}


@lru_cache(maxsize=1024)
def usual_role(heading: Cell) -> str | None:
    """What a column with this heading usually holds: "case" for "Student ID", say."""
    name = key(heading)
    by_phrase = (role for role, phrase in _PHRASES.items() if phrase.fullmatch(_words(heading)))
    return _ROLES.get(name) or _ROLES.get(_QUALIFIER.sub("", name[:100])) or next(by_phrase, None)


def possible_fact(heading: str) -> str | None:
    """What a column with this heading says of each session, if it is no score."""
    return next((fact for fact, phrase in _FACT_OR_SCORE.items() if phrase.fullmatch(_words(heading))), None)


def _words(heading: Cell) -> str:
    return re.sub(r"[ _.-]+", " ", key(heading)[:100])


def filled(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in row if label(cell)]


def header_row(sheet: Sheet, wanted: Collection[str]) -> int:
    """The first row with most of the `wanted` keys; failing that, the fullest row of words above the numbers.

    It is -1 if the first row is data already.
    """
    if sheet.named:
        return 0
    matches = [len(set(map(key, row)).intersection(wanted)) if len(filled(row)) > 1 else 0 for row in sheet.head]
    if max(matches, default=0) > 1:
        return matches.index(max(matches))
    width = max((len(filled(row)) for row in sheet.head), default=0)
    best, best_score = 0, (0, 0)
    for position, row in enumerate(sheet.head):
        cells = filled(row)
        if not matches[position] and any(map(is_number, cells)):
            if best_score[0] > 1 and (len(cells) > 2 or width < 4) and best_score[0] >= len(cells):
                break
        elif (score := (len(cells), matches[position] + sum(bool(usual_role(cell)) for cell in cells))) > best_score:
            best, best_score = position, score
    return -1 if best_score == (0, 0) and _begins_with_data(sheet.head) else best


def _begins_with_data(rows: Sequence[Sequence[Cell]]) -> bool:
    """Each word of the first row comes again below it."""
    below = {(i, key(cell)) for row in rows[1:] for i, cell in enumerate(row)}
    return bool(below) and all(is_number(cell) or (i, key(cell)) in below for i, cell in enumerate(rows[0]))

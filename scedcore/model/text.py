"""Users' text on its way in and out."""

import re
from collections.abc import Iterable
from decimal import Decimal

from scedcore.model.errors import InputError

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
#: What editors and spreadsheets write.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def decode(content: bytes, encoding: str | None = None) -> str:
    """The text in `encoding`, or else in the usual encoding that fits."""
    import chardet

    encoding = encoding or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"this is not text in {encoding or 'a usual encoding'}. Save it as UTF-8.") from error


def printable(text: str) -> str:
    """With control characters spelled out, so that they cannot drive a terminal or break a document."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def count_text(count: int) -> str:
    """A count of any size: in full up to 15 digits, else to three."""
    return f"{count:,}" if count < 10**15 else power_of_ten(count, 3)


def power_of_ten(value: float, digits: int) -> str:
    """As in "4.5 × 10⁻⁶"."""
    leading, exponent = f"{Decimal(value):.{digits - 1}e}".split("e")
    return f"{leading.replace('-', '−')} × 10{str(int(exponent)).translate(_RAISED)}"


def counted(count: int, noun: str) -> str:
    """As in "1 case" and "1,200 cases"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str], most: int = 8) -> str:
    """As in "Ann and Bo", "Ann, Bo, and Cy" or "Ann, Bo, and 12 more"."""
    items = list(names)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, and {items[-1]}"


def level_text(value: object) -> str:
    """The value of a simulation's condition."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def shell_word(text: str) -> str:
    """For a command that we suggest. Double quotes are the only ones that every shell takes, cmd.exe too."""
    return text if re.fullmatch(r"[\w./:-]+", text) else '"' + text.replace('"', '\\"') + '"'

"""YAML as nested text that remembers its lines. Types come later, from the option that receives a value."""

from pathlib import Path
from typing import Any

import yaml

from scedcore.model.errors import InputError, located
from scedcore.model.text import decode, shell_word

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".sav", ".zsav")
_NULLS = ("", "~", "null", "Null", "NULL")


class PlacedText(str):
    place: str
    is_null: bool = False


class Items(list[Any]):
    place: str


class Entries(dict[str, Any]):
    place: str


def place_of(value: object) -> str | None:
    return value.place if isinstance(value, PlacedText | Items | Entries) else None


def read_text(path: Path) -> str:
    with located(str(path)):
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot read the spec: {error.strerror}.") from error
        if path.suffix.lower() in _DATA_SUFFIXES:
            raise InputError(
                f"this is a data file, and a spec is needed. This writes one for it: sced init {shell_word(str(path))}",
                code="data_for_spec",
            )
        if len(content) > MAX_BYTES:
            raise InputError(f"a spec may have {MAX_BYTES:,} bytes at most. Keep the data in a file of its own.")
        # Text copied from a web page has no-break spaces, which YAML does not take for spaces.
        return decode(content).replace("\xa0", " ")


def parse(text: str, source: str) -> Any:
    try:
        _check_limits(text, source)
        root = yaml.compose(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise InputError(
            f"this is not valid YAML: {problem}. Line up each key with its neighbours, by spaces and not tabs. Put a "
            "space after each colon, and put text that holds a colon or a backslash in single quotes.",
            place=f"{source}, line {mark.line + 1}" if mark else source,
        ) from error
    if root is None:
        raise InputError("the spec is empty. 'sced init' writes one to start from.", place=source)
    return _build(root, source, 0)


def _check_limits(text: str, source: str) -> None:
    """Counts what aliases would expand to, without expanding them."""
    values = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
            values += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            recursive = any(anchor == event.anchor for anchor, _ in opened)
            values += MAX_VALUES if recursive else sizes.get(event.anchor, 1)
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            raise InputError(
                f"a spec may nest {MAX_DEPTH} levels deep and hold {MAX_VALUES:,} values at most, "
                "with its aliases expanded.",
                place=f"{source}, line {event.start_mark.line + 1}" if event.start_mark else source,
            )


def _build(node: yaml.Node, source: str, depth: int) -> PlacedText | Items | Entries:
    place = f"{source}, line {node.start_mark.line + 1}"
    if depth > MAX_DEPTH:
        raise InputError(f"a spec may nest {MAX_DEPTH} levels deep at most, with its aliases expanded.", place=place)
    if node.tag.removeprefix("tag:yaml.org,2002:") not in (
        "str",
        "seq",
        "map",
        "int",
        "float",
        "bool",
        "null",
    ):
        raise InputError(f"a spec holds plain values only. Remove the tag '{node.tag}'.", place=place)
    built: PlacedText | Items | Entries
    if isinstance(node, yaml.ScalarNode):
        built = PlacedText(node.value)
        built.is_null = not node.style and node.value in _NULLS
    elif isinstance(node, yaml.SequenceNode):
        built = Items(_build(item, source, depth + 1) for item in node.value)
    else:
        built = _entries([[_build(part, source, depth + 1) for part in pair] for pair in node.value])
    built.place = place
    return built


def _entries(pairs: list[list[Any]]) -> Entries:
    entries = Entries()
    for key, value in pairs:
        if not isinstance(key, PlacedText):
            raise InputError("a key must be plain text.", place=key.place)
        if key in entries:
            raise InputError(f"the key '{key}' appears twice. Keep one.", place=key.place)
        entries[key] = value
    merged = entries.pop("<<", Items())
    for base in merged if isinstance(merged, Items) else [merged]:
        if not isinstance(base, Entries):
            raise InputError("'<<' can merge only keys with values.", place=base.place)
        for key, value in base.items():
            entries.setdefault(key, value)
    return entries

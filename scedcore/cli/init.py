import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scedcore.cli.terminal import UserPath, emit, note
from scedcore.model.errors import Fix, InputError
from scedcore.model.text import printable, shell_word

if TYPE_CHECKING:
    from scedcore.engine.starter import Starter


@click.command()
@click.argument("datafile", required=False, type=UserPath(path_type=Path))
@click.option(
    "--out",
    type=UserPath(dir_okay=False, path_type=Path),
    help="The spec to write. By default it is named after the data file, in the current folder.",
)
@click.option(
    "--set",
    "lines",
    multiple=True,
    metavar='"KEY: VALUE"',
    help='A line for the spec\'s data, such as "dates: day_first". May be repeated.',
)
def init(datafile: Path | None, out: Path | None, lines: tuple[str, ...]) -> None:
    """Write a commented spec for a data file or a folder of studies, or a runnable example."""
    from scedcore.engine import starter
    from scedcore.report import tables

    out = out or Path(f"{datafile.resolve().stem if datafile else 'example'}.yaml")
    _require_new(out)
    if datafile is None:
        if lines:
            raise InputError('--set goes with a data file, as in: sced init study.csv --set "baseline: Pre"')
        data = out.with_name(f"{out.stem}.csv" if out.suffix != ".csv" else f"{out.stem}_data.csv")
        spec, rows = starter.example(data.name)
        _write_new({data: rows, out: spec})
    else:
        start = _asking(datafile, _given(lines))
        _write_new({out: starter.spec_text(start, datafile, out.parent)})
        emit(tables.data_text(start.study.summary()))
    note(f"\nWrote {out}. Check it, then: sced run {shell_word(str(out))}")


def _asking(datafile: Path, given: dict[str, Any]) -> "Starter":
    """At a terminal the user picks a number. Elsewhere each choice is printed with what to add to the command."""
    from scedcore.engine.starter import read_unaided

    while True:
        try:
            start = read_unaided(datafile, given)
        except InputError as question:
            if not question.fixes:
                raise
            if not _is_at_a_terminal():
                note(f"Error: {question.cause}\nRun the command again with one of these:")
                note("\n".join(f"  {fix.label}: {_as_options(fix)}" for fix in question.fixes))
                sys.exit(2)
            note("\n".join([question.cause, *(f"  {i}. {fix.label}" for i, fix in enumerate(question.fixes, 1))]))
            number = click.prompt("Your choice (Ctrl+C stops)", type=click.IntRange(1, len(question.fixes)), err=True)
            given = given | dict(question.fixes[number - 1].changes)
        else:
            offer = start.study.rounding if _is_at_a_terminal() else None
            if offer is None or not click.confirm(f"These data look read off a graph. {offer.label}?", err=True):
                return start
            given = given | dict(offer.changes)


def _is_at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _as_options(fix: Fix) -> str:
    return printable(" ".join(f"--set {shell_word(line)}" for line in fix.lines))


def _given(lines: tuple[str, ...]) -> dict[str, Any]:
    """A later line for one key replaces an earlier one."""
    from scedcore.options import document

    given: dict[str, Any] = {}
    for line in lines:
        keys = document.parse(line, "--set")
        if not isinstance(keys, Mapping) or {"file", "table"} & set(keys):
            raise InputError("--set takes a line of 'data' other than the file, as in: --set \"baseline: Pre\"")
        given |= keys
    return given


def _require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError("this file exists, and was left as it is. Choose another name with --out.", place=str(path))


def _write_new(texts: Mapping[Path, str]) -> None:
    """All of the files or none."""
    written = []
    for path in texts:
        _require_new(path)
    try:
        for path, text in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(text)
    except OSError as error:
        for done in written:
            done.unlink()
        raise InputError(
            f"cannot write it: {error.strerror}. Choose another place with --out.", place=str(path)
        ) from error

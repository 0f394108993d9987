"""The steps from a source to a study: cells, a table, roles, values, time order, conditions and series."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from scedcore.model.arrays import Ints
from scedcore.model.dataset import ArrayDataset
from scedcore.model.errors import InputError, unknown, yaml_value
from scedcore.model.layout import Layout
from scedcore.model.study import Study
from scedcore.model.ties import settle_ties
from scedcore.options.convert import component
from scedcore.reading import limits
from scedcore.reading.cells import Coded, key, quoted
from scedcore.reading.conditions import Conditions, Pairs, conditions_of
from scedcore.reading.corrections import corrected, corrections_note
from scedcore.reading.joining import join
from scedcore.reading.layouts.common import data_sheets
from scedcore.reading.layouts.parts import require_alike, with_common_headings
from scedcore.reading.options import DataOptions
from scedcore.reading.ordering import in_time_order, summed_rows
from scedcore.reading.recording import recorded
from scedcore.reading.records import ONLY_CASE, Records, records_of
from scedcore.reading.rounding import Rounding
from scedcore.reading.sessions import session_times
from scedcore.reading.sources import Source, files_in, open_file, open_source, path_of
from scedcore.reading.table import Table
from scedcore.reading.tidying import place_missed_sessions, tidy
from scedcore.reading.values import Values


class Opened(NamedTuple):
    """A file, or with `is_folder` each study's file in a folder."""

    name: str
    sources: Sequence[Source]
    is_folder: bool = False


def open_data(options: DataOptions, folder: Path, frame: Any = None) -> Opened:
    """`frame` is a data frame that stands in for the file. Paths are relative to `folder`."""
    opened = _as_stored(options, folder, frame)
    sheets = iter(corrected([sheet for source in opened.sources for sheet in source.sheets], options.corrections))
    return opened._replace(sources=[one._replace(sheets=[next(sheets) for _ in one.sheets]) for one in opened.sources])


def _as_stored(options: DataOptions, folder: Path, frame: Any) -> Opened:
    if frame is not None or not options.file or not (path := path_of(options.file, folder)).is_dir():
        source = open_source(options, folder, frame)
        return Opened(source.name, [source])
    joined = {path_of(one.file, folder).resolve() for one in options.join}
    files = [file for file in files_in(path) if file.resolve() not in joined]
    if len({file.stem.casefold() for file in files}) < max(len(files), 1):
        raise InputError("a folder must hold one data file for each study, each with its own name.", place=options.file)
    if sum(file.stat().st_size for file in files) > limits.FILE_BYTES:
        raise InputError(f"its files pass the limit of {limits.FILE_BYTES:,} bytes in all.", place=options.file)
    return Opened(
        options.file, [open_file(file, f"{Path(options.file).name}/{file.name}", options) for file in files], True
    )


def long_table(opened: Opened, options: DataOptions, notes: list[str]) -> Table:
    """A row for each measurement. The files of a folder are stacked, with their names in a column `study`."""
    layout = component("layout", options.layout)
    tables = [layout.table(data_sheets(source.sheets, options, notes), options, notes) for source in opened.sources]
    if not opened.is_folder:
        return tables[0]
    tables = with_common_headings(tables, options, notes)
    _refuse_characteristics(opened, tables)
    require_alike(tables, options)
    for i, (source, table) in enumerate(zip(opened.sources, tables, strict=True)):
        made = {"study": Coded.constant(Path(source.name).stem, len(table))}
        if not table.has("case") and any(other.has("case") for other in tables):
            made["case"] = Coded.constant(ONLY_CASE, len(table))
        tables[i] = table.with_columns(**made)
    return Table.stacked(tables)


def _refuse_characteristics(opened: Opened, tables: Sequence[Table]) -> None:
    """A file that names the folder's other studies in a column describes them, and is none of them."""
    studies = {key(Path(source.name).stem) for source in opened.sources}
    for source, table in zip(opened.sources, tables, strict=True):
        others = studies - {key(Path(source.name).stem)}
        for heading, column in zip(table.headings, table.columns, strict=True):
            named = others.intersection(map(key, column.values)) if isinstance(column, Coded) else set()
            if len(named) > 1 and 2 * len(named) > len(table):
                file = (Path(opened.name) / Path(source.name).name).as_posix()
                raise InputError(
                    "this file lists the other studies, so it looks like a table of their characteristics. Move it out "
                    f"of the folder, or name it under 'data': join: {yaml_value({'file': file, 'by': heading})}",
                    place=source.name,
                )


def study_of(
    opened: Opened, options: DataOptions, folder: Path, contrasts: Pairs = (), alternating: bool | None = None
) -> Study:
    """`alternating` is what the design says, if there is one."""
    notes = [corrections_note(options.corrections)] if options.corrections else []
    table = long_table(opened, options, notes)
    if opened.is_folder and "study" not in map(key, options.case or ()):
        options = attrs.evolve(options, case=("study", *(options.case or ())))
    records = tidy(records_of(table, options), options, notes)
    digests = [source.sha256 for source in opened.sources]
    digests += [join(records, other, options, folder, notes) for other in options.join]

    values = Values(records, options, table.decimal, notes)
    rounding = Rounding(options, notes)
    times = rounding.of_sessions(session_times(records, values, options, notes))
    scores = {name: values.scores(name) for name in records.scores}
    records.extras = {name: values.other(name) for name in records.extras}
    records.scores = {**scores}
    records = in_time_order(records, times, options, notes)
    records = place_missed_sessions(records, notes, alternating=bool(alternating))

    conditions = conditions_of(records, options, contrasts, notes, alternating=alternating)
    datasets = [rounding.of_scores(data) for data in _datasets(records, conditions, options, alternating)]
    _require_known_outcomes(options, [data.name for data in datasets])
    _note_lone_conditions(datasets, notes)
    notes += dict.fromkeys(filter(None, (one.remark(data) for data in datasets for one in conditions.contrasts)))
    in_use = {*options.wanted_headings, *(key(summed_rows(name)) for name in records.scores)}
    return Study(
        datasets,
        conditions.contrasts,
        opened.name,
        digests[0] if len(digests) == 1 else hashlib.sha256(repr(digests).encode()).hexdigest(),
        notes,
        list(records.names) if len(records.names) > 1 else (),
        [name for name in records.extras if key(name) not in in_use],
        rounding.offer,
    )


def _datasets(
    records: Records, conditions: Conditions, options: DataOptions, alternating: bool | None
) -> Iterator[ArrayDataset]:
    condition = conditions.of_label[records.phase.codes]
    measures: list[Any] = [None] if records.measure is None else records.measure.values
    for code, measure in enumerate(measures):
        rows = slice(None) if records.measure is None else records.measure.codes == code
        own = records if isinstance(rows, slice) else records[rows]
        layout = _layout(own, alternating)
        columns = {name: layout.padded(values) for name, values in _columns(own).items()}
        for heading, scores in own.scores.items():
            data = ArrayDataset(
                layout.padded(settle_ties(np.asarray(scores))[None]),
                layout.padded(condition[rows][None]),
                layout,
                measure or heading,
                conditions.labels,
                columns={other: values for other, values in columns.items() if other != heading},
                baselines=conditions.baselines,
            )
            yield _with_criterion(recorded(data, options, heading), options)


def _layout(records: Records, alternating: bool | None) -> Layout:
    case = records.case
    lengths = np.bincount(case.codes)
    _require_padded_size(lengths, len(records.scores) + len(records.extras), records)
    fields: dict[str, Any] = {"in_days": records.first_date is not None, "first_date": records.first_date}
    layout = Layout.of_rows(tuple(case.values), np.asarray(records.session), lengths, alternating=alternating, **fields)
    if records.stage is None:
        return layout
    names = layout.padded(records.stage.texts())
    return attrs.evolve(layout, stage_names=names, breaks=layout.phase_begins(names) & layout.present)


def _columns(records: Records) -> dict[str, NDArray[Any]]:
    """What a method may ask for by name. The columns that name a case are among them, if there are several."""
    names = {heading: column.texts() for heading, column in records.names.items() if len(records.names) > 1}
    return names | {heading: np.asarray(values) for heading, values in (records.extras | records.scores).items()}


def _with_criterion(data: ArrayDataset, options: DataOptions) -> ArrayDataset:
    if options.criterion is None:
        return data
    criterion = data.column(options.criterion)
    if criterion.dtype.kind != "f":
        raise InputError(f"'{options.criterion}' must hold each session's criterion as a number.", place=options.file)
    return data.replace(criterion=criterion)


def _require_known_outcomes(options: DataOptions, outcomes: Sequence[str]) -> None:
    for fact, name in options.outcomes_named():
        if key(name) not in map(key, outcomes):
            raise InputError(f"under '{fact}': {unknown('outcome', name, outcomes)}", place=options.file)


def _note_lone_conditions(datasets: Sequence[ArrayDataset], notes: list[str]) -> None:
    """A mistyped name shows up as such a case."""
    lone: dict[str, None] = {}
    for data in datasets:
        varies = ((data.condition[0] != data.condition[0, :, :1]) & data.layout.present).any(1)
        lone |= dict.fromkeys(data.layout.cases[j] for j in np.flatnonzero(~varies))
    if lone:
        notes.append(f"These cases have rows in only one condition: {quoted(list(lone))}.")


def _require_padded_size(lengths: Ints, columns: int, records: Records) -> None:
    if len(lengths) * lengths.max() * columns > limits.PADDED_VALUES:
        raise InputError(
            f"{len(lengths):,} cases × {lengths.max():,} rows of the longest case × {columns:,} columns of values is "
            f"over the limit of {limits.PADDED_VALUES:,}. Analyse the long cases apart, or delete unused columns.",
            place=records.places.values[0],
        )

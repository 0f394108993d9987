"""The table with each column's role, and beside it the graph, or the question or the fault that stands in its way."""

from contextlib import suppress
from functools import partial

from nicegui import background_tasks, ui

from scedcore import Fix, InputError, SheetCells, counted, listed
from scedcore.app import intake, parts, typed
from scedcore.app.corrections import correct, corrected_cells
from scedcore.app.draft import ABSENT
from scedcore.app.editor import Editor
from scedcore.app.grid import Grid
from scedcore.app.jobs.study import ROWS_AT_ONCE, Outlook, look_at_data
from scedcore.app.screens.columns import choose_columns
from scedcore.app.screens.screen import Screen
from scedcore.app.worker import Stopped

_FEW_NOTES = 3
_HOW_TO_CORRECT = "To correct a cell, select it and type. Your own file is never changed."
_HOW_TO_TYPE = "Type each score and press Enter. The case, session and phase carry on until you change them."


class DataScreen(Screen):
    def __init__(self, editor: Editor) -> None:
        self._outlook = Outlook(editor.draft)
        self._is_form = typed.is_form(self._outlook.draft.typed)
        super().__init__(editor, "Type your scores" if self._is_form else "Check your data", "What was read")
        self._sheet: int | None = None
        self._first_row: int | None = None
        #: The choice whose preview is wanted.
        self._tried: Fix | None = None
        with self.top:
            parts.button("Columns", self._choose_columns, "quiet", "view_column").props("dense")
            parts.button("Use a newer file", self._replace, "quiet", "upload_file").props("dense")
        with self.choices:
            self._help = parts.hint("")
            self._pages = parts.box("pages")
            self._grid = Grid(self._edit)
        with self.foot:
            self._dropping = parts.button("Leave out this row", self._drop_row, "quiet").props("dense")

    async def refresh(self) -> None:
        self._tried = None
        job = partial(look_at_data, sheet=self._sheet, first_row=self._first_row)
        self._outlook = outlook = await self.outlook(job)
        self._show_cells(outlook)
        with self.output.clear():
            if outlook.advice is not None:
                if rounding := outlook.advice.rounding:
                    parts.hint("These data look read off a graph. Some methods need them rounded.")
                    parts.button(rounding.label, partial(self._answer, rounding), "quiet")
                _show_reading(outlook)
            elif outlook.problem is not None:
                self._show_problem(outlook.problem)

    def _show_cells(self, outlook: Outlook) -> None:
        cells = outlook.cells
        self._dropping.set_visibility(cells is not None)
        self._pages.clear()
        if cells is None:
            self._help.text = "There is no table to show."
            self._grid.hide()
            return
        self._help.text = _HOW_TO_TYPE if self._is_form else _HOW_TO_CORRECT
        self._grid.show(cells, corrected_cells(outlook.draft, cells), can_grow=outlook.draft.typed is not None)
        self._sheet, self._first_row = cells.position, min(cells.rows, default=1)
        with self._pages:
            if cells.titles[1:]:
                sheets = {i: f"{i + 1} of {len(cells.titles)}: {title}" for i, title in enumerate(cells.titles)}
                parts.select("Sheet", sheets, cells.position, partial(self._turn, row=None))
            if cells.row_count > ROWS_AT_ONCE:
                starts = range(1, cells.row_count + 1, ROWS_AT_ONCE)
                pages = {row: f"Rows {row:,} to {min(row + ROWS_AT_ONCE - 1, cells.row_count):,}" for row in starts}
                parts.select("Rows", pages, self._first_row, partial(self._turn, cells.position))

    def _turn(self, sheet: int | None, row: int | None) -> None:
        self._sheet, self._first_row = sheet, row
        self.editor.update()

    def _show_problem(self, problem: InputError) -> None:
        if missing := intake.missing_files(self.editor.study, self._outlook.draft):
            parts.ask_for_files(missing, self.editor.supply)
            return
        if self._is_form and not problem.rows and not problem.fixes:
            parts.empty(
                "Your graph will appear here", "It needs scores from two phases, such as Baseline and Treatment."
            )
            if typed.has_scores(self._outlook.draft.typed):
                parts.hint(parts.sentence(problem.message)).classes("centred")
            return
        is_question = bool(problem.fixes) and not problem.rows
        fault = "A cell needs correcting" if problem.rows else "These data cannot be read yet"
        with parts.notice(
            "A question about your data" if is_question else fault, "question" if is_question else "fault"
        ):
            parts.causes(problem)
            if problem.rows:
                parts.button("Go to the cell", self._go_to_fault, "main")
            if problem.fixes and problem.rows:
                parts.text("Or is there another explanation?", "otherwise")
            if problem.fixes:
                labels = {i: parts.sentence(fix.label.removeprefix("If ")) for i, fix in enumerate(problem.fixes)}
                choice = parts.radio("Your answer", labels, None, lambda i: self._try(problem.fixes[i], preview, using))
                look: parts.Look = "main" if is_question else "plain"
                using = parts.button("Use this answer", lambda: self._answer(problem.fixes[choice.value]), look)
                using.disable()
            elif problem.code == "stale_correction":
                parts.button("Drop my corrections", lambda: self.editor.set(("data", "corrections"), ABSENT))
            elif not problem.rows:
                with parts.box("actions"):
                    if self._outlook.cells:
                        parts.button("Say which column is which", self._choose_columns)
                    parts.button("Use another file", self._replace)
        with parts.box("stack") as preview:
            if is_question:
                parts.hint("Choose an answer to see how the data would be read.").classes("centred")

    def _go_to_fault(self) -> None:
        cells = self._outlook.cells
        if cells and any(row in cells.rows for row, _ in cells.faulty):
            self._grid.go_to_fault()
        else:
            self._turn(None, None)

    def _try(self, fix: Fix, preview: ui.element, using: ui.button) -> None:
        async def show() -> None:
            with suppress(Stopped, InputError):
                outlook = await self.editor.look(look_at_data, draft)
                if self._tried is fix:
                    self._show_preview(outlook, preview)

        self._tried, draft = fix, self.editor.draft
        draft.apply(fix)
        using.enable()
        background_tasks.create(show())

    def _show_preview(self, outlook: Outlook, preview: ui.element) -> None:
        with preview.clear():
            self._show_cells(outlook)
            parts.text("Preview", "eyebrow")
            if outlook.advice is not None:
                _show_reading(outlook)
            elif outlook.problem is not None:
                parts.text(f"With this answer, one more thing comes up. {parts.sentence(outlook.problem.message)}")

    def _answer(self, fix: Fix) -> None:
        self._sheet = self._first_row = None
        with self.editor.changing() as draft:
            draft.apply(fix)
        parts.focus_heading()

    def _edit(self, cells: SheetCells, row: int, changes: dict[int, tuple[str, str]]) -> None:
        with self.editor.changing() as draft:
            for column, (old, new) in changes.items():
                if draft.typed is not None:
                    typed.set_cell(draft.typed, row, column, new)
                else:
                    correct(draft, cells, row, column, old, new)

    def _drop_row(self) -> None:
        row, cells = self._grid.current_row, self._grid.cells
        if row is None or cells is None or row not in cells.rows:
            ui.notify("First select a cell in the row.")
        elif self._outlook.draft.typed is None:
            self._edit(cells, row, {column: (old, "") for column, old in enumerate(cells.rows[row], 1)})
        else:
            with self.editor.changing() as draft:
                del (draft.typed or [])[row - 1 : row]

    def _choose_columns(self) -> None:
        choose_columns(self.editor, self._outlook)

    def _replace(self) -> None:
        with self.editor.root, parts.dialog("Use another file") as replacing:
            parts.text("It takes the place of this table. Your analyses and the graph's settings stay.")
            parts.drop_zone("Drop the file here", "Excel, CSV, ODS or SPSS", self.editor.supply)
            with parts.box("actions"):
                parts.button("Cancel", replacing.close, "quiet")


def _show_reading(outlook: Outlook) -> None:
    assert outlook.advice is not None
    read = outlook.advice.read
    facts = {
        "Read": counted(len({one["case"] for one in read["cases"]}), "case"),
        "Baseline": read["baseline"],
        "Compared with": listed(name for name in read["conditions"] if name not in read["baseline"].split(" + ")),
        "Scores": listed(one["name"] for one in read["outcomes"]),
    }
    with parts.box("facts", "dl"):
        for name, fact in facts.items():
            with parts.box():
                parts.text(name, tag="dt")
                parts.text(fact, tag="dd")
    if notes := read["notes"]:
        title = f"{counted(len(notes), 'note')} on how the data were read"
        parts.fold(title, partial(parts.paragraphs, notes), opened=len(notes) <= _FEW_NOTES)
    parts.graphs(outlook.graphs)
    if outlook.graph_problem and not outlook.graphs.drawn:
        parts.problem(outlook.graph_problem, "The graph cannot be drawn")

"""Choosing a design, and drawing its schedule."""

from functools import partial
from typing import Any

from nicegui import ui

from scedcore import InputError, section_fields
from scedcore.app import intake, parts, typed
from scedcore.app.draft import SIZE, as_keys, new_seed, put
from scedcore.app.editor import Editor
from scedcore.app.forms import Form
from scedcore.app.jobs import plan
from scedcore.app.screens.screen import Screen


class DesignScreen(Screen):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor, "Choose a design", "The schedule")
        design, form = editor.draft.design, Form()
        with self.choices:
            form.fields(section_fields("design"), design, self._set_size)
            with parts.labelled("Design"):
                form.component(["design"], "Design", design or None, None, self._set_design, needed=True)

    async def refresh(self) -> None:
        try:
            drawn = await self.editor.look(plan.look_at_schedule, self.editor.draft)
        except InputError as refusal:
            with self.output.clear(), parts.notice("The schedule needs a little more", "question"):
                parts.causes(refusal)
            return
        with self.output.clear():
            with parts.box("pane-top"):
                parts.heading("The schedule").classes("grow")
                parts.button("Draw again", self._draw_again, "quiet", "casino").props("dense")
                parts.button("Enter the scores", partial(self._begin_study, drawn), "quiet", "keyboard").props("dense")
                parts.button("Print", lambda: _print(paper), "plain", "print")
            parts.report_part(drawn.overview_html)
            parts.hint("Print gives a sheet for each case to write the scores on, and a record of the draw.")
            paper = parts.box("paper", "iframe").props('sandbox="allow-modals allow-same-origin" inert')
            paper.props.update(srcdoc=drawn.page_to_print, title="The schedule to print")

    def _set_size(self, name: str, value: Any) -> None:
        with self.editor.changing() as draft:
            draft.spec["design"] = draft.design
            put(draft.spec["design"], name, value)

    def _set_design(self, chosen: Any) -> None:
        with self.editor.changing() as draft:
            size = {name: value for name, value in draft.design.items() if name in SIZE}
            own = {name: value for name, value in as_keys(chosen, "type").items() if name not in SIZE}
            draft.spec["design"] = own | size

    def _draw_again(self) -> None:
        def draw() -> None:
            asking.close()
            self.editor.set(("seed",), new_seed())

        with self.editor.root, parts.dialog("Draw another schedule?") as asking:
            parts.text(
                "A randomization test is valid only if you keep the schedule that chance gave you. "
                "Draw again while you are trying designs, but not because you dislike the result."
            )
            with parts.box("actions"):
                parts.button("Keep this one", asking.close, "quiet").props("autofocus")
                parts.button("Draw another", draw, "main")

    def _begin_study(self, drawn: plan.DrawnSchedule) -> None:
        """A study of its own, whose table is the schedule and whose design is the one that was drawn from."""
        study = intake.open_typed(self.editor.desk.shelf, typed.scheduled_rows(drawn.rows), drawn.study_spec)
        ui.navigate.to(study.address)


def _print(frame: ui.element) -> None:
    ui.run_javascript(f"getHtmlElement({frame.id}).contentWindow.print()")

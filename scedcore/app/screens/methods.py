"""The list of a spec's analyses, each with its reason and its options, and the way to add any other."""

from functools import partial
from typing import Any

from nicegui import ui

from scedcore import Recommendation, section_fields
from scedcore.app import parts
from scedcore.app.draft import Values
from scedcore.app.editor import Editor
from scedcore.app.forms import Form, described, installed

_NEEDS = {
    "improvement": "First say which way is better.",
    "design": "Only for a randomized study: say how it was drawn.",
}


class MethodList:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._methods = editor, installed("method")
        self._advice: tuple[Recommendation | None, list[str]] = None, []
        self._shown: Any = None
        #: The analysis whose options are to be open, as it has just been added.
        self._opened: int | None = None
        self._list = parts.box("methods").props("tabindex=-1")
        by_title = sorted(self._methods.values(), key=lambda one: one.title)
        choices = {one.name: f"{described(one)} ({one.name})" for one in by_title}
        with parts.labelled("Add another method"):
            self._adding = parts.select("Add another method", choices, None, self._add, with_input=True)
            self._adding.props("placeholder='Choose, or type to search'")

    def show(self, advice: Recommendation | None, words: list[str]) -> None:
        """Only if the list differs from what is on show, since a form in use must stay as it is."""
        self._advice, analyses = (advice, words), self._editor.draft.analyses
        advised = {one.method: one for one in advice.analyses} if advice else {}
        content = [analyses, [(one.method, one.needs, one.reason) for one in advised.values()]]
        if content == self._shown:
            return
        self._shown = content
        with self._list.clear():
            for position, analysis in enumerate(analyses):
                one = advised.get(str(analysis.get("method")))
                self._chosen(position, analysis, f"Recommended: {one.reason}." if one else None, Form(words))
            for one in advised.values():
                if not any(analysis.get("method") == one.method for analysis in analyses):
                    title = self._methods[one.method].title
                    with parts.box("method unused"), parts.box("method-top"):
                        with parts.box("grow"):
                            parts.heading(title, 3)
                            parts.hint(f"{parts.sentence(one.reason)}. {_NEEDS.get(str(one.needs), '')}")
                        if not one.needs:
                            parts.icon_button("add", f"Add {title}", partial(self._add, one.method, one.options))
        self._opened = None

    def _chosen(self, position: int, analysis: Values, reason: str | None, form: Form) -> None:
        method = self._methods.get(str(analysis.get("method")))
        title = method.title if method else str(analysis.get("method"))
        title += f", “{analysis['name']}”" if "name" in analysis else ""
        with parts.named(parts.box("method").props("role=group"), title):
            with parts.box("method-top"):
                ui.icon("check_circle")
                with parts.box("grow"):
                    parts.heading(title, 3)
                    parts.hint(reason or (method.summary if method else "No method of this name is installed."))
                parts.icon_button("close", f"Remove {title}", partial(self._remove, position))
            if method:
                options = partial(
                    form.group, [*method.fields, *section_fields("analysis")], analysis, partial(self._change, position)
                )
                parts.fold("Options", options, opened=position == self._opened, about=title)

    def _change(self, position: int, analysis: Values) -> None:
        self._shown[0][position] = analysis
        with self._editor.changing() as draft:
            draft.set_analysis(position, analysis)

    def _remove(self, position: int) -> None:
        with self._editor.changing() as draft:
            draft.set_analysis(position, None)
        parts.focus(self._list)
        self.show(*self._advice)  # At once, since the positions of the others have changed.

    def _add(self, method: str | None, advised_options: Values | None = None) -> None:
        if method is None:
            return
        self._adding.value = None
        with self._editor.changing() as draft:
            self._opened = len(draft.analyses) if advised_options is None else None
            draft.add_analysis(method, advised_options or {})
        if advised_options is not None:
            parts.focus(self._list)
        self.show(*self._advice)

"""The installed components and every option, as plain descriptions from which a form can be built."""

from collections.abc import Mapping
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import attrs

from scedcore.contracts.abilities import HasAbout
from scedcore.contracts.hooks import Kind
from scedcore.model.errors import InputError
from scedcore.options.convert import alternatives, kind_of, selector
from scedcore.options.fields import options_of, summary
from scedcore.options.plain import default_of
from scedcore.options.registry import installed
from scedcore.reading.options import DataOptions
from scedcore.spec.graph import GraphOptions
from scedcore.spec.model import AnalysisKeys, Spec, StudySize
from scedcore.spec.simulation import SimulateOptions, Size

Section = Literal["spec", "data", "graph", "design", "analysis", "simulate", "conditions"]
Sort = Literal["flag", "number", "text", "choice", "list", "mapping", "group", "component", "anything"]

_SECTIONS: dict[Section, type] = {
    "spec": Spec,
    "data": DataOptions,
    "graph": GraphOptions,
    "design": StudySize,
    "analysis": AnalysisKeys,
    "simulate": SimulateOptions,
    "conditions": Size,
}
_SCALARS: dict[Any, Sort] = {bool: "flag", int: "number", float: "number", str: "text"}


@attrs.frozen
class ValueType:
    """One kind of value that an option takes."""

    sort: Sort
    #: The values of a "choice", or the kind of a "component".
    choices: tuple[Any, ...] = ()
    #: What a "list" or a "mapping" may hold.
    items: "tuple[ValueType, ...]" = ()
    #: The keys of a "group".
    fields: "tuple[FormField, ...]" = ()


@attrs.frozen
class FormField:
    """An option of a component, or a key of a spec."""

    name: str
    help: str
    types: tuple[ValueType, ...]
    #: As a plain value. None where there is none, or where it depends on the data.
    default: Any = None
    required: bool = False


@attrs.frozen
class ComponentInfo:
    """An installed method, design or other component."""

    name: str
    #: The key that names it among its options in a spec: "method" or "type".
    selector: str
    title: str
    summary: str
    fields: tuple[FormField, ...]


def section_fields(section: Section) -> tuple[FormField, ...]:
    """The keys of a part of a spec. For "design", "analysis" and "conditions", those that all components take."""
    return _fields(_SECTIONS[section])


def components(kind: Kind) -> dict[str, ComponentInfo]:
    """The usable components of a kind, by name. `plugin_problems` tells of those that do not load."""
    found = {}
    for entry in installed().entries(kind):
        try:
            cls = installed().load(entry.name, kind)
        except InputError as error:
            installed().problems.append(str(error))
        else:
            found[entry.name] = ComponentInfo(
                entry.name, selector(kind), _title(cls, entry.name), summary(cls), _fields(cls)
            )
    return found


def plugin_problems() -> list[str]:
    """A sentence for each plugin that has been found broken, or that clashes with another."""
    return list(dict.fromkeys(installed().problems))


def _title(cls: type, name: str) -> str:
    """A title may depend on the options, so it is that of the defaults."""
    try:
        if isinstance(made := cls(), HasAbout):
            return made.about.title
    except Exception:  # It has options without a default, or it is a faulty plugin.
        pass
    return name.replace("_", " ").capitalize()


def _fields(cls: type) -> tuple[FormField, ...]:
    fields = []
    for name, (field, annotation) in options_of(cls).items():
        required = field.default is attrs.NOTHING
        default = None if required else default_of(field)
        fields.append(FormField(name, field.metadata.get("help", ""), _types(annotation), default, required))
    return tuple(fields)


def _types(annotation: Any) -> tuple[ValueType, ...]:
    return tuple(_type(one) for one in alternatives(annotation) if one is not NoneType)


def _type(annotation: Any) -> ValueType:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if kind := kind_of(annotation):
        return ValueType("component", choices=(kind,))
    if origin is Literal:
        return ValueType("choice", choices=arguments)
    if origin in (tuple, list):
        return ValueType("list", items=_types(arguments[0]))
    if origin in (dict, Mapping):
        return ValueType("mapping", items=_types(arguments[1]))
    if attrs.has(annotation):
        return ValueType("group", fields=_fields(annotation))
    return ValueType(_SCALARS.get(annotation, "anything"))

"""Turns a spec's text, or plain Python values, into the types that attrs fields declare."""

import math
import numbers
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from scedcore.contracts.hooks import Kind
from scedcore.model.errors import InputError, Problems, located, unknown
from scedcore.options.document import PlacedText, place_of
from scedcore.options.fields import check_limits, options_of
from scedcore.options.registry import installed

#: An option annotated with one of these protocols takes a registered component.
PROTOCOL_KINDS: dict[str, Kind] = {
    "Design": "design",
    "Test": "method",
    "Statistic": "statistic",
    "Combination": "combination",
    "Generator": "generator",
}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_GROUPED_OR_PLAIN = re.compile(r"[-+]?[\d_]*\.?\d*([eE][-+]?\d+)?")


def selector(kind: Kind) -> str:
    """The key that names a component among its options."""
    return "method" if kind == "method" else "type"


def component(kind: Kind, name: str, /, **options: Any) -> Any:
    """A registered component with these options, checked as in a spec."""
    return build(installed().load(name, kind), options)


def convert(value: Any, annotation: Any, name: str) -> Any:
    """`name` is the option that receives the value."""
    with located(place_of(value)):
        return _convert(value, annotation, name)


def build(cls: Any, given: Mapping[str, Any], place: str | None = None) -> Any:
    """An attrs class from a mapping of its options. Every faulty key is reported, not only the first."""
    options, problems, values = options_of(cls), Problems(), {}
    for key, value in given.items():
        with problems.gathering():
            if key not in options:
                homes = [name for name, (_, kind) in options.items() if key in _keys_within(kind)]
                message = f"'{key}' belongs under '{homes[0]}', indented." if homes else unknown("key", key, options)
                raise InputError(message, place=place_of(key) or place, option=str(key), code="unknown_key")
            field, annotation = options[key]
            values[str(key)] = converted = convert(value, annotation, key)
            with located(place_of(value) or place):
                check_limits(field, converted)
    for key, (field, _) in options.items():
        if field.default is attrs.NOTHING and key not in given:
            message = f"'{key}' is missing. {field.metadata.get('help', '')}".strip()
            problems.add(InputError(message, place=place, option=key, code="missing_key"))
    problems.refuse()
    try:
        return cls(**values)
    except InputError as error:
        error.place = error.place or place_of(given.get(error.option or "")) or place
        raise
    except ValueError as error:  # From the validators of attrs itself.
        raise InputError(str(error.args[0]), place=place) from error


def _keys_within(annotation: Any) -> list[str]:
    return [key for choice in alternatives(annotation) if attrs.has(choice) for key in options_of(choice)]


def select(value: Any, kinds: list[Kind], name: str) -> Any:
    """A component from its name, or from a mapping of its name and options."""
    place = place_of(value)
    if attrs.has(type(value)):
        return value
    if isinstance(value, str):
        chosen, options = value, {}
    elif isinstance(value, Mapping):
        options = dict(value)
        keys = [selector(kind) for kind in kinds]
        key = next((key for key in keys if key in options), None)
        if key is None:
            given = ", ".join(map(str, options)) or "nothing"
            raise InputError(f"'{name}' needs a '{keys[-1]}' key; it has {given}.", place=place)
        chosen = options.pop(key)
        if attrs.has(type(chosen)):  # An object from a script, which is in a mapping to be given a name.
            return build(type(chosen), attrs.asdict(chosen, recurse=False) | options, place) if options else chosen
    else:
        raise InputError(f"'{name}' must be a name, or a name with options.", place=place)
    with located(place_of(chosen)):
        return build(installed().load(convert(chosen, str, name), *kinds), options, place)


def with_options(chosen: Any, kind: Kind, options: Mapping[str, Any]) -> Any:
    """What `select` takes, with these options in place of its own."""
    if not options:
        return chosen
    return {**(chosen if isinstance(chosen, Mapping) else {selector(kind): chosen}), **options}


def kind_of(annotation: Any) -> Kind | None:
    is_ours = getattr(annotation, "__module__", "").startswith("scedcore.")
    return PROTOCOL_KINDS.get(getattr(annotation, "__name__", "")) if is_ours else None


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _convert(value: Any, annotation: Any, name: str) -> Any:
    if annotation is Any:
        return value
    nullable, kinds, shapes = _analysed(annotation)
    if value is None or (isinstance(value, PlacedText) and value.is_null):
        if nullable:
            return None
        raise InputError(f"'{name}' has no value. Give one, or remove the line.")
    if kinds:
        return select(value, kinds, name)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value) in shapes and not isinstance(value, float):
        return value
    shape = _shape(value)
    fitting = [choice for choice, own in shapes.items() if own == shape] or list(shapes)[-1:]
    for choice in fitting[:-1]:
        with suppress(InputError):
            return _convert_to(value, choice, name)
    return _convert_to(value, fitting[-1], name)


@cache
def _analysed(annotation: Any) -> tuple[bool, list[Kind], dict[Any, tuple[str, ...]]]:
    """Whether it takes None, the kinds of component that it takes, and the shape of each other type."""
    choices = [choice for choice in alternatives(annotation) if choice is not NoneType]
    kinds = [kind for choice in choices if (kind := kind_of(choice))]
    return NoneType in alternatives(annotation), kinds, {choice: _shape_of_type(choice) for choice in choices}


def _shape(value: Any) -> tuple[str, ...]:
    if isinstance(value, list | tuple | range):
        return ("list", *(_shape(value[0])[:1] if value else ("one",)))
    return ("mapping",) if isinstance(value, Mapping) or attrs.has(type(value)) else ("one",)


def _shape_of_type(annotation: Any) -> tuple[str, ...]:
    if get_origin(annotation) in (tuple, list):
        return ("list", _shape_of_type(get_args(annotation)[0])[0])
    return ("mapping",) if get_origin(annotation) in (dict, Mapping) or attrs.has(annotation) else ("one",)


def _convert_to(value: Any, annotation: Any, name: str) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (tuple, list):
        items = value if isinstance(value, list | tuple | range) else [value]
        types = arguments[:1] * len(items) if origin is list or arguments[-1] is ... else arguments
        if len(types) != len(items):
            raise InputError(f"'{name}' must be a list of {len(types)} values, in square brackets.")
        return origin(convert(item, kind, name) for item, kind in zip(items, types, strict=True))
    if attrs.has(annotation) and isinstance(value, annotation):
        return value
    if origin in (dict, Mapping) or attrs.has(annotation):
        if not isinstance(value, Mapping):
            raise InputError(f"'{name}' must hold keys with values, as in 'key: value'.")
        if attrs.has(annotation):
            return build(annotation, value, place_of(value))
        return {convert(key, arguments[0], name): convert(item, arguments[1], key) for key, item in value.items()}
    if _shape(value) != ("one",):
        raise InputError(f"'{name}' takes a single value, not a {_shape(value)[0]}.")
    if origin is Literal:
        spelled = {str(choice).casefold(): choice for choice in arguments}
        if str(value).casefold() not in spelled:
            raise InputError(unknown(f"value of '{name}':", value, map(str, arguments)))
        return spelled[str(value).casefold()]
    return _scalar(value, annotation, name)


def _scalar(value: Any, annotation: type, name: str) -> Any:
    if annotation is str:
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    if annotation is bool:
        if str(value).casefold() not in _BOOLEANS:
            raise InputError(f"'{name}' must be true or false, not '{value}'.")
        return _BOOLEANS[str(value).casefold()]
    if annotation not in (int, float):
        raise TypeError(f"option '{name}' has the type {annotation}, which a spec cannot give")
    if not isinstance(value, bool) and (isinstance(value, numbers.Real) or _GROUPED_OR_PLAIN.fullmatch(str(value))):
        with suppress(ValueError, OverflowError):
            if annotation is int and str(value).isdigit():
                return int(value)
            number = float(value)
            if math.isfinite(number) and annotation(number) == number:
                return annotation(number)
    wanted = "a whole number" if annotation is int else "a number, with a point for decimals"
    raise InputError(f"'{name}' must be {wanted}, not '{str(value)[:100]}'.")

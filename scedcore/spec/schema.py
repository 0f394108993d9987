"""The JSON Schema of specs, generated from the installed components."""

from collections.abc import Mapping
from contextlib import suppress
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import attrs

from scedcore.contracts.hooks import Kind
from scedcore.model.errors import InputError
from scedcore.options.convert import PROTOCOL_KINDS, alternatives, kind_of, selector
from scedcore.options.fields import options_of, summary
from scedcore.options.plain import default_of
from scedcore.options.registry import installed
from scedcore.spec.model import AnalysisKeys, Spec, StudySize
from scedcore.spec.simulation import SimulateOptions, Size

Schema = dict[str, Any]

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: ["string", "number"], NoneType: "null"}


def loadable(kind: Kind) -> dict[str, type]:
    found = {}
    for entry in installed().entries(kind):
        with suppress(InputError):
            found[entry.name] = installed().load(entry.name, kind)
    return found


def spec_schema() -> Schema:
    shared = {"design": _properties(StudySize), "method": _properties(AnalysisKeys)}
    schema = _object(Spec)
    schema["properties"]["design"]["$ref"] = "#/$defs/design"
    schema["properties"]["analyses"] |= _one_or_list({"$ref": "#/$defs/method"})
    schema["properties"]["simulate"] |= _simulate()
    schema["properties"]["data"]["anyOf"][0]["properties"]["layout"]["enum"] = list(loadable("layout"))
    definitions = {
        kind: _components(kind, shared.get(kind, {})) for kind in PROTOCOL_KINDS.values() if kind != "generator"
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}


def _components(kind: Kind, shared: Schema) -> Schema:
    classes, key = loadable(kind), selector(kind)
    choices: list[Schema] = [{"enum": list(classes)}]
    for name, cls in classes.items():
        own = _object(cls)
        own["properties"] |= {key: {"const": name}, **shared}
        choices.append(own | {"required": [key, *own["required"]]})
    return {"anyOf": choices}


def _simulate() -> Schema:
    schema = _object(SimulateOptions)
    generators = loadable("generator")
    schema["properties"]["generator"]["enum"] = list(generators)
    schema["allOf"] = []
    for name, cls in generators.items():
        conditions = {key: _one_or_list(value) for key, value in (_properties(Size) | _properties(cls)).items()}
        keys = {"properties": conditions | {"design": {}}, "patternProperties": {r"\.": {}}}
        schema["allOf"].append(
            {
                "if": {"properties": {"generator": {"const": name}}, "required": ["generator"]},
                "then": {"properties": {"conditions": keys | {"additionalProperties": False}}},
            }
        )
    return schema


def _object(cls: type) -> Schema:
    required = [name for name, (field, _) in options_of(cls).items() if field.default is attrs.NOTHING]
    shape = {"type": "object", "description": summary(cls), "additionalProperties": False}
    return shape | {"properties": _properties(cls), "required": required}


def _properties(cls: type) -> Schema:
    properties = {}
    for name, (field, annotation) in options_of(cls).items():
        properties[name] = _type(annotation) | field.metadata.get("limits", {})
        properties[name]["description"] = field.metadata.get("help", "")
        if field.default is not attrs.NOTHING and default_of(field) is not None:
            properties[name]["default"] = default_of(field)
    return properties


def _one_or_list(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _type(annotation: Any) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if len(alternatives(annotation)) > 1:
        return {"anyOf": list(map(_type, arguments))}
    if kind := kind_of(annotation):
        return {"$ref": f"#/$defs/{kind}"}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple and arguments[-1] is not ...:
        size = len(arguments)
        return {"type": "array", "prefixItems": list(map(_type, arguments)), "minItems": size, "maxItems": size}
    if origin in (tuple, list):
        return _one_or_list(_type(arguments[0]))
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _type(arguments[1])}
    if attrs.has(annotation):
        return _object(annotation)
    return {"type": _SCALARS[annotation]} if annotation in _SCALARS else {}

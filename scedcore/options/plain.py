"""Components and results as plain values, for JSON and YAML."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import attrs

from scedcore.options.convert import selector
from scedcore.options.fields import options_of
from scedcore.options.registry import installed


def name_of(chosen: object) -> str:
    entry = installed().entry_of(chosen)
    return entry.name if entry else type(chosen).__name__


def to_plain(value: Any) -> Any:
    """The reverse of `convert`: plain values, with every default filled in."""
    if value is None or type(value) in (str, bool):
        return value
    if attrs.has(type(value)):
        entry = installed().entry_of(value)
        options = {name: to_plain(getattr(value, name)) for name in options_of(value.__class__)}
        return {selector(entry.kind): entry.name, **options} if entry else options
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, int) and abs(value) >= 2**128:  # Counts of assignments outgrow what JSON readers hold.
        return f"{Decimal(value):.2e}"
    return str(value) if isinstance(value, str) else value


def default_of(field: "attrs.Attribute[Any]") -> Any:
    """As a plain value; None where it depends on other options."""
    default: Any = field.default
    if hasattr(default, "takes_self"):
        default = None if default.takes_self else default.factory()
    return to_plain(default)

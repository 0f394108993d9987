"""Figures that have been drawn, and so can be sent to the pages."""

from collections.abc import Sequence
from typing import Self

import attrs

from scedcore import Graphic

#: A review may have hundreds, and each takes a moment to draw.
_MOST_DRAWN = 6


@attrs.frozen
class ShownFigure:
    title: str
    alt_text: str
    note: str
    svg: bytes


@attrs.frozen
class Drawings:
    drawn: Sequence[ShownFigure] = ()
    #: How many more there are, which only the report has.
    others: int = 0

    @classmethod
    def of(cls, graphics: Sequence[Graphic]) -> Self:
        drawn = [ShownFigure(one.title, one.alt_text, one.note, one.svg()) for one in graphics[:_MOST_DRAWN]]
        return cls(drawn, len(graphics) - len(drawn))

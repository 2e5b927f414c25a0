"""A line of source with a span underlined, safe to print and cut to fit."""

import unicodedata

from harnessdoc.results import Place
from harnessdoc.terminal import printable

_CUT = "..."
_LEAD = 20  # Columns kept in front of a span that is far to the right.


def underlined(line: str, place: Place, room: int) -> tuple[str, int, int]:
    """The first line of `place` as it is shown, then the offset and width of the span in it."""
    start = place.column - 1
    end = place.end_column - 1 if place.end_line == place.line else len(line)
    before = _shown(line[:start][-room:])
    span, after = _shown(line[start:end][:room]), _shown(line[max(start, end) :][:room])
    if _width(before + span) > room - len(_CUT) and _width(before) > _LEAD + len(_CUT):
        before = _CUT + before[-_LEAD:]
    text = _fitted(before + span + after, room)
    return text, _width(before), max(1, min(_width(span.rstrip()), _width(text) - _width(before)))


def plain(line: str, room: int) -> str:
    return _fitted(_shown(line[: room + 1]), room)


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _fitted(text: str, room: int) -> str:
    if _width(text) <= room:
        return text.rstrip()
    text = text[: room - len(_CUT)]
    while _width(text) > room - len(_CUT):
        text = text[:-1]
    return text + _CUT


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text if not unicodedata.combining(char)
    )

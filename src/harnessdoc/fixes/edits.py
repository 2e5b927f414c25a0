"""How edits change a file's bytes."""

import io
import re
import tokenize
from collections.abc import Iterable

from harnessdoc.lint.edits import Edit

LINE_END = re.compile(r"\r\n|\r|\n")


def encoding_of(content: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(content).readline)[0]


def line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in LINE_END.finditer(text))]


def joined(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """In order of place, with edits that touch made into one, so that no reader has to guess which comes first."""
    result: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: edit[:5]):
        last = result[-1] if result else None
        if last and (last.file, last.end_line, last.end_column) == edit[:3]:
            result[-1] = last._replace(end_line=edit.end_line, end_column=edit.end_column, text=last.text + edit.text)
        else:
            result.append(edit)
    return tuple(result)


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """A Python file's content after `edits`, in the encoding that it had."""
    encoding = encoding_of(content)
    text = content.decode(encoding)
    if text.encode(encoding) != content:
        raise UnicodeError(f"{encoding} does not give back the same bytes")
    starts = line_starts(text)
    for edit in reversed(joined(edits)):
        start, end = starts[edit.line - 1] + edit.column - 1, starts[edit.end_line - 1] + edit.end_column - 1
        text = text[:start] + edit.text + text[end:]
    return text.encode(encoding)

"""Bounds one tool's output."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from harnessdoc.runtime.context.messages import Messages, as_json, fields, replaced, text_of, tool_results, utf8
from harnessdoc.runtime.context.stores import Store, put_away

MAX_LINES, MAX_BYTES = 2_000, 50_000
_NOTE_LINES, _NOTE_BYTES = 2, 160
_LONGEST_ERROR = 500
_ERROR = re.compile(rb"error|exception|traceback|fail|fatal|panic")


def truncate(
    output: object, max_lines: int = MAX_LINES, max_bytes: int = MAX_BYTES, *, store: Store | None = None
) -> str:
    """The head and tail of `output`, and the errors between them, within both limits. Other values become JSON."""
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    text = output if isinstance(output, str) else as_json(output, indent=1)
    return _shortened(text, text, max_lines, max_bytes, store) or text


def truncate_results(
    messages: Messages, max_lines: int = MAX_LINES, max_bytes: int = MAX_BYTES, *, store: Store | None = None
) -> list[Any]:
    """Truncate the text of every tool result."""
    changes = [
        (path, _in_place_of(content, short))
        for path, content in tool_results(messages)
        if (short := _shortened(text_of(content), content, max_lines, max_bytes, store))
    ]
    return replaced(messages, changes)


def _in_place_of(content: Any, text: str) -> Any:
    if isinstance(content, list):
        last = [block for block in map(fields, content) if block.get("text")][-1]
        return [last | {"text": text}, *(block for block in content if not fields(block).get("text"))]
    return text if isinstance(content, str) else {"output": text}


def _shortened(text: str, original: Any, max_lines: int, max_bytes: int, store: Store | None) -> str | None:
    if max_lines < 10 or max_bytes < 500:
        raise ValueError("the limits must be at least 10 lines and 500 bytes")
    data = utf8(text)
    if len(data) <= max_bytes and data.count(b"\n", 0, -1) < max_lines:
        return None
    # Two fifths each for the head and the tail, and one for errors.
    lines, size = (max_lines - _NOTE_LINES) // 5, (max_bytes - _NOTE_BYTES) // 5
    head = _whole_lines(data[: 2 * size], 2 * lines)
    tail = _whole_lines(data[-2 * size :][::-1], 2 * lines)[::-1]
    middle = data[len(head) : len(data) - len(tail)]
    errors = list(_within(_error_lines(middle), lines, size))
    note = f"[{len(middle):,} bytes cut{', but for these errors' * bool(errors)}{put_away(original, store)}"
    return b"\n".join([head, note.encode(), *errors, *[b"[end of cut]"][: len(errors)], tail]).decode(errors="ignore")


def _whole_lines(data: bytes, most: int) -> bytes:
    """Up to `most` lines. The last is dropped as partial, unless it is most of the data."""
    lines = data.split(b"\n", most)
    return b"\n".join(lines[:-1] if len(lines) > most or len(lines[-1]) < len(data) / 2 else lines)


def _error_lines(data: bytes) -> Iterator[bytes]:
    lower, end = data.lower(), 0
    while found := _ERROR.search(lower, end):
        earliest = max(found.start() - _LONGEST_ERROR // 2, end)
        start = data.rfind(b"\n", earliest, found.start()) + 1 or earliest
        line = data[start : start + _LONGEST_ERROR].partition(b"\n")[0]
        end = start + len(line)
        yield line


def _within(lines: Iterable[bytes], most: int, size: int) -> Iterator[bytes]:
    seen = set()
    for line in lines:
        if line not in seen:
            seen.add(line)
            size -= len(line) + 1
            if size < 0 or len(seen) > most:
                return
            yield line

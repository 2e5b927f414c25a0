"""Log files to lines, in bounded memory."""

import gzip
import io
import itertools
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.usage.records import Unreadable

STDIN = "-"
PIPE = -1
LONGEST_LINE = 64 * 2**20
PIECE_SIZE = 8 * 2**20
_BLOCK_SIZE = 2**18
_LOG_NAME = re.compile(r"\.(?:jsonl?|ndjson|log)(?:[.-].*)?$|\.gz$", re.IGNORECASE)
# Any escape that is whole, as the group, or else half of a surrogate pair, which no encoder would take back.
_HALF_PAIR = re.compile(r"(\\ud[89ab]\w\w\\ud[c-f]\w\w|\\\\)|\\ud[89a-f]\w\w", re.IGNORECASE)
_GZIP_MAGIC = b"\x1f\x8b"

# What stands in for a line that cannot be given. No JSON starts so.
OVERSIZED = b"\0oversized\n"
_CUT_OFF = b"\0cut off\n"
_REASONS = {
    OVERSIZED: f"the line is longer than {LONGEST_LINE // 2**20} MiB",
    _CUT_OFF: "the gzip data is damaged or cut off from here on",
}


class Piece(NamedTuple):
    """A run of whole lines that one process reads."""

    file: str
    size: int  # Bytes on disk, or PIPE.
    start: int | None = None  # None for the whole of the file, which may then be compressed.


def log_files(path: str) -> tuple[list[str], list[str]]:
    """The logs at `path`, in a fixed order, and the other files that a folder holds."""
    if not os.path.isdir(path):
        if path != STDIN and not os.path.exists(path):
            raise HarnessdocError(f"{path} does not exist")
        return [path], []
    files = list(walk(path))
    is_log = {file: bool(_LOG_NAME.search(os.path.basename(file))) for file in files}
    return [file for file in files if is_log[file]], [file for file in files if not is_log[file]]


def walk(folder: str, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Every file below `folder` that is not hidden, sorted. A folder that cannot be listed is an error."""
    real = Path(folder).resolve()
    if any(outer.is_relative_to(real) for outer in above):  # A link back up.
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from walk(entry.path, (*above, real))
        elif entry.is_file():
            yield entry.path


def pieces(file: str) -> list[Piece]:
    if file == STDIN or not os.path.isfile(file):
        return [Piece(file, PIPE)]
    size = os.path.getsize(file)
    starts = [0]
    with Path(file).open("rb") as stream:
        if stream.read(2) == _GZIP_MAGIC:
            return [Piece(file, size)]
        for offset in range(PIECE_SIZE, size, PIECE_SIZE):
            stream.seek(offset)
            # A brace at the margin starts a record, even where records span several lines.
            if (found := stream.read(2**16).find(b"\n{")) >= 0:
                starts.append(offset + found + 1)
    return [Piece(file, end - start, start) for start, end in itertools.pairwise([*starts, size])]


def blocks(piece: Piece, advance: Callable[[int], object]) -> Iterator[bytes]:
    """The piece as runs of whole lines. `advance` is told of the bytes read from disk."""
    with open(sys.stdin.fileno() if piece.file == STDIN else piece.file, "rb", closefd=piece.file != STDIN) as raw:
        stream: io.BufferedIOBase = raw
        read: Callable[[int], bytes] = raw.read
        left = sys.maxsize
        if piece.start is not None:
            raw.seek(piece.start)
            left = piece.size
        elif raw.peek(2).startswith(_GZIP_MAGIC):
            stream = gzip.GzipFile(fileobj=raw)
            read = stream.read1  # `read` would drop what it had unpacked before the damage.
        position = piece.start or 0
        block = b""
        try:
            while left > 0 and (block := read(min(left, _BLOCK_SIZE))):
                left -= len(block)
                if not block.endswith(b"\n"):
                    tail = stream.readline(LONGEST_LINE)
                    left -= len(tail)
                    if len(tail) == LONGEST_LINE and not tail.endswith(b"\n"):
                        while tail and not tail.endswith(b"\n"):
                            tail = stream.readline(_BLOCK_SIZE)
                            left -= len(tail)
                        block, tail = block[: block.rfind(b"\n") + 1], OVERSIZED
                    block += tail
                yield block
                done = raw.tell() - position if raw.seekable() else len(block)
                position, block = position + done, b""
                advance(done)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            yield block[: block.rfind(b"\n") + 1] + _CUT_OFF


def decode_leniently(text: bytes) -> Any:
    """For what msgspec refuses but Python and JavaScript write: NaN, 12.0 for 12, half a surrogate pair, a BOM."""
    if text in _REASONS:
        raise Unreadable(_REASONS[text])
    whole = _HALF_PAIR.sub(r"\1", text.decode("utf-8-sig", "replace"))
    try:
        return json.loads(whole.rstrip().removesuffix(","), parse_float=_number)
    except (ValueError, RecursionError):
        raise Unreadable("not UTF-8 JSON" if b"\0" in text else "not JSON, or cut off") from None


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number

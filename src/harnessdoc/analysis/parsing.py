"""Bytes to a syntax tree, with the cause in words when that fails."""

import sys
import warnings
from importlib.util import decode_source
from io import BytesIO
from tokenize import detect_encoding
from typing import Any

_ONLY_AST = 0x400  # ast.PyCF_ONLY_AST, without the import.


class Unreadable(Exception):
    pass


def parse(content: bytes) -> tuple[str, Any]:
    try:
        text = decode_source(content)
    except (SyntaxError, ValueError, LookupError) as error:
        raise Unreadable(f"cannot be decoded: {error}") from error
    return text, parse_text(text)


def in_utf8(content: bytes) -> bytes:
    """As it is, if it cannot be decoded: that is an error only in a file that the analysis needs."""
    try:
        encoding, _ = detect_encoding(BytesIO(content).readline)
        return content if encoding == "utf-8" else content.decode(encoding).encode()
    except (SyntaxError, ValueError, LookupError):
        return content


def parse_text(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as invalid escapes, which are not ours to report.
            return compile(text, "<source>", "exec", _ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        where = f" (line {error.lineno})" if error.lineno else ""
        raise Unreadable(f"cannot be parsed as Python 3.{sys.version_info.minor}: {error.msg}{where}") from error
    except ValueError as error:
        raise Unreadable(f"cannot be parsed: {error}") from error
    except (RecursionError, MemoryError) as error:
        raise Unreadable("cannot be parsed: it is nested too deeply") from error

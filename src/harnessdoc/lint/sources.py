"""The text of a project's files, as the analysis saw it."""

import contextlib
import io
import tokenize
from collections.abc import Mapping
from importlib.util import decode_source
from pathlib import Path


def read_source(path: Path, overlays: Mapping[Path, bytes]) -> str:
    """Decode as Python does, with every line ending as "\\n". Reporting an unreadable file is the analysis's job."""
    with contextlib.suppress(OSError, SyntaxError, ValueError, LookupError):
        return decode_source(overlays[path] if path in overlays else path.read_bytes())
    return ""


def encode_source(text: str) -> bytes:
    """Undo an editor's or flake8's decoding, which followed the text's coding cookie."""
    as_utf8 = text.encode(errors="replace")
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(as_utf8).readline)
        return text.removeprefix("\ufeff").encode(encoding)
    except (SyntaxError, UnicodeError, LookupError):
        return as_utf8

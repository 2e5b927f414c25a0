"""The text of a project's files, as the analysis saw it."""

import contextlib
from collections.abc import Mapping
from importlib.util import decode_source
from pathlib import Path


def read_source(path: Path, overlays: Mapping[Path, bytes]) -> str:
    """Decode as Python does, with every line ending as "\\n". Reporting an unreadable file is the analysis's job."""
    with contextlib.suppress(OSError, SyntaxError, ValueError, LookupError):
        return decode_source(overlays[path] if path in overlays else path.read_bytes())
    return ""

"""File writes that a reader sees whole or not at all."""

import os
import shutil
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file that `path` leads to, keeping its permissions."""
    if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        path.write_bytes(content)
        return
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        scratch.write_bytes(content)
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)

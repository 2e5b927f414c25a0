"""Derived data in the cache folder. A changed digit would be wrong dollars, so each file carries a checksum."""

import contextlib
import zlib
from collections.abc import Iterable
from pathlib import Path

from harnessdoc.atomic import write_atomically
from harnessdoc.cache_folder import cache_folder


def version_of(sources: Iterable[Path]) -> bytes:
    """Changes with the content of the files that the data was derived from, or by."""
    return b"".join(_checksum(source.read_bytes()) for source in sources)


def load(name: str, version: bytes) -> bytes | None:
    with contextlib.suppress(OSError):
        header, _, content = (cache_folder() / name).read_bytes().partition(b"\n")
        if header == version + _checksum(content):
            return content
    return None


def store(name: str, version: bytes, content: bytes) -> None:
    with contextlib.suppress(OSError):  # An unwritable cache only costs time.
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(cache_folder() / name, version + _checksum(content) + b"\n" + content)


def _checksum(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)

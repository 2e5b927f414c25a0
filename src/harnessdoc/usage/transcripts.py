"""Finds the logs of Claude Code and Codex, and reads those that changed since the last run."""

import contextlib
import hashlib
import os
import zlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing import kept
from harnessdoc.pricing.catalog import catalog
from harnessdoc.terminal import printable
from harnessdoc.usage.claude_code import read_claude_code
from harnessdoc.usage.codex import is_codex, read_codex
from harnessdoc.usage.files import Piece, blocks, walk
from harnessdoc.usage.parallel import Advance, read_all
from harnessdoc.usage.transcript import Transcript

Stamp = tuple[int, int, int]  # A file's size, and its two times of change.
_LOG_FOLDERS = ("projects", "sessions", "archived_sessions")
_DECODER = msgspec.msgpack.Decoder(Transcript)


class Listing(NamedTuple):
    name: str  # In the cache folder.
    version: bytes  # Of the readers.
    stamps: dict[str, Stamp]  # By file name.

    def digest(self) -> bytes:
        return hashlib.sha256(ascii(self).encode()).hexdigest().encode()


def default_homes() -> list[str]:
    claude = [home.strip() for home in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",") if home.strip()]
    configuration = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    homes = [*(claude or ["~/.claude", f"{configuration}/claude"]), os.environ.get("CODEX_HOME") or "~/.codex"]
    return [os.path.expanduser(home) for home in homes]


def _transcript_files(home: str) -> list[str]:
    """In an agent's home folder, or in any folder of logs. A file stands for itself."""
    if os.path.isfile(home):
        return [home]
    if not os.path.isdir(home):
        raise HarnessdocError(f"{home} does not exist")
    folders = [path for name in _LOG_FOLDERS if os.path.isdir(path := os.path.join(home, name))] or [home]
    return [file for folder in folders for file in walk(folder) if file.endswith((".jsonl", ".jsonl.gz"))]


def list_transcripts(homes: Sequence[str]) -> Listing:
    homes = list({os.path.realpath(home): home for home in homes}.values())
    stamps: dict[str, Stamp] = {}
    name_of: dict[tuple[int, int], str] = {}  # Links can lead to one file twice.
    for file in chain.from_iterable(map(_transcript_files, homes)):
        with contextlib.suppress(FileNotFoundError):  # The agents delete old logs.
            status = os.stat(file)
            if not status.st_ino or name_of.setdefault((status.st_dev, status.st_ino), file) == file:
                stamps[file] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    place = zlib.crc32(os.fsencode("\0".join(map(os.path.realpath, homes))))
    return Listing(f"sessions-{place:08x}", kept.version_of(sorted(Path(__file__).parent.glob("*.py"))), stamps)


def read_transcripts(listing: Listing) -> dict[str, Transcript]:
    """By file name."""
    name, version, stamps = listing
    stored = kept.load(name, version)
    known = msgspec.msgpack.decode(stored, type=dict[bytes, tuple[Stamp, bytes]]) if stored else {}
    packed = {file: entry[1] for file in stamps if (entry := known.get(os.fsencode(file))) and entry[0] == stamps[file]}
    if changed := [Piece(file, stamp[0]) for file, stamp in stamps.items() if file not in packed]:
        packed.update(zip([piece.file for piece in changed], read_all(_read, changed, meanwhile=catalog), strict=True))
    if changed or len(known) != len(stamps):
        entries = {os.fsencode(file): (stamps[file], packed[file]) for file in stamps}
        kept.store(name, version, msgspec.msgpack.encode(entries))
    return {file: _DECODER.decode(packed[file]) for file in stamps}


def _read(piece: Piece, advance: Advance) -> bytes:
    content = blocks(piece, advance)
    first = next(content, b"")
    read = read_codex if is_codex(piece.file, first) else read_claude_code
    return msgspec.msgpack.encode(read(printable(piece.file), chain([first], content)))

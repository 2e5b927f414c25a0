"""The analysis's only window on the disk. It notes each answer that it gives, so the cache knows what a result rests on."""

import hashlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from harnessdoc.analysis.parsing import Unreadable, parse

MAX_FILE_BYTES = 2_000_000

Use = Literal["word", "attribute", "import", "module", "definition", "text"]
T = TypeVar("T")

_WORD_BYTES = bytes(byte if chr(byte).isalnum() or byte == ord("_") or byte > 127 else ord(" ") for byte in range(256))
_IMPORTED = re.compile(rb"import +(?:\([^)]*|(?:[^\n\\]+|\\\r?\n?)*)")
_IMPORTED_FROM = re.compile(rb"from [\w.\x80-\xff]+(?= +import)")
_PATTERNS = {"import": [_IMPORTED], "module": [_IMPORTED, _IMPORTED_FROM]}


class Journal(NamedTuple):
    """Everything that one piece of work learned about the project."""

    contents: dict[str, str]  # File -> digest.
    searches: dict[tuple[Use, str], tuple[str, ...]]
    basenames: dict[str, tuple[str, ...]]
    errors: dict[str, str]

    @classmethod
    def empty(cls) -> "Journal":
        return cls({}, {}, {}, {})

    def absorb(self, other: "Journal") -> None:
        self.contents.update(other.contents)
        self.searches.update(other.searches)
        self.basenames.update(other.basenames)
        self.errors.update(other.errors)


class Project:
    def __init__(self, root: Path, files: Iterable[str], overlays: Mapping[str, bytes]) -> None:
        self.root = root
        self.files = sorted({*files, *overlays})
        self.python_files = [file for file in self.files if file.endswith(".py")]
        self.overlays = overlays
        self.journal = Journal.empty()
        self._contents: dict[str, bytes | Unreadable] = dict(overlays)
        self._digests: dict[str, str] = {}
        self._names: dict[tuple[Use, str], frozenset[bytes]] = {}
        self._searches: dict[tuple[Use, str], tuple[str, ...]] = {}
        self._remembered: dict[Hashable, tuple[Any, Journal]] = {}

    def read(self, file: str) -> bytes:
        self.journal.contents[file] = self.digest(file)
        content = self._load(file)
        if isinstance(content, Unreadable):
            raise content
        return content

    def peek(self, file: str) -> bytes:
        """The content, unrecorded, or nothing if it cannot be read."""
        content = self._load(file)
        return b"" if isinstance(content, Unreadable) else content

    def readable(self, file: str) -> bool:
        return not isinstance(self._load(file), Unreadable)

    def note_unreadable(self) -> None:
        """Any Python file may hold a call site, so one that cannot be searched is an error."""
        for file in self.python_files:
            if isinstance(content := self._load(file), Unreadable):
                self.journal.contents[file] = self.digest(file)
                self.journal.errors[file] = str(content)

    def syntax_errors(self, files: Iterable[str]) -> dict[str, str]:
        errors = {}
        for file in files:
            try:
                parse(self.read(file))
            except Unreadable as error:
                errors[file] = str(error)
        return errors

    def digest(self, file: str) -> str:
        if file not in self._digests:
            content = self._load(file)
            self._digests[file] = (
                str(content) if isinstance(content, Unreadable) else hashlib.sha256(content).hexdigest()
            )
        return self._digests[file]

    def named(self, basename: str) -> tuple[str, ...]:
        found = self.journal.basenames[basename] = tuple(self._by_basename.get(basename, ()))
        return found

    def exists(self, file: str) -> bool:
        return file in self.named(file.rpartition("/")[2])

    def search(self, use: Use, name: str) -> tuple[str, ...]:
        """The Python files that seem to use `name` in this way. Comments and strings can add files, never hide one."""
        key = (use, name)
        if key not in self._searches:
            pool = self.python_files if use == "text" else self._by_word.get(_last_word(name), ())
            self._searches[key] = tuple(file for file in pool if self._uses_so(file, use, name))
        found = self.journal.searches[key] = self._searches[key]
        return found

    def uses(self, file: str, use: Use, name: str) -> bool:
        """Decides one file as `search` would."""
        return (use == "text" or _last_word(name) in self._words("word", file)) and self._uses_so(file, use, name)

    def _uses_so(self, file: str, use: Use, name: str) -> bool:
        if use == "attribute":
            return _has_attribute(self.peek(file), name.encode())
        if use in ("text", "definition"):
            return (name if use == "text" else f"def {name}").encode() in self.peek(file)
        return use == "word" or name.encode() in self._words(use, file)

    def _words(self, use: Use, file: str) -> frozenset[bytes]:
        if (use, file) not in self._names:
            content = self.peek(file)
            if use in _PATTERNS:
                content = b" ".join(statement for pattern in _PATTERNS[use] for statement in pattern.findall(content))
            self._names[use, file] = frozenset(_words(content))
        return self._names[use, file]

    @contextmanager
    def recording(self) -> Iterator[Journal]:
        outer, inner = self.journal, Journal.empty()
        self.journal = inner
        try:
            yield inner
        finally:
            self.journal = outer

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once per run. Each later use is charged with what the first one read."""
        if key not in self._remembered:
            with self.recording() as journal:
                self._remembered[key] = (compute(), journal)
        result: T
        result, journal = self._remembered[key]
        self.journal.absorb(journal)
        return result

    @cached_property
    def _by_basename(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.files:
            index[file.rpartition("/")[2]].append(file)
        return index

    @cached_property
    def _by_word(self) -> dict[bytes, list[str]]:
        index = defaultdict(list)
        for file in self.python_files:
            for word in set(_words(self.peek(file))):
                index[word].append(file)
        return index

    @cached_property
    def _real_root(self) -> str:
        return os.path.join(os.path.realpath(self.root), "")

    def _load(self, file: str) -> bytes | Unreadable:
        if file not in self._contents:
            try:
                self._contents[file] = self._read_disk(file)
            except OSError as error:
                self._contents[file] = Unreadable(f"cannot be read: {error.strerror}")
        return self._contents[file]

    def _read_disk(self, file: str) -> bytes | Unreadable:
        path = os.path.realpath(self._real_root + file)
        if not path.startswith(self._real_root):
            return b""  # A link out of the project.
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return Unreadable("is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            return Unreadable(f"is over the limit of {MAX_FILE_BYTES // 10**6} MB; list it under `exclude` to skip it")
        with open(path, "rb") as stream:
            return stream.read()


def _words(content: bytes) -> list[bytes]:
    return content.removeprefix(b"\xef\xbb\xbf").translate(_WORD_BYTES).split()


def _last_word(name: str) -> bytes:
    return name.rpartition(".")[2].encode()


def _has_attribute(content: bytes, name: bytes) -> bool:
    """For "a.b", whether `.b` follows something that ends in "a", perhaps on the line before."""
    owner, _, attribute = name.rpartition(b".")
    end = 0
    while (start := content.find(b"." + attribute, end)) >= 0:
        end = start + 1 + len(attribute)
        is_whole = not content[end : end + 1].translate(_WORD_BYTES).strip()
        if is_whole and content[max(start - 200, 0) : start].rstrip(b" \t\r\n\\").endswith(owner):
            return True
    return False

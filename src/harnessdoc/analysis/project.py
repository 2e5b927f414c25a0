"""The analysis's only window on the disk. It notes its answers, so the cache knows what a result rests on."""

import codecs
import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from harnessdoc.analysis.parsing import Unreadable, parse
from harnessdoc.analysis.searching import Searchable, Use, whole_words

MAX_FILE_BYTES = 2_000_000
FEW_WORDS, MANY_WORDS = 20, 600

T = TypeVar("T")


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
    def __init__(self, root: Path, files: Iterable[str], overlays: Mapping[str, bytes], named: Sequence[str]) -> None:
        """The files in `named` are Python, whatever their names end in."""
        self.root = root
        self.files = sorted({*files, *overlays, *named})
        self.scripts = sorted(file for file in named if not file.endswith(".py"))
        self.python_files = [file for file in self.files if file.endswith(".py") or file in self.scripts]
        self.overlays = overlays
        self.journal = Journal.empty()
        self._contents: dict[str, bytes | Unreadable] = dict(overlays)
        self._texts: dict[str, Searchable] = {}
        self._digests: dict[str, str] = {}
        self._by_word: dict[bytes, list[str]] = {}
        self._real_folders: dict[str, str] = {}
        self._searches: dict[tuple[Use, str], tuple[str, ...]] = {}
        self._earlier_searches: dict[tuple[Use, str], tuple[str, ...]] = {}
        self._changed: set[str] = set()
        self._edited: set[str] = set()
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
        return file in self.named(_basename(file))

    def search(self, use: Use, name: str) -> tuple[str, ...]:
        """The Python files that seem to use `name` this way. Comments and strings can add files, never hide one."""
        key = (use, name)
        if key not in self._searches:
            if key in self._earlier_searches:
                unchanged = (file for file in self._earlier_searches[key] if file not in self._changed)
                found = sorted([*unchanged, *(file for file in self._edited if self._uses(file, use, name))])
            else:
                first, *others = map(self._with_word, whole_words(use, name))
                found = [file for file in sorted(set(first).intersection(*others)) if self._uses_so(file, use, name)]
            self._searches[key] = tuple(found)
        self.journal.searches[key] = self._searches[key]
        return self._searches[key]

    def resume(self, journals: Iterable[Journal], changed: set[str]) -> None:
        """Take over an earlier run's searches, so that only the files edited, added or removed since are searched."""
        self._earlier_searches = {key: files for journal in journals for key, files in journal.searches.items()}
        self._changed, self._edited = changed, changed.intersection(self.python_files)

    def still_holds(self, journal: Journal) -> bool:
        """Whether a journal that `resume` was given would be written the same now."""
        return (
            self._changed.isdisjoint(journal.contents)
            and all(self.named(basename) == files for basename, files in journal.basenames.items())
            and (not self._changed or all(self.search(*key) == files for key, files in journal.searches.items()))
        )

    def _uses(self, file: str, use: Use, name: str) -> bool:
        return self._text(file).words.issuperset(whole_words(use, name)) and self._uses_so(file, use, name)

    def _uses_so(self, file: str, use: Use, name: str) -> bool:
        return use == "word" or self._text(file).uses(use, name.encode(errors="surrogateescape"))

    def _with_word(self, word: bytes) -> list[str]:
        """Each way costs more to prepare than the one before, and less to use."""
        if word in self._by_word:
            return self._by_word[word]
        if self._earlier_searches and len(self._by_word) < FEW_WORDS:
            holding = (file for file in self.python_files if self._text(file).uses("text", word))
            self._by_word[word] = [file for file in holding if word in self._text(file).words]
        elif len(self._by_word) < MANY_WORDS:
            self._by_word[word] = [file for file, words in self._words_of_each if word in words]
        return self._by_word[word] if word in self._by_word else self._index.get(word, [])

    @cached_property
    def _words_of_each(self) -> list[tuple[str, frozenset[bytes]]]:
        return [(file, self._text(file).words) for file in self.python_files]

    @cached_property
    def _index(self) -> dict[bytes, list[str]]:
        index = defaultdict(list)
        for file, words in self._words_of_each:
            for word in words:
                index[word].append(file)
        return index

    def _text(self, file: str) -> Searchable:
        if file not in self._texts:
            self._texts[file] = Searchable(self.peek(file))
        return self._texts[file]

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
            index[_basename(file)].append(file)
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

    def _real_path(self, file: str) -> str:
        folder, _, name = file.rpartition("/")
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.join(os.path.realpath(self._real_root + folder), "")
        path = self._real_folders[folder] + name
        return os.path.realpath(path) if os.path.islink(path) else path

    def _read_disk(self, file: str) -> bytes | Unreadable:
        path = self._real_path(file)
        if not path.startswith(self._real_root):
            return b""  # A link out of the project.
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return Unreadable("is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            return Unreadable(f"is over the limit of {MAX_FILE_BYTES // 10**6} MB; list it under `exclude` to skip it")
        with open(path, "rb", buffering=0) as stream:
            content = stream.read()
        is_wide = file.endswith(".py") and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return Unreadable("cannot be decoded: it is UTF-16, which Python does not read") if is_wide else content


def _basename(file: str) -> str:
    """With its folder's name if it is an `__init__.py`, of which there are too many."""
    return "/".join(file.rsplit("/", 2)[-2 if file.endswith("/__init__.py") else -1 :])

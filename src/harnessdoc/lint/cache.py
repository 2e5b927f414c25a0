"""Each file's result, kept with everything that it rests on. A damaged or unwritable cache only costs time."""

import contextlib
import hashlib
import importlib.util
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import harnessdoc
from harnessdoc.analysis.project import Journal, Project
from harnessdoc.atomic import write_atomically
from harnessdoc.cache_folder import cache_folder
from harnessdoc.results import Finding, Place, Related, Sent, SiteSummary, Use
from harnessdoc.settings import Settings

# A file that was written this recently can change again without its timestamps showing it.
SETTLING_NANOSECONDS = 2 * 10**9


class FileResult(NamedTuple):
    names: list[str]  # What the prefilter looked for.
    sites: tuple[SiteSummary, ...]
    findings: tuple[Finding, ...]
    journal: Journal


class Snapshot(NamedTuple):
    files: dict[str, tuple[str, str]]  # Each Python file and each file that was read -> (stamp, digest).
    prefilter: Journal
    results: dict[str, FileResult]


Twins = dict[tuple[str, Settings], Snapshot]  # By the root's name, which imports may use, and the settings.


def stamp(project: Project, file: str) -> str:
    """Stands in for the content, so that unchanged files need not be read. Empty if it cannot."""
    try:
        status = os.stat(f"{project.root}/{file}")
    except OSError:
        return ""
    if file in project.overlays or time.time_ns() - status.st_ctime_ns < SETTLING_NANOSECONDS:
        return ""
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino}"


def version_of_results(root: Path) -> str:
    """Differs whenever the same source and settings could give other results."""
    return _digest(ascii((sys.version, _code_stamps(), _content(root / "harnessdoc.pricing.json"))).encode())


class Cache:
    def __init__(self, root: Path, variant: object) -> None:
        """`variant` holds the options that change results."""
        self._path = cache_folder() / f"{_digest(ascii((root, variant)).encode())[:32]}.json"
        self._version = version_of_results(root)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """flake8's workers all start at once. One analyses, and the others wait for its result."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, ImportError):
                import fcntl

                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context(self._path.with_suffix(".lock").open("wb")), fcntl.LOCK_EX)
            yield

    def load(self) -> Snapshot | None:
        header, _, body = _content(self._path).partition(b"\n")
        if header != self._header(body):
            return None
        files, prefilter, results = json.loads(body)
        return Snapshot(
            {file: tuple(pair) for file, pair in files.items()},
            _journal(prefilter),
            {file: _result(*row) for file, row in results.items()},
        )

    def save(self, snapshot: Snapshot) -> None:
        results = {file: [*result[:3], _plain(result.journal)] for file, result in snapshot.results.items()}
        body = json.dumps([snapshot.files, _plain(snapshot.prefilter), results], separators=(",", ":")).encode()
        with contextlib.suppress(OSError):
            write_atomically(self._path, self._header(body) + b"\n" + body)

    def _header(self, body: bytes) -> bytes:
        return f"{self._version} {_digest(body)}".encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _code_stamps() -> list[tuple[int, int]]:
    """Any change to this package, to astroid or to the price data makes old results stale."""
    own = [
        f"{folder}/{name}"
        for folder, _, names in os.walk(harnessdoc.__path__[0])
        for name in names
        if name.endswith(".py")
    ]
    others = (
        spec.origin for name in ("astroid", "genai_prices") if (spec := importlib.util.find_spec(name)) and spec.origin
    )
    return [(status.st_mtime_ns, status.st_size) for status in map(os.stat, [*sorted(own), *others])]


def _plain(journal: Journal) -> list[object]:
    return [
        journal.contents,
        [[*key, files] for key, files in journal.searches.items()],
        journal.basenames,
        journal.errors,
    ]


def _journal(row: Any) -> Journal:
    contents, searches, basenames, errors = row
    return Journal(
        contents,
        {(use, name): tuple(files) for use, name, files in searches},
        {name: tuple(files) for name, files in basenames.items()},
        errors,
    )


def _result(names: list[str], sites: Any, findings: Any, journal: Any) -> FileResult:
    return FileResult(names, tuple(map(site_from, sites)), tuple(map(finding_from, findings)), _journal(journal))


def _places(rows: Any) -> tuple[Place, ...]:
    return tuple(Place(*row) for row in rows)


def site_from(row: Any) -> SiteSummary:
    site = SiteSummary(*row)
    return site._replace(
        place=Place(*site.place),
        models=tuple(site.models),
        output_caps=tuple(site.output_caps),
        callers=_places(site.callers),
        guard=site.guard and Place(*site.guard),
        uses=tuple(Use(_places(route), Sent(*sent), cap) for route, sent, cap in site.uses),
    )


def finding_from(row: Any) -> Finding:
    finding = Finding(*row)
    return finding._replace(
        place=Place(*finding.place),
        related=tuple(Related(Place(*place), note) for place, note in finding.related),
        guard=finding.guard and Place(*finding.guard),
        paths=tuple(map(_places, finding.paths)),
    )

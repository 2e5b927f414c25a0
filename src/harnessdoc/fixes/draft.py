"""A project as it would be with some edits, and what the engine makes of it. Nothing here writes to the project."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.prefilter import candidate_files
from harnessdoc.analysis.project import Project
from harnessdoc.callsite import CallSite, Kind, Request
from harnessdoc.fixes.document import Document
from harnessdoc.fixes.edits import edited
from harnessdoc.lint import engine
from harnessdoc.lint.edits import Edit
from harnessdoc.lint.inspection import Inspector, room_to_work
from harnessdoc.results import Finding, Report
from harnessdoc.settings import Settings


class Setup(NamedTuple):
    """How the project is analysed."""

    root: Path
    settings: Settings
    named: Sequence[str]
    tracked_only: bool
    use_cache: bool


class Draft:
    def __init__(self, setup: Setup, overlays: Mapping[str, bytes]) -> None:
        self.setup = setup
        self._overlays = overlays
        self._documents: dict[str, Document] = {}
        self._sites: dict[str, list[CallSite]] = {}

    def after(self, edits: Sequence[Edit]) -> "Draft | None":
        """None if a file would no longer parse, or could not be saved in its encoding."""
        try:
            changed = {
                file: edited(self.project.read(file), [edit for edit in edits if edit.file == file])
                for file in {edit.file for edit in edits}
            }
            draft = Draft(self.setup, {**self._overlays, **changed})
            draft._documents = {file: Document(file, content) for file, content in changed.items()}
        except (Unreadable, UnicodeError):
            return None
        return draft

    @cached_property
    def project(self) -> Project:
        root, settings, named, tracked_only, _ = self.setup
        return engine.open_project(root, settings, self._overlays, named, tracked_only)

    @cached_property
    def report(self) -> Report:
        root, settings, named, tracked_only, use_cache = self.setup
        return engine.analyse(
            root, settings, overlays=self._overlays, named=named, tracked_only=tracked_only, use_cache=use_cache
        )

    def document(self, file: str) -> Document:
        if file not in self._documents:
            self._documents[file] = Document(file, self.project.read(file))
        return self._documents[file]

    def sites_in(self, file: str) -> list[CallSite]:
        if file not in self._sites:
            with room_to_work():
                self._sites[file] = self._inspector.call_sites(file, self._names.get(file, []))
        return self._sites[file]

    def sites_of(self, finding: Finding) -> list[CallSite]:
        places = {path[0] for path in finding.paths}
        files = sorted({place.file for place in places})
        return [site for file in files for site in self.sites_in(file) if site.place in places]

    def requests_of(self, site: CallSite, before: "Draft") -> tuple[Request, ...]:
        """What a site of an earlier draft now sends."""
        earlier, later = before.sites_in(site.place.file), self.sites_in(site.place.file)
        return later[earlier.index(site)].requests if len(earlier) == len(later) else ()

    def keeps(self, sites: Iterable[CallSite], before: "Draft", test: Callable[[Request, Request], bool]) -> bool:
        """Whether each request that an earlier draft's `sites` sent is still sent, and passes `test(old, new)`."""
        pairs = ((site.requests, self.requests_of(site, before)) for site in sites)
        return all(len(old) == len(new) and all(map(test, old, new)) for old, new in pairs)

    @cached_property
    def _inspector(self) -> Inspector:
        return Inspector(self.project, self.setup.settings)

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return candidate_files(self.project, self.setup.settings.wrappers)


class Proposal(NamedTuple):
    """An edit that may cure a finding. It is offered only once the engine agrees."""

    title: str
    safe: bool
    edits: Sequence[Edit]
    holds: Callable[[Draft], bool] = lambda after: True  # What must be true afterwards, besides the cure.
    may_uncover: Sequence[str] = ()  # Rules whose waste was there already, hidden behind this finding's.


def tally(findings: Iterable[Finding]) -> Counter[tuple[str, str, str]]:
    """Counts that stay the same when lines move."""
    return Counter((finding.rule, finding.place.file, finding.place.function) for finding in findings)


def wording(request: Request) -> str:
    """What the model reads, with a stand-in for each run-time value."""
    said = (segment for segment in request.segments if segment.kind is not Kind.MARKER)
    return "".join(segment.text if segment.kind is Kind.STATIC else "\ufffc" for segment in said)

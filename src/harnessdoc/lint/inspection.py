"""Runs the analysis and the rules on a project's files. This is the slow path, which a cached run never imports."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, TypeVar

from harnessdoc.analysis.analyser import Analyser
from harnessdoc.analysis.project import Project
from harnessdoc.analysis.source import Source
from harnessdoc.callsite import CallSite, Request, static_tokens
from harnessdoc.lint.cache import FileResult
from harnessdoc.lint.uses import uses_of
from harnessdoc.results import Finding, Place, SiteSummary, merged
from harnessdoc.rules import RULES
from harnessdoc.rules.rule import Context
from harnessdoc.settings import Settings

RECURSION_LIMIT = 20_000
MOST_UNCOLLECTED = 3_000_000  # Objects, or about 300 MB. Collecting takes a third as long as making them did.
T = TypeVar("T")
_built: dict[str, tuple[str, Source | str]] = {}  # Kept for the life of the process, for editors.


@contextmanager
def room_to_work() -> Iterator[None]:
    """Trees are deep and long-lived, and collecting garbage among them would double the time."""
    limit, collects = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    if _built and not collects:  # The caller has turned collection off, so an earlier run's garbage is still there.
        gc.collect(0)
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collects:
            gc.enable()


def _on_a_large_stack(work: Callable[[], T]) -> T:
    """CPython maps and unmaps its frame stack in 16 KB pieces, which costs deep recursion a tenth of its time.

    This function claims just over a megabyte, so it gets a piece of two, and the calls below it use the rest.
    """
    return work()


_on_a_large_stack.__code__ = _on_a_large_stack.__code__.replace(co_stacksize=2**17)


class Inspector:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self.context = Context(settings.uses_priced_in or project.root, settings)
        self._analyser = Analyser(project, settings, _built)

    def call_sites(self, file: str, names: list[str]) -> list[CallSite]:
        return _on_a_large_stack(partial(self._analyser.call_sites, file, names))

    def inspect(self, file: str, names: list[str]) -> FileResult:
        if gc.get_count()[0] > MOST_UNCOLLECTED:  # What was worked out for earlier files is garbage by now.
            gc.collect(0)
        with self._project.recording() as journal:
            sites = self.call_sites(file, names)
            findings = [finding for site in sites for finding in self._findings(site)]
        return FileResult(names, tuple(_summary(site, self.context) for site in sites), merged(findings), journal)

    def _findings(self, site: CallSite) -> Iterator[Finding]:
        billed = [request for request in site.requests if not request.local] if site.role != "test" else []
        for rule in RULES.values():
            for request in billed:
                for problem in rule.check(site, request, self.context):
                    severity = problem.severity or rule.severity
                    yield Finding(
                        rule.code, severity, problem.place, problem.message, problem.help, tuple(problem.related),
                        self._guard(problem.place, site, request), (request.route,), problem.avoidable_tokens,
                    )  # fmt: skip

    def _guard(self, place: Place, site: CallSite, request: Request) -> Place | None:
        """A test of a wrapper does not guard what one of its callers sends."""
        callers = (step for step in request.route[1:] if (step.file, step.function) == (place.file, place.function))
        caller = next(callers, None)
        return self._analyser.guard_of(caller) if caller and site.guard else site.guard


def _summary(site: CallSite, context: Context) -> SiteSummary:
    requests = site.requests
    return SiteSummary(
        site.place,
        site.provider,
        tuple(sorted({request.model for request in requests if request.model})),
        tuple(sorted({request.output_cap for request in requests if request.output_cap})),
        max((static_tokens(request.static_prefix) for request in requests), default=0),
        _caching(site),
        tuple(sorted({place for request in requests for place in request.route[1:]})),
        site.guard,
        uses_of(site, context) if context.settings.uses_priced_in else (),
    )


def _caching(site: CallSite) -> Literal["marked", "unmarked", "implicit", "unknown"]:
    if any(request.marked for request in site.requests):
        return "marked"
    if claude := [request for request in site.requests if request.claude]:
        return "unknown" if any(request.may_hide_marker for request in claude) else "unmarked"
    return "implicit" if any(request.vendor in ("openai", "google") for request in site.requests) else "unknown"

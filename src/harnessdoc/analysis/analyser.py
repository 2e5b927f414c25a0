"""From one file to the records of its call sites."""

from collections.abc import MutableMapping

from harnessdoc.analysis.callers import CallGraph
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.guards import GUARDING, Guards
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.project import Project
from harnessdoc.analysis.routes import Routes
from harnessdoc.analysis.sites import find_sites
from harnessdoc.analysis.source import Source, place_of
from harnessdoc.callsite import CallSite
from harnessdoc.results import Place
from harnessdoc.settings import Settings


class Analyser:
    def __init__(
        self, project: Project, settings: Settings, built: MutableMapping[str, tuple[str, Source | str]]
    ) -> None:
        self._settings = settings
        self._loader = Loader(project, built)
        self._graph = CallGraph(self._loader)
        self._guards = Guards(self._loader, self._graph)
        self._has_guards = any(role_of(file) in GUARDING for file in project.python_files)

    def call_sites(self, file: str, names: list[str]) -> list[CallSite]:
        """Each file gets an evaluator of its own, so its result does not depend on which others were analysed."""
        source = self._loader.source(file)
        if source is None or not names:
            return []
        evaluator = Evaluator(self._loader, self._graph)
        routes = Routes(evaluator, self._graph, self._settings)
        return [
            CallSite(
                place_of(site.edge.node),
                site.provider,
                routes.requests_of(site.edge),
                self._guards.reaching(site.edge.node) if self._has_guards else None,
                role_of(file),
            )
            for site in find_sites(source, names, evaluator, self._graph, self._settings.wrappers)
        ]

    def guard_of(self, call: Place) -> Place | None:
        source = self._loader.source(call.file)
        calls = source.scope_at(call.line).calls if source else []
        return self._guards.reaching(calls[0]) if calls else None

"""The harnesses that a project loads: what their files say, and which clients they instrument."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple, Self, cast

from harnessdoc.analysis import files
from harnessdoc.analysis.callers import APPLICATION, Resolver
from harnessdoc.analysis.frames import Arguments
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.project import Project
from harnessdoc.analysis.references import mentions
from harnessdoc.analysis.syntax import Node, is_called
from harnessdoc.analysis.values import FilePath, Opaque, Value, leaves
from harnessdoc.errors import HarnessdocError

if TYPE_CHECKING:
    from harnessdoc.runtime.harness.config import Config, Settings

UNKNOWN_MODEL = ""
_LOADERS = ("harnessdoc.load()", "harnessdoc.runtime.harness.load()", "harnessdoc.runtime.harness.Harness()")
_INSTRUMENTABLE = ("anthropic.", "openai.", "google.genai.")
_NEVER_INSTRUMENTED = ("boto3.", "requests.", "aiohttp.", "urllib.", "mistralai.", "cohere.")
_LITELLM = "litellm"


class Task(NamedTuple):
    """What one task does to a call, under one overlay."""

    file: str
    model: str | None  # In place of the code's.
    aliases: tuple[tuple[str, str], ...]
    has_budget: bool
    truncates: bool


ANY_TASK = Task("", UNKNOWN_MODEL, (), has_budget=True, truncates=True)


class Instrumenting(NamedTuple):
    file: str | None  # The harness's. None if it cannot be told.
    client: Node | str | None  # The call that makes the client, or "litellm". None if it cannot be told.


class Harnesses:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._project = loader.project

    @cached_property
    def instrumentings(self) -> tuple[Instrumenting, ...]:
        return self._project.remember("instrumentings", lambda: tuple(dict.fromkeys(self._instrumentings())))

    @cached_property
    def are_used(self) -> bool:
        """The project may also get its harness from a package of its company's."""
        search = self._project.search
        return any(
            role_of(file) in APPLICATION
            for file in (*search("module", "harnessdoc"), *search("attribute", "harness.run"))
        )

    def files_of(self, method: Value) -> list[str | None]:
        """The files of the harness that `method` belongs to. There are none if it is not a harness's."""
        if type(method) is not Opaque:
            return []
        if loading := _loading(method):
            return _files_loaded(loading)
        if not _may_be_of_a_harness(method):
            return []
        return [each.file for each in self.instrumentings] or [None]

    def reach(self, callee: Value) -> bool | None:
        """Whether a harness instruments the client that `callee` is a method of. None if that cannot be told."""
        client, clients = _client_of(callee), {each.client for each in self.instrumentings}
        if client is not None and client in clients:
            return True
        if client is not None and None not in clients:
            return False
        return False if type(callee) is Opaque and callee.path.startswith(_NEVER_INSTRUMENTED) else None

    def tasks(self, file: str | None, name: str | None) -> list[Task]:
        """The task under each overlay. With no `name`, it could be any of the file's."""
        configs = self._configs(file)
        if not file or not configs:
            return [ANY_TASK]
        names = [name] if name else configs[0].tasks
        each = [_sending(file, [(config, config.tasks.get(task)) for config in configs]) for task in names]
        agree = len({frozenset(task.model for task in overlays) for overlays in each}) == 1
        found = [task if agree else task._replace(model=UNKNOWN_MODEL) for overlays in each for task in overlays]
        return found or [ANY_TASK]

    def outside_runs(self, callee: Value) -> list[Task]:
        """What a call gets when it is in no run."""
        client = _client_of(callee)
        own = [each for each in self.instrumentings if client is not None and each.client == client]
        found = []
        for file, _ in own or self.instrumentings:
            overlays = [(config, config.defaults) for config in self._configs(file)]
            found += _sending(file, overlays) if file and overlays else [ANY_TASK]
        return found

    def _configs(self, file: str | None) -> "list[Config]":
        return self._project.remember(("harness", file), lambda: _read(self._project, file)) if file else []

    def _instrumentings(self) -> Iterator[Instrumenting]:
        resolver = Resolver(self._loader)
        named = (file for file in self._project.search("attribute", ".instrument") if role_of(file) in APPLICATION)
        for source in filter(None, map(self._loader.source, named)):
            for node in filter(is_called, mentions(source, "instrument")):
                for method in resolver.options(node):
                    if type(method) is Opaque and _may_be_of_a_harness(method):
                        loading, given = _loading(method), Arguments(node.parent, resolver.frame(node))
                        clients = [*map(_client_of, leaves(given.get(0, "client")))]
                        for file in _files_loaded(loading) if loading else [None]:
                            yield from (Instrumenting(file, client) for client in clients)


def _loading(method: Opaque) -> Arguments | None:
    harness = method.parent
    return harness.arguments if harness is not None and harness.path in _LOADERS else None


def _may_be_of_a_harness(method: Opaque) -> bool:
    owner = method.path.rpartition(".")[0]
    return "harness" in owner.lower().replace("harnessdoc", "") or owner.startswith("harnessdoc.load")


def _files_loaded(loading: Arguments) -> list[str | None]:
    paths = leaves(files.join([loading.get(0, "path", default=FilePath("harness.yaml"))]))
    return [files.locate(path.path, loading.frame) if type(path) is FilePath else None for path in paths]


def _client_of(value: Value) -> Node | str | None:
    if type(value) is not Opaque:
        return None
    if value.path.partition(".")[0] == _LITELLM:
        return _LITELLM
    made = next((link for link in value.lineage() if link.is_constructed and link.arguments), None)
    return made.node if made and made.path.startswith(_INSTRUMENTABLE) else None


def _sending(file: str, overlays: "Iterable[tuple[Config, Settings | None]]") -> list[Task]:
    """An overlay with scripted replies sends nothing, so it has no say while another does."""
    known = [(config, settings) for config, settings in overlays if settings is not None]
    return [
        Task(
            file,
            settings.get("model"),
            tuple(config.models.items()),
            has_budget=bool(settings["budget"]),
            truncates=settings.get("context", {}).get("truncate", False) is not False,
        )
        for config, settings in [pair for pair in known if "replies" not in pair[1]] or known
    ]


def _read(project: Project, file: str) -> "list[Config]":
    """The file as the runtime reads it, alone and under each overlay. Nothing if it cannot be read."""
    from harnessdoc.runtime.harness.config import read_every_config

    class InProject(PurePosixPath):
        """A path with no way to the disk but `project`."""

        def resolve(self) -> Self:
            return type(self)(posixpath.normpath(self))

        def read_bytes(self) -> bytes:
            name = str(self.resolve())
            if project.exists(name) and (content := project.read(name)):
                return content
            raise Unreadable  # It may be outside the project, or be put there at deployment.

    try:
        return read_every_config(cast(Path, InProject(file)))
    except HarnessdocError as error:
        project.journal.errors[file] = f"cannot be loaded: {str(error).removeprefix(f'{file}: ')}"
    except Unreadable:
        pass
    return []

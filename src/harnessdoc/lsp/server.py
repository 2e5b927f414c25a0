"""The protocol's side: what the editor sends, and when the linter runs."""

import asyncio
import gc
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from json import JSONDecodeError
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from harnessdoc import __version__
from harnessdoc.cache_folder import cache_folder
from harnessdoc.lint.root import absolute
from harnessdoc.lsp.actions import code_actions
from harnessdoc.lsp.diagnostics import SOURCE, diagnostics
from harnessdoc.lsp.hover import hover
from harnessdoc.lsp.lifecycle import Lifecycle
from harnessdoc.lsp.projects import Projects, View
from harnessdoc.lsp.texts import Buffer

T = TypeVar("T")

_STACK_BYTES = 64 * 2**20  # The analyser recurses deeply, and some systems give a thread little room.
_DISK_SETTLES = 0.2  # Seconds. A checkout reports its files in many batches.
_NEVER_READ = frozenset({".git", "__pycache__", "node_modules", ".venv", ".mypy_cache", ".ruff_cache"})


class Server(LanguageServer):
    protocol: Lifecycle

    def __init__(self) -> None:
        # Whole documents, because pygls splits lines at form feeds when it applies a partial change.
        sync = types.TextDocumentSyncKind.Full
        super().__init__(SOURCE, __version__, text_document_sync_kind=sync, protocol_cls=Lifecycle)
        self._worker = ThreadPoolExecutor(1)  # The engine is not thread-safe.
        self._edited: set[Path] = set()
        self._rescan = False
        self._catching_up: asyncio.Task[None] | None = None
        self._published: dict[str, tuple[int | None, list[types.Diagnostic]]] = {}

    def report_server_error(self, error: Exception, source: Any) -> None:
        if isinstance(error, JSONDecodeError | UnicodeDecodeError):
            self.protocol.refuse_unreadable()
        super().report_server_error(error, source)

    @cached_property
    def _projects(self) -> Projects:
        return Projects(self.workspace.position_codec)

    def changed(self, edited: Path | None = None, delay: float = 0) -> None:
        """Edits that arrive during one run are all taken by the next, so fast typing builds no queue."""
        if edited:
            self._edited.add(edited)
        else:
            self._rescan = True
        if self._catching_up is None or self._catching_up.done():
            self._catching_up = asyncio.create_task(self._catch_up(delay))

    async def about(self, uri: str, answer: Callable[[View, Path], T]) -> T | None:
        """Answer from a view that has seen every edit so far."""
        if self._catching_up:
            await asyncio.shield(self._catching_up)
        path = _path(uri)
        view = self._projects.view_of(path) if path else None
        if path is None or view is None:
            return None
        return await asyncio.wrap_future(self._worker.submit(answer, view, path))

    async def _catch_up(self, delay: float) -> None:
        await asyncio.sleep(delay)
        while self._edited or self._rescan:
            edited = None if self._rescan else self._edited
            self._edited, self._rescan = set(), False
            buffers = {
                path: Buffer(document.uri, document.version, document.source)
                for document in self.workspace.text_documents.values()
                if (path := _path(document.uri))
            }
            uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri]
            folders = [Path(folder) for uri in uris if uri and (folder := to_fs_path(uri))]
            try:
                found = await asyncio.wrap_future(self._worker.submit(self._lint, buffers, folders, edited))
            except Exception as error:  # A bug that one text sets off must not end the checking of the next.
                self.window_log_message(types.LogMessageParams(types.MessageType.Error, f"harnessdoc: {error!r}"))
            else:
                if not self.protocol.has_ended:
                    self._publish(found, {buffer.uri: buffer.version for buffer in buffers.values()})
            self._worker.submit(gc.collect)

    def _lint(
        self, buffers: dict[Path, Buffer], folders: list[Path], edited: set[Path] | None
    ) -> dict[str, list[types.Diagnostic]]:
        self._projects.refresh(buffers, folders, edited)
        views = self._projects.views.values()
        return {view.texts.uri(path): shown for view in views for path, shown in diagnostics(view).items()}

    def _publish(self, found: dict[str, list[types.Diagnostic]], versions: dict[str, int | None]) -> None:
        """Send what differs from last time, and an answer to each new version of an open document."""
        current = {uri: (versions.get(uri), found.get(uri, [])) for uri in [*found, *versions]}
        withdrawn: dict[str, tuple[int | None, list[types.Diagnostic]]] = {
            uri: (None, []) for uri in self._published if uri not in current
        }
        for uri, (version, shown) in (withdrawn | current).items():
            if self._published.get(uri) != (version, shown):
                self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, shown, version))
        self._published = current


server = Server()


def serve() -> int:
    threading.stack_size(_STACK_BYTES)
    gc.disable()  # The server collects after it has answered.
    # pygls closes the stream that it is given, and the command still has to flush its own.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
        server.start_io(stdout=stream)
    return 0 if server.protocol.has_ended else 1


@server.feature(types.INITIALIZE)
def _offer_code_actions(params: types.InitializeParams) -> None:
    """Any other client would take an action for a command."""
    if _client_has("text_document.code_action.code_action_literal_support"):
        options = types.CodeActionOptions([types.CodeActionKind.QuickFix])
        server.feature(types.TEXT_DOCUMENT_CODE_ACTION, options)(_code_actions)


@server.feature(types.INITIALIZED)
def _watch_files(params: types.InitializedParams) -> None:
    """Any file may be a prompt."""
    if _client_has("workspace.did_change_watched_files.dynamic_registration"):
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        watch = types.Registration(SOURCE, types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([watch]))


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
@server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _anything_changed(params: Any) -> None:
    server.changed()


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _edited(params: types.DidChangeTextDocumentParams) -> None:
    if path := _path(params.text_document.uri):
        server.changed(path)


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _disk_changed(params: types.DidChangeWatchedFilesParams) -> None:
    paths, cache = filter(None, (_path(change.uri) for change in params.changes)), absolute(cache_folder())
    if any(_NEVER_READ.isdisjoint(path.parts) and not path.is_relative_to(cache) for path in paths):
        server.changed(delay=_DISK_SETTLES)


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(params: types.HoverParams) -> types.Hover | None:
    kind = next(iter(_client_has("text_document.hover.content_format") or ()), types.MarkupKind.PlainText)
    return await server.about(params.text_document.uri, lambda view, path: hover(view, path, params.position, kind))


async def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction] | None:
    if params.context.only and not {types.CodeActionKind.QuickFix, types.CodeActionKind.Empty} & {*params.context.only}:
        return None
    versioned = bool(_client_has("workspace.workspace_edit.document_changes"))
    return await server.about(
        params.text_document.uri, lambda view, path: code_actions(view, path, params.range, versioned=versioned)
    )


def _client_has(capability: str) -> Any:
    """Any level of a client's capabilities may be missing."""
    part: Any = server.client_capabilities
    for name in capability.split("."):
        part = getattr(part, name, None)
    return part


def _path(uri: str) -> Path | None:
    """None for a document that is no file, such as an untitled one or the left side of a diff."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return absolute(path) if path else None

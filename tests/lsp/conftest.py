import asyncio
import sys
import textwrap
from pathlib import Path

import pytest_asyncio
from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

PATIENCE = 60  # Seconds.


def plain_capabilities():
    kinds = types.ClientCodeActionLiteralOptions(types.ClientCodeActionKindOptions([]))
    return types.ClientCapabilities(
        text_document=types.TextDocumentClientCapabilities(
            hover=types.HoverClientCapabilities(content_format=[types.MarkupKind.PlainText, types.MarkupKind.Markdown]),
            code_action=types.CodeActionClientCapabilities(code_action_literal_support=kinds),
        )
    )


class Editor:
    """A real client, with the bookkeeping that an editor does."""

    def __init__(self, client, root):
        self.client = client
        self.root = root
        self.texts = {}
        self.versions = {}
        self.registrations = []

    def uri(self, file):
        return (self.root / file).as_uri()

    def open(self, file, text=None):
        self.texts[file] = (self.root / file).read_bytes().decode() if text is None else text
        self.versions[file] = 1
        item = types.TextDocumentItem(self.uri(file), "python", 1, self.texts[file])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, file, text):
        self.texts[file] = textwrap.dedent(text) if text.startswith("\n") else text
        self.versions[file] += 1
        document = types.VersionedTextDocumentIdentifier(version=self.versions[file], uri=self.uri(file))
        change = types.TextDocumentContentChangeWholeDocument(self.texts[file])
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def close(self, file):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._named(file)))

    def changed_on_disk(self, file):
        event = types.FileEvent(self.uri(file), types.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))

    async def diagnostics(self, file):
        await self.hover(file, 1, 0)  # Answered only once the server has caught up.
        return list(self.client.diagnostics.get(self.uri(file), ()))

    async def shown(self, file):
        return [f"{each.range.start.line + 1} {each.code}" for each in await self.diagnostics(file)]

    async def hover(self, file, line, character):
        params = types.HoverParams(self._named(file), types.Position(line - 1, character))
        answer = await asyncio.wait_for(self.client.text_document_hover_async(params), PATIENCE)
        return answer and answer.contents.value

    async def actions(self, file, line):
        cursor = types.Position(line - 1, 0)
        params = types.CodeActionParams(self._named(file), types.Range(cursor, cursor), types.CodeActionContext([]))
        return await asyncio.wait_for(self.client.text_document_code_action_async(params), PATIENCE)

    def apply(self, file, action):
        lines = [line.encode("utf-16-le") for line in self.texts[file].split("\n")]
        [change] = action.edit.document_changes
        assert (change.text_document.uri, change.text_document.version) == (self.uri(file), self.versions[file])
        for edit in sorted(change.edits, key=lambda edit: edit.range.start, reverse=True):
            start, end = edit.range.start, edit.range.end
            before, after = lines[start.line][: start.character * 2], lines[end.line][end.character * 2 :]
            lines[start.line : end.line + 1] = [before + edit.new_text.encode("utf-16-le") + after]
        self.type(file, "\n".join(line.decode("utf-16-le") for line in lines))

    def _named(self, file):
        return types.TextDocumentIdentifier(self.uri(file))


@pytest_asyncio.fixture
async def start(tmp_path, monkeypatch):
    """Start a language server over stdio. It must still be alive, and exit cleanly, at the end."""
    editors = []
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")

    async def started(*command, root=tmp_path, encoding="utf-16", plain=False):
        editor = Editor(make_test_lsp_client(), root)
        # lsprotocol cannot read what python-lsp-server says about notebooks.
        editor.client.protocol._converter.register_structure_hook(types.NotebookDocumentSyncOptions, lambda *_: None)

        @editor.client.feature(types.CLIENT_REGISTER_CAPABILITY)
        def register(params):
            editor.registrations += params.registrations

        await editor.client.start_io(*(command or ("harnessdoc", "lsp")))
        capabilities = plain_capabilities() if plain else client_capabilities("visual-studio-code")
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
        folders = [types.WorkspaceFolder(root.as_uri(), "project")]
        await editor.client.initialize_session(
            types.InitializeParams(capabilities, root_uri=root.as_uri(), workspace_folders=folders)
        )
        editors.append(editor)
        return editor

    yield started
    for editor in editors:
        await asyncio.wait_for(editor.client.shutdown_session(), PATIENCE)
        await editor.client.stop()
        assert [each.message for each in editor.client.log_messages + editor.client.messages] == []

"""Quick fixes: a finding's verified fix, and a comment that silences it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lsprotocol import types

from harnessdoc.fixes import fixes_for
from harnessdoc.lint import noqa
from harnessdoc.lint.edits import Edit
from harnessdoc.lsp.diagnostics import diagnostic
from harnessdoc.lsp.projects import View
from harnessdoc.lsp.texts import BOM
from harnessdoc.results import Finding


def code_actions(view: View, path: Path, selection: types.Range, *, versioned: bool) -> list[types.CodeAction]:
    outcome = view.outcome
    findings = [
        finding
        for finding in outcome.findings
        if outcome.root / finding.place.file == path
        and finding.place.line - 1 <= selection.end.line
        and selection.start.line <= finding.place.end_line - 1
    ]
    if unasked := [finding for finding in findings if finding not in view.fixes]:
        view.fixes.update(dict.fromkeys(unasked) | fixes_for(outcome, unasked))
    offers = [*_fixes(findings, view), *_comments(findings, view, path)]
    return [
        types.CodeAction(
            title,
            types.CodeActionKind.QuickFix,
            [shown],
            is_preferred=is_preferred,
            edit=_workspace_edit(changes, view, versioned),
        )
        for finding, title, edits, is_preferred in offers
        if (shown := diagnostic(finding, view)) and (changes := _changes(edits, view))
    ]


Offer = tuple[Finding, str, Iterable[Edit], bool]


def _fixes(findings: Iterable[Finding], view: View) -> Iterator[Offer]:
    for finding in findings:
        if fix := view.fixes[finding]:
            yield finding, f"{finding.rule}: {fix.title}{'' if fix.safe else ' (unsafe)'}", fix.edits, fix.safe


def _comments(findings: Iterable[Finding], view: View, path: Path) -> Iterator[Offer]:
    source = "\n".join(view.texts.lines(path)).removeprefix(BOM)
    for finding in findings:
        if finding not in view.outcome.required and (comment := noqa.comment_for(source, finding)):
            line, column, text = comment
            edit = Edit(finding.place.file, line, column, line, column, text)
            yield finding, f"{finding.rule}: Silence with a noqa comment", [edit], False


def _changes(edits: Iterable[Edit], view: View) -> dict[Path, list[types.TextEdit]] | None:
    """None if an edit falls in a file that does not parse, since it was made for other text."""
    changes: dict[Path, list[types.TextEdit]] = {}
    for edit in edits:
        path = view.outcome.root / edit.file
        if path in view.texts.stand_ins or (span := view.texts.range(path, edit)) is None:
            return None
        changes.setdefault(path, []).append(types.TextEdit(span, edit.text))
    return changes


def _workspace_edit(changes: dict[Path, list[types.TextEdit]], view: View, versioned: bool) -> types.WorkspaceEdit:
    """With versions, an editor refuses edits that were made for text that has changed since."""
    texts = view.texts
    if not versioned:
        return types.WorkspaceEdit(changes={texts.uri(path): edits for path, edits in changes.items()})
    versions = {path: buffer.version for path, buffer in texts.buffers.items()}
    return types.WorkspaceEdit(
        document_changes=[
            types.TextDocumentEdit(
                types.OptionalVersionedTextDocumentIdentifier(texts.uri(path), versions.get(path)), edits
            )
            for path, edits in changes.items()
        ]
    )

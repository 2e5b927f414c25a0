"""Findings as an editor shows them."""

import functools
from collections import defaultdict
from pathlib import Path

from lsprotocol import types

from harnessdoc.atomic import write_atomically
from harnessdoc.cache_folder import cache_folder
from harnessdoc.lint.output.wording import UNUSABLE_FILE, one_line
from harnessdoc.lsp.projects import View
from harnessdoc.results import Finding
from harnessdoc.rules import RULES
from harnessdoc.terminal import printable

SOURCE = "harnessdoc"
_SEVERITIES = {
    "high": types.DiagnosticSeverity.Warning,
    "medium": types.DiagnosticSeverity.Warning,
    "low": types.DiagnosticSeverity.Information,
    "info": types.DiagnosticSeverity.Hint,
}
_FIRST_LINE = types.Range(types.Position(0, 0), types.Position(1, 0))


def diagnostics(view: View) -> dict[Path, list[types.Diagnostic]]:
    root = view.outcome.root
    by_file = defaultdict(list)
    for finding in view.outcome.findings:
        if shown := diagnostic(finding, view):
            by_file[root / finding.place.file].append(shown)
    for file, message in view.outcome.errors:
        by_file[root / file].append(
            types.Diagnostic(
                _FIRST_LINE, printable(message), types.DiagnosticSeverity.Error, UNUSABLE_FILE, source=SOURCE
            )
        )
    return by_file


def diagnostic(finding: Finding, view: View) -> types.Diagnostic | None:
    root, texts = view.outcome.root, view.texts
    span = texts.range(root / finding.place.file, finding.place)
    if span is None:
        return None
    related = [
        types.DiagnosticRelatedInformation(types.Location(texts.uri(root / place.file), there), printable(note))
        for place, note in finding.related
        if (there := texts.range(root / place.file, place))
    ]
    return types.Diagnostic(
        span,
        one_line(finding),
        _SEVERITIES[finding.severity],
        finding.rule,
        _manual_link(finding.rule),
        SOURCE,
        related_information=related,
    )


@functools.cache
def _manual_link(code: str) -> types.CodeDescription | None:
    """A local page, so that it matches the installed version and opens offline."""
    rule, page = RULES[code], cache_folder().absolute() / "rules" / f"{code}.md"
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(page, f"{rule.page}\n".encode())
    except OSError:
        return None
    return types.CodeDescription(page.as_uri())

"""HD004: give a retry library its limit. A loop written by hand is left to its author."""

import ast
from collections.abc import Iterator

from harnessdoc.fixes.document import Document, binds, entries, last_name
from harnessdoc.fixes.draft import Draft, Proposal
from harnessdoc.lint.edits import Edit
from harnessdoc.results import Finding

ATTEMPTS = 5
_LIMITS = {"tenacity": "stop", "backoff": "max_tries", "retrying": "stop_max_attempt_number", "retry": "tries"}
_STOP = "stop_after_attempt"


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    document = draft.document(finding.place.file)
    node = document.node_at(finding.place)
    retry = node.iter if isinstance(node, ast.For | ast.AsyncFor) else node
    if not isinstance(retry, ast.expr):
        return
    retry = document.assigned(retry)
    function = retry.func if isinstance(retry, ast.Call) else retry
    library = _package_of(function, document)
    if library is None or library not in _LIMITS:
        return
    keyword, value, imports = _LIMITS[library], str(ATTEMPTS), list[Edit]()
    if library == "tenacity":
        value = f"{_STOP}({ATTEMPTS})"
        if isinstance(function, ast.Attribute):
            value = f"{document.source(function.value)}.{value}"
        elif not binds(document.tree, _STOP):
            imports = document.importing(_STOP, beside=last_name(function))
        elif _package_of(ast.Name(_STOP), document) != library:
            return
    if not isinstance(retry, ast.Call):
        limit = document.wrap(retry, "", f"({keyword}={value})")
    elif keyword in entries(retry):
        limit = document.replace(entries(retry)[keyword], value)
    elif library == "retry" and len(retry.args) > 1:  # Its second argument is `tries`.
        limit = document.replace(retry.args[1], value)
    else:
        limit = document.append(retry, f"{keyword}={value}")
    yield Proposal(f"Give up after {ATTEMPTS} attempts", False, [*imports, *limit])


def _package_of(function: ast.expr, document: Document) -> str | None:
    while isinstance(function, ast.Attribute):
        function = function.value
    for statement in ast.walk(document.tree):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                if (alias.asname or alias.name) == last_name(function):
                    return statement.module if isinstance(statement, ast.ImportFrom) else alias.name
    return None

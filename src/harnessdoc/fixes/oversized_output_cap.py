"""HD007: lower the cap for the call that asks for a short answer, and for no other."""

import ast
import re
from collections.abc import Iterator

from harnessdoc.callsite import Request
from harnessdoc.fixes.arguments import Arguments, arguments_at
from harnessdoc.fixes.document import entries
from harnessdoc.fixes.draft import Draft, Proposal
from harnessdoc.lint.edits import Edit
from harnessdoc.results import Finding

CAP = 16
_MAY_NAME_THE_CAP = re.compile(r"max|token|cap|limit|length", re.IGNORECASE)


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    arguments = arguments_at(draft.document(finding.place.file), finding.place)
    if arguments is None:
        return
    sites = draft.sites_of(finding)

    def lowers_only_these(old: Request, new: Request) -> bool:
        return new.output_cap == (CAP if old.route in finding.paths else old.output_cap)

    for edits in _lowerings(arguments, _wrapper_signature(finding, draft)):
        yield Proposal(
            f"Lower the output cap to {CAP} tokens",
            False,
            edits,
            lambda after: after.keeps(sites, draft, lowers_only_these),
        )


def _lowerings(arguments: Arguments, wrapper: ast.arguments | None) -> Iterator[list[Edit]]:
    """Only the call itself is edited: a default, a constant or a client's setting may serve other calls too."""
    document = arguments.document
    nested = [node for part in arguments.parts.values() for node in ast.walk(document.own(part))]
    positional = [each.arg for each in wrapper.args if each.arg not in ("self", "cls")] if wrapper else []
    given = arguments.parts | dict(zip(positional, arguments.call.args, strict=False))
    for table in (given, *(entries(node) for node in nested if isinstance(node, ast.Call | ast.Dict))):
        for name in filter(_MAY_NAME_THE_CAP.search, table):
            yield document.replace(table[name], str(CAP))
    for name in filter(
        _MAY_NAME_THE_CAP.search, [*positional, *(each.arg for each in wrapper.kwonlyargs)] if wrapper else ()
    ):
        if name not in given:
            yield arguments.adding(name, str(CAP))


def _wrapper_signature(finding: Finding, draft: Draft) -> ast.arguments | None:
    """The parameters of the function that the finding's call leads into, if that is the project's own."""
    route = finding.paths[0]
    if finding.place not in route[1:]:
        return None
    inner = route[route.index(finding.place) - 1]
    document = draft.document(inner.file)
    function = document.scope(call) if (call := document.node_at(inner)) else None
    return function.args if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) else None

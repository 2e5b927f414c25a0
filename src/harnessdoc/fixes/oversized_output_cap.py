"""HD007: lower the cap for the call that asks for a short answer, and for no other."""

import ast
from collections.abc import Iterator

from harnessdoc.analysis.sdks import OUTPUT_CAP
from harnessdoc.callsite import Request
from harnessdoc.fixes.arguments import Arguments, arguments_at
from harnessdoc.fixes.document import entries
from harnessdoc.fixes.draft import Draft, Proposal
from harnessdoc.fixes.edits import Edit
from harnessdoc.results import Finding

CAP = 16


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    arguments = arguments_at(draft.document(finding.place.file), finding.place)
    if arguments is None:
        return
    sites = draft.sites_of(finding)

    def lowers_only_these(old: Request, new: Request) -> bool:
        return new.output_cap == (CAP if old.route in finding.paths else old.output_cap)

    origins = {each.cap_origin for site in sites for each in site.requests if each.route in finding.paths}
    written = [draft.document(place.file).node_at(place) for place in origins if place and place.file.endswith(".py")]
    parameters = [
        name
        for place in origins
        if place and place.file.endswith(".py")
        for name in _parameters_with_default(draft.document(place.file).tree, written)
    ]
    for edits in _lowerings(arguments, written, parameters):
        yield Proposal(
            f"Lower the output cap to {CAP} tokens",
            False,
            edits,
            lambda after: after.keeps(sites, draft, lowers_only_these),
        )


def _lowerings(
    arguments: Arguments, written: list[ast.expr | ast.stmt | None], parameters: list[str]
) -> Iterator[list[Edit]]:
    """Only the call itself is edited: a default, a constant or a client's setting may serve other calls too."""
    document = arguments.document
    tables = [node for part in arguments.parts.values() for node in ast.walk(document.own(part))]
    named = [arguments.parts, *(entries(node) for node in tables if isinstance(node, ast.Call | ast.Dict))]
    given = [table[name] for table in named for name in (*OUTPUT_CAP, *parameters) if name in table]
    given += [node for node in (*arguments.call.args, *arguments.parts.values()) if document.assigned(node) in written]
    for value in dict.fromkeys(given):
        yield document.replace(value, str(CAP))
    for name in parameters if not given else ():
        yield arguments.adding(name, str(CAP))


def _parameters_with_default(tree: ast.Module, written: list[ast.expr | ast.stmt | None]) -> Iterator[str]:
    for signature in ast.walk(tree):
        if isinstance(signature, ast.arguments):
            positional = zip(reversed(signature.args), reversed(signature.defaults), strict=False)
            for parameter, default in (*positional, *zip(signature.kwonlyargs, signature.kw_defaults, strict=True)):
                if default and default in written:
                    yield parameter.arg

"""HD003: iterate over the set in sorted order."""

import ast
from collections.abc import Iterator

from harnessdoc.fixes.document import last_name
from harnessdoc.fixes.draft import Draft, Proposal
from harnessdoc.results import Finding

_TITLE = "Sort the set"
_UNCOVERS = ("HD002",)  # A prefix that has become fixed may be large enough to need a marker.


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    document = draft.document(finding.place.file)
    node = document.node_at(finding.place)
    if node is None or document.binds("sorted"):
        return
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "list":
        yield Proposal(_TITLE, True, document.replace(node.func, "sorted"), may_uncover=_UNCOVERS)
    for operand in _operands(node):
        yield Proposal(_TITLE, True, document.wrap(operand, "sorted(", ")"), may_uncover=_UNCOVERS)


def _operands(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Call) and last_name(node.func) in ("join", "tuple", "enumerate", "map"):
        return node.args
    return [node] if isinstance(node, ast.expr) else []

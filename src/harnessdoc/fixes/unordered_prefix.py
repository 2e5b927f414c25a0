"""HD003: go through the set in sorted order."""

import ast
from collections.abc import Iterator

from harnessdoc.callsite import Kind
from harnessdoc.fixes.document import Document, binds, last_name
from harnessdoc.fixes.draft import Draft, Proposal, wording
from harnessdoc.results import Finding

# The position of the argument that each function goes through.
_ITERATES = {"join": 0, "list": 0, "tuple": 0, "enumerate": 0, "extend": 0, "str": 0, "repr": 0, "map": 1, "filter": 1}
_FILLS_A_TEMPLATE = ("format", "render", "substitute", "safe_substitute")


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    document = draft.document(finding.place.file)
    node = document.node_at(finding.place)
    if not isinstance(node, ast.expr) or binds(document.tree, "sorted"):
        return

    def leaves_lists_alone(after: Draft) -> bool:
        """Another caller may pass a list through the same code, in an order that it chose."""
        return all(
            wording(request) in map(wording, after.requests_of(site, draft))
            for site in draft.sites_of(finding)
            for request in site.requests
            if all(segment.kind is not Kind.UNORDERED for segment in request.segments)
        )

    called = last_name(node.func) if isinstance(node, ast.Call) else ""
    for members in _iterated(node, document):
        # Members such as enums and functions cannot be compared, and a safe fix must not raise.
        key = "" if called == "join" or _are_strings(members, document) else ", key=str"
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and called == "list":
            edits = document.replace(node.func, "sorted") + (document.append(node, "key=str") if key else [])
        else:
            edits = document.wrap(members, "sorted(", f"{key})")
        yield Proposal(
            "Sort the set",
            True,
            edits,
            leaves_lists_alone,
            may_uncover=("HD002",),  # The prefix is now fixed, and may be large enough for a marker.
        )


def _iterated(node: ast.expr, document: Document) -> list[ast.expr]:
    """The parts of `node` that may be the set."""
    match node:
        case ast.Call(func=function, args=arguments) if last_name(function) in _ITERATES:
            return arguments[_ITERATES[last_name(function)] :][:1]
        case ast.Call(func=function) if last_name(function) in _FILLS_A_TEMPLATE:
            return [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg)]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [item.value for item in items if isinstance(item, ast.Starred)]
        case ast.Starred(value=value) | ast.FormattedValue(value=value):
            return [value]
        case ast.BinOp(op=ast.Mod(), right=values):
            return values.elts if isinstance(values, ast.Tuple) else [values]
    match document.parent(node):
        case ast.For(iter=members) | ast.comprehension(iter=members) | ast.FormattedValue(value=members):
            return [node] if members is node else []
        case ast.Starred():
            return [node]
    return []


def _are_strings(members: ast.expr, document: Document, depth: int = 8) -> bool:
    match document.assigned(members) if depth else None:
        case ast.Set(elts=items) | ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(keys=items):
            return bool(items) and all(isinstance(item, ast.Constant) and isinstance(item.value, str) for item in items)
        case ast.BinOp(left=left, right=right):
            return _are_strings(left, document, depth - 1) and _are_strings(right, document, depth - 1)
        case ast.Call(func=ast.Name(id="set" | "frozenset"), args=[inner]) | ast.Call(ast.Attribute(inner, "keys")):
            return _are_strings(inner, document, depth - 1)
    return False

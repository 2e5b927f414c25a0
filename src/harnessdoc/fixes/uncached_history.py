"""HD012: mark the end of the conversation, so that each round reads what the last one wrote.

That pays only if each request starts with the whole of the one before, for every caller of the site.
"""

import ast
import re
from collections.abc import Iterator
from itertools import takewhile

from harnessdoc.callsite import CallSite, Kind, Loop, Request
from harnessdoc.fixes.arguments import Arguments, arguments_at
from harnessdoc.fixes.document import Document, last_name
from harnessdoc.fixes.draft import Draft, Proposal
from harnessdoc.fixes.edits import Edit
from harnessdoc.fixes.markers import EPHEMERAL, MARKER, protocol_of
from harnessdoc.results import Finding

_MOST_MARKERS = 4
_FIRST_SDK_WITH_THE_KEYWORD = 83  # anthropic 0.83
_DEPENDENCY_FILE = re.compile(r"(?:^|/)(?:requirements[^/]*\.txt|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|\w+\.lock)$")
_SDK_CEILING = re.compile(
    rb'(?<![\w-])anthropic(?:\[.*?\])?(?:[ (>=\d.,]*?(?:==|~=|<=?| = "[\^~]?)|"\s+version = ") ?0\.(\d+)'
)
_SHRINKS = ("pop", "popleft", "remove", "insert", "clear")


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    (site,) = draft.sites_of(finding)
    yield Proposal("Add a cache marker for the conversation", True, marking_history(site, draft))


def marking_history(site: CallSite, draft: Draft) -> list[Edit]:
    arguments = arguments_at(draft.document(site.place.file), site.place)
    if arguments is None or (protocol := protocol_of(site, last_name(arguments.call.func))) is None:
        return []
    if not all(_extends_the_last(request, arguments, draft) for request in site.requests):
        return []
    if site.provider == "litellm":
        return arguments.adding("cache_control_injection_points", '[{"location": "message", "index": -1}]')
    if protocol != "messages" or any(request.vendor != "anthropic" for request in site.requests):
        return []  # Not every reseller takes a marker at top level.
    if site.provider == "anthropic" and _pins_an_old_sdk(draft):
        return arguments.adding("extra_body", f"{{{MARKER}}}")
    return arguments.adding("cache_control", EPHEMERAL)


def _extends_the_last(request: Request, arguments: Arguments, draft: Draft) -> bool:
    loop = next((loop for loop in request.loops if loop.grows_history and (loop.most_rounds or 3) > 2), None)
    if loop is None or sum(segment.kind is Kind.MARKER for segment in request.segments) >= _MOST_MARKERS - 1:
        return False
    ahead = list(takewhile(lambda segment: segment.kind is not Kind.HISTORY, request.segments))
    if any(segment.kind in (Kind.VOLATILE, Kind.UNORDERED) or segment.per_item for segment in ahead):
        return False
    open_sections = {segment.section for segment in ahead if segment.kind not in (Kind.STATIC, Kind.MARKER)}
    if not all(_is_made_before(loop, section, arguments) for section in open_sections):
        return False
    inside = takewhile(
        lambda place: (place.file, place.function) != (loop.place.file, loop.place.function), request.route
    )
    for place in request.route[: len(list(inside)) + 1]:
        document = draft.document(place.file)
        call = document.node_at(place)
        if call is None or _reshapes_a_list(document, call):
            return False
    return True


def _is_made_before(loop: Loop, section: str, arguments: Arguments) -> bool:
    """Whether a part of the request that has run-time values in it is the same in each round."""
    document, parts = arguments.document, arguments.parts
    statement = document.node_at(loop.place) if loop.place.file == document.file else None
    if statement is None or statement not in document.ancestors(arguments.call):
        # The loop is in a caller. The first turns are its own, unless this function builds the list.
        return (
            section == "messages" and "messages" in parts and isinstance(document.assigned(parts["messages"]), ast.Name)
        )
    written = parts.get(section) or parts.get("messages")
    if written is None or any(isinstance(node, ast.Call) for node in ast.walk(written)):
        return False
    stored = {
        last_name(node)
        for node in ast.walk(statement)
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store)
        if not (isinstance(document.parent(node), ast.AugAssign) and written is parts.get("messages"))
    }
    return not any(last_name(node) in stored for node in ast.walk(written) if isinstance(node, ast.expr))


def _reshapes_a_list(document: Document, call: ast.AST) -> bool:
    """Whether the history may be cut, edited in place, or followed by a turn that the next round leaves out."""
    given = [document.assigned(node) for node in ast.walk(call) if isinstance(node, ast.expr)]
    parts = [node for value in given for node in ast.walk(value)]
    names = {last_name(node) for node in parts if isinstance(node, ast.expr)} - {""}
    for node in parts:
        match node:
            case ast.BinOp(right=ast.List()) | ast.Subscript(slice=ast.Slice(lower=ast.expr())):
                return True
            case ast.List(elts=[*earlier, last]) if not isinstance(last, ast.Starred):
                if any(isinstance(item, ast.Starred) for item in earlier):
                    return True
    for node in ast.walk(document.scope(call)):
        match node:
            case ast.Attribute(value=holder, attr=method) if method in _SHRINKS and last_name(holder) in names:
                return True
            case ast.Subscript(value=holder, slice=index, ctx=ast.Store() | ast.Del()) if not _is_key(index):
                if last_name(holder) in names:
                    return True
            case ast.Subscript(value=ast.Subscript(value=holder), ctx=ast.Store()) if last_name(holder) in names:
                return True
            case ast.Assign(targets=[target], value=value) if last_name(target) in names:
                if any(isinstance(inner, ast.Slice) for inner in ast.walk(value)):
                    return True
    return False


def _is_key(index: ast.expr) -> bool:
    return isinstance(index, ast.Constant) and isinstance(index.value, str)


def _pins_an_old_sdk(draft: Draft) -> bool:
    contents = (draft.project.peek(file) for file in draft.project.files if _DEPENDENCY_FILE.search(file))
    return any(
        int(minor) < _FIRST_SDK_WITH_THE_KEYWORD for content in contents for minor in _SDK_CEILING.findall(content)
    )

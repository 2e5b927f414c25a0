"""Whether each request from a loop starts with the whole of the one before. In doubt, it does not."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from harnessdoc.callsite import CallSite, Kind, Loop, Request
from harnessdoc.fixes.arguments import Arguments
from harnessdoc.fixes.document import Document, last_name
from harnessdoc.fixes.draft import Draft
from harnessdoc.fixes.pace import route_up_to

_SHRINKS = ("pop", "popleft", "remove", "insert")
_CHANGES = (*_SHRINKS, "append", "extend", "update", "add")


def extends_the_last(request: Request, site: CallSite, arguments: Arguments, draft: Draft) -> bool:
    loop = next((loop for loop in request.loops if loop.grows_history and (loop.most_rounds or 3) > 2), None)
    ahead = list(takewhile(lambda segment: segment.kind is not Kind.HISTORY, request.segments))
    if loop is None or any(segment.kind in (Kind.VOLATILE, Kind.UNORDERED) or segment.per_item for segment in ahead):
        return False
    open_parts = {
        *(each.section for each in ahead if each.kind not in (Kind.STATIC, Kind.MARKER)),
        *_choices(request, site),
    }
    if not all(_is_made_before(loop, part, arguments) for part in open_parts):
        return False
    for place in route_up_to(loop, request):
        document = draft.document(place.file)
        call = document.node_at(place)
        if call is None or _reshapes_a_list(document, call):
            return False
    return True


def _choices(request: Request, site: CallSite) -> Iterator[str]:
    """The parts that a branch can give another value."""
    siblings = [other for other in site.requests if other.route == request.route]
    if len({other.model for other in siblings}) > 1:
        yield "model"
    for section in ("tools", "system"):
        if len({tuple(each.text for each in other.segments if each.section == section) for other in siblings}) > 1:
            yield section


def _is_made_before(loop: Loop, part: str, arguments: Arguments) -> bool:
    """Whether a part of the request that is not fixed text is at least the same in each round."""
    document, turns = arguments.document, arguments.parts.get("messages")
    written = arguments.parts.get(part, turns)
    statement = document.node_at(loop.place) if loop.place.file == document.file else None
    if written is None:
        return False
    if statement is None or statement not in document.ancestors(arguments.call):
        # The loop is in a caller. The first turns are its own, unless this function builds the list.
        return part == "messages" and isinstance(document.assigned(written), ast.Name)
    if any(isinstance(node, ast.Call) for node in ast.walk(written)):
        return False
    growing = _lists_in(written) if written is turns else set()
    changed = set()
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(value=holder, attr=method) if method in _CHANGES and last_name(holder) not in growing:
                changed.add(last_name(holder))
            case ast.Subscript(value=holder, ctx=ast.Store()):
                changed.add(last_name(holder))
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                if not (isinstance(document.parent(node), ast.AugAssign) and last_name(node) in growing):
                    changed.add(last_name(node))
    changed |= {  # Any method that the loop calls may set an attribute.
        node.attr
        for node in ast.walk(document.tree)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr not in growing
        if getattr(document.scope(node), "name", "") != "__init__"
    }
    return not changed & _names_in([written])


def _lists_in(turns: ast.expr) -> set[str]:
    match turns:
        case ast.BinOp(left=left, right=right):
            return _lists_in(left) | _lists_in(right)
        case ast.List(elts=items):
            return {last_name(item.value) for item in items if isinstance(item, ast.Starred)}
    return {last_name(turns)}


def _reshapes_a_list(document: Document, call: ast.AST) -> bool:
    """Whether the history may be cut, edited in place, or followed by a turn that the next round leaves out."""
    given = [document.assigned(node) for node in ast.walk(call) if isinstance(node, ast.expr)]
    if any(_is_a_window(node) or _adds_a_last_turn(node) for value in given for node in ast.walk(value)):
        return True
    names, nearby = _names_in(given), set(ast.walk(document.scope(call)))
    return any(
        last_name(target) in names and (node in nearby or isinstance(target, ast.Attribute))
        for node in ast.walk(document.tree)
        if (target := _shortened_or_edited(node))
    )


def _is_a_window(node: ast.AST) -> bool:
    return (isinstance(node, ast.Slice) and node.lower is not None) or (
        isinstance(node, ast.keyword) and node.arg == "maxlen"
    )


def _adds_a_last_turn(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(right=ast.List()):
            return True
        case ast.List(elts=[*earlier, last]) if not isinstance(last, ast.Starred):
            return any(isinstance(item, ast.Starred) for item in earlier)
    return False


def _shortened_or_edited(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Attribute(value=holder, attr=method) if method in _SHRINKS:
            return holder
        case ast.Subscript(value=ast.Subscript(value=holder), ctx=ast.Store()):
            return holder
        case ast.Subscript(slice=ast.Constant(value=str())):  # A dict of options, and not the list.
            return None
        case ast.Subscript(value=holder, ctx=ast.Store() | ast.Del()):
            return holder
        case (
            ast.Assign(targets=[target], value=ast.expr() as value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
        ):
            return target if any(map(_is_a_window, ast.walk(value))) else None
    return None


def _names_in(values: list[ast.expr]) -> set[str]:
    return {last_name(node) for value in values for node in ast.walk(value) if isinstance(node, ast.expr)} - {""}

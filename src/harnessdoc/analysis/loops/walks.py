"""Loops that walk something finite without a `for`: a list by its index, or a tree."""

from collections.abc import Collection, Iterator

from astroid import nodes

from harnessdoc.analysis.loops.taint import Flows
from harnessdoc.analysis.syntax import (
    Node,
    Path,
    access,
    ancestry,
    contains,
    falls_through,
    last_name,
    variables,
    walk,
    words,
)

_PAST_THE_END = {"IndexError", "LookupError", "FileNotFoundError"}
_BRANCHES = {"child", "children"}


def lookups(loop: Node, flows: Flows, counters: Collection[Path]) -> Iterator[tuple[Node, Path]]:
    """The statements that raise once a counter is past the end, each with that counter."""
    for node in flows.nodes if counters else ():
        if isinstance(node, nodes.Subscript):
            indexes = [node.slice]
        elif isinstance(node, nodes.Call) and _ends_when_past_the_end(node, loop):
            indexes = [*node.args, *(keyword.value for keyword in node.keywords)]
        else:
            continue
        yield from ((node.statement(), path) for path in map(_counted_from, indexes) if path in counters)


def _counted_from(index: Node) -> Path:
    """The `n` of `n` or `n - 1`, but not of `n % 3` or `min(n, 3)`, which stay in range."""
    is_offset = isinstance(index, nodes.BinOp) and index.op in ("+", "-") and isinstance(index.right, nodes.Const)
    return access(index.left if is_offset else index)[0]


def _ends_when_past_the_end(call: Node, loop: Node) -> bool:
    return any(
        not _PAST_THE_END.isdisjoint(map(last_name, walk(handler.type)))
        and not falls_through(handler.body)
        and not isinstance(handler.body[-1], nodes.Continue)
        for child, parent in ancestry(call)
        if isinstance(parent, nodes.Try) and child in parent.body and contains(loop, parent)
        for handler in parent.handlers
        if handler.type
    )


def descends_a_tree(flows: Flows) -> bool:
    """Whether a variable that the request is made from is replaced by one of its own children."""
    shown = {path[:size] for path in flows.inputs for size in range(1, len(path) + 1)}
    for targets, value in flows.moves:
        for node in targets & shown:
            read = variables(value)
            sources = read.union(*(variables(source) for given, source in flows.moves if given & read))
            if any(path[:-1] == node and words(path[-1]) & _BRANCHES for path in sources):
                return True
    return False

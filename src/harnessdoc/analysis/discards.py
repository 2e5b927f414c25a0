"""Responses that are overwritten or dropped before anything reads them."""

from collections.abc import Sequence

from astroid import nodes

from harnessdoc.analysis.references import mentions
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.syntax import JUMPS, TRIES, Node, ancestry, block_of, last_name, owner, targets_of, walk, words
from harnessdoc.callsite import Discard

_PROBES = {"warm", "warmup", "health", "healthcheck", "ping", "probe", "test", "validate", "verify", "check", "prime"}


def discard_of(call: Node) -> Discard | None:
    statement, function = call.statement(), owner(call)
    if words(
        getattr(function, "name", "") if isinstance(function, nodes.FunctionDef) else ""
    ) & _PROBES or not _is_whole_value(call):
        return None
    if isinstance(function, nodes.Module) and source_of(call).lines_holding("# %%"):
        return None  # Whoever runs a script cell by cell can look at its variables in between.
    if isinstance(statement, nodes.Return):
        dropped = _finally_return(statement, None)
        return dropped and Discard(place_of(call), place_of(dropped), overwritten=False)
    targets = targets_of(statement)
    if isinstance(statement, nodes.AugAssign) or len(targets) != 1 or not isinstance(targets[0], nodes.AssignName):
        return None
    name = targets[0].name
    if any(mentions(source_of(call), name, inner) for inner in scope_of(function).definitions):
        return None
    if (
        name.startswith("_")
        or words(name) & _PROBES
        or name in scope_of(function).outer_names
        or _is_read_elsewhere(name, statement)
    ):
        return None
    block = block_of(statement)
    later = block[block.index(statement) + 1 :]
    if len(later) == 1 and isinstance(later[0], nodes.Return) and (dropped := _finally_return(later[0], name)):
        return Discard(place_of(call), place_of(dropped), overwritten=False)
    overwrite = _overwrite(later, name)
    return overwrite and Discard(place_of(call), place_of(overwrite), overwritten=True)


def is_only_returned(call: Node) -> bool:
    """A wrapper that does nothing else with the response leaves the reading to its caller."""
    statement = call.statement()
    if isinstance(statement, nodes.Return):
        return _is_whole_value(call)
    if not isinstance(statement, nodes.Assign) or not isinstance(statement.targets[0], nodes.AssignName):
        return False
    reads = scope_of(owner(call)).references.get(statement.targets[0].name, ())
    return (
        _is_whole_value(call)
        and bool(reads)
        and all(isinstance(read.statement(), nodes.Return) and _is_whole_value(read) for read in reads)
    )


def _is_whole_value(node: Node) -> bool:
    """Nothing is done with it but picking a part out."""
    while isinstance(node.parent, nodes.Await | nodes.Attribute | nodes.Subscript) or (
        isinstance(node.parent, nodes.Call) and node.parent.func is node and last_name(node) == "strip"
    ):
        node = node.parent
    return bool(node.parent.is_statement) and getattr(node.parent, "value", None) is node


def _reads(name: str, *roots: Node) -> bool:
    nested = (node for node in walk(*roots) if isinstance(node, nodes.FunctionDef))
    return any(
        (isinstance(node, nodes.Name) and node.name in (name, "locals"))
        or (isinstance(node, nodes.AugAssign) and last_name(node.target) == name)
        for node in walk(*roots)
    ) or any(nested)


def _is_read_elsewhere(name: str, statement: Node) -> bool:
    """If the next call fails, a handler or the code behind it can still use this response."""
    tries = (parent for child, parent in ancestry(statement) if isinstance(parent, TRIES) and child in parent.body)
    return any(
        _reads(name, *node.handlers, *node.finalbody)
        or any(not isinstance(handler.body[-1], JUMPS) for handler in node.handlers)
        for node in tries
    )


def _overwrite(block: Sequence[Node], name: str) -> Node | None:
    for statement in block:
        if isinstance(statement, nodes.If) and not _reads(name, statement.test):
            ways = [_overwrite(branch, name) for branch in (statement.body, statement.orelse)]
            if all(ways):
                return ways[0]
        if _reads(name, statement) or any(isinstance(node, JUMPS) for node in walk(statement)):
            return None
        if isinstance(statement, nodes.Assign) and any(
            isinstance(node, nodes.AssignName) and node.name == name for node in walk(*statement.targets)
        ):
            return statement
    return None


def _finally_return(statement: Node, name: str | None) -> Node | None:
    for child, parent in ancestry(statement):
        if isinstance(parent, TRIES) and parent.finalbody and child not in parent.finalbody:
            last = parent.finalbody[-1]
            if isinstance(last, nodes.Return) and not (name and _reads(name, *parent.finalbody)):
                return last
    return None

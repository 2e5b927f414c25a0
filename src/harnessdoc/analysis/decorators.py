"""Whether a decorator of the project's hands back something other than its function's result."""

from collections.abc import Iterator

from astroid import nodes

from harnessdoc.analysis.scope import Scope
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import Node, is_called, last_name, per_node

_PASSING_ON = {"str", "dumps", "cast", "run", "wait_for"}
_RESHAPING = (nodes.Subscript, nodes.Dict, nodes.List, nodes.FormattedValue, nodes.BinOp, nodes.Call)


@per_node
def reshapes_result(decorator: Node) -> bool:
    scopes = list(_nested(scope_of(decorator)))
    wrapped = {scope.parameters[0] for scope in scopes if scope.parameters and scope.definitions}
    for scope in scopes:
        results = [name.parent for each in wrapped for name in scope.references.get(each, ()) if is_called(name)]
        results = [result.parent if isinstance(result.parent, nodes.Await) else result for result in results]
        kept = {last_name(result.parent.targets[0]) for result in results if isinstance(result.parent, nodes.Assign)}
        results += [use for name in kept for use in scope.references.get(name, ())]
        if any(_is_reshaped(result, kept) for result in results):
            return True
    return False


def _nested(scope: Scope) -> Iterator[Scope]:
    yield scope
    for inner in scope.definitions:
        if isinstance(inner, nodes.FunctionDef):
            yield from _nested(scope_of(inner))


def _is_reshaped(result: Node, kept: set[str]) -> bool:
    statement = result.statement()
    is_stored = isinstance(statement, nodes.Assign) and last_name(statement.targets[0]) in kept - {""}
    return (
        (is_stored or isinstance(statement, nodes.Return))
        and isinstance(result.parent, _RESHAPING)
        and last_name(getattr(result.parent, "func", None)) not in _PASSING_ON
    )

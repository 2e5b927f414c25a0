"""What is known of the variables that a loop compares with None, once its call has failed or returned."""

from astroid import nodes

from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.loops.taint import Flows
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import Node, Path, access, falls_through, last_name, written_path

_TEXT_FIELDS = ("content", "text", "output_text")


def compared_with_none(test: Node) -> Path:
    """The `x` of `x is None` or `x != None`."""
    if not isinstance(test, nodes.Compare) or getattr(test.ops[0][1], "value", True) is not None:
        return ()
    path, steps = access(test.left)
    return () if steps else path


def is_equality(test: Node) -> bool:
    return isinstance(test, nodes.Compare) and test.ops[0][0] in ("is", "==")


def none_after_failure(test: Node, flows: Flows) -> set[Path]:
    """Under `while reply is None`, a call that fails leaves it so."""
    required = test.values if isinstance(test, nodes.BoolOp) and test.op == "and" else [test]
    line = flows.call.statement().lineno
    set_earlier = (targets for targets, value in flows.moves if value.lineno < line)
    return {compared_with_none(part) for part in required if is_equality(part)}.difference([()], *set_earlier)


def never_none(flows: Flows, resolver: Resolver) -> set[Path]:
    """Those that only the called function sets, if that shows no way to return None."""
    callee = flows.call.func
    computed = (targets for targets, value in flows.moves if not _is_call_of(callee, value))
    direct = flows.from_reply.intersection(map(compared_with_none, flows.nodes)).difference(*computed)
    functions = resolver.functions(callee) if direct else []
    return direct if functions and not any(map(_may_return_none, functions)) else set()


def _is_call_of(callee: Node, value: Node) -> bool:
    made = value.value if isinstance(value, nodes.Await) else value
    return isinstance(made, nodes.Call) and written_path(made.func) == written_path(callee)


def _may_return_none(function: Node) -> bool:
    scope = scope_of(function)
    returned = (part for jump in scope.returns for part in getattr(jump.value, "elts", [jump.value]))
    return falls_through(scope.node.body) or any(map(_may_be_none, returned))


def _may_be_none(value: Node) -> bool:
    """As a parser's result may, or a variable that a handler sets. An object's stored state is unknown."""
    if isinstance(value, nodes.Call):
        return last_name(value.func) not in ("str", "strip")
    if isinstance(value, nodes.Attribute):
        return value.attrname not in _TEXT_FIELDS and last_name(value.expr) != "self"
    return value.value is None if isinstance(value, nodes.Const) else not isinstance(value, nodes.JoinedStr)

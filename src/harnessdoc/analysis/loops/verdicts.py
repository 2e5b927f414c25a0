"""Whether the part of a helper's result that a loop tests is the model's to decide."""

from collections.abc import Iterator

from astroid import nodes

from harnessdoc.analysis.loops.nones import is_equality
from harnessdoc.analysis.loops.taint import Flows, overlaps
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import (
    COMPREHENSIONS,
    Node,
    Path,
    ancestry,
    branches_taken,
    deciding_tests,
    handler_around,
    is_ordering,
    owner,
    variables,
    words,
)


def reply_reaches_test(loop: Node, call: Node, inner: Node) -> bool:
    """`call`, in `loop`, runs the helper in which `inner` leads to the model."""
    helper = scope_of(owner(inner))
    if helper.yields:
        return True
    around, inside = Flows([loop.test, *loop.body], call), Flows(helper.node.body, inner)
    branches = [node.test for node in around.nodes if isinstance(node, nodes.If)]
    tests = [loop.test] if around.follows_reply(loop.test) else branches
    positions = _positions(call, around.origins(variables(*tests)))
    steered = inside.spread(set().union(*(targets for targets, value in inside.moves if _is_steered(value, inside))))
    elsewhere = {(test, not outcome) for test, outcome in branches_taken(inner)}
    for jump in helper.returns:
        if elsewhere.intersection(branches_taken(jump)) or (_reads_only_size(tests) and _is_one_for_each(jump, inside)):
            continue
        is_split = isinstance(jump.value, nodes.Tuple) and positions and max(positions) < len(jump.value.elts)
        parts = [jump.value.elts[position] for position in positions] if is_split else [jump]
        if _is_steered(jump, inside) or overlaps(variables(*parts), steered) or any(map(inside.follows_reply, parts)):
            return True
    return False


def _positions(call: Node, tested: set[Path]) -> list[int]:
    """Which of the parts that the result is unpacked into are tested."""
    statement = call.statement()
    names = getattr(statement.targets[0], "elts", []) if isinstance(statement, nodes.Assign) else []
    if any(isinstance(name, nodes.Starred) for name in names):
        return []
    return [position for position, name in enumerate(names) if overlaps(tested, variables(name))]


def _is_steered(node: Node, flows: Flows) -> bool:
    """Whether the reply has a say in reaching `node`. A handler and an HTTP status tell of a failure instead."""
    if handler := handler_around(node):
        return _may_fail_to_parse(handler.parent.body, flows)
    tests = deciding_tests(node)
    return any(flows.follows_reply(test) and not {"status", "code"} <= words(test.as_string()) for test in tests)


def _may_fail_to_parse(tried: list[Node], flows: Flows) -> bool:
    return all(statement.lineno > flows.call.end_lineno for statement in tried) and any(map(flows.follows_reply, tried))


def _reads_only_size(tests: list[Node]) -> bool:
    """As `not rows` and `len(rows) < 3` do."""
    return all(isinstance(node, nodes.Name | nodes.Const) for test in tests for node in _operands(test))


def _operands(test: Node) -> Iterator[Node]:
    if isinstance(test, nodes.Call) and getattr(test.func, "name", "") == "len":
        yield from test.args
    elif isinstance(test, nodes.UnaryOp | nodes.BoolOp) or is_equality(test) or is_ordering(test):
        yield from (node for child in test.get_children() for node in _operands(child))
    else:
        yield test


def _is_one_for_each(jump: Node, flows: Flows) -> bool:
    """Whether it returns a list that gets an entry for each request, so that the input decides its size."""
    repeaters = [parent for _, parent in ancestry(flows.call) if isinstance(parent, (nodes.For, *COMPREHENSIONS))]
    filling = (value for targets, value in flows.moves if targets == variables(jump))
    return any(
        value is repeater or (isinstance(value.parent, nodes.Expr) and value.parent.parent is repeater)
        for value in (jump.value, *filling)
        if value
        for repeater in repeaters
    )

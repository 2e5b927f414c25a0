"""A loop such as `while not self.done: self.step()`, whose flag only the model's reply sets, in the step."""

import re
from collections.abc import Iterator, Sequence

from astroid import nodes

from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loops.conditions import Conditions
from harnessdoc.analysis.loops.limits import is_paced_or_limited, shrinks, withdraws_tools
from harnessdoc.analysis.loops.taint import Flows
from harnessdoc.analysis.source import scope_of, source_of
from harnessdoc.analysis.syntax import (
    Node,
    Path,
    access,
    deciding_tests,
    ends_process,
    owner,
    walk,
)


def flag_set_by_reply(loop: Node, calls: Sequence[Node], resolver: Resolver) -> Path | None:
    """`calls` lead from the call site out to the call of the step, which is in `loop`."""
    is_negated = isinstance(loop.test, nodes.UnaryOp) and loop.test.op == "not"
    flag, steps = access(loop.test.operand if is_negated else loop.test)
    call, receiver = calls[-2], scope_of(owner(loop)).receiver
    step = owner(call)
    if steps or len(flag) != 2 or flag[0] != receiver or access(calls[-1].func)[0] != (receiver, step.name):
        return None
    if resolver.evaluator.loader.project.search("text", f"def {flag[1]}("):  # It may be a property.
        return None
    if any(re.search(f"['\"]{flag[1]}['\"]", line) for line in source_of(loop).lines_holding("setattr")):
        return None
    flows = Flows(step.body, call)
    conditions = Conditions(step, flows, resolver)
    writes = [node for node in flows.nodes if isinstance(node, nodes.AssignAttr) and access(node)[0] == flag]
    endings = [write for write in writes if _may_end(write, is_negated)]
    exits = (node for node in flows.nodes if isinstance(node, nodes.Raise | nodes.Assert) or ends_process(node))
    if not endings or not all(_only_reply_decides(node, conditions) for node in (*endings, *exits)):
        return None
    if any(_may_run_out(inner, resolver) for inner in calls[:-1]):
        return None
    others = (write for write in _writes_of(flag[1], resolver) if write not in writes)
    return None if any(_may_end(write, is_negated) and owner(write).name != "__init__" for write in others) else flag


def _may_end(write: Node, ending: bool) -> bool:
    value = getattr(write.parent, "value", None)
    return not isinstance(value, nodes.Const) or bool(value.value) == ending


def _only_reply_decides(node: Node, conditions: Conditions) -> bool:
    statement = node.statement()
    tests = deciding_tests(node)
    if isinstance(statement, nodes.Assert):
        tests.append(statement.test)
    elif isinstance(node, nodes.AssignAttr):
        if not isinstance(node.parent, nodes.Assign):
            return False
        tests += [] if isinstance(statement.value, nodes.Const) else [statement.value]
    return bool(tests) and all(map(conditions.reads_only_reply, tests))


def _may_run_out(call: Node, resolver: Resolver) -> bool:
    """A wait, a stored count or a shrinking list in its function may end the rounds in a way that no test shows."""
    function = owner(call)
    flows = Flows(function.body, call)
    conditions = Conditions(function, flows, resolver)
    return (
        any(len(path) > 1 for path in conditions.counters)
        or any(map(shrinks, flows.nodes))
        or withdraws_tools(flows.nodes, conditions.has_bound)
        or is_paced_or_limited(function.body, call, resolver)
    )


def _writes_of(attribute: str, resolver: Resolver) -> Iterator[Node]:
    """On any object, since another thread or a tool may hold this one."""
    loader = resolver.evaluator.loader
    files = (file for file in loader.project.search("attribute", attribute) if role_of(file) != "test")
    for source in filter(None, map(loader.source, files)):
        for scope in source.scopes_with(f".{attribute}"):
            stores = (node for node in walk(*scope.node.body) if isinstance(node, nodes.AssignAttr))
            yield from (node for node in stores if node.attrname == attribute)

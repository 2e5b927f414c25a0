"""Limits in code that a loop only knows as a hook: a callback, an observer, or a method that a subclass fills in."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from astroid import nodes

from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.edges import Edge, is_untyped
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.loops.limits import MAX_HELPER_DEPTH, compares_amount, enforces_limit, may_be_own
from harnessdoc.analysis.loops.listeners import listeners_of
from harnessdoc.analysis.loops.taint import Flows
from harnessdoc.analysis.references import extends_base
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import (
    LOOPS,
    Node,
    deciding_tests,
    ends_process,
    handler_around,
    last_name,
    owner,
    uncalled,
    variables,
    walk,
)
from harnessdoc.analysis.values import Function, Instance, Map, Opaque, Partial, Seq, Splice, Value, leaves

MAX_STEPS = 3_000
_VERDICT_PARTS = (nodes.Await, nodes.UnaryOp, nodes.BoolOp, nodes.GeneratorExp, nodes.ListComp)


class Hooks:
    def __init__(self, graph: CallGraph, resolver: Resolver) -> None:
        self._resolver = resolver
        self._evaluator = Evaluator(resolver.evaluator.loader, graph)  # It knows what callers pass.
        self._in_call = cache(self._call_may_end)
        self._in_override = cache(self._override_may_end)
        self._in_listeners = cache(self._listener_may_end)

    def may_end(self, loop: Node, route: Sequence[Edge]) -> bool:
        """`route` leads from the call site out to the call that `loop` repeats."""
        repeated = loop if isinstance(loop, LOOPS) else owner(route[-1].node)
        inner = (call for edge in route[:-1] for call in scope_of(owner(edge.node)).calls)
        calls = dict.fromkeys((*_calls_in(repeated), *inner))
        on_route = {edge.node for edge in route}
        return (
            self._in_listeners(route[0])
            or any(self._in_override(edge.callee) for edge in route[1:])
            or any(self._in_call(call, 0) for call in calls if call not in on_route)
        )

    def _override_may_end(self, callee: Node) -> bool:
        """A subclass may count the steps before it hands on to `super()`."""
        if not isinstance(callee, nodes.Attribute) or last_name(callee.expr) != scope_of(owner(callee)).receiver:
            return False
        methods = (value.node for value in self._callables(callee) if type(value) is Function)
        return any(
            isinstance(method, nodes.FunctionDef) and extends_base(method) and enforces_limit(method)
            for method in methods
        )

    def _call_may_end(self, call: Node, depth: int) -> bool:
        decides = _is_verdict(call)
        if not may_be_own(call.func) or not (decides or _is_statement(call)):
            return False
        known = self._resolver.functions(call.func)
        values = self._callables(call.func)
        hooks = [value.node for value in values if type(value) is Function and value.node not in known]
        if any(compares_amount(hook) if decides else _may_give_up(hook) for hook in hooks):
            return True
        if decides and isinstance(call.func, nodes.Name) and any(_is_open_parameter(value) for value in values):
            return True
        helpers = (*known, *hooks) if depth < MAX_HELPER_DEPTH else ()
        return any(self._in_call(inner, depth + 1) for helper in helpers for inner in _calls_in(helper))

    def _listener_may_end(self, site: Edge) -> bool:
        self._evaluator.renew_budget(MAX_STEPS)
        given = list(self._held(listeners_of(site, self._evaluator.open_frame(owner(site.node)))))
        classes = (value.cls.node for value in given if type(value) is Instance)
        methods = (node for cls in classes for node in scope_of(cls).definitions if isinstance(node, nodes.FunctionDef))
        return any(map(_may_give_up, (*methods, *(value.node for value in given if type(value) is Function))))

    def _callables(self, callee: Node) -> list[Value]:
        self._evaluator.renew_budget(MAX_STEPS)
        frame, attribute = self._evaluator.open_frame(owner(callee)), self._evaluator.attribute
        found = [frame.eval(callee)]
        if isinstance(callee, nodes.Attribute) and any(map(is_untyped, leaves(found[0]))):
            receivers = self._held([frame.eval(callee.expr)])
            found += [attribute(one, callee.attrname) for one in receivers if type(one) is Instance]
        return [
            option
            for value in self._held(found)
            for option in (leaves(attribute(value, "__call__")) if type(value) is Instance else [value])
        ]

    def _held(self, values: Iterable[Value]) -> Iterator[Value]:
        """What `values` may be or hold, also where a method such as `subscribe` stores what it is given."""
        found = dict.fromkeys(option for value in values for option in leaves(value))
        waiting = list(found)
        for value in waiting:
            parts = [option for part in self._parts(value) for option in leaves(part)]
            if not parts:
                yield value
            waiting += [part for part in parts if part not in found]
            found.update(dict.fromkeys(parts))

    def _parts(self, value: Value) -> Iterable[Value]:
        if type(value) is Seq:
            return value.items
        if type(value) is Map:
            return value.entries.values()
        if type(value) is Splice:
            return [value.value]
        if type(value) is Partial:
            return [value.callee]
        if type(value) is Opaque and _is_open_parameter(value):
            passed = self._evaluator.open_frame(value.node).parameter(value.name)
            return [] if value in leaves(passed) else [passed]
        return value.sources if type(value) is Opaque else ()


def _is_open_parameter(value: Value) -> bool:
    return type(value) is Opaque and isinstance(value.node, nodes.FunctionDef) and value.name in value.node.locals


def _calls_in(holder: Node) -> list[Node]:
    if isinstance(holder, nodes.FunctionDef):
        return scope_of(holder).calls
    return [node for node in walk(holder) if isinstance(node, nodes.Call)]


def _is_statement(call: Node) -> bool:
    return isinstance(call.parent.parent if isinstance(call.parent, nodes.Await) else call.parent, nodes.Expr)


def _is_verdict(node: Node) -> bool:
    """Whether a branch goes by its truth, at once or through a variable."""
    while isinstance(node.parent, _VERDICT_PARTS) or last_name(getattr(node.parent, "func", None)) in ("any", "all"):
        node = node.parent
    if not isinstance(node.parent, nodes.Assign):
        return isinstance(node.parent, nodes.If | nodes.While) and node.parent.test is node
    names = (name for name in walk(*node.parent.targets) if isinstance(name, nodes.AssignName))
    reads = (read for name in names for read in scope_of(owner(node)).references.get(name.name, ()))
    return any(not isinstance(read.statement(), nodes.Assign) and _is_verdict(read) for read in reads)


def _may_give_up(hook: Node) -> bool:
    """It enforces a limit, raises at once, or raises on some state that it keeps between calls."""
    if not isinstance(hook, nodes.FunctionDef):
        return False
    scope = scope_of(hook)
    own = set(hook.locals) - scope.outer_names - {scope.receiver}
    flows = Flows(hook.body, hook)
    kept = {path for path in flows.changed if path[0] not in own}
    for node in flows.nodes:
        is_exit = isinstance(node, nodes.Raise) and last_name(uncalled(node.exc)) != "NotImplementedError"
        if (is_exit or ends_process(node)) and not handler_around(node):
            tests = deciding_tests(node)
            if (node.parent is hook and not tests) or variables(*tests) & kept:
                return True
    return enforces_limit(hook)

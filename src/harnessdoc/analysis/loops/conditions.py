"""What a loop's tests depend on: a counter, the model's reply, or something that we cannot see."""

from enum import Enum, auto
from functools import cached_property

from astroid import nodes

from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.loops.taint import Flows, overlaps
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import (
    Node,
    Path,
    access,
    contains,
    is_called,
    is_ordering,
    last_name,
    variables,
    walk,
    word_set,
    words,
)

_PURE = word_set("len any all isinstance hasattr getattr bool str get type int list set").union(dir(str))
_CONSUMING = word_set("pop popleft next get get_nowait fetchone execute time")
_ADDING = word_set("append appendleft extend add insert")
_CLOCKS = frozenset(["time", "monotonic", "perf_counter", "now", "utcnow"])
_SPEND = {"usage", "cost", "tokens", "budget", "spent", "usd", "limit", "max"}


class Basis(Enum):
    FIXED = auto()  # The same each round, or only about the exception.
    REPLY = auto()
    OUTSIDE = auto()  # It may change by itself, so it may end the loop.


class Conditions:
    def __init__(self, loop: Node, flows: Flows, resolver: Resolver) -> None:
        self._loop = loop
        self._flows = flows
        self._resolver = resolver

    @cached_property
    def ticks(self) -> dict[Node, Path]:
        """The statements that count, each with its counter."""
        found = {}
        for node in self._flows.nodes:
            if isinstance(node, nodes.AugAssign):
                found[node] = access(node.target)[0]
            elif isinstance(node, nodes.Assign) and isinstance(node.value, nodes.BinOp):
                path = access(node.targets[0])[0]
                if path in variables(node.value):
                    found[node] = path
        return found

    @cached_property
    def counters(self) -> set[Path]:
        numeric = (path for node, path in self.ticks.items() if not self._is_text_or_list(node.value))
        return {*numeric, *(variables(self._loop.target) if isinstance(self._loop, nodes.For) else ())}

    def _is_text_or_list(self, value: Node) -> bool:
        return any(
            isinstance(node, nodes.JoinedStr | nodes.List)
            or (
                isinstance(node, nodes.Const)
                and isinstance(node.value, str)
                and not isinstance(node.parent, nodes.Subscript | nodes.Call)
            )
            for node in walk(value)
        )

    @cached_property
    def flags(self) -> set[Path]:
        """Variables that the loop only ever sets to constants."""
        computed = {
            path for targets, value in self._flows.moves if not isinstance(value, nodes.Const) for path in targets
        }
        return self._flows.changed - computed - set(self.ticks.values())

    def counters_in(self, test: Node) -> set[Path]:
        """A counter that `test` reads itself. One that it reads through another variable makes it OUTSIDE."""
        read = variables(test) & self.counters
        compares = any(
            isinstance(node, nodes.Compare) and node.ops[0][0] not in ("in", "not in") for node in walk(test)
        )
        return {path for path in read if compares or path not in self._flows.from_reply}

    def basis(self, test: Node) -> Basis:
        flows = self._flows
        if self.has_bound(test):
            return Basis.OUTSIDE
        if isinstance(test, nodes.BoolOp):
            return max(map(self.basis, test.values), key=lambda basis: basis.value)
        if flows.follows_reply(test):
            return Basis.REPLY
        read = variables(test)
        receivers = [
            node.func.expr
            for node in walk(test)
            if isinstance(node, nodes.Call) and isinstance(node.func, nodes.Attribute) and self._may_change(node)
        ]
        if any(
            not overlaps(variables(receiver), flows.from_error) and last_name(receiver) != "re"
            for receiver in receivers
        ):
            return Basis.OUTSIDE  # An object that is asked may keep count.
        if overlaps(read, flows.from_error) or read & self.counters:
            return Basis.FIXED
        if any(self._may_change(node) for node in walk(test) if isinstance(node, nodes.Call)):
            return Basis.OUTSIDE
        for path in read - self.flags:
            sources = [value for targets, value in flows.moves if overlaps([path], targets)]
            if any(not self._only_looks(value) for value in sources) or (
                not sources and len(path) > 1 and self._may_keep_count(path)
            ):
                return Basis.OUTSIDE
        return Basis.FIXED

    def reads_only_reply(self, test: Node) -> bool:
        """Stricter than its basis: no stored state has a say, and no other code is asked about the reply."""
        flows = self._flows
        origins = flows.origins(variables(test))
        sources = (value for targets, value in flows.moves if overlaps(origins, targets))
        parts = [node for node in walk(test, *sources) if not flows.call.parent_of(node) and node is not flows.call]
        read = (access(node)[0] for node in parts if isinstance(node, nodes.Name) and not is_called(node))
        return (
            self.basis(test) is Basis.REPLY
            and not any(isinstance(node, nodes.Call) and self._may_change(node) for node in parts)
            and all(path in flows.from_reply or path[0].isupper() for path in read)
        )

    def _may_keep_count(self, attribute: Path) -> bool:
        """Whether its object holds the run's state, or is told something each round."""
        told = (node.value for node in self._flows.nodes if isinstance(node, nodes.Expr))
        receivers = {access(call.func)[0][:-1] for call in told if isinstance(call, nodes.Call)}
        return attribute[0] in ("self", "state", "ctx") or attribute[:-1] in receivers

    def has_bound(self, test: Node) -> bool:
        return any(self._is_bound(node) for node in walk(test) if isinstance(node, nodes.Compare))

    def _is_bound(self, comparison: Node) -> bool:
        """A deadline, a budget, the length of something that grows, or the end of something that does not."""
        flows, read = self._flows, variables(comparison)
        if not is_ordering(comparison) or read & self.counters:
            return False
        calls = [node for node in walk(comparison) if isinstance(node, nodes.Call)]
        if any(last_name(call.func) in _CLOCKS for call in calls) or words(comparison.as_string()) & _SPEND:
            return True
        measured = variables(*(call for call in calls if last_name(call.func) == "len"))
        is_emptiness = any(isinstance(node, nodes.Const) and node.value in (0, 1) for node in comparison.get_children())
        if measured and not is_emptiness and (overlaps(read, self._growing) or not overlaps(measured, flows.changed)):
            return True
        is_asked = bool(calls) or any(len(path) > 1 for path in read)
        return is_asked and not flows.follows_reply(comparison) and not overlaps(read, flows.from_error)

    @cached_property
    def _growing(self) -> set[Path]:
        added_to = (
            targets
            for targets, value in self._flows.moves
            if isinstance(value, nodes.Call) and last_name(value.func) in _ADDING
        )
        return set(self.ticks.values()).union(*added_to)

    def _may_change(self, call: Node) -> bool:
        return last_name(call.func) not in _PURE

    def _only_looks(self, value: Node) -> bool:
        """A call of a project function that counts nothing and consumes nothing gives the same answer again."""
        if not isinstance(value, nodes.Call) or value.args or contains(value, self._flows.call):
            return False
        functions = self._resolver.functions(value.func)
        return bool(functions) and all(map(_changes_no_state, functions))


def _changes_no_state(function: Node) -> bool:
    scope = scope_of(function)
    if scope.receiver is None or scope.yields or any(last_name(call.func) in _CONSUMING for call in scope.calls):
        return False
    body = walk(*function.body)
    stored = {access(node)[0][:1] for node in body if isinstance(node, nodes.AssignAttr)}
    return (scope.receiver,) not in stored and not any(isinstance(node, nodes.Await) for node in body)

"""Follows each way through one round of a `while` loop, to see which of them go round again unchecked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

from astroid import nodes

from harnessdoc.analysis.callers import Resolver
from harnessdoc.analysis.loops.conditions import Basis, Conditions
from harnessdoc.analysis.loops.limits import is_paced_or_limited, shrinks, withdraws_tools
from harnessdoc.analysis.loops.nones import compared_with_none, is_equality, never_none, none_after_failure
from harnessdoc.analysis.loops.taint import Flows, overlaps
from harnessdoc.analysis.loops.walks import descends_a_tree, lookups
from harnessdoc.analysis.source import place_of
from harnessdoc.analysis.syntax import (
    COMPOUND,
    JUMPS,
    LOOPS,
    TRIES,
    Node,
    Path,
    access,
    ancestry,
    contains,
    ends_process,
    last_name,
    variables,
    walk,
)
from harnessdoc.callsite import Loop

# What has happened on one way through the round: a word, (verb, variable), or (outcome, test).
Way: TypeAlias = frozenset[object]
Ends: TypeAlias = dict[str, set[Way]]  # By how the block is left: "next", "continue", "break" or "error".
_VERDICTS = (nodes.BoolOp, nodes.Compare, nodes.UnaryOp)
_CHECKING = (nodes.Match, nodes.Assert, nodes.Assign, nodes.AnnAssign, nodes.Expr)
MAX_WAYS = 400
_NOT_FAILURES = {
    "KeyboardInterrupt",
    "StopIteration",
    "StopAsyncIteration",
    "EOFError",
    "CancelledError",
    "GeneratorExit",
}


class _TooManyWays(Exception):
    pass


def judge_rounds(loop: Node, call: Node, resolver: Resolver, answered: Iterable[Path] = ()) -> Loop:
    """`answered` are the variables that `call` itself sets from the reply."""
    plain = Loop(place_of(loop), "loop")
    try:
        return _Rounds(loop, call, resolver, answered).judge(plain)
    except _TooManyWays:
        return plain


class _Rounds:
    def __init__(self, loop: Node, call: Node, resolver: Resolver, answered: Iterable[Path]) -> None:
        self._loop, self._call, self._resolver = loop, call, resolver
        self._test = loop.test if isinstance(loop, nodes.While) else nodes.Const(True)
        self._flows = Flows([self._test, *loop.body], call, answered)
        self._conditions = Conditions(loop, self._flows, resolver)
        self._watched = variables(self._test)
        self._lookups: dict[Node, list[object]] = defaultdict(list)
        for statement, counter in lookups(loop, self._flows, self._conditions.counters):
            self._lookups[statement].append(("check", counter))

    def judge(self, plain: Loop) -> Loop:
        if self._conditions.basis(self._test) is Basis.OUTSIDE:
            return plain
        start: set[object] = {("check", path) for path in self._conditions.counters_in(self._test)}
        start.update(self._lookups[self._loop])
        if isinstance(self._loop, nodes.For):
            start |= {("tick", path) for path in variables(self._loop.target)}
        if contains(self._test, self._call):
            start.add("sent")
        ends = self._run(self._loop.body, {frozenset(start)})
        again = [
            way
            for way in ends["next"] | ends["continue"]
            if "sent" in way and self._holds(self._test, way) is not False
        ]
        succeeded = [way for way in again if not way & {"failed", "unparsed"}]
        endless = (way for way in again if not _is_bounded(way) and self._can_repeat(way))
        failed = [way for way in endless if "failed" in way or ("unparsed" in way and not succeeded)]
        retries = bool(failed) and not (succeeded and (self._takes_fresh_input() or not self._deciders(Basis.REPLY)))
        uncapped = bool(succeeded) and bool(self._deciders(Basis.REPLY)) and not self._has_cap()
        if not (retries or uncapped) or is_paced_or_limited([self._test, *self._loop.body], self._call, self._resolver):
            return plain
        return plain._replace(
            retries_forever=retries, only_model_ends_it=uncapped, hint=self._hint(failed if retries else succeeded)
        )

    def _run(self, block: Sequence[Node], ways: set[Way]) -> Ends:
        ends: Ends = defaultdict(set)
        for statement in block:
            if len(ways) > MAX_WAYS:
                raise _TooManyWays
            step = self._step(statement, ways) if ways else {}
            ways = step.pop("next", set())
            _merge(ends, step)
        ends["next"] = ways
        return ends

    def _step(self, statement: Node, ways: set[Way]) -> Ends:
        ends: Ends = defaultdict(set)
        ways = _tagged(ways, *self._lookups[statement])
        if statement is self._call.statement():
            unset, given = none_after_failure(self._test, self._flows), never_none(self._flows, self._resolver)
            ends["error"] = _tagged(ways, "sent", "failed", *(("none", path) for path in unset))
            ways = _tagged(ways, "sent", *(("some", path) for path in given))
        if isinstance(statement, nodes.If):
            ways = _tagged(ways, *self._checks(statement))
            _merge(ends, self._run(statement.body, self._taking(statement.test, True, ways)))
            _merge(ends, self._run(statement.orelse, self._taking(statement.test, False, ways)))
        elif isinstance(statement, nodes.Match):
            ways = _tagged(ways, *self._other_checks(statement))
            for case in statement.cases:
                _merge(ends, self._run(case.body, ways))
            ends["next"] |= ways
        elif isinstance(statement, TRIES):
            _merge(ends, self._try(statement, ways))
        elif isinstance(statement, LOOPS):
            inner = self._run(statement.body, ways)
            ends["error"] |= inner["error"]
            # Failures that the inner loop goes round on are its own affair.
            own = {"failed", "unparsed"} if contains(statement, self._call) else set()
            finished = {way - own for way in inner["next"] | inner["continue"]}
            _merge(ends, self._run(statement.orelse, finished | (set() if contains(statement, self._call) else ways)))
            ends["next"] |= inner["break"]
        elif isinstance(statement, nodes.With):
            _merge(ends, self._run(statement.body, ways))
            if any(last_name(getattr(manager, "func", None)) == "suppress" for manager, _ in statement.items):
                ends["next"] |= ends.pop("error", set())
        elif isinstance(statement, nodes.Break | nodes.Continue):
            ends[type(statement).__name__.lower()] |= ways
        elif isinstance(statement, nodes.Raise):
            ends["error"] |= _tagged(ways, "unparsed")
        elif not isinstance(statement, nodes.Return) and not ends_process(statement):
            ends["next"] |= self._assign(statement, _tagged(ways, *self._other_checks(statement)))
        return ends

    def _taking(self, test: Node, outcome: bool, ways: set[Way]) -> set[Way]:
        """The ways on which `test` can have this outcome. It is noted if it rests on a flag from an earlier round."""
        noted = [(outcome, test)] if variables(test) & self._conditions.flags else []
        verdicts = ((way, self._holds(test, way)) for way in ways)
        return {way.union(noted) if holds is None else way for way, holds in verdicts if holds in (None, outcome)}

    def _can_repeat(self, way: Way) -> bool:
        """Not if it sets a flag, such as `retried`, that sends the next round down another branch."""
        taken = (fact for fact in way if isinstance(fact, tuple) and isinstance(fact[0], bool))
        return all(self._holds(test, way) in (None, outcome) for outcome, test in taken)

    def _try(self, statement: Node, ways: set[Way]) -> Ends:
        ends = self._run(statement.body, ways)
        handlers = [handler for handler in statement.handlers if last_name(handler.type) not in _NOT_FAILURES]
        caught = ends.pop("error", set()) if handlers else set()
        if not any(contains(inner, self._call) for inner in statement.body):
            caught |= {way | {"unparsed"} if "sent" in way else way for way in ways}
        _merge(ends, self._run(statement.orelse, ends.pop("next")))
        for handler in handlers:
            _merge(ends, self._run(handler.body, caught))
        if not statement.finalbody:
            return ends
        after: Ends = defaultdict(set)
        for how, leaving in ends.items():
            final = self._run(statement.finalbody, leaving)
            after[how] |= final.pop("next")
            _merge(after, final)
        return after

    def _assign(self, statement: Node, ways: set[Way]) -> set[Way]:
        if any(map(shrinks, walk(statement))):
            ways = _tagged(ways, "limited")  # Something is being used up, which a retry cannot do for ever.
        if statement in self._conditions.ticks:
            return _tagged(ways, ("tick", self._conditions.ticks[statement]))
        if not isinstance(statement, nodes.Assign | nodes.AnnAssign) or statement.value is None:
            return ways
        (path, steps), value = access(_target(statement)), statement.value
        if path in self._conditions.counters:
            return _tagged(ways, ("reset", path)) if isinstance(value, nodes.Const) else ways
        if path not in self._watched and (steps or path not in self._conditions.flags):
            return ways
        ways = {way - {("true", path), ("false", path), ("none", path)} for way in ways}
        if isinstance(value, nodes.Const):
            return _tagged(ways, ("true" if value.value else "false", path))
        is_tried = any(isinstance(parent, TRIES) and contains(self._loop, parent) for _, parent in ancestry(statement))
        return (
            _tagged(ways, ("true", path))
            if is_tried and self._flows.follows_reply(value) and not isinstance(value, nodes.Compare)
            else ways
        )

    def _holds(self, test: Node, way: Way) -> bool | None:
        """What the flags that were set on this way say of `test`."""
        if isinstance(test, nodes.UnaryOp) and test.op == "not":
            inner = self._holds(test.operand, way)
            return None if inner is None else not inner
        if isinstance(test, nodes.BoolOp):
            decisive = test.op == "or"
            return decisive if decisive in [self._holds(value, way) for value in test.values] else None
        if (compared := compared_with_none(test)) and way & {("none", compared), ("some", compared)}:
            return is_equality(test) == (("none", compared) in way)
        if isinstance(test, nodes.Compare) and isinstance(test.ops[0][1], nodes.Const) and not test.ops[0][1].value:
            return test.ops[0][0] in ("is not", "!=") if self._holds(test.left, way) else None
        path, steps = access(test)
        is_false = ("false", path) in way or ("none", path) in way
        return None if steps else True if ("true", path) in way else False if is_false else None

    def _leaves(self, statement: Node) -> bool:
        """Whether control can leave the loop from inside `statement`, or from skipping past its `continue`."""
        return any(
            isinstance(node, JUMPS)
            or ends_process(node)
            or (isinstance(node, nodes.AssignName | nodes.AssignAttr) and access(node)[0] in self._watched)
            for node in walk(statement)
        )

    def _checks(self, statement: Node) -> list[object]:
        if not self._leaves(statement):
            return []
        basis = self._conditions.basis(statement.test)
        checks: list[object] = [("check", path) for path in self._conditions.counters_in(statement.test)]
        if basis is Basis.OUTSIDE and self._ends_loop(statement):
            checks.append("limited")
        # As with `if limit:` around the real test.
        if basis is Basis.FIXED and not overlaps(variables(statement.test), self._flows.from_error):
            checks += [
                check for inner in statement.body if isinstance(inner, nodes.If) for check in self._checks(inner)
            ]
        return checks

    def _other_checks(self, statement: Node) -> list[object]:
        """Limits that no `if` spells out: an assertion, a `match`, a verdict kept for later."""
        if isinstance(statement, nodes.Match):
            tests = [statement.subject, *(case.guard for case in statement.cases if case.guard)]
            return self._limits_in(tests) if self._leaves(statement) else []
        if isinstance(statement, nodes.Assert):
            return self._limits_in([statement.test])
        is_verdict = isinstance(statement, nodes.Assign | nodes.AnnAssign) and isinstance(statement.value, _VERDICTS)
        if is_verdict and access(_target(statement))[0] in self._steering:
            return self._limits_in([statement.value])
        return []

    def _limits_in(self, tests: Sequence[Node]) -> list[object]:
        checks: list[object] = [("check", path) for test in tests for path in self._conditions.counters_in(test)]
        return [*checks, "limited"] if any(map(self._conditions.has_bound, tests)) else checks

    @cached_property
    def _steering(self) -> set[Path]:
        return variables(*self._exit_tests())

    def _exit_tests(self) -> list[Node]:
        branches = (node for node in self._flows.nodes if isinstance(node, nodes.If) and self._leaves(node))
        return [self._test, *(branch.test for branch in branches)]

    def _ends_loop(self, branch: Node) -> bool:
        """Whether this test itself decides, and is not just around a longer stretch that holds an exit."""
        own = (*branch.body, *branch.orelse)
        if any(self._leaves(inner) for inner in own if not isinstance(inner, COMPOUND)):
            return True
        return not branch.orelse and any(isinstance(inner, nodes.If) and self._ends_loop(inner) for inner in own)

    def _deciding(self) -> Iterable[Node]:
        """The branches outside exception handlers that steer the loop."""
        for node in self._flows.nodes:
            if (
                isinstance(node, nodes.If | nodes.Match)
                and self._leaves(node)
                and not any(
                    isinstance(parent, nodes.ExceptHandler) and contains(self._loop, parent)
                    for _, parent in ancestry(node)
                )
            ):
                yield node

    def _deciders(self, basis: Basis) -> list[Node]:
        tests = [self._test, *(getattr(node, "test", None) or node.subject for node in self._deciding())]
        return [test for test in tests if self._conditions.basis(test) is basis]

    def _has_cap(self) -> bool:
        others = (node for node in self._flows.nodes if isinstance(node, _CHECKING))
        checks = [
            *(check for node in self._deciding() if isinstance(node, nodes.If) for check in self._checks(node)),
            *(check for node in others for check in self._other_checks(node)),
            *(check for found in self._lookups.values() for check in found),
        ]
        if "limited" in checks or descends_a_tree(self._flows):
            return True
        checked = self._conditions.counters_in(self._test) | {check[1] for check in checks if isinstance(check, tuple)}
        reset = self._reset_each_round()
        counters = self._conditions.counters - reset
        return bool(checked - reset) or withdraws_tools(
            self._flows.nodes, lambda test: bool(variables(test) & counters) or self._conditions.has_bound(test)
        )

    def _reset_each_round(self) -> set[Path]:
        plain = (statement for statement in self._loop.body if isinstance(statement, nodes.Assign))
        return {access(statement.targets[0])[0] for statement in plain if isinstance(statement.value, nodes.Const)}

    def _takes_fresh_input(self) -> bool:
        flows = self._flows
        fetched = (
            targets
            for targets, value in flows.moves
            if isinstance(value, nodes.Call | nodes.Await) and not flows.follows_reply(value)
        )
        return any(overlaps(flows.inputs, targets) for targets in fetched)

    def _hint(self, ways: Sequence[Way]) -> str | None:
        compared = {path for test in self._exit_tests() for path in self._conditions.counters_in(test)}
        steps = (path for node, path in self._conditions.ticks.items() if _counts_rounds(node))
        for path in sorted(compared) or sorted(steps):
            name = f"`{'.'.join(path)}`"
            if path not in compared:
                return f"{name} is counted but never compared with a limit"
            if all(("reset", path) in way for way in ways):
                return f"{name} is reset each round"
            return f"{name} is counted and compared on only some paths"
        return None


def _target(assignment: Node) -> Node:
    return getattr(assignment, "target", None) or assignment.targets[0]


def _counts_rounds(tick: Node) -> bool:
    """A count in a table is a statistic."""
    return getattr(tick.value, "value", None) == 1 and not isinstance(_target(tick), nodes.Subscript)


def _tagged(ways: set[Way], *facts: object) -> set[Way]:
    return {way.union(facts) for way in ways}


def _merge(ends: Ends, more: Ends) -> None:
    for how, ways in more.items():
        ends[how] |= ways


def _is_bounded(way: Way) -> bool:
    checked = (fact[1] for fact in way if isinstance(fact, tuple) and fact[0] == "check")
    return "limited" in way or any(("tick", path) in way and ("reset", path) not in way for path in checked)

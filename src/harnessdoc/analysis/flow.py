"""What a variable holds at a point in a body, from only the statements that can change it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from astroid import nodes

from harnessdoc.analysis import containers
from harnessdoc.analysis.choices import any_of, choose, each, negate, select, undecided
from harnessdoc.analysis.frames import Arguments, Frame
from harnessdoc.analysis.scope import MUTATORS, Action, Event
from harnessdoc.analysis.syntax import (
    COMPOUND,
    DEFINITIONS,
    LOOPS,
    TRIES,
    Node,
    Path,
    ancestry,
    branches_taken,
    falls_through,
    is_endless,
    jumps_of,
    last_name,
)
from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
    LOST,
    TRUE,
    Choice,
    Class,
    Const,
    Function,
    Instance,
    Lazy,
    Map,
    Opaque,
    Root,
    Seq,
    Splice,
    Value,
    constant,
    derived,
    force,
    leaves,
    sequence,
    settle,
)

LONG_RUN = 20
MAX_JUMPS = 40
Outcome = tuple[Node, Callable[[], Value]]


def variable(frame: Frame, path: Path) -> Variable:
    frame = frame.statements
    found: Variable | None = frame.memo.get(path)
    if found is None:
        found = frame.memo[path] = Variable(frame, path)
    return found


def first_reached(
    frame: Frame, jumps: Sequence[Outcome], otherwise: Callable[[], Value] | None, within: Node = None
) -> Value:
    """The value at whichever jump is taken, tied to the tests that lead to it. Paths that raise are left out."""
    if not jumps:
        return otherwise() if otherwise else LOST
    (jump, value), later = jumps[0], jumps[1:]
    if len(jumps) > MAX_JUMPS:
        return LOST
    rest = partial(first_reached, frame, later, otherwise, within)
    return select(_reaches(frame, jump, within), value, rest) if later or otherwise else value()


def _reaches(frame: Frame, jump: Node, within: Node) -> Value:
    reached: Value = TRUE
    for child, parent in ancestry(jump):
        if parent is within:
            break
        is_tried = isinstance(parent, TRIES) and parent.handlers and child in parent.body
        if is_tried or isinstance(parent, (*LOOPS, nodes.ExceptHandler, nodes.MatchCase)):
            reached = (
                frame.evaluator.matches(parent, frame) if isinstance(parent, nodes.MatchCase) else undecided(object())
            )
    for test, outcome in branches_taken(jump, within):
        holds = partial(frame.evaluator.test, test, frame)
        reached = select(reached, holds if outcome else lambda: negate(holds()), lambda: FALSE)  # noqa: B023
    return reached


def loop_item(loop: Node, iterable: Value) -> Value:
    """The loop variable, seen from inside the loop."""

    def one(option: Value) -> Value:
        if type(option) is Map and option.rest is None:
            option = Seq(containers.items_of(option, loop))
        if type(option) is Seq and option.exact and option.items:
            return choose((loop, option), option.items)
        samples = [
            force(item)
            for run in getattr(option, "items", ())
            for item in getattr(getattr(run, "value", None), "items", ())
        ]
        if len(samples) == 1 and type(samples[0]) is Instance:
            return samples[0]
        return Opaque("?item", root=Root.ITEM, node=loop, sources=(option,))

    return each(iterable, one)


def unpack(target: Node, whole: Value, top: Node) -> Value:
    """The part of `whole` that goes to `target`, where all of it goes to the pattern `top`."""
    if target is top:
        return whole
    pattern = target.parent
    if isinstance(pattern, nodes.Starred):
        return derived(whole)
    index = pattern.elts.index(target)
    if any(isinstance(earlier, nodes.Starred) for earlier in pattern.elts[:index]):
        index -= len(pattern.elts)
    return each(unpack(pattern, whole, top), lambda option: containers.item_at(option, Const(index)))


class Variable:
    """A name, or an attribute path such as `self.messages`, in one frame."""

    def __init__(self, frame: Frame, path: Path) -> None:
        self._frame = frame
        self._path = path
        self._plan = frame.scope.plan(path)
        self._before: dict[Node, Value] = {}
        self._after: dict[Node, Value] = {}
        self._views: dict[Node, Value] = {}

    def read(self, statement: Node) -> Value:
        """Its value when `statement` starts."""
        if statement not in self._views:
            self._views[statement] = self._view(self.before(statement), lambda inner: inner.read(statement))
        return self._views[statement]

    def read_behind(self, block: Sequence[Node]) -> Value:
        """Its value when `block` is done."""
        last = block[-1]
        if not falls_through(block):
            return self.read(last)
        if (last, "behind") not in self._views:
            self._views[last, "behind"] = self._view(self._end_of(block), lambda inner: inner.read_behind(block))
        return self._views[last, "behind"]

    def at_exit(self) -> Value:
        if None not in self._views:
            body = self._frame.scope.node.body
            if not self._plan or not body:
                value = self.at_entry()
            else:
                returns = [(jump, partial(self.before, jump)) for jump in self._frame.scope.returns]
                value = self._merge_jumps(returns, partial(self._end_of, body) if falls_through(body) else None)
            self._views[None] = self._view(value, Variable.at_exit)
        return self._views[None]

    def _view(self, value: Value, read: Callable[[Variable], Value]) -> Value:
        """An object's attributes are variables too, read at the same point."""
        if type(value) not in (Instance, Choice) or not self._frame.scope.reaches_into(self._path):
            return value

        def state(name: str) -> Value:
            return read(variable(self._frame, (*self._path, name)))

        return each(value, lambda one: Instance(one.cls, state, one.exact) if type(one) is Instance else one)

    def before(self, statement: Node) -> Value:
        if not self._plan:
            return self.at_entry()
        known = self._before.get(statement)
        return settle(self._before, statement, partial(self._run, statement)) if known is None else known

    def _end_of(self, block: Sequence[Node]) -> Value:
        return self._run(block[-1], inclusive=True)

    def _run(self, statement: Node, inclusive: bool = False) -> Value:
        """Its value when the block that holds `statement` has run up to it."""
        changing = self._frame.scope.changes_up_to(self._path, statement, inclusive)
        if len(changing) > LONG_RUN:  # In order, so that a long run of `+=` does not nest.
            for earlier in changing:
                self.after(earlier)
        return self.after(changing[-1]) if changing else self._block_start(statement)

    def _block_start(self, member: Node) -> Value:
        parent = member.parent
        if parent is self._frame.scope.node:
            return self.at_entry()
        if isinstance(parent, nodes.MatchCase):
            parent = parent.parent
        if isinstance(parent, nodes.ExceptHandler):
            return self._apply(parent, partial(self.before, parent.parent))
        if isinstance(parent, LOOPS):
            return self._loop_head(parent) if member in parent.body else self._after_rounds(parent)
        if isinstance(parent, TRIES) and member not in parent.body:
            return self._end_of(parent.body)
        return self._apply(parent, partial(self.before, parent))

    def at_entry(self) -> Value:
        known = self._before.get("entry")
        return settle(self._before, "entry", self._initial) if known is None else known

    def _initial(self) -> Value:
        return self._project(self._frame.evaluator.initial(self._path[0], self._frame), self._path[1:])

    def _project(self, value: Value, attributes: Sequence[str]) -> Value:
        for name in attributes:
            value = self._frame.evaluator.objects.stored(value, name)
        return value

    def after(self, statement: Node) -> Value:
        return self._after.get(statement) or settle(
            self._after, statement, partial(self._frame.evaluator.step, self._execute, statement)
        )

    def _execute(self, statement: Node) -> Value:
        if not isinstance(statement, COMPOUND):
            return self._apply(statement, partial(self.before, statement))
        start = Lazy(partial(self._apply, statement, partial(self.before, statement))).get
        if isinstance(statement, nodes.If):
            return self._after_if(statement, start)
        if isinstance(statement, LOOPS):
            return (
                self._end_of(statement.orelse)
                if statement.orelse and not jumps_of(statement, nodes.Break)
                else self._after_rounds(statement)
            )
        if isinstance(statement, nodes.With):
            return self._end_of(statement.body)
        if isinstance(statement, TRIES):
            if any(inner in self._plan for inner in statement.finalbody):
                return self._end_of(statement.finalbody)
            ways = [statement.orelse or statement.body, *(handler.body for handler in statement.handlers)]
            values = [self._end_of(way) for way in ways if falls_through(way)]
            if any(isinstance(inner, nodes.Import | nodes.ImportFrom) for inner in statement.body):
                values = values[:1]  # An optional dependency matters only where it is installed.
            return self._join((self._frame, statement), values)
        return self._after_cases(statement.cases, start)

    def _after_cases(self, cases: Sequence[Node], start: Callable[[], Value]) -> Value:
        cases = [case for case in cases if falls_through(case.body)]
        if not cases:
            return start()
        test = self._frame.evaluator.matches(cases[0], self._frame)
        return select(test, partial(self._end_of, cases[0].body), partial(self._after_cases, cases[1:], start))

    def _after_if(self, statement: Node, start: Callable[[], Value]) -> Value:
        ways = [
            Lazy(partial(self._end_of, block)).get if block else start for block in (statement.body, statement.orelse)
        ]
        if not falls_through(statement.body) or not falls_through(statement.orelse):
            return ways[0]() if falls_through(statement.body) else ways[1]()
        if not self._rebinds(statement) and ways[0]() is ways[1]():
            return ways[0]()
        if self._path in self._frame.scope.tested(statement):
            start()  # As in `if model is None:`. It is needed anyway, and then the test is cheap.
        # A variable that only one branch sets is read only after that branch.
        joined = select(self._frame.evaluator.test(statement.test, self._frame), *ways)
        return self._without_unbound(joined)

    def _without_unbound(self, value: Value) -> Value:
        if len(self._path) > 1 or ABSENT not in getattr(value, "options", ()):
            return value
        bound = next(option for option in value.options if option is not ABSENT)  # type: ignore[attr-defined]
        return force(bound)

    def _join(self, key: object, values: Sequence[Value]) -> Value:
        return self._without_unbound(choose(key, values)) if values else LOST

    def _rebinds(self, statement: Node) -> bool:
        return any(
            event.action is Action.BIND and statement.lineno <= inner.lineno <= statement.end_lineno
            for inner, events in self._plan.items()
            for event in events
        )

    def _merge_jumps(
        self, jumps: Sequence[Outcome], otherwise: Callable[[], Value] | None, within: Node = None
    ) -> Value:
        values = [value() for _, value in jumps] + ([otherwise()] if otherwise else [])
        if values and all(value is values[0] for value in values):
            return values[0]
        return first_reached(self._frame, jumps, otherwise, within)

    def _loop_head(self, loop: Node) -> Value:
        this = self._frame.round
        if this and this.loop is not loop:
            if loop.lineno < this.loop.lineno:
                return variable(this.outer, self._path)._loop_head(loop)
            this = None  # A loop inside the round.
        if loop not in self._plan:
            return variable(this.outer if this else self._frame, self._path).before(loop)
        if this is None:
            return self._apply(loop, partial(self._any_rounds, loop))
        if this.previous:
            return self._apply(loop, partial(variable(this.previous, self._path)._round_end, loop))
        return self._apply(loop, partial(variable(this.outer, self._path).before, loop))

    def _round_end(self, loop: Node) -> Value:
        jumps = [(jump, partial(self.before, jump)) for jump in jumps_of(loop, nodes.Continue)]
        if not jumps and not falls_through(loop.body):
            return self._loop_head(loop)
        return self._merge_jumps(jumps, partial(self._end_of, loop.body) if falls_through(loop.body) else None, loop)

    def _items(self, loop: Node) -> Sequence[Value]:
        if (loop, "items") not in self._frame.memo:
            is_for = isinstance(loop, nodes.For)
            self._frame.memo[loop, "items"] = (
                containers.items_of(self._frame.eval(loop.iter), loop.iter) if is_for else [Splice(Opaque())]
            )
        items: Sequence[Value] = self._frame.memo[loop, "items"]
        return items

    def _round(self, loop: Node, index: int | None, previous: Frame | None = None) -> Frame:
        if (loop, index) not in self._frame.memo:
            item = containers.any_item(Seq(self._items(loop))) if index is None else self._items(loop)[index]
            self._frame.memo[loop, index] = self._frame.with_round(loop, item, previous)
        frame: Frame = self._frame.memo[loop, index]
        return frame

    def _any_rounds(self, loop: Node) -> Value:
        if (loop, "rounds") not in self._after:
            start, once = self.before(loop), variable(self._round(loop, None), self._path)._round_end(loop)
            shuffled_at = containers.where_shuffled(self._items(loop))
            self._after[loop, "rounds"] = (
                once if start is ABSENT else containers.repeated(start, once, loop, shuffled_at)
            )
        return self._after[loop, "rounds"]

    def _after_rounds(self, loop: Node) -> Value:
        if loop not in self._plan:
            return self.before(loop)
        if breaks := jumps_of(loop, nodes.Break):
            at_breaks = [self.before(jump) for jump in breaks]
            return any_of(at_breaks if is_endless(loop) else [*at_breaks, self._any_rounds(loop)])
        items = self._items(loop)
        if not containers.can_unroll(items):
            return self._any_rounds(loop)
        value, frame = self.before(loop), None
        for index in range(len(items)):
            frame = self._round(loop, index, frame)
            value = variable(frame, self._path)._round_end(loop)
        return value

    def _apply(self, statement: Node, start: Callable[[], Value]) -> Value:
        """The effect of a simple statement, or of a compound one's header."""
        this = self._frame.round
        if this and not this.loop.lineno <= statement.lineno <= this.loop.end_lineno:
            return variable(this.outer, self._path)._apply(statement, start)
        for event in self._plan.get(statement, ()):
            start = partial(self._effect, event, start)
        return force(start())

    def _effect(self, event: Event, start: Callable[[], Value]) -> Value:
        frame, node, inner = self._frame, event.node, self._path[len(event.path) :]
        if event.action is Action.BIND:
            return self._project(self._bound(event, start), inner)
        value = start()
        if inner:  # A call that was given the object around this attribute.
            return frame.evaluator.calls.effect(event, inner, frame, value)
        if not any(type(option) in (Seq, Map, Opaque) for option in leaves(value)):
            return value
        if event.action is Action.ALIAS:
            return each(value, lambda one: LOST if type(one) in (Seq, Map) or _is_parameter(one) else one)
        if event.action is Action.PASS:
            return frame.evaluator.calls.effect(event, (), frame, value)
        if event.action is Action.CALL and node.func.attrname in MUTATORS:
            change = partial(containers.mutated, method=node.func.attrname, arguments=Arguments(node, frame))
            return containers.changed(value, event.steps, frame, change)
        if event.steps == (node,) and isinstance(getattr(node, "slice", None), nodes.Slice):
            if isinstance(node.parent, nodes.Assign) and node.slice.lower is node.slice.upper is None:
                return sequence(containers.items_of(self._assigned(node), node))
            return each(value, containers.trimmed)
        if isinstance(node.parent, nodes.Delete) and isinstance(node, nodes.Subscript):
            key = constant(frame.eval(node.slice))
            return containers.changed(value, event.steps[:-1], frame, lambda table: containers.without(table, key))
        if isinstance(node.parent, nodes.AugAssign):
            return containers.changed(value, event.steps, frame, lambda old: self._augmented(node.parent, old))
        return containers.changed(value, event.steps, frame, lambda _: self._assigned(node))

    def _augmented(self, statement: Node, old: Value) -> Value:
        return self._frame.evaluator.operate(statement.op[:-1], old, self._frame.eval(statement.value), statement.value)

    def _bound(self, event: Event, start: Callable[[], Value]) -> Value:
        node, frame = event.node, self._frame
        if isinstance(node, DEFINITIONS):
            if node not in frame.memo:
                frame.memo[node] = Class(node, frame) if isinstance(node, nodes.ClassDef) else Function(node, frame)
            defined: Value = frame.memo[node]
            return defined
        if isinstance(node, nodes.Import | nodes.ImportFrom):
            return frame.evaluator.imports.bound_by(node, event.path[0])
        if isinstance(node.parent, nodes.AugAssign):
            return self._augmented(node.parent, start()) if event.path == self._path else LOST
        return self._assigned(node)

    def _assigned(self, target: Node) -> Value:
        frame, top = self._frame, target
        while isinstance(top.parent, nodes.Tuple | nodes.List | nodes.Starred):
            top = top.parent
        statement = top.parent
        if isinstance(statement, nodes.For):
            in_round = frame.round and frame.round.loop is statement
            if not in_round and (statement, "item") not in frame.memo:
                frame.memo[statement, "item"] = loop_item(statement, frame.eval(statement.iter))
            whole = frame.round.item if frame.round and in_round else frame.memo[statement, "item"]
        elif isinstance(statement, nodes.With):  # Clients and files return themselves.
            whole = frame.eval(next(manager for manager, name in statement.items if name is top))
        elif isinstance(statement, nodes.Assign | nodes.AnnAssign | nodes.NamedExpr):
            whole = frame.eval(statement.value)
        else:
            whole = Opaque(f"?{last_name(target)}")
        return unpack(target, force(whole), top)


def _is_parameter(value: Value) -> bool:
    return type(value) is Opaque and value.root is Root.PARAMETER

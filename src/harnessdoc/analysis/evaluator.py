"""A partial evaluator for expressions. It computes only what is asked for, and running out of budget means unknown."""

from __future__ import annotations

import builtins
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from astroid import nodes

from harnessdoc.analysis import containers, files, library, operators, sdks
from harnessdoc.analysis.calls import Calls, default_of
from harnessdoc.analysis.choices import each, either, negate, select, truth, undecided
from harnessdoc.analysis.entries import Entries
from harnessdoc.analysis.flow import loop_item, unpack, variable
from harnessdoc.analysis.frames import Arguments, Frame, overlay
from harnessdoc.analysis.imports import Imports
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.objects import Objects
from harnessdoc.analysis.source import scope_of, source_of, spelling
from harnessdoc.analysis.strings import concatenate, is_textual, render
from harnessdoc.analysis.syntax import COMPREHENSIONS, Node, block_of, contains, walk
from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
    LOST,
    NONE,
    TRUE,
    Choice,
    Class,
    Const,
    FilePath,
    Function,
    Instance,
    Lazy,
    Map,
    Member,
    Method,
    Module,
    Opaque,
    Root,
    Seq,
    Splice,
    Text,
    TooCostly,
    Value,
    constant,
    derived,
    force,
    leaves,
    literal,
    sequence,
    text,
)

if TYPE_CHECKING:
    from harnessdoc.analysis.callers import CallGraph

MAX_STEPS = 30_000
MAX_TEST_STEPS = 60
LEAST_TEST_STEPS = 10
PROMPT_LENGTH = 400
MAX_DEPTH = 300
T = TypeVar("T")
_SINGLETONS = {None: NONE, True: TRUE, False: FALSE}
_INLINE_SCOPES = (*COMPREHENSIONS, nodes.Lambda)


class Evaluator:
    def __init__(self, loader: Loader, graph: CallGraph | None = None) -> None:
        """Without `graph`, a function's parameters are never looked up in its callers."""
        self.loader = loader
        self.calls = Calls(self)
        self.objects = Objects(self)
        self.imports = Imports(self)
        self.entries = Entries(self, graph)
        self.call = self.calls.call
        self.open_frame = self.entries.frame
        self._steps_left = self._budget = MAX_STEPS
        self._depth = 0
        self._literals: dict[Node, Value] = {}
        self._costly: Counter[Hashable] = Counter()
        self._test_ends_at: int | None = None

    def renew_budget(self, steps: int = MAX_STEPS) -> None:
        self._steps_left = self._budget = steps

    @property
    def steps_taken(self) -> int:
        return self._budget - self._steps_left

    def step(self, compute: Callable[..., Value], *arguments: object) -> Value:
        self._steps_left -= 1
        if self._test_ends_at is not None and self._steps_left < self._test_ends_at:
            raise TooCostly
        if self._steps_left < 0 or self._depth > MAX_DEPTH:
            return LOST
        self._depth += 1
        try:
            value = compute(*arguments)
            return value.get() if type(value) is Lazy else value
        finally:
            self._depth -= 1

    def forgo_in_test(self) -> None:
        """Called before work that is too slow to do only to decide a branch."""
        if self._test_ends_at is not None:
            raise TooCostly

    def eval(self, node: Node, frame: Frame) -> Value:
        value: Value | None = frame.memo.get(node)
        if value is None:
            handler = _HANDLERS.get(type(node))
            value = frame.memo[node] = self.step(handler, self, node, frame) if handler else LOST
            if account := frame.account:
                account.steps += 1
                account.is_fruitful |= (type(value) is Text and value.length > PROMPT_LENGTH) or (
                    type(node) is nodes.Call and type(value) is Opaque and sdks.owns(value.path)
                )
        return value

    def test(self, node: Node, frame: Frame) -> Value:
        """Most tests cannot be decided anyway, so each gets few steps, and then both of its branches count."""
        if (node, "test") not in frame.memo:
            frame.memo[node, "test"] = self._test(node, frame)
        outcome: Value = frame.memo[node, "test"]
        return outcome

    def _test(self, node: Node, frame: Frame) -> Value:
        if (outcome := self.cheaply(lambda: truth(self.eval(node, frame)), key=node)) is not None:
            return outcome
        is_negated = isinstance(node, nodes.UnaryOp) and node.op == "not"
        outcome = undecided((frame, spelling(node.operand if is_negated else node)))
        return negate(outcome) if is_negated else outcome

    def cheaply(self, compute: Callable[[], T], key: Hashable) -> T | None:
        """None if it takes more than a few steps. What was twice too slow for the same `key` gets fewer still."""
        if self._test_ends_at is not None:
            return compute()
        self._test_ends_at = self._steps_left - (MAX_TEST_STEPS if self._costly[key] < 2 else LEAST_TEST_STEPS)
        try:
            return compute()
        except TooCostly:
            self._costly[key] += 1
            return None
        finally:
            self._test_ends_at = None

    def matches(self, case: Node, frame: Frame) -> Value:
        """Whether a `case` of a `match` statement applies."""
        pattern = case.pattern
        if case.guard is None and isinstance(pattern, nodes.MatchAs) and pattern.pattern is None:
            return TRUE
        options = pattern.patterns if isinstance(pattern, nodes.MatchOr) else [pattern]
        if case.guard is None and all(isinstance(option, nodes.MatchValue) for option in options):
            wanted = Seq(frame.lazy(option.value) for option in options)
            return each(frame.eval(case.parent.subject), lambda subject: operators.compare("in", subject, wanted))
        return undecided((frame, case))

    def attribute(self, value: Value, name: str) -> Value:
        if type(value) is not Choice and type(value) is not Lazy:
            return self._attribute_of(value, name)
        return each(value, partial(self._attribute_of, name=name))

    def _attribute_of(self, value: Value, name: str) -> Value:
        if type(value) is Opaque:
            if value.path == "django.conf.settings" and (setting := self.imports.django_setting(name)):
                return setting
            is_namespace = ".parse_args()" in value.path[-14:] or value.path.endswith(".parse_known_args()[0]")
            return library.command_line_option(value, name) if is_namespace else value.child(f".{name}")
        if type(value) is Instance:
            return self.objects.instance_attribute(value, name)
        if type(value) is Module:
            return self.imports.member(value, name)
        if type(value) is Class:
            return self.objects.class_attribute(value, name)
        if type(value) is Member:
            own = {"name": text(value.name, ""), "value": value.value}
            return own.get(name) or self.attribute(value.value, name)
        if type(value) is FilePath:
            return files.attribute(value, name)
        if type(value) is Map and name in value.entries and not hasattr(dict, name):  # A settings object.
            return force(value.entries[name])
        if name == "__doc__" and type(value) is Function and type(value.node) is not nodes.Lambda:
            docstring = scope_of(value.node).node.doc_node
            return text(docstring.value, docstring) if docstring else NONE
        if type(value) in (Text, Seq, Map) and any(hasattr(kind, name) for kind in (str, list, set, dict)):
            return Method(value, name)
        return value if value is NONE else derived(value)

    def operate(self, sign: str, left: Value, right: Value, at: Node) -> Value:
        if sign == "+" and (is_textual(left) or is_textual(right)) and FilePath not in map(type, leaves(left)):
            return concatenate([left, right], at)
        return each(left, lambda one: each(right, lambda other: operators.operate(sign, one, other, at)))

    def initial(self, name: str, frame: Frame) -> Value:
        """What `name` holds before the body has done anything to it."""
        node = frame.scope.node
        if isinstance(node, nodes.Module):
            return self.imports.unbound(name, frame)
        if isinstance(node, nodes.FunctionDef) and frame.scope.binds(name):
            is_parameter = any(binder.parent is node.args for binder in node.locals[name])
            return frame.parameter(name) if is_parameter or name in (node.args.vararg, node.args.kwarg) else ABSENT
        if isinstance(node, nodes.ClassDef) and name in node.locals and name not in source_of(node).module.locals:
            return ABSENT
        outer = frame.closure
        while outer and isinstance(outer.scope.node, nodes.ClassDef):
            node, outer = outer.scope.node, outer.closure
        if outer is None or isinstance(outer.scope.node, nodes.Module):
            return self.imports.global_value(source_of(node), name)
        return variable(outer, (name,)).read_behind(block_of(node))

    def _name(self, node: Node, frame: Frame) -> Value:
        name, statement = node.name, node
        while not statement.is_statement:
            child, statement = statement, statement.parent
            binds = type(statement) in _INLINE_SCOPES and name in statement.locals
            if binds and not _is_first_iterable(child, node) and (own := self._inline_variable(statement, name, frame)):
                return own
        value = variable(frame, (name,)).read(statement)
        if value is not ABSENT:
            return value
        if isinstance(frame.scope.node, nodes.Module):  # It may be read in a lambda, later.
            value = variable(frame, (name,)).at_exit()
        if value is ABSENT:
            return self.imports.external(f"builtins.{name}") if hasattr(builtins, name) else Opaque(f"?{name}")
        return value

    def _inline_variable(self, binder: Node, name: str, frame: Frame) -> Value | None:
        if name in frame.inline.get(binder, ()):
            return force(frame.inline[binder][name])
        if (binder, name) not in frame.memo:  # Seen from a call site inside it.
            target = binder.locals[name][0]
            if isinstance(binder, nodes.Lambda):
                default = default_of(binder, name)
                value = frame.eval(default) if default else Opaque(f"?{name}", root=Root.ITEM, node=binder)
            elif generator := next((each for each in binder.generators if contains(each.target, target)), None):
                value = unpack(target, loop_item(binder, frame.eval(generator.iter)), generator.target)
            else:
                return None
            frame.memo[binder, name] = value
        found: Value = frame.memo[binder, name]
        return found

    def _const(self, node: Node, _: Frame) -> Value:
        if isinstance(node.value, str):
            return self._literals.get(node) or self._literals.setdefault(node, text(node.value, node))
        return _SINGLETONS[node.value] if node.value is None or type(node.value) is bool else Const(node.value, node)

    def _formatted(self, node: Node, frame: Frame) -> Value:
        spec = literal(frame.eval(node.format_spec)) if node.format_spec else ""
        value = frame.eval(node.value)
        return render(derived(value) if spec is None else value, node.value, spec or "")

    def _joined(self, node: Node, frame: Frame) -> Value:
        values = [
            text(part.value, node) if type(part) is nodes.Const else self._path_or_text(part, frame)
            for part in node.values
        ]
        if values and type(values[0]) is FilePath:
            return files.combine(values, lambda *pieces: FilePath("".join(pieces)))
        return concatenate(values, node)

    def _path_or_text(self, part: Node, frame: Frame) -> Value:
        value = frame.eval(part.value)
        return value if type(value) is FilePath else frame.eval(part)

    def _sequence(self, node: Node, frame: Frame) -> Value:
        is_set = isinstance(node, nodes.Set)
        items: list[Value] = []
        for element in node.elts:
            is_spread = isinstance(element, nodes.Starred)
            items += (
                containers.members(frame.eval(element.value), element, is_set) if is_spread else [frame.lazy(element)]
            )
        return sequence(items, is_set)

    def _dict(self, node: Node, frame: Frame) -> Value:
        table = Map({})
        for key, entry in node.items:
            if isinstance(key, nodes.DictUnpack):
                table = overlay(table, frame.eval(entry))
            elif (name := constant(frame.eval(key))) is NotImplemented:
                table.rest = LOST
            else:
                table.entries[name] = frame.lazy(entry)
        return table

    def _comprehension(self, node: Node, frame: Frame) -> Value:
        items = self._generate(node, node.generators, frame)
        if not isinstance(node, nodes.DictComp):
            return sequence(items, isinstance(node, nodes.SetComp))
        return _table_of(items)

    def _generate(self, node: Node, generators: Sequence[Node], frame: Frame) -> list[Value]:
        if not generators:
            is_dict = isinstance(node, nodes.DictComp)
            return [Seq([frame.lazy(node.key), frame.lazy(node.value)]) if is_dict else frame.lazy(node.elt)]
        generator = generators[0]
        targets = [target for target in walk(generator.target) if isinstance(target, nodes.AssignName)]

        def one_round(item: Value) -> list[Value]:
            names = {
                target.name: item if target is generator.target else unpack(target, force(item), generator.target)
                for target in targets
            }
            inner = frame.with_inline(node, names)
            kept: Value = TRUE
            for condition in generator.ifs:
                kept = select(kept, partial(self.test, condition, inner), lambda: FALSE)
            made = [] if kept is FALSE else self._generate(node, generators[1:], inner)
            return made if kept is TRUE or not made else [Splice(select(kept, lambda: Seq(made), lambda: Seq(())))]

        items = containers.items_of(frame.eval(generator.iter), generator.iter)
        if len(items) > 8 * containers.MAX_UNROLLED or self._steps_left < 0:
            return [Splice(LOST)]
        self._steps_left -= len(items)
        return containers.map_items(items, node, one_round)

    def _attribute(self, node: Node, frame: Frame) -> Value:
        return self.attribute(frame.eval(node.expr), node.attrname)

    def _subscript(self, node: Node, frame: Frame) -> Value:
        whole = frame.eval(node.value)
        if isinstance(node.slice, nodes.Slice):
            bounds = [
                frame.eval(bound) if bound else NONE for bound in (node.slice.lower, node.slice.upper, node.slice.step)
            ]
            return each(whole, lambda one: operators.take_slice(one, bounds, node))
        if type(whole) is Method and type(whole.receiver) is FilePath:
            return files.ancestor(whole.receiver, frame.eval(node.slice))
        return each(whole, lambda one: each(frame.eval(node.slice), partial(containers.item_at, one)))

    def _call(self, node: Node, frame: Frame) -> Value:
        if isinstance(node.func, nodes.Name) and node.func.name == "super" and frame.scope.receiver:
            method = frame.scope.node
            receiver = variable(frame, (frame.scope.receiver,)).read(node.statement())
            return each(
                receiver,
                lambda one: Instance(one.cls, one.state, one.exact, method.parent) if type(one) is Instance else LOST,
            )
        return self.call(frame.eval(node.func), Arguments(node, frame))

    def _binary(self, node: Node, frame: Frame) -> Value:
        return self.operate(node.op, frame.eval(node.left), frame.eval(node.right), node)

    def _boolean(self, node: Node, frame: Frame, index: int = 0) -> Value:
        first = frame.eval(node.values[index])
        if index == len(node.values) - 1:
            return first
        rest = partial(self._boolean, node, frame, index + 1)
        if node.op == "or":
            return either(first, rest)
        return each(first, lambda one: select(truth(one), rest, lambda: FALSE if type(one) is Opaque else one))

    def _unary(self, node: Node, frame: Frame) -> Value:
        if node.op == "not":
            return negate(self.test(node.operand, frame))
        value = frame.eval(node.operand)
        return (
            Const(-value.value)
            if node.op == "-" and type(value) is Const and type(value.value) is int
            else derived(value)
        )

    def _compare(self, node: Node, frame: Frame) -> Value:
        if len(node.ops) > 1 or getattr(node.left, "name", "") == "__name__":
            return undecided((frame, node))
        sign, right = node.ops[0]
        return each(frame.eval(node.left), lambda one: each(frame.eval(right), partial(operators.compare, sign, one)))

    def _conditional(self, node: Node, frame: Frame) -> Value:
        return select(self.test(node.test, frame), partial(frame.eval, node.body), partial(frame.eval, node.orelse))


def _is_first_iterable(child: Node, name: Node) -> bool:
    """In `[x for x in x]`, the last `x` belongs to the scope outside."""
    return isinstance(child, nodes.Comprehension) and child is child.parent.generators[0] and contains(child.iter, name)


def _table_of(pairs: Sequence[Value]) -> Value:
    table = Map({})
    for pair in pairs:
        if type(pair) is Splice:
            options = each(pair.value, lambda run: _table_of(run.items) if type(run) is Seq else LOST)
            table = overlay(table, options)
        elif type(pair) is Seq and (key := constant(pair.items[0])) is not NotImplemented:
            table.entries[key] = pair.items[1]
        else:
            table.rest = derived(pair)
    return table


_HANDLERS: dict[type, Callable[[Evaluator, Node, Frame], Value]] = {
    nodes.Name: Evaluator._name,
    nodes.Const: Evaluator._const,
    nodes.Attribute: Evaluator._attribute,
    nodes.Call: Evaluator._call,
    nodes.Subscript: Evaluator._subscript,
    nodes.JoinedStr: Evaluator._joined,
    nodes.FormattedValue: Evaluator._formatted,
    nodes.Dict: Evaluator._dict,
    nodes.BinOp: Evaluator._binary,
    nodes.BoolOp: Evaluator._boolean,
    nodes.UnaryOp: Evaluator._unary,
    nodes.Compare: Evaluator._compare,
    nodes.IfExp: Evaluator._conditional,
    nodes.Lambda: lambda _, node, frame: Function(node, frame),
    **dict.fromkeys((nodes.Await, nodes.NamedExpr), lambda _, node, frame: frame.eval(node.value)),
    **dict.fromkeys((nodes.List, nodes.Tuple, nodes.Set), Evaluator._sequence),
    **dict.fromkeys(COMPREHENSIONS, Evaluator._comprehension),
}

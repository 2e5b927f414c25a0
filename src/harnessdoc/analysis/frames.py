"""One run of a module, class or function body, and the arguments that start it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from astroid import nodes

from harnessdoc.analysis.choices import each, or_else
from harnessdoc.analysis.scope import Scope
from harnessdoc.analysis.syntax import Node
from harnessdoc.analysis.values import (
    ABSENT,
    Choice,
    Lazy,
    Map,
    Opaque,
    Seq,
    Splice,
    Value,
    derived,
    force,
    leaves,
)

if TYPE_CHECKING:
    from harnessdoc.analysis.evaluator import Evaluator


MAX_HELPER_STEPS = 250
CHEAP_HELPER_STEPS = 60


class Account:
    """The steps spent on one helper's result, with everything that it calls."""

    def __init__(self, earlier: Account | None) -> None:
        self.steps = 0
        # It has yielded a prompt or a model object.
        self.is_fruitful: bool = bool(earlier and earlier.is_fruitful)
        self._earlier_steps: int = (
            earlier.steps + earlier._earlier_steps if earlier and earlier.steps > CHEAP_HELPER_STEPS else 0
        )

    @property
    def is_spent(self) -> bool:
        return self.steps > MAX_HELPER_STEPS * (4 if self.is_fruitful else 1)

    @property
    def is_barren(self) -> bool:
        return not self.is_fruitful and self.steps + self._earlier_steps > MAX_HELPER_STEPS


class Frame:
    def __init__(
        self,
        evaluator: Evaluator,
        scope: Scope,
        closure: Frame | None,
        parameter: Callable[[str], Value] | None = None,
        caller: Frame | None = None,
        once: bool = False,
    ) -> None:
        self.evaluator = evaluator
        self.scope = scope
        self.closure = closure
        self.caller = caller
        self.called_at: Node | None = None  # The call in `caller` that starts it.
        self.once = once  # It runs at import, or its result is kept, so a clock read in it does not change.
        self.on_route = False  # It leads to the call site, and is not just computing a value.
        self.account: Account | None = None
        self.parameters_read: dict[str, Value] = {}
        self.memo: dict[Hashable, Any] = {}
        self._parameter = parameter
        # The variables of lambdas and comprehensions, by the node that binds them.
        self.inline: dict[Node, dict[str, Value]] = {}
        # The frame that runs statements, which a lambda or comprehension reads its free variables from.
        self.statements = self
        # Set in a frame that stands for one round of a loop.
        self.round: Round | None = None

    def eval(self, node: Node) -> Value:
        return self.evaluator.eval(node, self)

    def lazy(self, node: Node) -> Value:
        return Lazy(partial(self.evaluator.eval, node, self), node)

    def parameter(self, name: str) -> Value:
        if name not in self.parameters_read:
            self.parameters_read[name] = self._parameter(name) if self._parameter else Opaque()
        return force(self.parameters_read[name])

    def with_inline(self, binder: Node, names: dict[str, Value]) -> Frame:
        inner = self._fork()
        inner.inline = {**self.inline, binder: {**self.inline.get(binder, {}), **names}}
        inner.statements = self.statements
        return inner

    def with_round(self, loop: Node, item: Value, previous: Frame | None) -> Frame:
        inner = self._fork()
        inner.round, inner.statements = Round(loop, item, previous, self), inner
        return inner

    def is_part_of(self, other: Frame) -> bool:
        """Whether both stand for one run of a body, perhaps for different rounds of its loops."""
        return self.parameters_read is other.parameters_read

    def _fork(self) -> Frame:
        inner = object.__new__(Frame)
        inner.__dict__ = {**self.__dict__, "memo": {}}
        return inner


class Round:
    def __init__(self, loop: Node, item: Value, previous: Frame | None, outer: Frame) -> None:
        self.loop = loop
        self.item = item
        self.previous = previous
        self.outer = outer


class Arguments:
    """What a call passes. A Splice among the positional ones, or a `rest` among the keywords, could be anything."""

    def __init__(
        self, node: Node, frame: Frame, positional: Sequence[Value] | None = None, keywords: Map | None = None
    ) -> None:
        self.node = node
        self.frame = frame
        if positional is not None:
            self.positional = list(positional)
        if keywords is not None:
            self.keywords = keywords

    @cached_property
    def positional(self) -> list[Value]:
        values: list[Value] = []
        for node in self.node.args:
            if not isinstance(node, nodes.Starred):
                values.append(self.frame.lazy(node))
            elif type(spread := self.frame.eval(node.value)) is Seq:
                values += spread.items
            else:
                values.append(Splice(spread))
        return values

    @cached_property
    def keywords(self) -> Map:
        merged = Map({})
        for keyword in self.node.keywords:
            if keyword.arg:
                merged.entries[keyword.arg] = self.frame.lazy(keyword.value)
            else:
                merged = overlay(merged, self.frame.eval(keyword.value))
        return merged

    def get(self, position: int | None, *names: str, default: Value = ABSENT) -> Value:
        """The argument at `position` or by one of `names`, if the call spells it out."""
        if position is not None and position < len(self.positional):
            before = self.positional[: position + 1]
            return Opaque() if any(type(value) is Splice for value in before) else force(before[-1])
        for name in names:
            if name in self.keywords.entries:
                return or_else(self.keywords.entries[name], default)
        return default

    def replace(self, positional: Sequence[Value], keywords: Map | None = None) -> Arguments:
        return Arguments(self.node, self.frame, positional, self.keywords if keywords is None else keywords)

    def values(self) -> list[Value]:
        rest = [] if self.keywords.rest is None else [self.keywords.rest]
        return [*self.positional, *self.keywords.entries.values(), *rest]


def overlay(base: Map, top: Value) -> Map:
    """`{**base, **top}`."""
    top = force(top)
    options = leaves(top)
    names = dict.fromkeys(name for option in options if type(option) is Map for name in option.entries)
    entries = dict(base.entries)
    for name in names:
        entry = top.entries[name] if type(top) is Map else each(top, _entry_getter(name))
        if name in entries and type(entry) is Choice:
            entry = Lazy(lambda entry=entry, under=entries[name]: or_else(entry, under))  # type: ignore[misc]
        entries[name] = entry
    rests = [option.rest if type(option) is Map else option for option in options]
    unknown = [rest for rest in (base.rest, *rests) if type(rest) is Opaque]
    return Map(entries, None if not unknown else unknown[0] if len(unknown) == 1 else derived(*unknown))


def _entry_getter(name: object) -> Callable[[Value], Value]:
    return lambda option: option.entries.get(name, ABSENT) if type(option) is Map else ABSENT

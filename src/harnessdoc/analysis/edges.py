"""One place where a callable is used, and the arguments that it gets there."""

from __future__ import annotations

from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from harnessdoc.analysis.calls import completed
from harnessdoc.analysis.choices import each
from harnessdoc.analysis.flow import loop_item
from harnessdoc.analysis.frames import Arguments, Frame, overlay
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import Node, last_name, owner, word_set
from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
    LOST,
    TRUE,
    Class,
    Function,
    Instance,
    Map,
    Opaque,
    Partial,
    Seq,
    Splice,
    Value,
    leaves,
)

MAPS = word_set("map imap imap_unordered starmap map_async apply progress_apply applymap thread_map process_map")


class Way(Enum):
    CALLED = auto()  # f(x)
    FORWARDED = auto()  # to_thread(f, x), retry(f, x)
    MAPPED = auto()  # map(f, xs), frame.apply(f)
    PACKED = auto()  # Thread(target=f, args=(x,))
    HANDED = auto()  # register(f): it is called later, with unknown arguments.


class Entry(NamedTuple):
    edge: Edge
    frame: Frame
    condition: Value  # When the callee is this function.
    certain: bool  # Otherwise only the method's name matches.


class Edge(NamedTuple):
    node: Node  # The call.
    callee: Node  # The expression that gives the callable.
    way: Way = Way.CALLED
    inner_calls: tuple[Node, ...] = ()  # Where a project helper calls the callable that it was given.
    distinctive: bool = True  # No other method in the project could be meant.

    @property
    def _later_arguments(self) -> list[Node]:
        given = self.node.args
        return list(given[given.index(self.callee) + 1 :]) if self.callee in given else []

    def arguments(self, frame: Frame) -> Arguments:
        given = Arguments(self.node, frame)
        if self.way is Way.CALLED:
            return given
        if self.way is Way.MAPPED:
            return given.replace([loop_item(self.node, frame.eval(mapped_over(self.node)))], Map({}))
        if self.way is Way.PACKED:
            positional = given.get(None, "args", default=Seq(()))
            keywords = overlay(Map({}), given.get(None, "kwargs", default=Map({})))
            return given.replace(positional.items if type(positional) is Seq else [Splice(positional)], keywords)
        if self.way is Way.HANDED:
            return given.replace([Splice(Opaque())], Map({}, Opaque()))
        for helper in leaves(frame.eval(self.node.func)) if self.inner_calls else ():
            if type(helper) is Function and helper.node is owner(self.inner_calls[0]):
                inside = frame.evaluator.calls.enter(helper, given)
                inside.on_route = True
                return Arguments(self.inner_calls[0], inside)
        later = given.positional[len(self.node.args) - len(self._later_arguments) :]
        is_partial = last_name(self.node.func) == "partial" and not isinstance(self.node.parent, type(self.node))
        return given.replace(later, overlay(given.keywords, Opaque()) if is_partial else None)

    def enter(self, frame: Frame, function: Node) -> Entry | None:
        """The frame in which `function` runs when it is called here. None if something else is called."""
        evaluator, arguments = frame.evaluator, self.arguments(frame)
        callee = frame.eval(self.callee)
        matches = [found for option in leaves(callee) if (found := reaches(option, function, frame))]
        if matches:
            target, bound = matches[0]
            if len(matches) > 1 and target.receiver:
                target = _on_any_receiver(target, callee, frame)
            arguments = arguments if bound is None else completed(bound, arguments)
            condition = each(callee, lambda option: TRUE if reaches(option, function, frame) else FALSE)
        elif any(map(is_untyped, leaves(callee))) and scope_of(function).receiver:
            entries = evaluator.entries
            receiver = entries.parameter(function, 1, str(scope_of(function).receiver))
            target, condition = Function(function, entries.frame(owner(function)), receiver), TRUE
        else:
            return None
        inside = (
            evaluator.entries.handed(target) if self.way is Way.HANDED else evaluator.calls.enter(target, arguments)
        )
        inside.on_route, inside.once = True, False
        return Entry(self, inside, condition, bool(matches))


def _on_any_receiver(method: Function, callee: Value, frame: Frame) -> Function:
    """`method` on whichever object `callee` belongs to, as when a factory makes one of several subclasses."""
    receiver = each(
        callee, lambda option: (reaches(option, method.node, frame) or [method])[0].receiver or method.receiver or LOST
    )
    return method if receiver is LOST else Function(method.node, method.closure, receiver)


def mapped_over(call: Node) -> Node:
    """The collection in `map(f, xs)` or `frame.apply(f)`."""
    is_method = len(call.args) < 2 or "apply" in last_name(call.func)
    return getattr(call.func, "expr", call.func) if is_method else call.args[1]


def is_untyped(value: Value) -> bool:
    return type(value) is Opaque and value.path.startswith("?")


def reaches(callee: Value, function: Node, frame: Frame) -> tuple[Function, Partial | None] | None:
    """`function` as calling `callee` runs it, and the arguments that a partial has already bound."""
    objects = frame.evaluator.objects
    if type(callee) is Partial:
        inner = next(filter(None, (reaches(option, function, frame) for option in leaves(callee.callee))), None)
        return inner and (inner[0], callee)
    if type(callee) is Class and function.name == "__init__":
        initialiser = objects.class_member(callee, "__init__")
        blank = Instance(callee, partial(objects.class_member, callee))
        callee = Function(initialiser.node, initialiser.closure, blank) if type(initialiser) is Function else ABSENT
    elif type(callee) is Instance and function.name in ("__call__", "forward"):
        callee = objects.instance_attribute(callee, function.name)
    if type(callee) is Function and callee.node is function:
        return callee, None
    override = _override(callee, function, frame)
    return (override, None) if override else None


def _override(callee: Value, method: Node, frame: Frame) -> Function | None:
    """`method`, if it belongs to a subclass of the class on which `callee` was looked up."""
    if type(callee) is Function and type(callee.receiver) is Instance and not callee.receiver.exact:
        base, name = callee.receiver.cls, getattr(callee.node, "name", "")
    elif type(callee) is Opaque and callee.sources and type(callee.sources[0]) is Class:  # The base lacks it.
        base, name = callee.sources[0], callee.name
    else:
        return None
    if name != method.name or not scope_of(method).receiver:
        return None
    entries, objects = frame.evaluator.entries, frame.evaluator.objects
    subclass = entries.class_of(method.parent.frame())
    if not any(own.node is base.node for own in objects.own_classes(subclass)):
        return None
    return Function(method, objects.body_frame(subclass), entries.any_instance(subclass, 1))

"""One place where a callable is used, and the arguments that it gets there."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from harnessdoc.analysis.calls import completed
from harnessdoc.analysis.choices import each
from harnessdoc.analysis.flow import loop_item
from harnessdoc.analysis.frames import Arguments, Frame, overlay
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import Node, last_name, owner
from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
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
    def mapped_over(self) -> Node:
        later = self._later_arguments
        return (
            later[0]
            if later and last_name(self.node.func) not in ("apply", "progress_apply")
            else getattr(self.node.func, "expr", self.node.func)
        )

    @property
    def _later_arguments(self) -> list[Node]:
        given = self.node.args
        return list(given[given.index(self.callee) + 1 :]) if self.callee in given else []

    def arguments(self, frame: Frame) -> Arguments:
        given = Arguments(self.node, frame)
        if self.way is Way.CALLED:
            return given
        if self.way is Way.MAPPED:
            return given.replace([loop_item(self.node, frame.eval(self.mapped_over))], Map({}))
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
        blank = Instance(callee, lambda name: objects.class_member(callee, name))
        callee = Function(initialiser.node, initialiser.closure, blank) if type(initialiser) is Function else ABSENT
    elif type(callee) is Instance and function.name in ("__call__", "forward"):
        callee = objects.instance_attribute(callee, function.name)
    if type(callee) is not Function:
        return None
    if callee.node is function:
        return callee, None
    receiver = callee.receiver
    if type(receiver) is Instance and not receiver.exact and getattr(callee.node, "name", "") == function.name:
        entries = frame.evaluator.entries
        if scope_of(function).receiver:  # An override in a subclass.
            subclass = entries.class_of(function.parent.frame())
            if any(base.node is receiver.cls.node for base in objects.own_classes(subclass)):
                return Function(function, objects.body_frame(subclass), entries.any_instance(subclass, 1)), None
    return None

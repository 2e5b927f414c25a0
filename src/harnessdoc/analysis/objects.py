"""Classes, their instances, and what attributes hold."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from astroid import nodes

from harnessdoc.analysis.choices import any_of, each, or_else
from harnessdoc.analysis.containers import lookup, repeated
from harnessdoc.analysis.flow import variable
from harnessdoc.analysis.frames import Arguments, Frame
from harnessdoc.analysis.scope import Action
from harnessdoc.analysis.source import scope_of, source_of
from harnessdoc.analysis.syntax import Node, Path, word_set
from harnessdoc.analysis.values import (
    ABSENT,
    LOST,
    NONE,
    Class,
    Function,
    Instance,
    Lazy,
    Map,
    Member,
    Method,
    Opaque,
    Root,
    Seq,
    TooCostly,
    Value,
    derived,
    force,
    leaves,
    settle,
    text,
)

if TYPE_CHECKING:
    from harnessdoc.analysis.evaluator import Evaluator

_INITIALISERS = ("__init__", "__post_init__", "model_post_init")
_PLAIN_BASES = word_set("object ABC Generic Protocol BaseModel BaseSettings NamedTuple TypedDict Struct")
_DUMPS = ("model_dump", "_asdict")
_ATTRIBUTES = re.compile(r"\.(\w+)")
_STORES_BY_NAME = re.compile(r"setattr\(self,|(?:self\.__dict__|vars\(self\))\.update\(")
_OWN_CALLS = re.compile(r"s(?:elf|uper\([^)]*\))\.(\w+)\(")


class Objects:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._members: dict[tuple[Node, str], Value] = {}
        self._writers = cache(self._find_writers)
        self._reached_from = cache(self._find_reached)
        self._summary = cache(_summary)
        self._writes: dict[tuple[Node, Node, Path], bool] = {}

    def order(self, cls: Class) -> list[Class | Opaque]:
        """The class and its bases, most specific first. A base from outside the project stays in it, as an Opaque."""
        if cls.order is None:
            cls.order = [cls]  # For a class that is its own ancestor.
            try:
                line = [cls, *(base for node in cls.node.bases for base in self._line_of(node, cls.closure))]
            except TooCostly:
                cls.order = None
                raise
            cls.order = [cls, *reversed(dict.fromkeys(base for base in reversed(line) if base is not cls))]
        return cls.order

    def _line_of(self, node: Node, frame: Frame) -> list[Class | Opaque]:
        base = leaves(frame.eval(node.value if isinstance(node, nodes.Subscript) else node))[0]
        return self.order(base) if type(base) is Class else [base if type(base) is Opaque else LOST]

    def own_classes(self, cls: Class) -> list[Class]:
        return [base for base in self.order(cls) if type(base) is Class]

    def outside_bases(self, cls: Class) -> list[Opaque]:
        return [base for base in self.order(cls) if type(base) is Opaque]

    def class_member(self, cls: Class, name: str, after: Node = None) -> Value:
        bases = self.own_classes(cls)
        skipped = next((index + 1 for index, base in enumerate(bases) if base.node is after), 0)
        for base in bases[skipped:]:
            if name in base.node.locals and name in scope_of(base.node).events:  # An annotation alone sets nothing.
                value = variable(self.body_frame(base), (name,)).at_exit()
                if value is not ABSENT:
                    return value
        return ABSENT

    def body_frame(self, cls: Class) -> Frame:
        if (cls.node, "body") not in cls.closure.memo:
            cls.closure.memo[cls.node, "body"] = Frame(self._evaluator, scope_of(cls.node), cls.closure, once=True)
        frame: Frame = cls.closure.memo[cls.node, "body"]
        return frame

    def class_attribute(self, cls: Class, name: str) -> Value:
        if name == "__doc__" and cls.node.doc_node:
            return text(cls.node.doc_node.value, cls.node.doc_node)
        value = self.class_member(cls, name)
        if type(value) is Function:
            return Function(value.node, value.closure, cls) if "classmethod" in _decorators(value) else value
        kinds = {base.name for base in self.outside_bases(cls)}
        if value is not ABSENT and kinds & {"Enum", "StrEnum", "IntEnum"}:
            return self._members.setdefault((cls.node, name), Member(name, value, bool(kinds & {"str", "StrEnum"})))
        return Opaque(f"?{name}", sources=(cls,)) if value is ABSENT else value

    def instance_attribute(self, instance: Instance, name: str) -> Value:
        if name == "__class__":
            return instance.cls
        member = self.class_member(instance.cls, name, instance.after)
        receiver = Instance(instance.cls, instance.state, instance.exact) if instance.after else instance
        if type(member) is Function:
            decorators = _decorators(member)
            if "setter" in decorators:
                member = Function(member.node.parent.locals[name][0], member.closure)
            if "staticmethod" in decorators:
                return member
            method = Function(member.node, member.closure, instance.cls if "classmethod" in decorators else receiver)
            if decorators & {"property", "cached_property", "setter"}:
                return self._evaluator.calls.at_run_time(method, [])
            return method
        if member is ABSENT and name in _DUMPS and self.fields(instance.cls) and name not in self.fields(instance.cls):
            return Method(instance, name)
        value = member if instance.after else instance.state(name)
        if ABSENT not in (options := leaves(value)):
            return value
        if set_somewhere := [option for option in options if option is not ABSENT]:
            return or_else(value, set_somewhere[0])
        return self._inherited(instance.cls, name)

    def _inherited(self, cls: Class, name: str) -> Value:
        for base in self.outside_bases(cls):
            if base.name not in _PLAIN_BASES and base is not LOST:
                return base.child("()").child(f".{name}")
        return self._members.setdefault((cls.node, name), Opaque(f"?self.{name}", sources=(cls,)))

    def stored(self, value: Value, name: str) -> Value:
        """A data attribute as it is stored: ABSENT if it is not."""
        return each(
            value, lambda one: one.state(name) if type(one) is Instance else self._evaluator.attribute(one, name)
        )

    def construct(self, cls: Class, arguments: Arguments, exact: bool = True) -> Value:
        kinds = {base.name for base in self.outside_bases(cls)}
        if "TypedDict" in kinds:
            return arguments.keywords
        if kinds & {"Enum", "StrEnum", "IntEnum"}:
            return Opaque(sources=tuple(arguments.positional))
        has_init = self.class_member(cls, "__init__") is not ABSENT
        instance = Instance(
            cls, _remembered(lambda name: self._field(cls, name, None if has_init else arguments)), exact
        )
        for name in _INITIALISERS[:1] if has_init else _INITIALISERS[1:]:
            if type(initialiser := self.class_member(cls, name)) is Function:
                given = arguments if has_init else arguments.replace([], Map({}))
                instance = self._after(Function(initialiser.node, initialiser.closure, instance), given, instance)
        return instance

    def _after(self, method: Function, arguments: Arguments, instance: Instance) -> Instance:
        run = self._evaluator.calls.enter(method, arguments, once=True)  # What it stores lasts as long as the object.

        def state(name: str) -> Value:
            receiver, extra = run.scope.receiver, method.node.args.kwarg
            is_extra = extra and name in arguments.keywords.entries and name not in method.node.locals
            if is_extra and _STORES_BY_NAME.search(source_of(method.node).text_of(method.node)):
                return arguments.get(None, name)
            return variable(run, (receiver, name)).at_exit() if receiver else LOST

        return Instance(instance.cls, state, instance.exact)

    def _field(self, cls: Class, name: str, arguments: Arguments | None) -> Value:
        """An attribute before any initialiser has run: a dataclass or pydantic field, or the class's own."""
        default = self.class_member(cls, name)
        fields = self.fields(cls)
        if arguments is None or (name not in fields and name not in arguments.keywords.entries):
            return default
        given = arguments.get(fields.index(name) if name in fields else None, name, default=default)
        if given is default and arguments.keywords.rest is not None:
            return lookup(arguments.keywords, text(name, ""), LOST if default is ABSENT else default)
        return given

    def fields(self, cls: Class) -> list[str]:
        statements = (statement for base in reversed(self.own_classes(cls)) for statement in base.node.body)
        annotated = (statement.target for statement in statements if isinstance(statement, nodes.AnnAssign))
        return list(dict.fromkeys(target.name for target in annotated if isinstance(target, nodes.AssignName)))

    def as_dict(self, value: Value) -> Value:
        """The fields of a dataclass, named tuple or pydantic model. A subclass or a library's base may have more."""
        if type(value) is not Instance:
            return derived(value)
        fields: dict[str, Value] = {
            name: Lazy(partial(self.instance_attribute, value, name)) for name in self.fields(value.cls)
        }
        is_whole = value.exact and all(base.name in _PLAIN_BASES for base in self.outside_bases(value.cls))
        return Map(fields, None if is_whole else Opaque("?fields"))

    def aged(self, value: Value) -> Value:
        """An object whose methods may have run since it was made, any number of times."""
        return each(
            value,
            lambda one: Instance(one.cls, _remembered(self._aging(one)), one.exact) if type(one) is Instance else one,
        )

    def _aging(self, instance: Instance) -> Callable[[str], Value]:
        def state(name: str) -> Value:
            start = instance.state(name)
            known = leaves(start)
            later: list[Value] = []
            for method in self._writers(instance.cls, name):
                frame = self._evaluator.entries.handed(Function(method.node, method.closure, instance), Root.UNKNOWN)
                after = variable(frame, (str(frame.scope.receiver), name)).at_exit()
                grown = repeated(start, after, method.node) if type(start) is Seq else None
                later += [grown] if type(grown) is Seq else [option for option in leaves(after) if option not in known]
            if type(start) is Seq and (histories := [one for one in later if type(one) is Seq and not one.exact]):
                return any_of(histories)
            is_placeholder = later and (start is NONE or start is ABSENT)  # It is set before it is used.
            return self.aged(any_of(later if is_placeholder else [start, *later]))

        return state

    def _find_writers(self, cls: Class, name: str) -> list[Function]:
        """The methods, other than those that only initialisers call, that set the attribute or change it in place."""
        found: dict[str, Function] = {}
        for base in self.own_classes(cls):
            for scope in source_of(base.node).scopes_with(f".{name}", base.node):
                if scope.node.parent is base.node and scope.receiver and scope.node.name not in _INITIALISERS:
                    events = (event for events in scope.plan((scope.receiver, name)).values() for event in events)
                    if any(len(event.path) == 2 and event.action is not Action.PASS for event in events):
                        found.setdefault(scope.node.name, Function(scope.node, self.body_frame(base)))
        setup = self.class_member(cls, "__init__")
        in_setup = (
            set(_OWN_CALLS.findall(source_of(setup.node).text_of(setup.node))) if type(setup) is Function else set()
        )
        return [method for name, method in found.items() if name not in in_setup]

    def may_write(self, method: Function, inner: Path) -> bool:
        """A quick look at whether a method, or one that it calls on itself, can change `self.<inner>`."""
        receiver = force(method.receiver) if method.receiver else None
        if type(receiver) is not Instance:
            return False
        key = (receiver.cls.node, method.node, inner)
        if key not in self._writes:
            self._writes[key] = any(
                inner[0] in self._summary(node)[0] and _writes_itself(node, inner)
                for node in self._reached_from(receiver.cls, method.node)
            )
        return self._writes[key]

    def _find_reached(self, cls: Class, method: Node) -> list[Node]:
        """The method, and all that it calls on `self` or `super()`, in whichever class of the family."""
        found, bases = [method], [base.node for base in self.own_classes(cls)]
        seen = {method}
        for node in found:
            called = (one for name in self._summary(node)[1] for base in bases for one in base.locals.get(name, ()))
            for other in called:
                if other not in seen and isinstance(other, nodes.FunctionDef):
                    seen.add(other)
                    found.append(other)
        return found


def _summary(method: Node) -> tuple[set[str], list[str]]:
    """From its text alone: the attributes that a method names, and the methods of its own that it calls."""
    code = source_of(method).text_of(method)
    return set(_ATTRIBUTES.findall(code)), sorted(set(_OWN_CALLS.findall(code)))


def _writes_itself(method: Node, inner: Path) -> bool:
    scope = scope_of(method)
    events = (event for events in scope.plan((str(scope.receiver), *inner)).values() for event in events)
    return any(len(event.path) > 1 for event in events)


def _decorators(function: Function) -> set[str]:
    return scope_of(function.node).decorator_names if isinstance(function.node, nodes.FunctionDef) else set()


def _remembered(state: Callable[[str], Value]) -> Callable[[str], Value]:
    known: dict[str, Value] = {}
    return lambda name: settle(known, name, lambda: state(name))

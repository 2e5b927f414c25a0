"""Calling values: binding arguments to parameters, and finding what a call returns and changes."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from astroid import nodes

from harnessdoc.analysis import containers, files, library, sdks, strings, templates
from harnessdoc.analysis.choices import each
from harnessdoc.analysis.containers import items_of
from harnessdoc.analysis.decorators import reshapes_result
from harnessdoc.analysis.flow import first_reached, variable
from harnessdoc.analysis.frames import Account, Arguments, Frame, overlay
from harnessdoc.analysis.scope import Action, Event
from harnessdoc.analysis.source import scope_of
from harnessdoc.analysis.syntax import Node, Path, falls_through, uncalled, words
from harnessdoc.analysis.values import (
    LOST,
    NONE,
    Class,
    FilePath,
    Function,
    Instance,
    Lazy,
    Map,
    Method,
    Opaque,
    Partial,
    Seq,
    Splice,
    Text,
    Value,
    derived,
    force,
    leaves,
    sequence,
    text,
)

if TYPE_CHECKING:
    from harnessdoc.analysis.evaluator import Evaluator

MAX_CALL_DEPTH = 12
_OBSERVERS = {"log", "print", "pprint", "rprint", "echo", "validate", "save", "write", "show", "display", "record"}
_MEMOISERS = {"cache", "lru_cache", "cached_property", "cached", "cache_resource", "cache_data"}


def default_of(function: Node, name: str) -> Node | None:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return next((default for parameter, default in pairs if parameter.name == name), None)


def bind(function: Function, arguments: Arguments) -> Callable[[str], Value]:
    """Gives each parameter's value, when it is asked for."""
    signature = function.node.args
    names = [parameter.name for parameter in (*signature.posonlyargs, *signature.args)]

    def parameter(name: str) -> Value:
        given = [function.receiver, *arguments.positional] if function.receiver else arguments.positional
        if name == signature.vararg:
            return Seq(given[len(names) :] or [item for item in given if type(item) is Splice])
        keywords = arguments.keywords
        if name == signature.kwarg:
            taken = {*names, *(parameter.name for parameter in signature.kwonlyargs)}
            return Map({key: entry for key, entry in keywords.entries.items() if key not in taken}, keywords.rest)
        spread = (
            next((item for item in given[: names.index(name) + 1] if type(item) is Splice), None)
            if name in names
            else None
        )
        if name in names[: len(given)] and spread is None:
            return given[names.index(name)]
        node = default_of(function.node, name)
        default = LOST if node is None else Lazy(lambda: function.closure.eval(node), node)
        if spread is not None and name not in keywords.entries:
            return derived(spread.value)
        return containers.lookup(keywords, text(name, ""), default)

    return parameter


class Calls:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._accounts: dict[Node, Account] = {}  # Each helper's latest.

    def call(self, callee: Value, arguments: Arguments) -> Value:
        return each(callee, lambda one: self._call(one, arguments))

    def _call(self, callee: Value, arguments: Arguments) -> Value:
        if type(callee) is Opaque:
            return library.call(callee, arguments)
        if type(callee) is Function:
            return self._as_annotated(self._returned(callee, arguments), callee)
        if type(callee) is Class:
            return self._evaluator.objects.construct(callee, arguments)
        if type(callee) is Method:
            return _call_method(callee, arguments)
        if type(callee) is Partial:
            return self.call(callee.callee, completed(callee, arguments))
        if type(callee) is Instance:
            method = self._evaluator.attribute(callee, "__call__")
            return self.call(method, arguments) if type(method) is Function else derived(*arguments.values())
        return LOST

    def enter(self, function: Function, arguments: Arguments, once: bool = False) -> Frame:
        scope = scope_of(function.node)
        once = once or arguments.frame.once or bool(scope.decorator_names & _MEMOISERS)
        frame = Frame(self._evaluator, scope, function.closure, bind(function, arguments), arguments.frame, once)
        frame.account, frame.called_at = arguments.frame.account, arguments.node
        return frame

    def at_run_time(self, function: Function, positional: list[Value]) -> Value:
        """The result of a call that has no node of its own, such as a property's."""
        caller = Frame(self._evaluator, function.closure.scope, function.closure.closure)
        return self._returned(function, Arguments(function.node, caller, positional, Map({})))

    def _enter_helper(self, function: Function, arguments: Arguments) -> Frame | None:
        """None once the budget is spent. A helper that spent it all without yielding a prompt is not tried again."""
        account, latest = arguments.frame.account, self._accounts.get(function.node)
        if _too_deep(function, arguments.frame) or (account and account.is_spent):
            return None
        if latest and latest.is_barren:
            return None
        frame = self.enter(function, arguments)
        if account is None:
            frame.account = self._accounts[function.node] = Account(latest)
        return frame

    def _returned(self, function: Function, arguments: Arguments) -> Value:
        if isinstance(function.node, nodes.Lambda):
            parameter = bind(function, arguments)
            names = {name: Lazy(partial(parameter, name)) for name in function.node.locals}
            return function.closure.with_inline(function.node, dict(names)).eval(function.node.body)
        frame = self._enter_helper(function, arguments)
        if frame is None or _is_reshaped(function):
            return LOST
        scope = frame.scope
        if scope.yields:
            values = [frame.lazy(node.value) for node in scope.yields if node.value]
            if scope.decorator_names & {"contextmanager", "asynccontextmanager", "fixture"}:
                return force(values[0]) if values else NONE
            is_plain = all(type(node) is nodes.Yield and node.parent.parent is function.node for node in scope.yields)
            return sequence(values if is_plain and not scope.returns else [Splice(Seq(values), function.node)])
        if not scope.returns:  # Abstract, so what a subclass returns is not known.
            return derived(*arguments.values())
        returns = [(jump, partial(frame.eval, jump.value) if jump.value else lambda: NONE) for jump in scope.returns]
        return first_reached(frame, returns, (lambda: NONE) if falls_through(function.node.body) else None)

    def _as_annotated(self, result: Value, function: Function) -> Value:
        """A factory that we cannot follow may still say which SDK's object it returns."""
        annotation = getattr(function.node, "returns", None)
        if annotation is None or type(result) is not Opaque or sdks.owns(result.path):
            return result
        typed = self._evaluator.entries.sdk_object(annotation, function.closure)
        return typed or result

    def effect(self, event: Event, inner: Path, frame: Frame, before: Value) -> Value:
        """What `before`, which is `<event.path>.<inner>`, is after the call in `event`."""
        call = event.node
        while not isinstance(call, nodes.Call) or (call is event.node and event.action is Action.PASS):
            call = call.parent
        if not inner and not any(type(option) in (Seq, Map) or _is_list_parameter(option) for option in leaves(before)):
            return before
        arguments = Arguments(call, frame)

        def effect_of(callee: Value) -> Value:
            if type(callee) is Opaque and not inner:
                if callee.path == "random.shuffle":
                    return callee.called(arguments)
                return _after_unknown_call(before, callee, arguments)
            if type(callee) is not Function or type(callee.node) is nodes.Lambda:
                return before
            if event.action is Action.CALL and not self._evaluator.objects.may_write(callee, inner):
                return before
            scope = scope_of(callee.node)
            name = scope.receiver if event.action is Action.CALL else _parameter_for(event.node, call, callee)
            if name is None or not _changes(callee.node, (name, *inner)):
                return before
            if _too_deep(callee, frame) or (frame.account and frame.account.is_spent):
                return LOST
            changed = variable(self.enter(callee, arguments), (name, *inner))
            if changed.at_exit() is changed.at_entry():
                return before
            rebound = any(each.action is Action.BIND and each.path == (name,) for each in scope.events[name])
            return LOST if event.steps or rebound else changed.at_exit()

        return each(frame.eval(call.func), effect_of)


def _is_reshaped(function: Function) -> bool:
    named = map(uncalled, scope_of(function.node).decorators)
    makers = (maker.node for node in named for maker in leaves(function.closure.eval(node)) if type(maker) is Function)
    return any(isinstance(maker, nodes.FunctionDef) and reshapes_result(maker) for maker in makers)


def completed(partial_call: Partial, arguments: Arguments) -> Arguments:
    bound = partial_call.arguments
    return arguments.replace([*bound.positional, *arguments.positional], overlay(bound.keywords, arguments.keywords))


def _after_unknown_call(before: Value, callee: Opaque, arguments: Arguments) -> Value:
    """A library function whose result is unused is called for what it does, perhaps to its argument."""
    call, name = arguments.node, words(callee.name)
    is_library = callee.path.partition(".")[0] not in sys.stdlib_module_names and isinstance(call.func, nodes.Name)
    if "cache" not in name and not (is_library and isinstance(call.parent, nodes.Expr) and not name & _OBSERVERS):
        return before
    added = callee.called(arguments.replace([], Map({})))
    return each(
        before, lambda one: Map(one.entries, added) if type(one) is Map else Seq([*items_of(one, call), Splice(added)])
    )


def _is_list_parameter(value: Value) -> bool:
    return type(value) is Opaque and bool(words(value.name) & {"messages", "history", "kwargs", "params", "payload"})


def _changes(function: Node, path: Path) -> bool:
    events = (event for events in scope_of(function).plan(path).values() for event in events)
    return any(event.action is not Action.BIND or len(event.path) > 1 for event in events)


def _parameter_for(argument: Node, call: Node, callee: Function) -> str | None:
    if isinstance(argument.parent, nodes.Keyword):
        return str(argument.parent.arg) if argument.parent.arg in callee.node.locals else None
    names = scope_of(callee.node).parameters[1 if callee.receiver else 0 :]
    position = call.args.index(argument)
    return names[position] if position < len(names) else None


def _too_deep(function: Function, frame: Frame | None) -> bool:
    depth = repeats = 0
    while frame is not None:
        depth += not frame.on_route
        repeats += frame.scope.node is function.node
        frame = frame.caller
    return depth > MAX_CALL_DEPTH or repeats > 1


def _call_method(method: Method, arguments: Arguments) -> Value:
    receiver, name = method.receiver, method.name
    if type(receiver) is FilePath:
        return files.call_method(receiver, name, arguments)
    if type(receiver) is Map or type(receiver) is Seq:
        return containers.read_method(receiver, name, arguments)
    if type(receiver) is Instance and arguments.keywords.entries.keys() <= {"exclude_none", "mode"}:
        return arguments.frame.evaluator.objects.as_dict(receiver)
    if type(receiver) is not Text:
        return derived(receiver)
    if name in ("format", "format_map"):
        return templates.fill_braces(receiver, arguments, arguments.get(0) if name == "format_map" else None)
    return strings.call_method(receiver, name, arguments)

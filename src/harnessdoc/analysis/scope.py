"""An index of one module, class or function body: what it names, calls, returns and changes."""

from collections import defaultdict
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from astroid import nodes

from harnessdoc.analysis.syntax import (
    COMPREHENSIONS,
    DEFINITIONS,
    Node,
    Path,
    access,
    ancestry,
    block_of,
    last_name,
    uncalled,
    variables,
    walk,
    word_set,
)

MAX_PATH = 4
MUTATORS = word_set(
    "append extend insert update setdefault pop popleft popitem remove clear add discard sort reverse appendleft"
)
_READ_ONLY = word_set("len print str isinstance list dict sorted enumerate repr getattr hasattr dumps info debug")
_VIEWS = frozenset(("reversed", "enumerate", "list", "next", "iter", "cast", "copy", "values", "items"))


class Action(Enum):
    BIND = auto()  # x = ...
    STORE = auto()  # x[k] = ...
    CALL = auto()  # x.method(...)
    PASS = auto()  # function(x)
    ALIAS = auto()  # A change through another name for x, or for a part of it.


class Event(NamedTuple):
    action: Action
    path: Path
    node: Node
    steps: tuple[Node, ...] = ()

    def affects(self, path: Path) -> bool:
        if self.path == path:
            return self.action is not Action.CALL or self.node.func.attrname in MUTATORS
        return self.path == path[: len(self.path)] and not self.steps and self.action is not Action.ALIAS


class Scope:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.references: dict[str, list[Node]] = defaultdict(list)  # Names and attributes, by their last word.
        self.calls: list[Node] = []
        self.definitions: list[Node] = []
        self.returns: list[Node] = []
        self.yields: list[Node] = []
        self.outer_names: set[str] = set()  # Declared global or nonlocal.
        self._writes: list[Node] = []
        self._tested: dict[Node, set[Path]] = {}
        self._plans: dict[Path, dict[Node, list[Event]]] = {}
        self._changes: dict[tuple[Path, Node, bool], list[Node]] = {}
        for child in walk(*node.body):
            kind = type(child)
            if kind is nodes.Name:
                self.references[child.name].append(child)
            elif kind is nodes.Attribute:
                self.references[child.attrname].append(child)
            elif kind is nodes.Call:
                self.calls.append(child)
            elif kind is not nodes.Const:
                self._note(child)

    def _note(self, node: Node) -> None:
        if isinstance(node, _WRITERS) or (isinstance(node, nodes.Subscript) and node.ctx.name != "Load"):
            self._writes.append(node)
            if isinstance(node, DEFINITIONS):
                self.definitions.append(node)
            for base in getattr(node, "bases", ()):
                named = base.value if isinstance(base, nodes.Subscript) else base
                self.references[last_name(named)].append(named)
        elif isinstance(node, nodes.Return):
            self.returns.append(node)
        elif isinstance(node, nodes.Yield):
            self.yields.append(node)
        elif isinstance(node, nodes.Global | nodes.Nonlocal):
            self.outer_names.update(node.names)

    def binds(self, name: str) -> bool:
        return name in self.node.locals and name not in self.outer_names

    @cached_property
    def decorators(self) -> list[Node]:
        decorators = getattr(self.node, "decorators", None)
        return list(decorators.nodes) if decorators else []

    @cached_property
    def decorator_names(self) -> set[str]:
        return {last_name(uncalled(node)) for node in self.decorators}

    @cached_property
    def parameters(self) -> list[str]:
        """The names that can be given by position."""
        return [argument.name for argument in (*self.node.args.posonlyargs, *self.node.args.args)]

    @cached_property
    def receiver(self) -> str | None:
        """The name of a method's `self` or `cls`."""
        is_method = isinstance(self.node, nodes.FunctionDef) and isinstance(self.node.parent.frame(), nodes.ClassDef)
        if is_method and "staticmethod" not in self.decorator_names and self.parameters:
            return self.parameters[0]
        return None

    @cached_property
    def events(self) -> dict[str, list[Event]]:
        """By the first name of their path."""
        found = [event for node in self._writes for event in _write_events(node)]
        found += [event for call in self.calls for event in self._call_events(call)]
        by_name = defaultdict(list)
        for event in found:
            if event.path:
                by_name[event.path[0]].append(event)
        for event in found:
            if event.path and changes_in_place(event):
                for path in _aliased(event.path[0], by_name, set()):
                    by_name[path[0]].append(Event(Action.ALIAS, path, event.node))
        return dict(by_name)

    def tested(self, branch: Node) -> set[Path]:
        if branch not in self._tested:
            self._tested[branch] = variables(branch.test)
        return self._tested[branch]

    def reaches_into(self, path: Path) -> bool:
        """Whether anything here could change an attribute of the object at `path`."""
        return len(path) <= MAX_PATH and path in self._entered

    @cached_property
    def _entered(self) -> set[Path]:
        events = (event for events in self.events.values() for event in events)
        return {
            event.path[:size]
            for event in events
            for size in range(1, len(event.path) + (event.action is not Action.BIND))
        }

    def plan(self, path: Path) -> dict[Node, list[Event]]:
        """Each statement that can change `path`, with the events that are its own and not a nested statement's."""
        if path not in self._plans:
            plan: dict[Node, list[Event]] = {}
            for event in self.events.get(path[0], ()):
                if event.affects(path):
                    statements = [child for child, _ in ancestry(event.node) if child.is_statement]
                    for statement in statements:
                        plan.setdefault(statement, [])
                    plan[statements[0]].append(event)
            for events in plan.values():  # In `x = f(x)` the call comes first.
                events.sort(key=lambda event: event.action is Action.BIND)
            self._plans[path] = plan
        return self._plans[path]

    def changes_up_to(self, path: Path, statement: Node, inclusive: bool) -> list[Node]:
        """The statements of its block, up to `statement`, that can change `path`."""
        key = (path, statement, inclusive)
        if key not in self._changes:
            block, plan = block_of(statement), self.plan(path)
            self._changes[key] = [earlier for earlier in block[: block.index(statement) + inclusive] if earlier in plan]
        return self._changes[key]

    def _call_events(self, call: Node) -> list[Event]:
        events = []
        if isinstance(call.func, nodes.Attribute):
            target = call.func.expr
            if isinstance(target, nodes.Call) and last_name(target.func) == "super" and self.receiver:
                events.append(Event(Action.CALL, (self.receiver,), call))
            else:
                path, steps = access(target)
                events.append(Event(Action.CALL, path, call, steps))
        if last_name(call.func) not in _READ_ONLY and last_name(call.func) not in MUTATORS:
            for argument in (*call.args, *(keyword.value for keyword in call.keywords if keyword.arg)):
                path, steps = access(argument)
                events.append(Event(Action.PASS, path, argument, steps))
        return events


_WRITERS = (nodes.AssignName, nodes.AssignAttr, nodes.Import, nodes.ImportFrom, *DEFINITIONS)


def _write_events(node: Node) -> list[Event]:
    if isinstance(node, DEFINITIONS):
        return [Event(Action.BIND, (node.name,), node)]
    if isinstance(node, nodes.Import | nodes.ImportFrom):
        return [Event(Action.BIND, (alias or name.partition(".")[0],), node) for name, alias in node.names]
    if isinstance(node.parent, nodes.AnnAssign) and node.parent.value is None:
        return []
    is_inline = isinstance(node, nodes.AssignName) and isinstance(node.scope(), (*COMPREHENSIONS, nodes.Lambda))
    if is_inline and not isinstance(node.parent, nodes.NamedExpr):
        return []
    path, steps = access(node)
    return [Event(Action.STORE if steps else Action.BIND, path, node, steps)]


def changes_in_place(event: Event) -> bool:
    return event.action is Action.STORE or (event.action is Action.CALL and event.node.func.attrname in MUTATORS)


def _aliased(name: str, by_name: dict[str, list[Event]], seen: set[str]) -> list[Path]:
    """The variables that `name` may be a part of, as after `last = messages[-1]` or `for block in blocks`."""
    seen.add(name)
    paths = []
    for event in list(by_name.get(name, ())):
        if event.action is Action.BIND and event.path == (name,) and isinstance(event.node, nodes.AssignName):
            statement = event.node.statement()
            walks = isinstance(statement, nodes.For)
            origin = statement.iter if walks else getattr(statement, "value", None)
            while walks and isinstance(origin, nodes.Call) and last_name(origin.func) in _VIEWS:
                origin = origin.args[-1] if origin.args else getattr(origin.func, "expr", None)
            path, _ = access(origin)
            if path and path[0] not in seen:
                paths += [path, *_aliased(path[0], by_name, seen)]
    return paths

"""Who calls a function: directly, through a variable, a table or a factory, or by handing it to something else."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from astroid import nodes

from harnessdoc.analysis.edges import MAPS, Edge, Way, is_untyped, reaches
from harnessdoc.analysis.evaluator import Evaluator
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.references import References, mentions
from harnessdoc.analysis.source import scope_of, source_of
from harnessdoc.analysis.syntax import Node, is_called, last_name, owner, targets_of, walk, word_set
from harnessdoc.analysis.values import Class, Function, Module, Opaque, Value, leaves

APPLICATION = ("application", "eval", "example")
MAX_HOPS = 3
RESOLVING_STEPS = 600
_FORWARDERS = word_set(
    "partial to_thread submit run_in_executor run_sync run_in_threadpool add_task start_soon call_soon retry_call"
)
_PARSE_ARGUMENTS = {"command", "group", "option", "argument"}  # click fills the parameters in.
_NOT_USES = word_set("isinstance issubclass callable signature wraps print type id object getattr hasattr")
_CARRIERS = (nodes.Tuple, nodes.List, nodes.Dict, nodes.IfExp, nodes.BoolOp, nodes.Await, nodes.Subscript)
# Methods of everyday objects: on an unknown receiver, these say nothing about the project's own.
_EVERYDAY = word_set(
    "run get call send start execute invoke process apply update read write query request create stream chat complete "
    "generate predict parse format search load fetch post forward step main handle close open next encode"
)


class Resolver:
    """Evaluates in a function without looking at its callers."""

    def __init__(self, loader: Loader) -> None:
        self.evaluator = Evaluator(loader)

    def frame(self, node: Node) -> Frame:
        self.evaluator.renew_budget(RESOLVING_STEPS)
        return self.evaluator.open_frame(owner(node), None)

    def options(self, node: Node) -> list[Value]:
        return leaves(self.frame(node).eval(node))

    def functions(self, node: Node) -> list[Node]:
        return self.functions_in(node, self.frame(node))

    def functions_in(self, node: Node, frame: Frame) -> list[Node]:
        found = (option.node for option in leaves(frame.eval(node)) if type(option) is Function)
        return [function for function in found if isinstance(function, nodes.FunctionDef)]


class CallGraph:
    """Each answer depends on the project alone, and so is shared by everything that asks."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._remember = loader.project.remember
        self._references = References(loader)

    def application_callers(self, definition: Node) -> list[Edge]:
        return self._remember((definition, "callers"), lambda: self._callers(definition))

    def subclasses(self, cls: Node) -> list[Node]:
        return self._remember((cls, "subclasses"), lambda: self._subclasses(cls))

    def references(self, definition: Node, roles: Sequence[str] = APPLICATION) -> list[Node]:
        """Everything with the definition's name that could mean it."""
        holder = definition.parent.frame()
        if not isinstance(holder, nodes.ClassDef):
            return self._references.to_name(definition.name, holder, roles)
        family = [holder.name, *map(last_name, holder.bases), *(cls.name for cls in self.subclasses(holder))]
        found = self._references.to_attribute(definition.name, holder, filter(None, family), roles)
        return [node for node in found if isinstance(node, nodes.Attribute) or owner(node) is holder]

    def variable_references(self, target: Node, roles: Sequence[str] = APPLICATION) -> list[Node]:
        holder = owner(target)
        if isinstance(target, nodes.AssignName) and not isinstance(holder, nodes.ClassDef):
            return self._references.to_name(target.name, holder, roles)
        return mentions(source_of(target), last_name(target))

    def _subclasses(self, cls: Node) -> list[Node]:
        resolver = Resolver(self._loader)
        bases = (node for node in self.references(cls, APPLICATION) if _base_of(node))
        return [
            _base_of(node)
            for node in bases
            if any(_is_class(option, cls) for option in resolver.options(node)) and _base_of(node) is not cls
        ]

    def _callers(self, definition: Node) -> list[Edge]:
        resolver = Resolver(self._loader)
        if isinstance(definition, nodes.ClassDef):
            named = (*self.references(definition), *mentions(source_of(definition), "cls", definition))
            made = (edge for node in named for edge in self.uses(node, resolver) if edge.way is Way.CALLED)
            return [
                edge for edge in made if any(_is_class(option, definition) for option in resolver.options(edge.callee))
            ]
        edges = []
        for node, is_named in self._starting_points(definition):
            if is_named and not self.may_mean(node, definition, resolver):
                continue
            for edge in self.uses(node, resolver):
                frame = resolver.frame(edge.node)
                if any(reaches(option, definition, frame) for option in resolver.options(edge.callee)):
                    edges.append(edge)
                elif edge.callee is node and is_named and edge.way is not Way.HANDED:
                    is_distinctive = self._is_distinctive(definition)
                    if is_distinctive or last_name(getattr(node, "expr", None)) != "self":
                        edges.append(edge._replace(distinctive=is_distinctive))
        if scope_of(definition).decorator_names & _PARSE_ARGUMENTS:
            edges = [edge._replace(way=Way.HANDED) for edge in edges]
        return list(dict.fromkeys(edges))

    def _starting_points(self, function: Node) -> Iterator[tuple[Node, bool]]:
        cls = function.parent.frame()
        if isinstance(cls, nodes.ClassDef) and function.name in ("__init__", "__call__", "forward"):
            for family in (cls, *self.subclasses(cls)):
                for edge in self.application_callers(family):
                    yield edge.callee if function.name == "__init__" else edge.node, False
        if not function.name.startswith("__") or not function.name.endswith("__"):
            yield from ((node, True) for node in self.references(function))

    def may_mean(self, node: Node, definition: Node, resolver: Resolver) -> bool:
        if self._references.is_namesake(node, definition):
            return False
        frame = resolver.frame(node)
        is_method = isinstance(definition.parent.frame(), nodes.ClassDef)
        if isinstance(definition, nodes.ClassDef):
            return any(_is_class(option, definition) for option in resolver.options(node))
        may_hide = is_untyped if is_method else partial(_is_lazy_export, node=node, name=definition.name)
        return any(reaches(option, definition, frame) or may_hide(option) for option in resolver.options(node))

    def _is_distinctive(self, method: Node) -> bool:
        if method.name in _EVERYDAY:
            return False
        sources = filter(None, map(self._loader.source, self._loader.project.search("definition", method.name)))
        return sum(len(source.lines_holding(f"def {method.name}")) for source in sources) == 1

    def uses(self, node: Node, resolver: Resolver, hops: int = MAX_HOPS) -> Iterator[Edge]:
        """Where the callable that `node` gives may be called. The caller checks that it is this one."""
        while isinstance(node.parent, _CARRIERS) or _is_table_lookup(node):
            node = node.parent.parent if isinstance(node.parent, nodes.Attribute) else node.parent
        parent = node.parent.parent if isinstance(node.parent, nodes.Keyword) else node.parent
        if is_called(node):
            yield Edge(parent, node)
        elif isinstance(parent, nodes.Call):
            yield from self._passed(node, parent, resolver, hops)
        elif hops:
            for later in self._carried(parent):
                yield from self.uses(later, resolver, hops - 1)

    def _carried(self, statement: Node) -> list[Node]:
        """The expressions that give back what `statement` stores or returns."""
        if isinstance(statement, nodes.Return) and isinstance(owner(statement), nodes.FunctionDef):
            return [node.parent for node in self.references(owner(statement)) if is_called(node)]
        if not isinstance(statement, nodes.Assign | nodes.AnnAssign | nodes.For):
            return []
        targets = targets_of(statement)
        names = (node for node in walk(*targets) if isinstance(node, nodes.AssignName | nodes.AssignAttr))
        return [node for name in names for node in self.variable_references(name)]

    def _passed(self, node: Node, call: Node, resolver: Resolver, hops: int) -> Iterator[Edge]:
        name = last_name(call.func)
        if name in _NOT_USES:
            return
        if name == "partial" and hops and (later := list(self.uses(call, resolver, hops - 1))):
            yield from later
        elif name in MAPS:
            yield Edge(call, node, Way.MAPPED)
        elif isinstance(node.parent, nodes.Keyword) and node.parent.arg == "target":
            yield Edge(call, node, Way.PACKED)
        elif is_called(call):  # retry(f)(x)
            yield Edge(call.parent, node, inner_calls=inner_calls(node, call, resolver.functions))
        elif inner := inner_calls(node, call, resolver.functions):
            yield Edge(call, node, Way.FORWARDED, inner)
        else:
            sends = any(keyword.arg in (None, "model", "messages") for keyword in call.keywords)
            yield Edge(call, node, Way.FORWARDED if name in _FORWARDERS or sends else Way.HANDED)


def inner_calls(argument: Node, call: Node, functions: Callable[[Node], list[Node]]) -> tuple[Node, ...]:
    """Where the project function behind `call` calls what it gets as `argument`."""
    for helper in functions(call.func):
        scope = scope_of(helper)
        names = scope.parameters[1 if scope.receiver else 0 :]
        position = call.args.index(argument) if argument in call.args else len(names)
        name = names[position] if position < len(names) else getattr(argument.parent, "arg", None)
        if name:
            return calls_of_parameter(helper, name)
    return ()


def calls_of_parameter(function: Node, name: str) -> tuple[Node, ...]:
    found = mentions(source_of(function), name, function)
    return tuple(node.parent for node in found if isinstance(node, nodes.Name) and is_called(node))


def _is_lazy_export(value: Value, node: Node, name: str) -> bool:
    """What a package's `__getattr__` hands out looks like a missing name, or like the submodule of that name."""
    if type(value) is Module:
        return is_called(node)
    return type(value) is Opaque and value.node is None and value.path == f"?{name}"


def _is_table_lookup(node: Node) -> bool:
    return isinstance(node.parent, nodes.Attribute) and node.parent.attrname == "get" and is_called(node.parent)


def _is_class(value: Value, cls: Node) -> bool:
    return type(value) is Class and value.node is cls


def _base_of(node: Node) -> Node | None:
    """The class that has `node` among its bases."""
    parent = node.parent.parent if isinstance(node.parent, nodes.Subscript) else node.parent
    return parent if isinstance(parent, nodes.ClassDef) and parent.bases else None

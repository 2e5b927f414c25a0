"""Finds a test or eval that reaches a piece of code. It is generous: to say wrongly that none does is a false alarm."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from heapq import heappop, heappush

from astroid import nodes

from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.syntax import DEFINITIONS, Node, access, last_name, owner, walk, written_path
from harnessdoc.results import Place

GUARDING = ("test", "eval")
_PROPERTIES = {"property", "cached_property"}
_COMMAND_DRIVERS = ("invoke",)
_HTTP_DRIVERS = ("get", "post", "put", "patch", "delete", "websocket_connect")
_CASES_FILE = re.compile(r"""["']([^"'\n]+\.cases\.jsonl)["']""")


class Guards:
    def __init__(self, loader: Loader, graph: CallGraph) -> None:
        self._loader = loader
        self._graph = graph
        self._remember = loader.project.remember

    def reaching(self, node: Node) -> Place | None:
        if role_of(source_of(node).file) in GUARDING:
            return None
        seen: set[Node] = set()
        waiting: list[tuple[int, int, Node]] = []
        users = [node]
        while True:
            for holder in (holder for user in users for holder in self._holders(user) if holder not in seen):
                if guard := self._remember((holder, "guard"), partial(self._direct_guard, holder)):
                    return guard
                seen.add(holder)
                # A rare name leads to few files, so it is the quickest to follow.
                heappush(waiting, (len(self._naming(holder)), len(seen), holder))
            if not waiting:
                return None
            holder = heappop(waiting)[-1]
            users = self._remember((holder, "users"), partial(self._uses, holder, ("application", "example")))

    def _naming(self, holder: Node) -> tuple[str, ...]:
        return self._loader.project.search("word", holder.name)

    def _holders(self, node: Node) -> Iterator[Node]:
        """What must be named for `node` to run: its function, and for stored callables the variable."""
        holder = owner(node)
        if isinstance(holder, DEFINITIONS):
            yield holder
        if not isinstance(holder, nodes.FunctionDef):
            statement = node.statement()
            targets = getattr(statement, "targets", None) or filter(None, [getattr(statement, "target", None)])
            yield from (name for name in walk(*targets) if isinstance(name, nodes.AssignName))
            if isinstance(statement, nodes.Expr):  # graph.add_node("name", function)
                yield from _registry(statement.value)
            return
        for decorator in scope_of(holder).decorators:  # @agent.tool
            if "tool" in last_name(getattr(decorator, "func", decorator)):
                yield from _registry(decorator)
        outer = holder.parent.frame()
        if isinstance(outer, nodes.FunctionDef):
            yield from self._holders(holder)
        elif isinstance(outer, nodes.ClassDef) and self._is_called_implicitly(holder, outer):
            yield outer

    def _is_called_implicitly(self, method: Node, cls: Node) -> bool:
        extends_base = any(written_path(call.func) == f"super().{method.name}" for call in scope_of(method).calls)
        if extends_base or method.name.startswith("__") or method.name == "forward":
            return True
        # A method that nothing in the project names can only be called by a base class.
        return bool(cls.bases) and not self._loader.project.search("attribute", method.name)

    def _uses(self, holder: Node, roles: tuple[str, ...]) -> list[Node]:
        if not isinstance(holder, DEFINITIONS):
            return [node for node in self._graph.variable_references(holder, roles) if _has_role(node, roles)]
        resolver = Resolver(self._loader)
        is_property = isinstance(holder, nodes.FunctionDef) and scope_of(holder).decorator_names & _PROPERTIES
        found = (node for node in self._graph.references(holder, roles) if _has_role(node, roles))
        return [node for node in found if is_property or self._graph.may_mean(node, holder, resolver)]

    def _direct_guard(self, holder: Node) -> Place | None:
        if _is_inline_test(holder):
            return place_of(holder)
        is_named = any(role_of(file) in GUARDING for file in self._naming(holder))
        uses = (node for node in (self._uses(holder, GUARDING) if is_named else ()) if not _is_introspection(node))
        named = next((place_of(node) for node in uses if self._has_cases(source_of(node).file)), None)
        return named or (self._by_route(holder) if isinstance(holder, nodes.FunctionDef) else None)

    def _by_route(self, function: Node) -> Place | None:
        """Test clients and command runners name a handler by its path or its command name."""
        search = self._loader.project.search
        for spelling, drivers in _routes_to(function):
            driving = {file for word in drivers for file in search("attribute", word) if role_of(file) in GUARDING}
            for file in sorted(driving and driving.intersection(search("text", spelling))):
                if source := self._loader.source(file):
                    line = source.text.count("\n", 0, source.text.find(spelling)) + 1
                    near = next(iter(source.scope_at(line).calls), source.module)
                    return place_of(near)._replace(line=line, end_line=line)
        return None

    def _has_cases(self, file: str) -> bool:
        """A scaffolded guard proves nothing until its cases file has a case."""
        project = self._loader.project
        found = _CASES_FILE.search(project.read(file).decode(errors="replace"))
        if not found:
            return True
        cases = posixpath.normpath(posixpath.join(posixpath.dirname(file), found[1]))
        try:
            return project.exists(cases) and b"{" in project.read(cases)
        except Unreadable:
            return False


def _is_inline_test(holder: Node) -> bool:
    """A test in the file that it tests. Without an assertion, `test_connection` is a health check."""
    is_named_so = isinstance(holder, nodes.FunctionDef) and holder.name.startswith("test_")
    return is_named_so and any(isinstance(node, nodes.Assert) for node in walk(*scope_of(holder).node.body))


def _has_role(node: Node, roles: tuple[str, ...]) -> bool:
    return role_of(source_of(node).file) in roles


def _is_introspection(node: Node) -> bool:
    return last_name(node.parent).startswith("__")


def _routes_to(function: Node) -> Iterator[tuple[str, tuple[str, ...]]]:
    """How a test would spell the function's command or URL path, with the methods that would send it."""
    for decorator in (node for node in scope_of(function).decorators if isinstance(node, nodes.Call)):
        given = next((node.value for node in decorator.args[:1] if isinstance(getattr(node, "value", None), str)), None)
        if last_name(decorator.func) == "command":
            name = given or function.name.replace("_", "-")
            yield from ((f"{quote}{name}{quote}", _COMMAND_DRIVERS) for quote in "\"'")
        elif given and given.startswith("/"):
            path = re.split(r"[{<]", given)[0]
            # A bare "/" may stand behind any prefix.
            yield path if path != "/" else f".{last_name(decorator.func).replace('route', 'get')}(", _HTTP_DRIVERS


def _registry(call: Node) -> list[Node]:
    """The module-level variable whose method `call` is."""
    path, _ = access(getattr(call, "func", call))
    binders = source_of(call).module.locals.get(path[0], ()) if len(path) > 1 else ()
    return [binder for binder in binders if isinstance(binder, nodes.AssignName)]

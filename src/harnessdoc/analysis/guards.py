"""Finds a test or eval that reaches a piece of code. It is generous: to say wrongly that none does is a false alarm."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from heapq import heappop, heappush

from astroid import nodes

from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.handlers import Route, routes_at, routes_to
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.scope import changes_in_place
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.syntax import DEFINITIONS, Node, access, last_name, owner, uncalled, walk, written_path
from harnessdoc.results import Place

GUARDING = ("test", "eval")
_PROPERTIES = {"property", "cached_property"}
_IN_HEADERS = ("Depends(%s", "=%s", "] = %s", "Callable = %s")
_VIEWS = ("View", "ViewSet", "Resource")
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
            if guard := self._by_route(route for user in users for route in routes_at(user)):
                return guard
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
            name = last_name(uncalled(decorator))
            # An application with one command runs it unnamed.
            if "tool" in name or (name == "command" and source_of(holder).text.count(".command(") == 1):
                yield from _registry(decorator)
            elif "regist" in written_path(decorator).lower():
                yield from self._remember((decorator, "tables"), partial(self._tables, decorator, holder))
        outer = holder.parent.frame()
        if isinstance(outer, nodes.FunctionDef):
            yield from self._holders(holder)
        elif isinstance(outer, nodes.ClassDef) and self._is_called_implicitly(holder, outer):
            yield outer

    def _tables(self, decorator: Node, function: Node) -> list[Node]:
        """Where a registering decorator keeps the function: in its own object, or in a variable of its module."""
        resolver = Resolver(self._loader)
        makers = resolver.functions_in(uncalled(decorator), resolver.frame(function))
        scopes = [scope_of(node) for maker in makers for node in (maker, *scope_of(maker).definitions)]
        binders = (
            binder
            for scope in scopes
            for name, events in scope.events.items()
            if any(map(changes_in_place, events))
            for binder in source_of(scope.node).module.locals.get(name, ())
        )
        classes = [scope.node.parent.frame() for scope in scopes if scope.receiver]
        return classes + [binder for binder in binders if isinstance(binder, nodes.AssignName)]

    def _is_called_implicitly(self, method: Node, cls: Node) -> bool:
        extends_base = any(written_path(call.func) == f"super().{method.name}" for call in scope_of(method).calls)
        if extends_base or method.name.startswith("__") or method.name == "forward":
            return True
        if any(last_name(base).endswith(_VIEWS) for base in cls.bases):
            return True
        # A method that nothing in the project names can only be called by a base class, or by a name that is computed.
        return (bool(cls.bases) or "getattr(self," in source_of(cls).text) and not self._loader.project.search(
            "attribute", method.name
        )

    def _uses(self, holder: Node, roles: tuple[str, ...]) -> list[Node]:
        if not isinstance(holder, DEFINITIONS):
            return [node for node in self._graph.variable_references(holder, roles) if _has_role(node, roles)]
        resolver = Resolver(self._loader)
        is_property = isinstance(holder, nodes.FunctionDef) and scope_of(holder).decorator_names & _PROPERTIES
        found = (node for node in self._graph.references(holder, roles) if _has_role(node, roles))
        uses = [node for node in found if is_property or self._graph.may_mean(node, holder, resolver)]
        return uses or list(self._in_headers(holder, roles) if isinstance(owner(holder), nodes.Module) else ())

    def _direct_guard(self, holder: Node) -> Place | None:
        if _is_inline_test(holder):
            return place_of(holder)
        is_named = any(role_of(file) in GUARDING for file in self._naming(holder))
        uses = (node for node in (self._uses(holder, GUARDING) if is_named else ()) if not _is_introspection(node))
        named = next((place_of(node) for node in uses if self._has_cases(source_of(node).file)), None)
        if named or not isinstance(holder, nodes.FunctionDef):
            return named
        return self._by_route(routes_to(holder))

    def _in_headers(self, function: Node, roles: tuple[str, ...]) -> Iterator[Node]:
        """As in `Depends(function)`, `ask=function` and `parametrize`. No scope indexes a function's header."""
        search, name = self._loader.project.search, function.name
        files = {file for form in _IN_HEADERS for file in search("text", form % name) if role_of(file) in roles}
        if "test" in roles:
            files.update(set(self._naming(function)).intersection(search("word", "parametrize")))
        for source in filter(None, map(self._loader.source, sorted(files))):
            for scope in source.scopes_with(name):
                header = walk(scope.node.args, *scope.decorators) if isinstance(scope.node, nodes.FunctionDef) else ()
                yield from (
                    node
                    for node in header
                    if isinstance(node, nodes.Name | nodes.Attribute) and last_name(node) == name
                )

    def _place_in(self, file: str, spelling: str) -> Place | None:
        if (source := self._loader.source(file)) is None:
            return None
        line = source.text.count("\n", 0, source.text.find(spelling)) + 1
        near = next(iter(source.scope_at(line).calls), source.module)
        return place_of(near)._replace(line=line, end_line=line)

    def _by_route(self, routes: Iterable[Route]) -> Place | None:
        """Test clients and command runners name a handler by its path or its command name."""
        search = self._loader.project.search
        for spelling, drivers in routes:
            driving = {file for use, word in drivers for file in search(use, word) if role_of(file) in GUARDING}
            for file in sorted(driving and driving.intersection(search("text", spelling))):
                if place := self._place_in(file, spelling):
                    return place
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


def _registry(call: Node) -> list[Node]:
    """The module-level variable whose method `call` is."""
    path, _ = access(uncalled(call))
    binders = source_of(call).module.locals.get(path[0], ()) if len(path) > 1 else ()
    return [binder for binder in binders if isinstance(binder, nodes.AssignName)]

"""Finds a test or eval that reaches a piece of code. It is generous: to say wrongly that none does is a false alarm."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from heapq import heappop, heappush
from pathlib import PurePosixPath

from astroid import nodes

from harnessdoc.analysis.callers import RESOLVING_STEPS, CallGraph, Resolver
from harnessdoc.analysis.edges import Way, is_untyped
from harnessdoc.analysis.handlers import Route, commands_of, routes_at, routes_to
from harnessdoc.analysis.listing import module_name, role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.references import extends_base, mentions
from harnessdoc.analysis.registries import PROPERTIES, Registries
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.syntax import (
    DEFINITIONS,
    Node,
    is_called,
    last_name,
    owner,
    targets_of,
    walk,
)
from harnessdoc.analysis.values import Opaque, Value
from harnessdoc.results import Place

GUARDING = ("test", "eval")
_IN_HEADERS = ("Depends(%s", "=%s", "] = %s", "Callable = %s")
_RUN_BY_CALL = {"run", "_run", "call", "_call", "invoke", "execute"}
_MODULE_LOADERS = ("module_from_spec", "load_module", "import_module", "importorskip")
_PATH_ENDS = ("{part}.py{quote}", "{quote}{part}{quote}", "/{part}{quote}", ".{part}{quote}")
_VIEWS = ("View", "ViewSet", "Resource")
_CASES_FILE = re.compile(r"""["']([^"'\n]+\.cases\.jsonl)["']""")


class Guards:
    def __init__(self, loader: Loader, graph: CallGraph) -> None:
        self._loader = loader
        self._graph = graph
        self._remember = loader.project.remember
        self._registries = Registries(loader)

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
            stored = walk(*targets_of(statement))
            yield from (name for name in stored if isinstance(name, nodes.AssignName))
            for entry in (name for name in stored if isinstance(name, nodes.Subscript)):
                yield from self._registries.behind(entry)
            if isinstance(statement, nodes.Expr):  # graph.add_node("name", function)
                yield from self._registries.filled_by(statement, node)
            return
        yield from self._registries.holding(holder)
        outer = holder.parent.frame()
        if isinstance(outer, nodes.FunctionDef):
            yield from self._holders(holder)
        elif isinstance(outer, nodes.ClassDef) and self._is_called_implicitly(holder, outer):
            yield outer
            yield from self._registries.holding(outer)

    def _is_called_implicitly(self, method: Node, cls: Node) -> bool:
        if extends_base(method) or method.name.startswith("__") or method.name == "forward":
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
        is_property = isinstance(holder, nodes.FunctionDef) and scope_of(holder).decorator_names & PROPERTIES
        found = (node for node in self._graph.references(holder, roles) if _has_role(node, roles))
        uses = [node for node in found if is_property or self._graph.may_mean(node, holder, resolver)]
        if not isinstance(owner(holder), nodes.Module):
            return [*uses, *self._calls_of_instances(holder, roles, resolver)]
        by_text = self._on_loaded_modules(holder, resolver) if "test" in roles else self._in_import_paths(holder, roles)
        return [*(uses or self._in_headers(holder, roles)), *by_text]

    def _calls_of_instances(self, method: Node, roles: tuple[str, ...], resolver: Resolver) -> Iterator[Node]:
        """As in `Model()(text)`, where a library's base class passes the call on to `run`."""
        family = [owner(method)] if method.name in _RUN_BY_CALL and isinstance(owner(method), nodes.ClassDef) else []
        for cls in family:
            family += [subclass for subclass in self._graph.subclasses(cls) if subclass not in family]
            resolver.evaluator.renew_budget(RESOLVING_STEPS)
            if resolver.evaluator.objects.outside_bases(resolver.evaluator.entries.class_of(cls)):
                made = (name.parent for name in self._graph.references(cls, roles) if is_called(name))
                edges = (edge for call in made if _has_role(call, roles) for edge in self._graph.uses(call, resolver))
                yield from (edge.node for edge in edges if edge.way is Way.CALLED)

    def _direct_guard(self, holder: Node) -> Place | None:
        if _is_inline_test(holder):
            return place_of(holder)
        is_renamed = bool(self._loader.project.search("renamed", holder.name))
        is_unspelled = is_renamed or holder.name in _RUN_BY_CALL
        is_named = is_unspelled or any(role_of(file) in GUARDING for file in self._naming(holder))
        uses = (node for node in (self._uses(holder, GUARDING) if is_named else ()) if not _is_introspection(node))
        if named := next((place_of(node) for node in uses if self._has_cases(source_of(node).file)), None):
            return named
        commands = self._remember("commands", partial(commands_of, self._loader.project))
        installed = commands.get((module_name(source_of(holder).file), holder.name), ())
        own = routes_to(holder) if isinstance(holder, nodes.FunctionDef) else ()
        return self._by_route((*own, *installed))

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

    def _in_import_paths(self, definition: Node, roles: tuple[str, ...]) -> Iterator[Node]:
        """As in a table of "package.module:function". In a test, such a string names what is mocked."""
        if len(self._naming(definition)) < 2:
            return
        module = module_name(source_of(definition).file)
        endings = tuple(f"{module}{mark}{definition.name}" for mark in ".:")
        spellings = (ending + quote for ending in endings for quote in "\"'")
        files = {file for spelling in spellings for file in self._loader.project.search("text", spelling)}
        for source in filter(None, (self._loader.source(file) for file in sorted(files) if role_of(file) in roles)):
            for scope in source.scopes_with(definition.name):
                texts = (node for node in walk(*scope.node.body) if isinstance(node, nodes.Const))
                yield from (node for node in texts if str(node.value).endswith(endings))

    def _on_loaded_modules(self, definition: Node, resolver: Resolver) -> Iterator[Node]:
        """As in `script = load("tools/script.py")`, then `script.function()`. The test must spell part of the path."""
        search = self._loader.project.search
        files = [file for file in search("attribute", definition.name) if role_of(file) in GUARDING]
        if not files or not any(role_of(file) in GUARDING for word in _MODULE_LOADERS for file in search("word", word)):
            return
        is_unique = len(search("function", definition.name)) == 1  # Then a plain folder's name is enough.
        path = PurePosixPath(source_of(definition).file)
        folders = (folder for folder in path.parents[:-1][:2] if is_unique)
        parts = [path.stem, *(each.name for each in folders if not self._loader.project.exists(f"{each}/__init__.py"))]
        # Searches come first, so that a test which spells no such path is neither built nor depended on.
        spelled = {
            file
            for part in parts
            for form in _PATH_ENDS
            for quote in "\"'"
            for file in search("text", form.format(part=part, quote=quote))
        }
        for source in filter(None, (self._loader.source(file) for file in files if file in spelled)):
            for node in mentions(source, definition.name):
                is_on_variable = is_called(node) and isinstance(getattr(node, "expr", None), nodes.Name)
                if is_on_variable and any(map(_may_be_loaded, resolver.options(node.expr))):
                    yield node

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


def _may_be_loaded(value: Value) -> bool:
    return is_untyped(value) or (type(value) is Opaque and value.name in _MODULE_LOADERS)


def _has_role(node: Node, roles: tuple[str, ...]) -> bool:
    return role_of(source_of(node).file) in roles


def _is_introspection(node: Node) -> bool:
    return last_name(node.parent).startswith("__")

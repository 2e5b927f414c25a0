"""Finds a test or eval that reaches a piece of code. It is generous: to say wrongly that none does is a false alarm."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator

from astroid import nodes

from harnessdoc.analysis.callers import CallGraph, Resolver
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.source import place_of, scope_of, source_of
from harnessdoc.analysis.syntax import DEFINITIONS, Node, access, last_name, owner, walk
from harnessdoc.results import Place

GUARDING = ("test", "eval")
_CASES_FILE = re.compile(r"""["']([^"'\n]+\.cases\.jsonl)["']""")


class Guards:
    def __init__(self, loader: Loader, graph: CallGraph) -> None:
        self._loader = loader
        self._graph = graph
        self._remember = loader.project.remember

    def reaching(self, node: Node) -> Place | None:
        if role_of(source_of(node).file) in GUARDING:
            return None
        waiting = deque(self._holders(node))
        seen = set(waiting)
        while waiting:
            holder = waiting.popleft()
            if guard := self._remember((holder, "guard"), lambda: self._direct_guard(holder)):  # noqa: B023
                return guard
            for user in self._remember((holder, "users"), lambda: self._uses(holder, ("application",))):  # noqa: B023
                new = [outer for outer in self._holders(user) if outer not in seen]
                seen.update(new)
                waiting += new
        return None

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
        is_implicit = holder.name.startswith("__") or holder.name == "forward" or isinstance(outer, nodes.FunctionDef)
        if is_implicit or (isinstance(outer, nodes.ClassDef) and self._is_framework_hook(holder, outer)):
            yield from (
                self._holders(holder)
                if isinstance(outer, nodes.FunctionDef)
                else [outer] * isinstance(outer, nodes.ClassDef)
            )

    def _is_framework_hook(self, method: Node, cls: Node) -> bool:
        """A method that nothing in the project names can only be called by a base class."""
        return bool(cls.bases) and not self._loader.project.search("attribute", method.name)

    def _uses(self, holder: Node, roles: tuple[str, ...]) -> list[Node]:
        if not isinstance(holder, DEFINITIONS):
            return self._graph.variable_references(holder, roles)
        resolver = Resolver(self._loader)
        is_property = isinstance(holder, nodes.FunctionDef) and scope_of(holder).decorator_names & {
            "property",
            "cached_property",
        }
        found = self._graph.references(holder, roles)
        return [
            node
            for node in found
            if role_of(source_of(node).file) in roles and (is_property or self._graph.may_mean(node, holder, resolver))
        ]

    def _direct_guard(self, holder: Node) -> Place | None:
        uses = (
            node
            for node in self._uses(holder, GUARDING)
            if role_of(source_of(node).file) in GUARDING and not last_name(node.parent).startswith("__")
        )
        named = next((place_of(node) for node in uses if self._has_cases(source_of(node).file)), None)
        return named or (self._by_route(holder) if isinstance(holder, nodes.FunctionDef) else None)

    def _by_route(self, function: Node) -> Place | None:
        """Test clients and command runners name a handler by its path or its command name."""
        for decorator in (node for node in scope_of(function).decorators if isinstance(node, nodes.Call)):
            given = next(
                (node.value for node in decorator.args[:1] if isinstance(getattr(node, "value", None), str)), None
            )
            if last_name(decorator.func) == "command":
                needle = f'"{given or function.name.replace("_", "-")}"'
            elif given and given.startswith("/"):
                needle = re.split(r"[{<]", given)[0]
            else:
                continue
            for spelling in dict.fromkeys([needle, needle.replace('"', "'")]):
                for file in self._loader.project.search("text", spelling):
                    if role_of(file) in GUARDING and (source := self._loader.source(file)):
                        line = source.text.count("\n", 0, source.text.find(spelling)) + 1
                        return place_of(next(iter(source.scope_at(line).calls), source.module))._replace(
                            line=line, end_line=line
                        )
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


def _registry(call: Node) -> list[Node]:
    """The module-level variable whose method `call` is."""
    path, _ = access(getattr(call, "func", call))
    binders = source_of(call).module.locals.get(path[0], ()) if len(path) > 1 else ()
    return [binder for binder in binders if isinstance(binder, nodes.AssignName)]

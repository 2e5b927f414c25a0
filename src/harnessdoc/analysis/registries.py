"""The tables and objects that keep a function, so that code can run it without naming it."""

from collections.abc import Iterator
from functools import partial

from astroid import nodes

from harnessdoc.analysis.callers import MAX_HOPS, Resolver
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.scope import Event, changes_in_place
from harnessdoc.analysis.source import scope_of, source_of, with_nested
from harnessdoc.analysis.syntax import (
    Node,
    Path,
    access,
    last_name,
    uncalled,
    variables,
    written_path,
)

PROPERTIES = {"property", "cached_property"}
_NEVER_REGISTER = {*PROPERTIES, "staticmethod", "classmethod", "abstractmethod", "override", "dataclass", "wraps"}


class Registries:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._remember = loader.project.remember

    def holding(self, definition: Node) -> Iterator[Node]:
        """What its decorators hand it to."""
        for decorator in scope_of(definition).decorators:  # @agent.tool
            name = last_name(uncalled(decorator))
            # An application with one command runs it unnamed.
            if "tool" in name or (name == "command" and source_of(definition).text.count(".command(") == 1):
                yield from self.behind(decorator)
            if name not in _NEVER_REGISTER:
                yield from self._remember((decorator, "tables"), partial(self._tables, decorator, definition))

    def filled_by(self, statement: Node, near: Node) -> Iterator[Node]:
        yield from self.behind(statement.value)
        yield from self._remember((statement, "tables"), partial(self._tables, statement.value, near))

    def _tables(self, registrar: Node, near: Node) -> list[Node]:
        """Where a decorator or function keeps what it is given: in its own object, or in a variable of its module."""
        resolver = Resolver(self._loader)
        makers = resolver.functions_in(uncalled(registrar), resolver.frame(near))
        scopes = with_nested(map(scope_of, makers))
        scopes = [scope for scope in scopes if isinstance(scope.node, nodes.FunctionDef)]
        given = {(name,) for scope in scopes for name in (*scope.parameters, scope.node.name)}
        says_so = "regist" in written_path(registrar).lower()
        tables = [scope.node.parent.frame() for scope in scopes if scope.receiver and says_so]
        for scope in scopes:
            for name, events in scope.events.items():
                if any(changes_in_place(event) and (says_so or _stored_by(event) & given) for event in events):
                    tables += [scope.node.parent.frame()] if name == scope.receiver else self._bound(name, scope.node)
        return tables

    def behind(self, use: Node) -> list[Node]:
        """The module-level variable whose method or entry `use` is."""
        path, steps = access(uncalled(use))
        return self._bound(path[0], use) if steps or len(path) > 1 else []

    def _bound(self, name: str, near: Node, hops: int = MAX_HOPS) -> list[Node]:
        """The assignments behind a module's variable, which it may have imported."""
        binders = source_of(near).module.locals.get(name, ())
        found = [binder for binder in binders if isinstance(binder, nodes.AssignName)]
        for binder in (binder for binder in binders if hops and isinstance(binder, nodes.ImportFrom)):
            if (file := self._loader.imported_file(binder)) and (origin := self._loader.source(file)):
                original = next(original for original, alias in binder.names if (alias or original) == name)
                found += self._bound(original, origin.module, hops - 1)
        return found


def _stored_by(change: Event) -> set[Path]:
    """The variables that it puts in a container as they are, and not as the argument of a call."""
    values = (
        change.node.args
        if isinstance(change.node, nodes.Call)
        else [getattr(change.node.statement(), "value", change.node)]
    )
    return variables(*(value for value in values if not _calls_function(value)))


def _calls_function(value: Node) -> bool:
    return isinstance(value, nodes.Call) and not last_name(value.func)[:1].isupper()

"""What import statements bind, and what a module's names hold."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from astroid import nodes

from harnessdoc.analysis.choices import any_of, each
from harnessdoc.analysis.files import ROOT
from harnessdoc.analysis.flow import variable
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.source import Source, source_of
from harnessdoc.analysis.syntax import Node
from harnessdoc.analysis.values import (
    ABSENT,
    LOST,
    NONE,
    FilePath,
    Map,
    Module,
    Opaque,
    Seq,
    Splice,
    Value,
    leaves,
    literal,
    settle,
)

if TYPE_CHECKING:
    from harnessdoc.analysis.evaluator import Evaluator

_CHANGED_IN_PLACE = re.compile(
    r"^[ \t]+(\w+)(?:\[[^]\n]*\])*(?:\.(?:append|extend|insert|update|add|setdefault)\(|\[[^]\n]*\] *= )", re.M
)
_SETTINGS_FILE = re.compile(r"(?:^|/)settings(?:/\w+)?\.py$")


class Imports:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._loader = evaluator.loader
        self._external: dict[str, Opaque] = {}
        self._globals: dict[tuple[Node, str], Value] = {}

    def external(self, dotted: str) -> Opaque:
        package, _, name = dotted.rpartition(".")
        if package:
            return self.external(package).child(f".{name}")
        return self._external.setdefault(name, Opaque(name))

    def bound_by(self, statement: Node, name: str) -> Value:
        if isinstance(statement, nodes.ImportFrom):
            original = next(original for original, alias in statement.names if (alias or original) == name)
            return self._evaluator.attribute(self._origin(statement), original)
        dotted, alias = next(pair for pair in statement.names if (pair[1] or pair[0].partition(".")[0]) == name)
        stem = self._loader.locate(dotted, source_of(statement).file)
        if stem is None:
            return self.external(dotted if alias else name)
        return Module(stem if alias else stem.rsplit("/", dotted.count("."))[0])

    def _origin(self, statement: Node) -> Value:
        file, name = source_of(statement).file, statement.modname
        stem = self._loader.locate(name, file, statement.level or 0)
        for original, _ in statement.names if stem is None else ():  # A folder with no __init__.py.
            if inner := self._loader.locate(f"{name}.{original}", file):
                return Module(posixpath.dirname(inner))
        return self.external(name) if stem is None else Module(stem)

    def member(self, module: Module, name: str) -> Value:
        submodule = posixpath.normpath(f"{module.stem}/{name}")
        file = self._loader.file_of(module.stem)
        if file and (source := self._loader.source(file)):
            value = self.global_value(source, name)
            if value is not ABSENT and value is not LOST:
                return value
        if self._loader.file_of(submodule) or not file:
            return Module(submodule)
        # With its own folder on `sys.path`, `app` is app/app.py.
        inner = f"{module.stem}/{posixpath.basename(module.stem)}"
        is_shadowed = self._loader.file_of(inner) in self._loader.project.search("word", name)
        return self.member(Module(inner), name) if is_shadowed else Opaque(f"?{name}")

    def global_value(self, source: Source, name: str) -> Value:
        """What a function sees: the value after import, and after whatever other functions do to it."""
        return settle(self._globals, (source.module, name), lambda: self._global_value(source, name))

    def _global_value(self, source: Source, name: str) -> Value:
        imported = self._overridden(source, name)
        if imported is ABSENT:
            imported = variable(self._evaluator.open_frame(source.module), (name,)).at_exit()
        return self._evaluator.objects.aged(self._later(source, name, imported))

    def _overridden(self, source: Source, name: str) -> Value:
        """What a later `from local_settings import *` puts in a constant's place."""
        stars, binders = source.module.locals.get("*"), source.module.locals.get(name)
        if not stars or not binders or not name.isupper():
            return ABSENT
        last = max(binder.lineno for binder in binders)
        return self._starred([star for star in stars if star.lineno > last], name)

    def _later(self, source: Source, name: str, imported: Value) -> Value:
        if any(type(option) in (Seq, Map) for option in leaves(imported)) and name in self._changed_in_place(source):
            imported = each(imported, _left_open)
        declared = any(name in line for line in source.lines_holding("global"))
        declaring = source.scopes_with("global") if declared else []
        setters = [scope for scope in declaring if name in scope.outer_names and scope.plan((name,))]
        if not setters and imported is NONE:  # It is there for other modules to set.
            return any_of([NONE, Opaque(f"?{name}")])
        if not setters:
            return imported
        self._globals[source.module, name] = imported
        later = [variable(self._evaluator.open_frame(scope.node), (name,)).at_exit() for scope in setters]
        return any_of(
            [option for value in (imported, *later) for option in leaves(value) if option not in (NONE, ABSENT)]
            or [LOST]
        )

    def _changed_in_place(self, source: Source) -> set[str]:
        return self._loader.project.remember((source, "changed"), lambda: set(_CHANGED_IN_PLACE.findall(source.text)))

    def unbound(self, name: str, frame: Frame) -> Value:
        """A name that the module's own statements have not set."""
        source = source_of(frame.scope.node)
        if name == "__file__":
            return FilePath(f"{ROOT}/{source.file}")
        if name in ("__package__", "__name__"):  # Both serve as anchors for importlib.resources.
            return Module(posixpath.dirname(source.file) or ".")
        return self._starred(source.module.locals.get("*", ()), name)

    def _starred(self, statements: Sequence[Node], name: str) -> Value:
        for statement in reversed(statements):
            origin = self._origin(statement)
            file = self._loader.file_of(origin.stem) if type(origin) is Module else None
            other = self._loader.source(file) if file else None
            if other and (value := self.global_value(other, name)) not in (ABSENT, LOST) and self._exports(other, name):
                return value
        return ABSENT

    def _exports(self, source: Source, name: str) -> bool:
        listed = self.global_value(source, "__all__") if "__all__" in source.module.locals else None
        names = list(map(literal, listed.items)) if type(listed) is Seq else [None]
        return name in names or None in names

    def django_setting(self, name: str) -> Value | None:
        """Where only one settings module names it."""
        naming = self._loader.project.search("word", name) if name.isupper() else ()
        files = [file for file in naming if _SETTINGS_FILE.search(file) and role_of(file) != "test"]
        source = self._loader.source(files[0]) if len(files) == 1 else None
        return self.global_value(source, name) if source and name in source.module.locals else None


def _left_open(value: Value) -> Value:
    if type(value) is Seq:
        return Seq([*value.items, Splice(Opaque("?added"))], value.is_set)
    return Map(value.entries, Opaque("?added")) if type(value) is Map else value

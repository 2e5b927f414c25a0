"""Where a definition may be named. Text searches pick the few files that are worth building."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from astroid import nodes

from harnessdoc.analysis.listing import module_name, role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.source import Source, scope_of, source_of
from harnessdoc.analysis.syntax import Node, owner, written_path

# Past this many files a method's name says little, and a file must also name the class or its module.
COMMON_NAME_FILES = 12
_ALIAS = re.compile(r"\b(\w+) as (\w+)")


def mentions(source: Source, name: str, within: Node = None) -> list[Node]:
    """The names and attributes spelled `name`, or as an import renames it."""
    return [
        node
        for spelling in sorted({name, *_aliases(source, name)})
        for scope in source.scopes_with(spelling, within)
        for node in scope.references.get(spelling, ())
    ]


def extends_base(method: Node) -> bool:
    return any(written_path(call.func) == f"super().{method.name}" for call in scope_of(method).calls)


def _aliases(source: Source, name: str) -> set[str]:
    lines = source.lines_holding(f"{name} as")
    return {alias for line in lines for original, alias in _ALIAS.findall(line) if original == name}


class References:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._search = loader.project.search

    def to_name(self, name: str, holder: Node, roles: Sequence[str]) -> list[Node]:
        """Mentions of a function, class or variable that the module or function `holder` binds."""
        source = source_of(holder)
        if not isinstance(holder, nodes.Module):
            return [node for node in mentions(source, name, holder) if isinstance(node, nodes.Name)]
        found: list[Node] = []
        exports = [(name, source.file)]
        for spelling, home in exports:
            files = self._reached_by(spelling, home)
            found += self._in_files(files, spelling, roles)
            exports += [export for export in self._renamed_in(files, spelling) if export not in exports]
        return list(dict.fromkeys(found))

    def _renamed_in(self, files: set[str], name: str) -> Iterator[tuple[str, str]]:
        """Each (g, file) where the file passes `name` on with `from .module import name as g`."""
        renaming = files.intersection(self._search("renamed", name)) if len(files) > 1 else ()
        for source in filter(None, map(self._loader.source, sorted(renaming))):
            for alias in sorted(_aliases(source, name) - {name}):
                if any(isinstance(binder, nodes.ImportFrom) for binder in source.module.locals.get(alias, ())):
                    yield alias, source.file

    def _reached_by(self, name: str, home: str) -> set[str]:
        """`home`, and the files that may get `name` from it."""
        importers = set(self._search("import", name))
        files, exporters = {home}, {home}
        while exporters:  # A module that imports the name passes it on.
            reaching = {file for exporter in exporters for file in self._importing(exporter, name, importers)}
            exporters = (reaching & importers | {file for file in reaching if file.endswith("__init__.py")}) - files
            exporters.difference_update(self._search("function", name) if exporters else ())
            files |= reaching
        return files

    def _importing(self, exporter: str, name: str, importers: set[str]) -> set[str]:
        """The files that may get `name` from this module."""
        module = module_name(exporter)
        near = set(self._search("module", module))
        if exporter.endswith("__init__.py"):  # `from . import name` does not spell the package.
            near.update(file for file in importers if file.startswith(exporter.removesuffix("__init__.py")))
        near = self._without_strangers(near.intersection(self._search("word", name)), exporter, name)
        others = near - importers
        if not others:
            return near & importers
        by_star = others.intersection(self._search("text", "import *"))
        dotted = others.intersection(self._search("attribute", name))
        by_module = dotted and dotted & {
            *self._search("attribute", f"{module}.{name}"),
            *self._search("renamed", module),
        }
        return near & importers | by_star | by_module

    def _without_strangers(self, files: set[str], exporter: str, name: str) -> set[str]:
        """Where several modules define `name`, leaves out the files that cannot import this one's package."""
        package, above = "", posixpath.dirname(exporter)
        while above and self._loader.project.exists(f"{above}/__init__.py"):
            package, above = above, posixpath.dirname(above)
        outside = {file for file in files if not file.startswith(f"{package}/")}
        if not package or not outside or len(self._search("function", name)) < 2:
            return files
        top = posixpath.basename(package)
        naming = outside.intersection(self._search("module", top))
        shadowed = {file for file in naming if self._loader.locate(top, file) not in (package, None)}
        if shadowed and above:  # The folder above may be a namespace package.
            shadowed.difference_update(self._search("module", posixpath.basename(above)))
        return files - outside | naming - shadowed

    def is_namesake(self, node: Node, definition: Node) -> bool:
        """Whether `node` is imported from a module with a function of its own by that name. That is not opened."""
        holders = (owner(node), source_of(node).module) if isinstance(node, nodes.Name) else ()
        binders = next((holder.locals[node.name] for holder in holders if node.name in holder.locals), ())
        origins = {self._imported_from(binder, node.name, definition.name) for binder in binders}
        if not origins or origins & {None, source_of(definition).file}:
            return False
        return origins.issubset(self._search("function", definition.name))

    def _imported_from(self, binder: Node, spelling: str, name: str) -> str | None:
        if (
            not isinstance(binder, nodes.ImportFrom)
            or (name, None if spelling == name else spelling) not in binder.names
        ):
            return None
        return self._loader.imported_file(binder)

    def to_attribute(self, name: str, cls: Node, family: Iterable[str], roles: Sequence[str]) -> list[Node]:
        home = source_of(cls).file
        files = set(self._search("attribute", name))
        if len(files) > COMMON_NAME_FILES:
            files &= {
                *self._search("module", module_name(home)),
                *(file for word in family for file in self._search("word", word)),
            }
        return self._in_files({home, *files}, name, roles)

    def _in_files(self, files: set[str], name: str, roles: Sequence[str]) -> list[Node]:
        sources = (self._loader.source(file) for file in sorted(files) if role_of(file) in roles)
        return [node for source in sources if source for node in mentions(source, name)]

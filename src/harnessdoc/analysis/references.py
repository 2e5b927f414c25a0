"""Where a definition may be named. Text searches pick the few files that are worth building."""

import re
from collections.abc import Iterable, Sequence

from astroid import nodes

from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.loader import Loader
from harnessdoc.analysis.source import Source, source_of
from harnessdoc.analysis.syntax import Node

# Past this many files a method's name says little, and a file must also name the class or its module.
COMMON_NAME_FILES = 12
_ALIAS = re.compile(r"\b(\w+) as (\w+)")


def mentions(source: Source, name: str, within: Node = None) -> list[Node]:
    """The names and attributes spelled `name`, or as an import renames it."""
    aliases = {
        alias
        for line in source.lines_holding(f"{name} as")
        for original, alias in _ALIAS.findall(line)
        if original == name
    }
    return [
        node
        for spelling in sorted({name, *aliases})
        for scope in source.scopes_with(spelling, within)
        for node in scope.references.get(spelling, ())
    ]


class References:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._search = loader.project.search

    def to_name(self, name: str, holder: Node, roles: Sequence[str]) -> list[Node]:
        """Mentions of a function, class or variable that the module or function `holder` binds."""
        source = source_of(holder)
        if not isinstance(holder, nodes.Module):
            return [node for node in mentions(source, name, holder) if isinstance(node, nodes.Name)]
        packages = source.file.removesuffix(".py").removesuffix("/__init__").split("/")[-2:]
        importing = {file for package in packages for file in self._search("import", package)}
        by_attribute = importing.intersection(self._search("attribute", name))
        by_star = importing.intersection(self._search("text", "import *"), self._search("word", name))
        by_import = self._search("import", name)
        if len(by_import) > COMMON_NAME_FILES:
            folder = source.file.rpartition("/")[0]
            by_import = tuple(file for file in by_import if file in importing or file.startswith(folder))
        return self._in_files({source.file, *by_import, *by_attribute, *by_star}, name, roles)

    def to_attribute(self, name: str, cls: Node, family: Iterable[str], roles: Sequence[str]) -> list[Node]:
        home = source_of(cls).file
        files = set(self._search("attribute", name))
        if len(files) > COMMON_NAME_FILES:
            module = home.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
            files &= {
                *self._search("import", module),
                *(file for word in family for file in self._search("word", word)),
            }
        return self._in_files({home, *files}, name, roles)

    def _in_files(self, files: set[str], name: str, roles: Sequence[str]) -> list[Node]:
        sources = (self._loader.source(file) for file in sorted(files) if role_of(file) in roles)
        return [node for source in sources if source for node in mentions(source, name)]

"""Finds and builds the project's modules. It opens project files only, and never imports one."""

import posixpath
import sys
from collections.abc import MutableMapping
from pathlib import PurePosixPath

from harnessdoc.analysis import sdks
from harnessdoc.analysis.parsing import Unreadable
from harnessdoc.analysis.project import Project
from harnessdoc.analysis.source import Source, source_of
from harnessdoc.analysis.syntax import Node, word_set

# A project file of one of these names is nearly always a submodule or an adapter, not a replacement.
_NEVER_SHADOWED = word_set(
    "anthropic openai google litellm langchain dspy instructor boto3 requests httpx aiohttp yaml jinja2 json os "
    "datetime time random uuid typing pathlib string textwrap re enum dataclasses functools asyncio"
)


class Loader:
    def __init__(self, project: Project, built: MutableMapping[str, tuple[str, Source | str]]) -> None:
        self.project = project
        self._built = built  # File -> (digest, tree or error). An editor keeps it between runs.

    def source(self, file: str) -> Source | None:
        """None, with the cause in the journal, if the file cannot be read or parsed."""
        digest = self.project.journal.contents[file] = self.project.digest(file)
        if self._built.get(file, ("",))[0] != digest:
            self._built[file] = (digest, self._build(file))
        built = self._built[file][1]
        if isinstance(built, str):
            self.project.journal.errors[file] = built
            return None
        return built

    def _build(self, file: str) -> Source | str:
        try:
            return Source(file, self.project.read(file))
        except Unreadable as error:
            return str(error)
        except RecursionError:
            return "cannot be parsed: it is nested too deeply"

    def locate(self, name: str, importer: str, level: int = 0) -> str | None:
        """The path, without ".py", of what `importer` means by the module `name`. None if it is not the project's."""
        stem = name.replace(".", "/")
        if level:
            folder = posixpath.normpath(posixpath.join(importer, *[".."] * level))
            return posixpath.normpath(posixpath.join(folder, stem))
        if name.partition(".")[0] in sys.builtin_module_names:
            return None
        basename = stem.rpartition("/")[2]
        files = (*self.project.named(f"{basename}.py"), *self.project.named(f"{basename}/__init__.py"))
        stems = (file.removesuffix(".py").removesuffix("/__init__") for file in files)
        roots = [found.removesuffix(stem) for found in stems if found == stem or found.endswith(f"/{stem}")]
        if usable := [root for root in roots if self._is_import_root(root, stem, importer)]:
            return max(usable, key=lambda root: (_shared_folders(root, importer), -len(root))) + stem
        return self._above_root(stem)

    def file_of(self, stem: str) -> str | None:
        candidates = (posixpath.normpath(f"{stem}/__init__.py"), f"{stem}.py")
        return next((file for file in candidates if self.project.exists(file)), None)

    def imported_file(self, statement: Node) -> str | None:
        """The project's file that a `from ... import` statement names."""
        stem = self.locate(statement.modname, source_of(statement).file, statement.level or 0)
        return stem and self.file_of(stem)

    def _is_import_root(self, root: str, stem: str, importer: str) -> bool:
        package = stem.partition("/")[0]
        if package in _NEVER_SHADOWED or f"{root}{stem}.py" == importer:
            return False
        if root and self.project.exists(f"{root}__init__.py"):
            # Inside a package, only a script's own folder counts, and a subpackage's name for itself.
            names_itself = "/" in stem and importer.startswith(f"{root}{package}/") and not sdks.owns(package)
            return names_itself or root == importer[: importer.rfind("/") + 1]
        if importer.startswith(root.removesuffix("src/")):
            return True
        # In a monorepo, one project's `agents` package does not hide the SDK of that name from the others.
        is_package = "/" in stem or self.project.exists(f"{root}{stem}/__init__.py")
        return (is_package or root.endswith("src/")) and not sdks.owns(package)

    def _above_root(self, stem: str) -> str | None:
        """The project root may itself be the package."""
        package, _, rest = stem.partition("/")
        if package == self.project.root.name and package not in _NEVER_SHADOWED and self.project.exists("__init__.py"):
            return rest or "."
        return None


def _shared_folders(root: str, importer: str) -> int:
    return len(PurePosixPath(posixpath.commonpath([root, importer])).parts)

"""Checks the projects that the editor's documents belong to. Only the server's one worker thread runs this."""

import contextlib
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pygls.workspace import PositionCodec

from harnessdoc.analysis.parsing import Unreadable, parse_text
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import engine
from harnessdoc.lint.check import PYTHON_SUFFIXES, Options, check_project
from harnessdoc.lint.config import PYPROJECT, load_config
from harnessdoc.lint.edits import Fix
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.root import absolute, declared_root, find_root
from harnessdoc.lint.sources import encode_source, read_source
from harnessdoc.lsp.texts import BOM, Buffer, Texts
from harnessdoc.results import FileError, Finding, Place, Use


class View(NamedTuple):
    """One project at one moment."""

    outcome: Outcome
    texts: Texts
    # These two are filled on demand. Editors ask again at each move of the cursor.
    fixes: dict[Finding, Fix | None]
    uses: dict[Place, tuple[Use, ...]]


class Projects:
    def __init__(self, codec: PositionCodec) -> None:
        self.views: dict[Path, View] = {}
        self._codec = codec
        self._roots: dict[Path, Path | None] = {}
        self._listed: dict[Path, set[str]] = {}
        self._parsed: dict[Path, str] = {}  # The last text of each open Python file that did parse.

    def refresh(self, buffers: Mapping[Path, Buffer], folders: Sequence[Path], edited: Collection[Path] | None) -> None:
        """`edited` names the buffers that changed. None means that anything may have, on the disk too."""
        if edited is None:
            self._listed.clear()
            self._roots = {path: _root_of(path, folders) for path in buffers}
            self._parsed = {path: text for path, text in self._parsed.items() if path in buffers}
            self.views = {root: view for root, view in self.views.items() if root in self._roots.values()}
        changed = buffers if edited is None else edited
        for root in {root for path in changed if (root := self._roots.get(path))}:
            own = {path: buffer for path, buffer in buffers.items() if self._roots.get(path) == root}
            self.views[root] = self._view(root, own, folders)

    def view_of(self, path: Path) -> View | None:
        root = self._roots.get(path)
        return self.views.get(root) if root else None

    def _view(self, root: Path, buffers: Mapping[Path, Buffer], folders: Sequence[Path]) -> View:
        stand_ins = {path: text for path, each in buffers.items() if (text := self._stand_in(path, each)) is not None}
        try:
            overlays = {
                path: content
                for path, buffer in buffers.items()
                if (content := self._unsaved(root, path, stand_ins.get(path, buffer.text))) is not None
            }
            outcome, _ = check_project(root, [root], Options(overlays=overlays))
        except (HarnessdocError, OSError) as error:
            outcome = Outcome(root, errors=(FileError(PYPROJECT, str(error)),))
        return View(outcome, Texts(buffers, stand_ins, folders, self._codec), {}, {})

    def _stand_in(self, path: Path, buffer: Buffer) -> str | None:
        """Half-typed code would take its prompts, callers and tests with it, and findings would flicker everywhere."""
        if path.suffix not in PYTHON_SUFFIXES or self._parsed.get(path) == buffer.text:
            return None
        if _parses(buffer.text):
            self._parsed[path] = buffer.text
            return None
        if path not in self._parsed and _parses(saved := read_source(path, {})):
            self._parsed[path] = saved
        return self._parsed.get(path)

    def _unsaved(self, root: Path, path: Path, text: str) -> bytes | None:
        """An overlay would add a file to the analysis, so one that is ignored or excluded gets none."""
        is_python = path.suffix in PYTHON_SUFFIXES
        content = encode_source(text) if is_python else text.encode(errors="replace")
        if not os.path.lexists(path):
            return content if is_python else None
        if root not in self._listed:
            self._listed[root] = set(engine.project_files(root, load_config(root).settings))
        if path.relative_to(root).as_posix() not in self._listed[root]:
            return None
        with contextlib.suppress(OSError):
            if path.read_bytes() == content:
                return None
        return content


def _root_of(path: Path, folders: Sequence[Path]) -> Path | None:
    """As `harnessdoc check` would choose it in the workspace. A library's file, reached by a jump, has none.

    The server's own working folder says nothing: it may be the user's home.
    """
    real = list(map(absolute, folders))
    declared = declared_root(path.parent)
    if folder := max((each for each in real if path.is_relative_to(each)), default=None):
        return declared or find_root(folder, folder)
    if not real:
        return declared or find_root(path, path.parent)
    return declared if declared and any(each.is_relative_to(declared) for each in real) else None


def _parses(text: str) -> bool:
    try:
        parse_text(text.removeprefix(BOM))
    except Unreadable:
        return False
    return True

"""Between the linter's places, which count characters from 1, and an editor's URIs and positions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.workspace import PositionCodec

from harnessdoc.fixes.edits import LINE_END
from harnessdoc.lint.edits import Edit
from harnessdoc.lint.sources import read_source
from harnessdoc.results import Place

BOM = "\ufeff"


class Buffer(NamedTuple):
    """A document that the editor has open."""

    uri: str
    version: int | None
    text: str


class Texts:
    """The text of every file at one moment, both as the editor shows it and as it was analysed."""

    def __init__(
        self,
        buffers: Mapping[Path, Buffer],
        stand_ins: Mapping[Path, str],
        folders: Sequence[Path],
        codec: PositionCodec,
    ) -> None:
        self.buffers = buffers
        self.stand_ins = stand_ins  # What was analysed in place of each buffer that does not parse.
        self._folders = folders
        self._codec = codec
        self._lines: dict[Path, list[str]] = {}

    def uri(self, path: Path) -> str:
        """Spelled as the editor does, which may be through a link to the workspace."""
        if path in self.buffers:
            return self.buffers[path].uri
        for folder in self._folders:
            if path.is_relative_to(real := os.path.realpath(folder)):
                return (folder / path.relative_to(real)).as_uri()
        return path.as_uri()

    def lines(self, path: Path) -> list[str]:
        if path not in self._lines:
            # Unlike str.splitlines, editors and Python do not end a line at a form feed or U+2028.
            self._lines[path] = LINE_END.split(
                self.buffers[path].text if path in self.buffers else read_source(path, {})
            )
        return self._lines[path]

    def range(self, path: Path, span: Place | Edit) -> types.Range | None:
        """None if the span starts on a line that is being retyped."""
        first, last = self._line_now(path, span.line - 1), self._line_now(path, span.end_line - 1)
        if first is None:
            return None
        start = self._position(path, first, span.column)
        if last is None:
            return types.Range(start, self._position(path, first, len(self.lines(path)[first]) + 1))
        return types.Range(start, self._position(path, last, span.end_column))

    def _position(self, path: Path, index: int, column: int) -> types.Position:
        line = "".join(self.lines(path)[index : index + 1])
        before = line[: column - 1 + (index == 0 and line.startswith(BOM))]
        return types.Position(index, self._codec.client_num_units(before))

    def _line_now(self, path: Path, index: int) -> int | None:
        """Where an analysed line is now, if the edits since then lie wholly below or wholly above it."""
        if path not in self.stand_ins:
            return index
        then, now = LINE_END.split(self.stand_ins[path]), self.lines(path)
        if then[: index + 1] == now[: index + 1]:
            return index
        from_end = len(then) - index
        return len(now) - from_end if from_end > 0 and then[-from_end:] == now[-from_end:] else None

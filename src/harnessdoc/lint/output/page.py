"""Where output goes: its colours, its width, and the folder that its paths start from."""

import os
import shutil
import textwrap
from pathlib import Path
from typing import NamedTuple, TextIO

from harnessdoc.results import Place
from harnessdoc.terminal import printable

_STYLES = {
    "high": "1;31",
    "medium": "1;33",
    "low": "1;35",
    "info": "1;36",
    "good": "1;32",
    "frame": "1;34",
    "bold": "1",
    "dim": "2",
}
_WIDEST = 120
_NARROWEST = 60


class Page(NamedTuple):
    root: Path
    colour: bool = False
    width: int | None = None  # None off a terminal, where prose stays on one line for grep.

    @classmethod
    def on(cls, stream: TextIO, root: Path) -> "Page":
        terminal = stream.isatty()
        capable = terminal and os.environ.get("TERM") != "dumb"
        colour = not os.environ.get("NO_COLOR") and (capable or os.environ.get("FORCE_COLOR", "") not in ("", "0"))
        width = max(_NARROWEST, min(_WIDEST, shutil.get_terminal_size().columns)) if terminal else None
        return cls(root, colour, width)

    @property
    def code_width(self) -> int:
        return self.width or _WIDEST

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and text else text

    def path(self, file: str | Path) -> str:
        """From the working folder, so that terminals and editors can open it."""
        path, folder = self.root / file, Path.cwd()
        nearby = path.is_relative_to(folder) or (folder.is_relative_to(self.root) and path.is_relative_to(self.root))
        return printable(os.path.relpath(path, folder) if nearby else str(path))

    def line(self, place: Place) -> str:
        return f"{self.path(place.file)}:{place.line}"

    def position(self, place: Place) -> str:
        return f"{self.line(place)}:{place.column}"

    def wrap(self, text: str, indent: int) -> list[str]:
        """The lines of `text`, which will be printed `indent` columns in."""
        text = printable(text)
        if self.width is None or not text:
            return [text]
        return textwrap.wrap(text, self.width - indent, break_long_words=False, break_on_hyphens=False)

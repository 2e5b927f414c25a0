"""What a fix is, for the formats that show one. The `fixes` package makes them."""

from typing import NamedTuple

# Named here as well, so that a check can mention fixes without loading them.
FIXABLE_RULES = frozenset({"HD001", "HD002", "HD003", "HD004", "HD007", "HD012"})


class Edit(NamedTuple):
    """Puts `text` in place of a span. As in a Place, characters count from 1 and the end column is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    text: str  # With the file's own line ends.


class Fix(NamedTuple):
    title: str
    safe: bool
    edits: tuple[Edit, ...]  # They do not overlap, and all of them refer to the text before any is made.

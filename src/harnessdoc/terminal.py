"""Users' text on its way to a terminal."""

import contextlib
import sys


def printable(text: str) -> str:
    """Spell out control characters, so that a file name or a log cannot move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def note(message: str) -> None:
    """Say something that is not a result."""
    with contextlib.suppress(OSError):  # A terminal that has closed must not change the exit code.
        print(printable(message), file=sys.stderr)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"

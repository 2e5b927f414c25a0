"""How a Python file seems to use a name, from its bytes alone. That is many times quicker than parsing it."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal

from harnessdoc.analysis.parsing import in_utf8

Use = Literal["word", "attribute", "import", "module", "definition", "function", "renamed", "text"]

_WORD_BYTES = bytes(byte if chr(byte).isalnum() or byte == ord("_") or byte > 127 else ord(" ") for byte in range(256))
_IMPORTED = re.compile(rb"import +(?:\([^)]*|(?:[^\n\\]+|\\\r?\n?)*)")
_IMPORTED_FROM = re.compile(rb"from [\w.\x80-\xff]+(?= +import)")
_DEFINED = re.compile(rb"def ([\w\x80-\xff]+)")
_DEFINED_AT_TOP = re.compile(rb"\n(?:async )?def ([\w\x80-\xff]+)\(")
_LOOK_BEHIND = 200  # Bytes, of which most may be indentation.


class Searchable:
    def __init__(self, content: bytes) -> None:
        self._content = in_utf8(content)
        self._owners: dict[bytes, list[bytes]] = {}

    @cached_property
    def words(self) -> frozenset[bytes]:
        return _words(self._content)

    def uses(self, use: Use, name: bytes) -> bool:
        if use == "attribute":
            return self._has_attribute(name)
        if use == "import":
            return name in self._imported
        if use == "module":
            return name in self._imported or name in self._imported_from
        if use == "definition":
            return name in self._defined
        if use == "function":
            return name in self._defined_at_top
        if use == "renamed":
            return name in self._renamed
        return name in self._content

    @cached_property
    def _defined(self) -> frozenset[bytes]:
        return frozenset(_DEFINED.findall(self._content))

    @cached_property
    def _defined_at_top(self) -> frozenset[bytes]:
        return frozenset(_DEFINED_AT_TOP.findall(self._content))

    @cached_property
    def _renamed(self) -> frozenset[bytes]:
        ends = (piece[-_LOOK_BEHIND:] for piece in self._content.split(b" as ")[:-1])
        return frozenset(end.translate(_WORD_BYTES).rpartition(b" ")[2] for end in ends)

    @cached_property
    def _imported(self) -> frozenset[bytes]:
        return _words(b" ".join(_IMPORTED.findall(self._content)))

    @cached_property
    def _imported_from(self) -> frozenset[bytes]:
        return _words(b" ".join(_IMPORTED_FROM.findall(self._content)))

    def _has_attribute(self, name: bytes) -> bool:
        """For "a.b", whether `.b` follows something that ends in "a", perhaps on the line before."""
        owner, _, attribute = name.rpartition(b".")
        if not owner:
            return next(self._before(attribute), None) is not None
        if attribute not in self._owners:
            self._owners[attribute] = list(self._before(attribute))
        return any(before.endswith(owner) for before in self._owners[attribute])

    def _before(self, attribute: bytes) -> Iterator[bytes]:
        for found in re.finditer(rb"\." + attribute + rb"(?![\w\x80-\xff])", self._content):
            yield self._content[max(found.start() - _LOOK_BEHIND, 0) : found.start()].rstrip(b" \t\r\n\\")


@cache
def whole_words(use: Use, name: str) -> list[bytes]:
    """Only a file with all these words can use `name`. An attribute's owner may be the end of a longer one."""
    words = name.encode(errors="surrogateescape").translate(_WORD_BYTES).split() or [b""]
    return words if use == "text" else words[-1:]


def _words(content: bytes) -> frozenset[bytes]:
    return frozenset(content.translate(_WORD_BYTES).split())

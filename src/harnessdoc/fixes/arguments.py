"""Where the parts of a request are written, at or just ahead of the call that sends it."""

import ast
from typing import NamedTuple

from harnessdoc.fixes.document import Document, entries, last_name
from harnessdoc.lint.edits import Edit
from harnessdoc.results import Place

_BODIES = ("json", "body", "data", "content")


class Arguments(NamedTuple):
    document: Document
    call: ast.Call
    holder: ast.Call | ast.Dict  # The call, or the JSON body of a raw request.
    parts: dict[str, ast.expr]

    def adding(self, name: str, value: str) -> list[Edit]:
        if name in self.parts:
            return []
        item = f"{name}={value}" if isinstance(self.holder, ast.Call) else f'"{name}": {value}'
        return self.document.append(self.holder, item)


def arguments_at(document: Document, place: Place, *, may_share: bool = False) -> Arguments | None:
    """With `may_share`, parts come from `**options` that other calls unpack too. They are then not for editing."""
    call = document.node_at(place)
    if not isinstance(call, ast.Call):
        return None
    parts = entries(call)
    for keyword in call.keywords:
        value = keyword.value
        if keyword.arg in _BODIES and isinstance(dumped := document.own(value), ast.Call) and dumped.args:
            value = dumped.args[0] if last_name(dumped.func) == "dumps" else value
        written = document.own(value, may_be_unpacked=may_share and keyword.arg is None)
        if keyword.arg in (None, *_BODIES) and (table := _table(written)):
            parts |= entries(table) | _stored(document, value)
            if keyword.arg:
                return Arguments(document, call, table, parts)
    return Arguments(document, call, call, parts)


def _table(node: ast.expr) -> ast.Call | ast.Dict | None:
    is_table = isinstance(node, ast.Dict) or (isinstance(node, ast.Call) and last_name(node.func) == "dict")
    return node if is_table and isinstance(node, ast.Call | ast.Dict) else None


def _stored(document: Document, table: ast.expr) -> dict[str, ast.expr]:
    """The entries that are set one by one, as in `options["system"] = prompt`."""
    stored = {}
    for use in document.mentions(table) if isinstance(table, ast.Name) else ():
        match document.parent(document.parent(use)):
            case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=str(key))) as target], value=value):
                if target.value is use:
                    stored[key] = value
    return stored

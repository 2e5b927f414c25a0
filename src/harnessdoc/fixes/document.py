"""A Python file's text and syntax tree, and edits to it that leave the rest as it was written."""

import ast
import bisect
import re
from collections.abc import Iterator, Sequence

from harnessdoc.analysis.parsing import parse
from harnessdoc.fixes.edits import LINE_END, Edit, encoding_of, line_starts
from harnessdoc.results import Place

Located = ast.expr | ast.stmt | ast.keyword | ast.alias
Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef | ast.Module

# What can stand between the last item of a bracketed list and its closing bracket.
_TAIL = re.compile(r"#[^\r\n]*|[,)]")


class Document:
    def __init__(self, file: str, content: bytes) -> None:
        self.file = file
        self.tree: ast.Module = parse(content)[1]
        self.text = content.decode(encoding_of(content))
        self._starts = line_starts(self.text)
        self._parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def span(self, node: Located) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 1, node.end_col_offset or 0)

    def source(self, node: Located) -> str:
        return self.text[slice(*self.span(node))]

    def node_at(self, place: Place) -> ast.expr | ast.stmt | None:
        """The innermost expression with this span, or the loop with this header."""
        start = self._starts[place.line - 1] + place.column - 1
        end = self._starts[place.end_line - 1] + place.end_column - 1
        for node in reversed(self._parents):
            if isinstance(node, ast.expr | ast.stmt) and node.lineno == place.line:
                first, last = self.span(node)
                if first == start and (last == end or isinstance(node, ast.For | ast.AsyncFor | ast.While)):
                    return node
        return None

    def parent(self, node: ast.AST) -> ast.AST:
        return self._parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def scope(self, node: ast.AST) -> Scope:
        return next(each for each in self.ancestors(node) if isinstance(each, Scope))

    def mentions(self, name: ast.Name) -> list[ast.Name]:
        """Every use of this name in its function, or in its module if it is in none."""
        return [node for node in ast.walk(self.scope(name)) if isinstance(node, ast.Name) and node.id == name.id]

    def assigned(self, node: ast.expr) -> ast.expr:
        """The value of a name that its scope assigns just once. Any other expression stands for itself."""
        if not isinstance(node, ast.Name):
            return node
        scope = self.scope(node)
        is_parameter = any(isinstance(each, ast.arg) and each.arg == node.id for each in ast.walk(scope))
        match [self.parent(use) for use in self.mentions(node) if not isinstance(use.ctx, ast.Load)]:
            case [ast.Assign(targets=[_], value=value) | ast.AnnAssign(value=ast.expr() as value)] if not is_parameter:
                return value
        return node

    def binds(self, name: str) -> bool:
        """Whether anything in the file gives `name` a meaning of its own."""
        return any(
            (isinstance(node, ast.Name) and node.id == name and not isinstance(node.ctx, ast.Load))
            or (isinstance(node, ast.arg) and node.arg == name)
            or (isinstance(node, ast.alias) and (node.asname or node.name) == name)
            or (isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.name == name)
            for node in self._parents
        )

    def splice(self, start: int, end: int, text: str) -> Edit:
        line_end = LINE_END.search(self.text, start) or LINE_END.search(self.text)
        text = LINE_END.sub(line_end[0] if line_end else "\n", text)
        return Edit(self.file, *self._position(start), *self._position(end), text)

    def replace(self, node: Located, text: str) -> list[Edit]:
        return [self.splice(*self.span(node), text)]

    def wrap(self, node: Located, before: str, after: str) -> list[Edit]:
        start, end = self.span(node)
        return [self.splice(start, start, before), self.splice(end, end, after)]

    def append(self, holder: ast.Call | ast.Dict | ast.List | ast.ImportFrom, item: str) -> list[Edit]:
        """Add a last argument, entry, element or imported name: on its own line, if the others have theirs."""
        items, end = _items(holder), self.span(holder)[1]
        if isinstance(holder, ast.ImportFrom) and self.text[end - 1] != ")":
            return [self.splice(end, end, f", {item}")]
        closing = end - 1
        if not items:
            return [self.splice(closing, closing, item)]
        last = max(self.span(each)[1] for each in items)
        if last == end:  # A lone generator shares the call's brackets.
            return []
        marks = [mark for mark in _TAIL.finditer(self.text, last, closing) if mark[0] in ",)"]
        after = marks[-1].end() if marks else last
        has_comma = self.text[after - 1] == "," and bool(marks)
        line_end = LINE_END.search(self.text, after, closing)
        indent = self._own_line_indent(holder)
        if line_end is None or indent is None:
            return [self.splice(after, after, f" {item}," if has_comma else f", {item}")]
        new_line = self.splice(line_end.start(), line_end.start(), f"\n{indent}{item}{',' * has_comma}")
        return [new_line] if has_comma else [self.splice(after, after, ","), new_line]

    def indent(self, node: Located) -> str:
        """The white space that starts the node's first line."""
        ahead = self.text[self._starts[node.lineno - 1] : self.span(node)[0]]
        return ahead[: len(ahead) - len(ahead.lstrip())]

    def _own_line_indent(self, holder: ast.Call | ast.Dict | ast.List | ast.ImportFrom) -> str | None:
        heads = (
            [key or value for key, value in zip(holder.keys, holder.values, strict=True)]
            if isinstance(holder, ast.Dict)
            else _items(holder)
        )
        first = min(heads, key=self.span)
        return self.indent(first) if first.lineno > holder.lineno else None

    def _offset(self, line: int, byte_column: int) -> int:
        start = self._starts[line - 1]
        return start + len(self.text[start : start + byte_column].encode()[:byte_column].decode(errors="ignore"))

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect.bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1


def _items(holder: ast.Call | ast.Dict | ast.List | ast.ImportFrom) -> Sequence[Located]:
    if isinstance(holder, ast.Call):
        return [*holder.args, *holder.keywords]
    if isinstance(holder, ast.Dict):
        return holder.values
    return holder.elts if isinstance(holder, ast.List) else holder.names


def entries(holder: ast.Call | ast.Dict) -> dict[str, ast.expr]:
    """A call's keyword arguments, or a dict's entries that have a string for a key."""
    if isinstance(holder, ast.Call):
        return {keyword.arg: keyword.value for keyword in holder.keywords if keyword.arg}
    pairs = zip(holder.keys, holder.values, strict=True)
    return {key.value: value for key, value in pairs if isinstance(key, ast.Constant) and isinstance(key.value, str)}


def last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""

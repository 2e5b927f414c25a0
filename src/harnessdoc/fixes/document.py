"""A Python file's text and syntax tree, and edits to it that leave the rest as it was written."""

import ast
import bisect
import re
from collections.abc import Iterator, Sequence

from harnessdoc.analysis.parsing import parse
from harnessdoc.fixes.edits import LINE_END, encoding_of, line_starts
from harnessdoc.lint.edits import Edit
from harnessdoc.results import Place

Located = ast.expr | ast.stmt | ast.keyword | ast.alias
Holder = ast.Call | ast.Dict | ast.List | ast.ImportFrom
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
        """Every use of this name in the scope that it belongs to."""
        return [node for node in ast.walk(self.home(name)) if isinstance(node, ast.Name) and node.id == name.id]

    def home(self, name: ast.Name) -> ast.AST:
        """The innermost scope around a name that gives it a value."""
        scopes = (each for each in self.ancestors(name) if isinstance(each, Scope))
        return next((scope for scope in scopes if binds(scope, name.id)), self.tree)

    def assigned(self, node: ast.expr) -> ast.expr:
        """The value of a name that is assigned just once. Any other expression stands for itself."""
        if not isinstance(node, ast.Name):
            return node
        match [self.parent(each) for each in ast.walk(self.home(node)) if _bound_by(each) == node.id]:
            case [ast.Assign(targets=[_], value=value) | ast.AnnAssign(value=ast.expr() as value)]:
                return value
        return node

    def own(self, node: ast.expr, *, may_be_unpacked: bool = False) -> ast.expr:
        """As `assigned`, for a local name that nothing else reads. An edit to its value reaches this use alone."""
        if not isinstance(node, ast.Name) or self.home(node) is not self.scope(node):
            return node
        others = (use for use in self.mentions(node) if use is not node and isinstance(use.ctx, ast.Load))
        readers = (self.parent(use) for use in others if not self._only_adds_to(use))
        is_own = all(may_be_unpacked and isinstance(each, ast.keyword) and each.arg is None for each in readers)
        return self.assigned(node) if is_own else node

    def _only_adds_to(self, use: ast.Name) -> bool:
        match self.parent(use):
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="append" | "extend" | "update" | "setdefault"):
                return True
        return False

    def splice(self, start: int, end: int, text: str) -> Edit:
        line_end = LINE_END.search(self.text, start) or LINE_END.search(self.text)
        text = LINE_END.sub(line_end[0] if line_end else "\n", text)
        return Edit(self.file, *self._position(start), *self._position(end), text)

    def replace(self, node: Located, text: str) -> list[Edit]:
        return [self.splice(*self.span(node), text)]

    def wrap(self, node: Located, before: str, after: str) -> list[Edit]:
        start, end = self.span(node)
        return [self.splice(start, start, before), self.splice(end, end, after)]

    def append(self, holder: Holder, item: str) -> list[Edit]:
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

    def importing(self, name: str, beside: str) -> list[Edit]:
        """Add `name` to the `from` import that brings in `beside`. A sorted list stays sorted."""
        for statement in ast.walk(self.tree):
            if isinstance(statement, ast.ImportFrom) and beside in map(_bound_by, statement.names):
                later = next((alias for alias in statement.names if alias.name > name), None)
                if later is None:
                    return self.append(statement, name)
                start, indent = self.span(later)[0], self.indent(later)
                return [
                    self.splice(start, start, f"{name},\n{indent}" if later.col_offset == len(indent) else f"{name}, ")
                ]
        return []

    def whole_lines(self, statement: ast.stmt) -> tuple[int, int]:
        """The span of a statement's lines, with their comments and the last line end."""
        return self._starts[statement.lineno - 1], [*self._starts, len(self.text)][statement.end_lineno or 0]

    def indent(self, node: Located) -> str:
        """The white space that starts the node's first line."""
        ahead = self.text[self._starts[node.lineno - 1] : self.span(node)[0]]
        return ahead[: len(ahead) - len(ahead.lstrip())]

    def _own_line_indent(self, holder: Holder) -> str | None:
        heads = [*_items(holder), *filter(None, holder.keys if isinstance(holder, ast.Dict) else ())]
        first = min(heads, key=self.span)
        return self.indent(first) if first.lineno > holder.lineno else None

    def _offset(self, line: int, byte_column: int) -> int:
        start = self._starts[line - 1]
        return start + len(self.text[start : start + byte_column].encode()[:byte_column].decode(errors="ignore"))

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect.bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1


def _items(holder: Holder) -> Sequence[Located]:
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


def is_reference(node: ast.expr) -> bool:
    """A name or a dotted name, which can be evaluated twice."""
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and is_reference(node.value))


def binds(scope: ast.AST, name: str) -> bool:
    """Whether anything inside `scope` gives `name` a value."""
    return any(_bound_by(node) == name for node in ast.walk(scope))


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.alias():
            return node.asname or node.name
    return None

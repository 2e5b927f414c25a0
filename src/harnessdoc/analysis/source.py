"""One file as an astroid tree. A function's body is built only when something looks inside it."""

import ast
import bisect
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Any

from astroid import nodes
from astroid.rebuilder import TreeRebuilder

from harnessdoc.analysis.parsing import parse, parse_text
from harnessdoc.analysis.scope import Scope
from harnessdoc.analysis.syntax import Node, per_node
from harnessdoc.results import Place

MAX_OPERATOR_DEPTH = 250
_first_line = attrgetter("lineno")
_recent_trees: deque[dict[Node, Any]] = deque(maxlen=3)


class _Builder(TreeRebuilder):  # type: ignore[misc]
    """Has no manager, so nothing is inferred, transformed, imported or shared with other users of astroid."""

    def __init__(self) -> None:
        super().__init__(None)
        self._operator_depth = 0
        self.unbuilt: dict[Node, Any] = {}  # Each function's syntax tree, for as long as it is kept.

    def visit_functiondef(self, node: Any, parent: Node) -> Node:
        kind = nodes.AsyncFunctionDef if isinstance(node, ast.AsyncFunctionDef) else nodes.FunctionDef
        first = node.decorator_list[0] if node.decorator_list else node
        shell = kind(
            node.name,
            first.lineno,
            node.col_offset,
            parent,
            end_lineno=node.end_lineno,
            end_col_offset=node.end_col_offset,
        )
        parent.set_local(node.name, shell)
        self.unbuilt[shell] = node
        return shell

    visit_asyncfunctiondef = visit_functiondef

    def visit_importfrom(self, node: Any, parent: Node) -> Node:
        built = super().visit_importfrom(node, parent)
        for name, alias in built.names:
            parent.set_local(alias or name, built)
        return built

    def visit_binop(self, node: Any, parent: Node) -> Node:
        if self._operator_depth >= MAX_OPERATOR_DEPTH:
            return nodes.Unknown(
                parent, node.lineno, node.col_offset, end_lineno=node.end_lineno, end_col_offset=node.end_col_offset
            )
        self._operator_depth += 1
        built = super().visit_binop(node, parent)
        self._operator_depth -= 1
        return built

    def fill(self, shell: Node, node: Any) -> None:
        node, doc = self._get_doc(node)
        shell.postinit(
            args=self.visit(node.args, shell),
            body=[self.visit(statement, shell) for statement in node.body],
            decorators=self.visit_decorators(node, shell),
            returns=self.visit(node.returns, shell),
            doc_node=self.visit(doc, shell),
        )


class Source:
    def __init__(self, file: str, content: bytes) -> None:
        self.file = file
        self.text, tree = parse(content)
        self._builder = _Builder()
        self.module = self._builder.visit_module(tree, file, file, package=file.endswith("__init__.py"))
        self.module.source = self
        _keep_briefly(self._builder.unbuilt)
        self._scopes: dict[Node, Scope] = {}
        self._found: dict[str, list[int]] = {}

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def scope(self, node: Node) -> Scope:
        if node not in self._scopes:
            if isinstance(node, nodes.FunctionDef):
                self._builder.fill(node, self._builder.unbuilt.pop(node, None) or self._parse_again(node))
            self._scopes[node] = Scope(node)
        return self._scopes[node]

    def text_of(self, node: Node) -> str:
        """The whole lines that `node` spans."""
        return self.text if node is self.module else "\n".join(self.lines[node.lineno - 1 : node.end_lineno])

    def scopes_with(self, needle: str, within: Node | None = None) -> list[Scope]:
        """The scopes whose own lines hold `needle` as a whole word."""
        found = {}
        for line in self._lines_with(needle):
            if within is None or within is self.module or within.lineno <= line <= within.end_lineno:
                scope = self.scope_at(line)
                found[scope.node] = scope
        return list(found.values())

    def lines_holding(self, needle: str) -> list[str]:
        return [self.lines[line - 1] for line in self._lines_with(needle)]

    def scope_at(self, line: int) -> Scope:
        scope = self.scope(self.module)
        while after := bisect.bisect_right(scope.definitions, line, key=_first_line):
            inner = scope.definitions[after - 1]
            # A class's bases belong to the scope around it.
            is_header = isinstance(inner, nodes.ClassDef) and (not inner.body or line < inner.body[0].lineno)
            if line > inner.end_lineno or is_header:
                break
            scope = self.scope(inner)
        return scope

    def place(self, node: Node) -> Place:
        # A loop's header stands for the loop.
        last = node.iter if isinstance(node, nodes.For) else node.test if isinstance(node, nodes.While) else node
        line = node.lineno or 1
        end_line = last.end_lineno or line
        start, end = self._column(line, node.col_offset), self._column(end_line, last.end_col_offset)
        return Place(self.file, line, start, end_line, end, qualified_name(node.parent or node))

    def _column(self, line: int, byte_offset: int | None) -> int:
        return len(self.lines[line - 1].encode()[: max(byte_offset or 0, 0)].decode(errors="ignore")) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    def _lines_with(self, needle: str) -> list[int]:
        if needle not in self._found:
            text, end = self.text, 0
            self._found[needle] = []
            while (start := text.find(needle, end)) >= 0:
                end = start + len(needle)
                before, after = text[start - 1 : start] if needle[0] != "." else "", text[end : end + 1]
                if not (before.isalnum() or before == "_" or after.isalnum() or after == "_"):
                    self._found[needle].append(bisect.bisect_right(self._line_starts, start))
        return self._found[needle]

    def _parse_again(self, shell: Node) -> Any:
        first = shell.lineno
        while not self.lines[first - 1].lstrip().startswith(("@", "def", "async")):
            first -= 1  # A decorator's expression can start below its "@".
        text = "\n".join(self.lines[first - 1 : shell.end_lineno]) + "\n\n"
        if shell.col_offset:
            return parse_text("\n" * (first - 2) + "if 1:\n" + text).body[0].body[0]
        return parse_text("\n" * (first - 1) + text).body[0]


def _keep_briefly(trees: dict[Node, Any]) -> None:
    """Most bodies are asked for right after their file. Keeping every tree would take 30 times the source's size."""
    if len(_recent_trees) == _recent_trees.maxlen:
        _recent_trees[0].clear()
    _recent_trees.append(trees)


@per_node
def source_of(node: Node) -> Source:
    while node.parent is not None:
        node = node.parent
    source: Source = node.source
    return source


@per_node
def scope_of(definition: Node) -> Scope:
    """The index of a module, class or function."""
    return source_of(definition).scope(definition)


def with_nested(scopes: Iterable[Scope]) -> list[Scope]:
    """`scopes`, and every function and class inside them, outermost first."""
    found = list(scopes)
    for scope in found:
        found += map(scope_of, scope.definitions)
    return found


def place_of(origin: Node | str) -> Place:
    """`origin` is a node, or a data file."""
    if isinstance(origin, str):
        return Place(origin, 1, 1, 1, 1, "<file>")
    return _place(origin)


@per_node
def _place(node: Node) -> Place:
    return source_of(node).place(node)


@per_node
def spelling(node: Node) -> str:
    """The first line of an expression's source."""
    line = source_of(node).lines[node.lineno - 1]
    return line[node.col_offset : node.end_col_offset] if node.lineno == node.end_lineno else f"{line} {node.lineno}"


def qualified_name(node: Node) -> str:
    """The definitions around `node`, itself included."""
    chain = (node, *node.node_ancestors())
    names = [each.name for each in chain if isinstance(each, nodes.FunctionDef | nodes.ClassDef)]
    return ".".join(reversed(names)) or "<module>"

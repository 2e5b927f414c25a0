"""Small questions about astroid nodes that need no values."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from typing import Any, TypeAlias, TypeVar

from astroid import nodes

Node: TypeAlias = Any
Path: TypeAlias = tuple[str, ...]  # ("self", "messages") for `self.messages`.
T = TypeVar("T")

DEFINITIONS = (nodes.FunctionDef, nodes.ClassDef)
LOOPS = (nodes.For, nodes.While)
TRIES = (nodes.Try, nodes.TryStar)
COMPOUND = (nodes.If, nodes.With, nodes.Match, *LOOPS, *TRIES)
COMPREHENSIONS = (nodes.ListComp, nodes.SetComp, nodes.DictComp, nodes.GeneratorExp)
JUMPS = (nodes.Return, nodes.Raise, nodes.Break, nodes.Continue)
_NAMES = (nodes.Name, nodes.AssignName, nodes.DelName)
_ATTRIBUTES = (nodes.Attribute, nodes.AssignAttr, nodes.DelAttr)
_NOT_ENTERED = {nodes.Name, nodes.Const, nodes.AssignName, nodes.AsyncFunctionDef, *DEFINITIONS}
_TIDYING = {"strip", "lstrip", "rstrip", "lower", "upper", "title", "decode"}
_SHOWING = {"str", "repr", "len", "dumps"}
_EXITS = {"exit", "_exit", "quit", "abort", "raise_signal", "kill"}
_STREAMLIT_EXITS = {"st.stop", "streamlit.stop"}


def per_node(compute: Callable[[Node], T]) -> Callable[[Node], T]:
    """Keep the answer on the node, so that it goes when the tree does."""
    key = compute.__qualname__

    @wraps(compute)
    def kept(node: Node) -> T:
        facts: dict[str, T] = node.__dict__
        if key not in facts:
            facts[key] = compute(node)
        return facts[key]

    return kept


def walk(*roots: Node) -> list[Node]:
    """Every node under `roots` in source order, without entering nested functions and classes."""
    found: list[Node] = []
    _gather(roots, found)
    return found


def _gather(children: Iterable[Node], found: list[Node]) -> None:
    for node in children:
        found.append(node)
        if type(node) not in _NOT_ENTERED:
            _gather(node.get_children(), found)


@per_node
def owner(node: Node) -> Node:
    """The function, class or module whose code `node` is. Lambdas and comprehensions are part of it."""
    node = node.parent
    while not isinstance(node, (*DEFINITIONS, nodes.Module)):
        node = node.parent
    return node


def ancestry(node: Node) -> Iterator[tuple[Node, Node]]:
    """Each (child, parent) pair from `node` up to its owner, which is the last parent."""
    while True:
        yield node, node.parent
        node = node.parent
        if isinstance(node, (*DEFINITIONS, nodes.Module)):
            return


def contains(outer: Node, node: Node) -> bool:
    return outer is node or bool(outer.parent_of(node))


def last_name(node: Node) -> str:
    """The "c" of `a.b.c` or of `c`."""
    if isinstance(node, _ATTRIBUTES):
        return str(node.attrname)
    return str(node.name) if isinstance(node, _NAMES) else ""


def access(node: Node) -> tuple[Path, tuple[Node, ...]]:
    """Split `self.data["k"][0]` into the variable's path and the steps into its value. No variable, no path."""
    chain = []
    while True:
        if isinstance(node, _ATTRIBUTES):
            chain.append(node)
            node = node.expr
        elif isinstance(node, nodes.Subscript):
            chain.append(node)
            node = node.value
        elif isinstance(node, nodes.Call) and isinstance(node.func, nodes.Attribute):
            if node.func.attrname not in ("get", "setdefault"):
                return (), ()
            chain.append(node)
            node = node.func.expr
        else:
            break
    if not isinstance(node, _NAMES):
        return (), ()
    path = [node.name]
    while chain and isinstance(chain[-1], _ATTRIBUTES):
        path.append(chain.pop().attrname)
    return tuple(path), tuple(reversed(chain))


def written_path(node: Node) -> str:
    """An expression as a path, such as "clients[].chat.create"."""
    if isinstance(node, nodes.Attribute):
        return f"{written_path(node.expr)}.{node.attrname}"
    if isinstance(node, nodes.Call | nodes.Subscript):
        return f"{written_path(node.func)}()" if isinstance(node, nodes.Call) else f"{written_path(node.value)}[]"
    return last_name(node)


def variable_shown(node: Node) -> str:
    """The variable that an expression shows, perhaps tidied: "title" for `title.strip()`. Empty if there is none."""
    if isinstance(node, nodes.BinOp) and node.op == "+":
        operands = (side for side in (node.left, node.right) if not isinstance(side, nodes.BinOp))
        names = [name for name in map(variable_shown, operands) if name and not name.isupper()]
        return names[0] if len(names) == 1 else ""
    while isinstance(node, nodes.Call) and (last_name(node.func) in _TIDYING or last_name(node.func) in _SHOWING):
        node = next(iter(node.args), None) if last_name(node.func) in _SHOWING else getattr(node.func, "expr", None)
    key = node.slice if isinstance(node, nodes.Subscript) else None
    if isinstance(key, nodes.Const) and str(key.value).isidentifier() and (table := last_name(node.value)):
        return f'{table}["{key.value}"]'
    return last_name(node.value if key else node)


def variables(*roots: Node) -> set[Path]:
    """The longest paths that are read or written under `roots`. A method's name is not part of its path."""
    found = set()
    for node in walk(*roots):
        if isinstance(node, _NAMES):
            path = [node.name]
            while isinstance(node.parent, _ATTRIBUTES) and not is_called(node.parent):
                node = node.parent
                path.append(node.attrname)
            if not is_called(node):
                found.add(tuple(path))
    return found


def uncalled(node: Node) -> Node:
    """The `f` of `f(...)`, or else `node`. A decorator is written either way."""
    return node.func if isinstance(node, nodes.Call) else node


def is_ordering(node: Node) -> bool:
    return isinstance(node, nodes.Compare) and node.ops[0][0] in ("<", "<=", ">", ">=")


def is_called(node: Node) -> bool:
    return isinstance(node.parent, nodes.Call) and node.parent.func is node


@per_node
def block_of(statement: Node) -> Sequence[Node]:
    parent = statement.parent
    for field in ("body", "orelse", "finalbody"):
        block: Sequence[Node] = getattr(parent, field, ())
        if block and block[0].lineno <= statement.lineno <= block[-1].end_lineno:
            return block
    return (statement,)


def is_endless(loop: Node) -> bool:
    return isinstance(loop, nodes.While) and isinstance(loop.test, nodes.Const) and bool(loop.test.value)


def ends_process(statement: Node) -> bool:
    call = statement.value if isinstance(statement, nodes.Expr) else None
    return isinstance(call, nodes.Call) and (
        last_name(call.func) in _EXITS or written_path(call.func) in _STREAMLIT_EXITS
    )


def falls_through(block: Sequence[Node]) -> bool:
    """Whether control can run off the end of `block`."""
    return not block or _runs_on(block[-1])


@per_node
def _runs_on(last: Node) -> bool:
    if isinstance(last, JUMPS) or ends_process(last):
        return False
    if isinstance(last, nodes.If):
        return falls_through(last.body) or falls_through(last.orelse)
    if isinstance(last, nodes.With):
        return falls_through(last.body)
    if isinstance(last, TRIES):
        ways = (last.orelse or last.body, *(handler.body for handler in last.handlers))
        return any(map(falls_through, ways)) and falls_through(last.finalbody)
    return not is_endless(last) or bool(jumps_of(last, nodes.Break))


def jumps_of(loop: Node, kind: type) -> list[Node]:
    """The `break` or `continue` statements that belong to `loop`."""
    return [jump for jump in _jumps(loop) if type(jump) is kind]


@per_node
def _jumps(loop: Node) -> list[Node]:
    found, stack = [], list(reversed(loop.body))
    while stack:
        node = stack.pop()
        if isinstance(node, nodes.Break | nodes.Continue):
            found.append(node)
        elif isinstance(node, LOOPS):
            stack.extend(reversed(node.orelse))
        elif not isinstance(node, DEFINITIONS):
            inner = (child for child in node.get_children() if child.is_statement or isinstance(child, nodes.MatchCase))
            stack.extend(reversed(list(inner)))
    return found


def branches_taken(node: Node, within: Node | None = None) -> list[tuple[Node, bool]]:
    """The tests around `node`, outermost first, each with the outcome that leads to it."""
    taken = []
    for child, parent in ancestry(node):
        if parent is within:
            break
        if isinstance(parent, nodes.If) and child is not parent.test:
            taken.append((parent.test, child.lineno <= parent.body[-1].end_lineno))
        elif isinstance(parent, nodes.IfExp) and child is not parent.test:
            taken.append((parent.test, child is parent.body))
    return taken[::-1]


def early_exits(node: Node, *jumps: type) -> list[tuple[Node, bool]]:
    """The tests of earlier `if ...: return` statements, each with the outcome that lets control reach `node`."""
    passed = []
    for child, _ in ancestry(node):
        for earlier in block_of(child) if child.is_statement else ():
            if earlier is child:
                break
            while isinstance(earlier, nodes.If) and not falls_through(earlier.body):
                if not jumps or isinstance(earlier.body[-1], jumps):
                    passed.append((earlier.test, False))
                earlier = earlier.orelse[0] if earlier.orelse else None
    return passed


def deciding_tests(node: Node) -> list[Node]:
    """The tests that have a say in whether control reaches `node`."""
    return [test for test, _ in (*branches_taken(node), *early_exits(node))]


def handler_around(node: Node) -> Node | None:
    """The innermost `except` block that holds `node`."""
    return next((parent for _, parent in ancestry(node) if isinstance(parent, nodes.ExceptHandler)), None)


def targets_of(statement: Node) -> list[Node]:
    """What an assignment of any kind, or a `for`, stores to."""
    return list(getattr(statement, "targets", None) or filter(None, [getattr(statement, "target", None)]))


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def words(name: str) -> set[str]:
    """The lower-case words of a snake_case or CamelCase name, or of a path."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}

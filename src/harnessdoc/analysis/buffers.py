"""The text that is written to an `io.StringIO`, where one body makes it, fills it and reads it."""

from collections.abc import Iterator, Sequence
from functools import partial

from astroid import nodes

from harnessdoc.analysis.choices import each, select
from harnessdoc.analysis.containers import can_unroll, items_of, made_in_order, where_shuffled
from harnessdoc.analysis.frames import Arguments, Frame
from harnessdoc.analysis.references import mentions
from harnessdoc.analysis.source import source_of
from harnessdoc.analysis.strings import concatenate, join, render
from harnessdoc.analysis.syntax import (
    JUMPS,
    LOOPS,
    Node,
    block_of,
    contains,
    falls_through,
    is_called,
    last_name,
    owner,
    targets_of,
    walk,
)
from harnessdoc.analysis.values import LOST, Hole, Opaque, Text, Value, text


def contents(buffer: Opaque, read: Arguments) -> Value | None:
    """What the call of `getvalue` gives. None if anything else may write to the buffer, or move in it."""
    made, receiver = buffer.arguments, getattr(read.node.func, "expr", None)
    if made is None or made.values() or not isinstance(receiver, nodes.Name):
        return None
    later = _statements_after(made.node, receiver.name)
    end = next((index for index, statement in enumerate(later) if contains(statement, read.node)), None)
    if end is None or owner(read.node) is not owner(made.node):
        return None
    writes = []
    for use in mentions(source_of(receiver), receiver.name, owner(receiver)):
        if not isinstance(use, nodes.Name) or last_name(use.parent) in ("getvalue", "close"):
            continue
        write = _write(use)
        if write is None or owner(use) is not owner(receiver) or contains(later[end], use):
            return None
        writes.append(write)
    return _written(later[:end], writes, read.frame, read.node)


def _statements_after(maker: Node, name: str) -> Sequence[Node]:
    """Those that run once `name` holds the new buffer."""
    statement = maker.parent
    if isinstance(statement, nodes.With):
        is_named = any(manager is maker and last_name(target) == name for manager, target in statement.items)
        return statement.body if is_named else ()
    if not statement.is_statement or list(map(last_name, targets_of(statement))) != [name]:
        return ()
    block = block_of(statement)
    return block[block.index(statement) + 1 :]


def _write(use: Node) -> Node | None:
    """The statement `buffer.write(...)`, `buffer.writelines(...)` or `print(..., file=buffer)`."""
    call = use.parent.parent
    if isinstance(use.parent, nodes.Keyword):
        is_write = use.parent.arg == "file" and last_name(getattr(call, "func", None)) == "print"
    else:
        is_write = last_name(use.parent) in ("write", "writelines") and is_called(use.parent)
    return call.parent if is_write and isinstance(call.parent, nodes.Expr) else None


def _written(block: Sequence[Node], writes: Sequence[Node], frame: Frame, at: Node) -> Value:
    def pieces() -> Iterator[Value]:
        for statement in block:
            if statement in writes:
                yield _piece(Arguments(statement.value, frame))
            elif any(contains(statement, write) for write in writes):
                yield _written_inside(statement, writes, frame)

    return concatenate(pieces(), at)


def _written_inside(statement: Node, writes: Sequence[Node], frame: Frame) -> Value:
    inner = partial(_written, writes=writes, frame=frame, at=statement)
    if isinstance(statement, nodes.With):
        return inner(statement.body)
    if isinstance(statement, nodes.If):
        body, orelse = statement.body, statement.orelse
        if not falls_through(body) or not falls_through(orelse):
            return inner(body if falls_through(body) else orelse)
        return select(frame.evaluator.test(statement.test, frame), partial(inner, body), partial(inner, orelse))
    if not isinstance(statement, LOOPS) or statement.orelse:
        return LOST
    items = items_of(frame.eval(statement.iter), statement.iter) if isinstance(statement, nodes.For) else ()
    if items and can_unroll(items) and not any(isinstance(node, JUMPS) for node in walk(*statement.body)):
        return concatenate((inner(statement.body, frame=one) for one in _rounds(statement, items, frame)), statement)
    return Text([Hole(made_in_order(inner(statement.body), statement, where_shuffled(items)), statement)])


def _rounds(loop: Node, items: Sequence[Value], frame: Frame) -> Iterator[Frame]:
    previous = None
    for item in items:
        previous = frame.with_round(loop, item, previous)
        yield previous


def _piece(write: Arguments) -> Value:
    at, method = write.node, last_name(write.node.func)
    if method == "write":
        return render(write.get(0, default=LOST), at.args[0] if at.args else at)
    if method == "writelines":
        return each(write.get(0, default=LOST), lambda lines: join(Text(()), items_of(lines, at), at))
    separator, end = write.get(None, "sep", default=text(" ", at)), write.get(None, "end", default=text("\n", at))
    return concatenate([join(separator, write.positional, at), end], at)

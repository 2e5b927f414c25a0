"""Building text out of values, without losing the known parts or inventing the unknown ones."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count

from harnessdoc.analysis.choices import SHORT_TEXT, choose, each
from harnessdoc.analysis.containers import items_of
from harnessdoc.analysis.frames import Arguments
from harnessdoc.analysis.syntax import Node, word_set
from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
    LOST,
    MAX_PARTS,
    MAX_TEXT_LENGTH,
    TRUE,
    Choice,
    Const,
    Hole,
    Lazy,
    Map,
    Member,
    Opaque,
    Seq,
    Splice,
    Static,
    Text,
    Value,
    constant,
    derived,
    force,
    leaves,
    literal,
    text,
    weight,
)
from harnessdoc.analysis.worlds import Pick

MAX_NESTING = 20
GAP = "\ufffc"
_STAND_IN = "\U0010fffd"  # Holds a hole's place while a real string function runs.
_RESHAPING = word_set("strip lstrip rstrip lower upper casefold title capitalize removeprefix removesuffix")
_QUESTIONS = word_set("startswith endswith split rsplit splitlines partition rpartition isdigit count find")


def render(value: Value, at: Node, spec: str = "", placeholder: str = "") -> Value:
    """The Text, or choice of Texts, that formatting `value` at the node `at` gives."""
    return each(value, lambda option: _render(option, at, spec, placeholder))


def _render(value: Value, at: Node, spec: str, placeholder: str) -> Value:
    if type(value) is Member:
        return render(value.value, at, spec) if value.is_text else text(value.name, at)
    if type(value) is Text and not spec:
        return value
    known = constant(value)
    # Nobody means to write "None", so that comes from a branch that is not taken.
    if known is not NotImplemented and known is not None and not re.search(r"\d{5}", spec):
        try:
            return text(format(known, spec), at)
        except (ValueError, TypeError):
            pass
    if type(value) is Seq or type(value) is Map:
        return serialise(value, at)
    return Text([Hole(value, at, spec, placeholder)])


def concatenate(pieces: Iterable[Value], at: Node) -> Value:
    parts: list[Value] = []
    total = 0
    for piece in pieces:
        rendered = render(piece, at)
        total += weight(rendered)
        if total > MAX_PARTS:
            return LOST
        parts += (
            rendered.parts if type(rendered) is Text else [rendered if type(rendered) is Choice else Hole(rendered, at)]
        )
    joined = Text(parts)
    choices = [index for index, part in enumerate(parts) if type(part) is Choice]
    if len(choices) == 1 and joined.length < SHORT_TEXT:  # An id or a path with one variable piece.
        head, tail = parts[: choices[0]], parts[choices[0] + 1 :]
        return each(
            parts[choices[0]], lambda middle: Text([*head, *getattr(middle, "parts", [Hole(middle, at)]), *tail])
        )
    return joined


def join(separator: Value, items: Sequence[Value], at: Node, show: Callable[[Value], Value] = force) -> Value:
    def pieces() -> Iterator[Value]:
        for index, item in enumerate(items):
            if index:
                yield separator
            if type(item) is not Splice:
                yield render(show(item), getattr(item, "node", None) or at)
                continue
            inner = each(item.value, lambda run: join(separator, run.items, at, show) if type(run) is Seq else run)
            if item.loop is None and item.shuffled_at is None:
                yield inner
            else:
                yield Text([Hole(Splice(render(inner, at), item.loop, item.shuffled_at), at)])

    return concatenate(pieces(), at)


def serialise(value: Value, at: Node) -> Value:
    """About what `json.dumps` or `repr` writes."""
    written = count()  # A small value can hold the same part a billion times.

    def show(item: Value, depth: int) -> Value:
        return LOST if depth > MAX_NESTING or next(written) > MAX_PARTS else each(item, partial(write, depth=depth))

    def write(option: Value, depth: int) -> Value:
        inner = partial(show, depth=depth + 1)
        if type(option) is Seq:
            return concatenate(
                [text("[", at), join(text(", ", at), items_of(option, at), at, inner), text("]", at)], at
            )
        if type(option) is Map:
            rows = [piece for key, entry in option.entries.items() for piece in (text(f'"{key}": ', at), inner(entry))]
            return concatenate([text("{", at), *rows, *filter(None, [option.rest]), text("}", at)], at)
        return render(option, at)

    return show(value, 0)


def rewrite(value: Value, at: Node, compute: Callable[[Static], Iterable[Value]]) -> Value:
    """Replace each known stretch, in every alternative, by the pieces that `compute` makes of it."""

    def rewrite_text(option: Value) -> Value:
        if type(option) is not Text:
            return derived(option)
        pieces: list[Value] = []
        for part in _merged(option.parts):
            if type(part) is Static:
                pieces += compute(part)
            else:
                pieces.append(rewrite(part, at, compute) if type(part) is Choice else Text([part]))
        return concatenate(pieces, at)

    return each(value, rewrite_text)


def _merged(parts: Sequence[Value]) -> list[Value]:
    """Join neighbours, since a placeholder may span two literals."""
    merged: list[Value] = []
    for part in parts:
        if type(part) is Static and merged and type(last := merged[-1]) is Static:
            merged[-1] = Static(last.text + part.text, (last if len(last.text) >= len(part.text) else part).origin)
        else:
            merged.append(part)
    return merged


def reshape(value: Value, change: Callable[[str], str]) -> Value:
    """Run a real function such as `dedent` over the known characters."""

    def reshape_text(option: Value) -> Value:
        if type(option) is not Text:
            return derived(option)
        parts = _merged(option.parts)
        others = [part for part in parts if type(part) is not Static]
        origins = [part.origin for part in parts if type(part) is Static]
        stretches = change("".join(part.text if type(part) is Static else _STAND_IN for part in parts)).split(_STAND_IN)
        if len(stretches) != len(others) + 1:
            return derived(option)
        rebuilt: list[Value] = []
        for index, stretch in enumerate(stretches):
            if stretch and origins:
                rebuilt.append(Static(stretch, origins[min(index, len(origins) - 1)]))
            rebuilt += others[index : index + 1]
        return Text(rebuilt)

    return each(value, reshape_text)


def call_method(receiver: Text, method: str, arguments: Arguments) -> Value:
    at = arguments.node
    if method == "join":
        return each(arguments.get(0), lambda items: join(receiver, items_of(items, at), at))
    if method == "replace":
        return _replace(receiver, arguments)
    if method in ("encode", "decode"):
        return receiver
    if method not in _RESHAPING and method not in _QUESTIONS:
        return derived(receiver)
    given = [_plain(value) for value in arguments.positional]
    if NotImplemented in given or arguments.keywords.entries:
        return derived(receiver)
    try:
        if method in _RESHAPING:
            return reshape(receiver, lambda characters: getattr(characters, method)(*given))
        if receiver.literal is not None:
            return from_python(getattr(receiver.literal, method)(*given), at)
    except (TypeError, ValueError):
        pass
    return derived(receiver)


def _plain(value: Value) -> object:
    value = force(value)
    if type(value) is Seq:
        items = tuple(map(constant, value.items))
        return NotImplemented if NotImplemented in items else items
    return constant(value)


def _replace(receiver: Text, arguments: Arguments) -> Value:
    old = literal(arguments.get(0))
    if not old:
        return derived(receiver)
    limit = constant(arguments.get(2, "count", default=Const(-1)))

    def split(part: Static) -> Iterator[Value]:
        stretches = part.text.split(old, limit if type(limit) is int else -1)
        if len(stretches) > MAX_PARTS // 4:
            new = literal(arguments.get(1))
            fits = new is not None and len(new) * len(stretches) < MAX_TEXT_LENGTH
            yield text(str(new).join(stretches), part.origin) if fits else LOST
            return
        for index, stretch in enumerate(stretches):
            if index:
                yield arguments.get(1)
            yield text(stretch, part.origin)

    return rewrite(receiver, arguments.node, split)


def from_python(data: object, origin: Node | str) -> Value:
    """Containers convert lazily, since YAML aliases can describe huge or endless trees."""

    def later(item: object) -> Value:
        return Lazy(lambda: from_python(item, origin))

    if isinstance(data, str):
        return text(data, origin)
    if isinstance(data, bool):
        return TRUE if data else FALSE
    if isinstance(data, dict):
        return Map({key: later(item) for key, item in data.items()})
    if isinstance(data, list | tuple):
        return Seq(map(later, data))
    return Const(data) if data is None or isinstance(data, int | float) else Opaque()


def outline(value: Value, pick: Pick = force) -> str:
    """The known characters of a text, with a GAP for each other part."""
    value = pick(value)
    if type(value) is not Text:
        return GAP
    return "".join(part.text if type(part) is Static else outline(part, pick) for part in value.parts)


def is_textual(value: Value) -> bool:
    return any(type(option) is Text or literal(option) is not None for option in leaves(value))


def with_default(given: Value, default: Value) -> Value:
    """A setting that the environment or the command line may override."""
    return given if default is ABSENT else choose(given, [default, given])

"""Reading, walking and changing lists, sets and dicts."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from astroid import nodes

from harnessdoc.analysis.choices import any_of, choose, each, or_else, shared_start
from harnessdoc.analysis.frames import Arguments, Frame, overlay
from harnessdoc.analysis.syntax import Node
from harnessdoc.analysis.values import (
    ABSENT,
    LOST,
    NONE,
    Choice,
    Const,
    Hole,
    Lazy,
    Map,
    Opaque,
    Seq,
    Splice,
    Text,
    Value,
    constant,
    derived,
    force,
    leaves,
    literal,
    sequence,
    text,
)

MAX_UNROLLED = 64


def key_value(key: object, origin: Node) -> Value:
    return text(key, origin) if isinstance(key, str) else Const(key)


def items_of(value: Value, at: Node) -> Sequence[Value]:
    """What iterating over `value` at the node `at` yields."""
    value = force(value)
    if type(value) is Seq:
        if value.is_set and _order_varies(value):
            return [Splice(Seq(value.items), shuffled_at=at)]
        return value.items
    if type(value) is Map:
        keys = [key_value(key, at) for key in value.entries]
        return keys if value.rest is None else [*keys, Splice(value.rest)]
    if type(value) is Opaque or type(value) is Text:
        return [Splice(value if type(value) is Opaque else derived(value))]
    spread = each(value, lambda option: Seq(items_of(option, at)) if type(option) in (Seq, Map, Opaque) else Seq(()))
    return (
        spread.items if type(spread) is Seq and spread.items else [Splice(spread if type(spread) is not Seq else LOST)]
    )


def _order_varies(members: Seq) -> bool:
    """Hashes of strings change with each process. Hashes of numbers do not."""
    if members.exact and len(members.items) < 2:
        return False
    return not all(type(force(item)) is Const for item in members.items)


def can_unroll(items: Sequence[Value]) -> bool:
    return len(items) <= MAX_UNROLLED and not any(type(item) is Splice for item in items)


def where_shuffled(items: Iterable[Value]) -> Node | None:
    """Where a set's order got into the first run of unknown length."""
    return next((item.shuffled_at for item in items if type(item) is Splice), None)


def made_in_order(made: Value, loop: Node, shuffled_at: Node) -> Splice:
    """What is made of a collection's members. A set's order does not show if all that add anything add one text."""
    texts = set(_texts_in(made)) - {""} if shuffled_at else set()
    return Splice(made, loop, shuffled_at if None in texts or len(texts) > 1 else None)


def _texts_in(value: Value) -> Iterator[str | None]:
    for option in leaves(value.value if type(value) is Splice else value):
        if type(option) is Seq:
            yield from (found for item in option.items for found in _texts_in(item))
        else:
            yield literal(option)


def map_items(items: Iterable[Value], loop: Node, compute: Callable[[Value], Sequence[Value]]) -> list[Value]:
    """Replace each item by what `compute` makes of it. A run of unknown length stays one."""
    mapped: list[Value] = []
    for item in items:
        if type(item) is not Splice:
            mapped += compute(item)
            continue
        inner = force(item.value)
        if type(inner) is Opaque:
            mapped.append(Splice(Seq(compute(inner.child("[]"))), loop, item.shuffled_at))
        else:
            each_mapped = each(inner, lambda option: sequence(map_items(items_of(option, loop), loop, compute)))
            mapped.append(made_in_order(each_mapped, item.loop, item.shuffled_at))
    return mapped


def any_item(value: Value) -> Value:
    return any_of(_possible_items(value))


def _possible_items(value: Value) -> list[Value]:
    """An alternative that is empty has no item to add."""
    found: list[Value] = []
    for option in leaves(value):
        if type(option) is not Seq:
            found.append(option.child("[]") if type(option) is Opaque else derived(option))
        for item in option.items if type(option) is Seq else ():
            found += _possible_items(item.value) if type(item) is Splice else [item]
    return list(dict.fromkeys(found))


def lookup(table: Map, key: Value, default: Value = LOST) -> Value:
    name = constant(key)
    if name is NotImplemented and default is key:  # A table of aliases does not say which names are used.
        return derived(key)
    if name is NotImplemented:
        names = tuple(sorted(table.entries, key=repr))
        options = [*(table.entries[name] for name in names), *([] if default is LOST else [default])]
        if table.rest is not None:
            options.append(derived(table.rest, key))
        # Tables with the same names go the same way for one key.
        return or_else(choose((key, names, len(options)), options), default) if options else LOST
    if name in table.entries:
        return or_else(table.entries[name], default)
    if type(table.rest) is Opaque:
        given = table.rest.child(f"[{name!r}]")
        return given if default is LOST else choose(given, [default, given])
    return default


def _position(items: Sequence[Value], index: object) -> int | None:
    """Where `index` points, if no run of unknown length is in the way."""
    if type(index) is not int or not -len(items) <= index < len(items):
        return None
    passed = items[: index + 1] if index >= 0 else items[index:]
    return None if any(type(item) is Splice for item in passed) else index % len(items)


def item_at(container: Value, key: Value) -> Value:
    if type(container) is Map:
        return lookup(container, key)
    if type(container) is Seq:
        position = _position(container.items, constant(key))
        if position is not None:
            return force(container.items[position])
        return any_item(container) if container.exact else LOST
    if type(container) is Opaque:
        if container.name[:1].isupper() and not container.name.isupper() and container.path[-1] not in ")]":
            return container  # A generic class.
        name = constant(key)
        return derived(container, key) if name is NotImplemented else container.child(f"[{name!r}]")
    return derived(container)


def sliced(whole: Seq, bounds: slice) -> Value:
    if whole.exact:
        return Seq(whole.items[bounds])
    start = bounds.start or 0
    if (
        bounds.stop is None
        and bounds.step is None
        and (not start or (start > 0 and _position(whole.items, start - 1) is not None))
    ):
        return Seq(whole.items[start:])
    return LOST


def changed(value: Value, steps: Sequence[Node], frame: Frame, change: Callable[[Value], Value]) -> Value:
    """`value` after `change` is made to the part that the subscripts in `steps` lead to."""
    if not steps:
        return each(value, change)
    step, rest = steps[0], steps[1:]
    key = constant(frame.eval(step.slice)) if isinstance(step, nodes.Subscript) else NotImplemented

    def change_part(container: Value) -> Value:
        if type(container) is Opaque and isinstance(key, str) and not rest:
            container = Map({}, container)
        if type(container) is Map:
            if key is NotImplemented:
                return Map({} if rest else container.entries, LOST)
            before = container.entries.get(key, LOST)
            return Map({**container.entries, key: Lazy(lambda: changed(before, rest, frame, change))}, container.rest)
        if type(container) is Seq:
            items = list(container.items)
            position = _position(items, key)
            if position is None:
                return _lose_tail(container) if type(key) is int and key < 0 else Seq([Splice(LOST)])
            items[position] = Lazy(lambda: changed(container.items[position], rest, frame, change))
            return Seq(items)
        return LOST if type(container) is Opaque else container

    return each(value, change_part)


def window(over: Value) -> Splice:
    """A run from which old items drop out."""
    return Splice(Opaque("?window", sources=(over,)))


def trimmed(container: Value) -> Value:
    """After a slice of it is deleted or replaced."""
    return Seq([*_lose_tail(container).items[:-1], window(container)]) if type(container) is Seq else container


def _lose_tail(items: Seq) -> Seq:
    """Histories are trimmed and edited behind the system message, so only that is still known."""
    return Seq([*(item for item in items.items[:1] if type(item) is not Splice and len(items.items) > 1), Splice(LOST)])


def mutated(container: Value, method: str, arguments: Arguments) -> Value:
    """`container` after a call of one of its methods that change it."""
    if type(container) is Opaque:
        if method in ("append", "extend", "insert"):
            container = Seq([Splice(container)])
        elif method in ("update", "setdefault"):
            container = Map({}, container)
    if type(container) is Map:
        return _mutated_map(container, method, arguments)
    if type(container) is not Seq:
        return container
    items, given = container.items, arguments.positional
    if method in ("append", "add") and given:
        return sequence([*items, given[0]], container.is_set)
    if method in ("extend", "update") and given:
        return sequence([*items, *members(given[0], arguments.node, container.is_set)], container.is_set)
    at = constant(given[0]) if method == "insert" and len(given) == 2 else None
    if at == 0 or (at == 1 and _position(items, 0) is not None):
        return sequence([*items[:at], given[1], *items[at:]])
    if method == "clear":
        return Seq((), container.is_set)
    if method == "sort":
        return in_order(container)
    if method == "pop" and not container.is_set:
        position = _position(items, constant(given[0]) if given else -1)
        if position is not None:
            return Seq([*items[:position], *items[position + 1 :]])
    if container.is_set:
        return Seq([Splice(Seq(items), arguments.node)], is_set=True)
    return Seq([Splice(LOST)]) if method in ("reverse", "popleft", "appendleft") else _lose_tail(container)


def members(value: Value, at: Node, into_set: bool) -> Sequence[Value]:
    """Like `items_of`, but a set that is only poured into another set is not being iterated in any visible order."""
    value = force(value)
    return value.items if into_set and type(value) is Seq else items_of(value, at)


def in_order(value: Value) -> Value:
    """What `sorted` makes of it."""
    if type(value) is Map:
        value = Seq(items_of(value, None))
    if type(value) is not Seq:
        return derived(value)
    if value.exact:
        keys = [constant(item) for item in value.items]
        if all(isinstance(key, str) for key in keys):
            pairs = (
                dict(zip(keys, value.items, strict=True)).items()
                if value.is_set
                else zip(keys, value.items, strict=True)
            )
            return Seq(item for _, item in sorted(pairs, key=lambda pair: pair[0]))
        return Seq(value.items)
    return Seq(Splice(each(item.value, in_order), item.loop) if type(item) is Splice else item for item in value.items)


def _mutated_map(table: Map, method: str, arguments: Arguments) -> Value:
    first = arguments.get(0)
    if method == "update":
        if first is not ABSENT:
            table = overlay(table, each(first, lambda given: given if type(given) in (Map, Opaque, Const) else LOST))
        return overlay(table, arguments.keywords)
    key = constant(first)
    if method == "clear":
        return Map({})
    if key is NotImplemented or first is ABSENT:
        return Map({}, LOST)
    if method == "setdefault":
        return Map({**table.entries, key: lookup(table, first, arguments.get(1, default=NONE))}, table.rest)
    return without(table, key)


def without(table: Value, key: object) -> Value:
    if type(table) is not Map:
        return table if type(table) is not Seq else _lose_tail(table)
    return Map({name: entry for name, entry in table.entries.items() if name != key}, table.rest)


def read_method(container: Map | Seq, method: str, arguments: Arguments) -> Value:
    """What a method of a dict, list or set returns."""
    if method == "copy":
        return container
    if type(container) is Map:
        if method in ("get", "pop", "setdefault"):
            keys, default = arguments.get(0), arguments.get(1, default=NONE)
            return each(keys, lambda key: lookup(container, key, key if default is keys else default))
        if method == "keys":
            return Seq(items_of(container, arguments.node))
        if method in ("values", "items"):
            entries = container.entries.items()
            rows = [
                entry if method == "values" else Seq([key_value(key, arguments.node), entry]) for key, entry in entries
            ]
            return Seq(rows if container.rest is None else [*rows, Splice(container.rest)])
    elif method in ("union", "intersection", "difference", "symmetric_difference"):
        return set_algebra(container, arguments.get(0), arguments.node)
    return derived(container)


def set_algebra(left: Value, right: Value, at: Node) -> Value:
    return Seq([Splice(Seq([*members(left, at, True), *members(right, at, True)]), at)], is_set=True)


def repeated(before: Value, after: Value, loop: Node, shuffled_at: Node = None) -> Value:
    """The value after any number of rounds, given the value before and after one."""
    before, after = force(before), force(after)
    if after is before:
        return before
    if type(before) is not Choice:
        return _repeated_leaf(before, after, loop, shuffled_at)
    if type(after) is Choice and after.key == before.key:
        pairs = zip(before.options, after.options, strict=True)
        return choose(before.key, [repeated(start, end, loop, shuffled_at) for start, end in pairs])
    if type(after) is Seq and _extends(after, before):
        return _repeated_leaf(Seq(after.items[:1]), after, loop, shuffled_at)
    if type(after) is Text and after.parts[:1] == (before,):
        return _repeated_leaf(Text([before]), after, loop, shuffled_at)
    return choose(object(), [before, after])


def _repeated_leaf(before: Value, after: Value, loop: Node, shuffled_at: Node) -> Value:
    def extension(grown: Value) -> Value:
        if (
            type(before) is Text
            and type(grown) is Text
            and shared_start([before.parts, grown.parts]) == len(before.parts)
        ):
            return Text(grown.parts[len(before.parts) :])
        if (
            type(grown) is Seq
            and type(before) is Seq
            and shared_start([before.items, grown.items]) == len(before.items)
        ):
            return Seq(grown.items[len(before.items) :])
        return ABSENT

    if type(before) is Opaque and any(_extends(option, before) for option in leaves(after)):
        before, after = _as_lists(before, after)
    if type(before) is Map and type(after) is Map:
        entries = {
            key: Lazy(lambda key=key: repeated(before.entries.get(key, ABSENT), after.entries[key], loop))  # type: ignore[misc]
            if entry is not before.entries.get(key)
            else entry
            for key, entry in after.entries.items()
        }
        return Map(entries, after.rest)
    added = each(after, extension)
    if added is not LOST and not _may_be_absent(added):
        run = made_in_order(added, loop, shuffled_at)
        if type(before) is Text:
            return Text([*before.parts, Hole(run, loop)])
        if type(before) is Seq:
            return sequence([*before.items, run], before.is_set)
    if type(before) is Const and type(before.value) in (int, float):
        return derived(after)
    return choose(object(), [before, after])


def _extends(value: Value, start: Value) -> bool:
    return type(value) is Seq and bool(value.items) and getattr(value.items[0], "value", None) is start


def _as_lists(unknown: Opaque, after: Value) -> tuple[Value, Value]:
    """An unknown list and what some branches of a round make of it, written so that they start alike."""
    start = Seq([Splice(unknown)])

    def restarted(option: Value) -> Value:
        if type(option) is Seq and _extends(option, unknown):
            return Seq([*start.items, *option.items[1:]])
        return start if option is unknown else option

    return start, each(after, restarted)


def _may_be_absent(value: Value) -> bool:
    return value is ABSENT or any(_may_be_absent(force(option)) for option in getattr(value, "options", ()))

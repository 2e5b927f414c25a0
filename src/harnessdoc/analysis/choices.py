"""Alternatives: making them at a branch, and computing through them."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from harnessdoc.analysis.values import (
    ABSENT,
    FALSE,
    LOST,
    MAX_ALTERNATIVES,
    TRUE,
    Choice,
    Const,
    Lazy,
    Map,
    Opaque,
    Seq,
    Splice,
    Text,
    Value,
    force,
    leaves,
)

SHORT_TEXT = 200  # Ids, keys and paths are shorter, and must stay whole to be compared.


def choose(key: Hashable, options: Sequence[Value]) -> Value:
    """Differences go as deep into the value as they can, so ten optional parts are not 1,024 alternatives."""
    kept = list(options)
    for index, option in enumerate(kept):
        if type(option) is Choice and option.key == key:
            kept[index] = option.options[index]
    first, is_same, is_alike = kept[0], True, True
    for option in kept[1:]:
        is_same = is_same and (option is first or _same(first, option))
        is_alike = is_alike and type(option) is type(first)
    if is_same:
        return first
    if is_alike and type(first) in _MERGES and (merged := _MERGES[type(first)](key, kept)):
        return merged
    choice = Choice(key, kept)
    return choice if choice.size <= MAX_ALTERNATIVES else LOST


def any_of(options: Sequence[Value]) -> Value:
    return choose(object(), options) if options else LOST


def each(value: Value, compute: Callable[[Value], Value]) -> Value:
    if type(value) is Lazy:
        value = value.get()
    return _each_option(value, compute, {}) if type(value) is Choice else compute(value)


def _each_option(choice: Choice, compute: Callable[[Value], Value], done: dict[Value, Value]) -> Value:
    results, is_changed = [], False
    for option in choice.options:
        if type(option) is Lazy:
            option = option.get()
        result = done.get(option)
        if result is None:
            result = done[option] = _each_option(option, compute, done) if type(option) is Choice else compute(option)
        results.append(result)
        if result is not option:
            is_changed = True
    return choose(choice.key, results) if is_changed else choice


def undecided(key: Hashable) -> Value:
    return Choice(key, (TRUE, FALSE))


def select(test: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
    """`test` is TRUE, FALSE or a choice of them. A branch that cannot be taken is not evaluated."""
    if test is TRUE:
        return if_true()
    if test is FALSE:
        return if_false()
    if type(test) is not Choice:
        return choose(object(), [if_true(), if_false()])
    if test.options == (FALSE, TRUE):
        return choose(test.key, [if_false(), if_true()])
    return choose(test.key if test.options == (TRUE, FALSE) else test, [if_true(), if_false()])


def negate(test: Value) -> Value:
    return select(test, lambda: FALSE, lambda: TRUE)


def truth(value: Value) -> Value:
    return each(value, _truth)


def either(first: Value, other: Callable[[], Value]) -> Value:
    """`first or other()`. Where both make the same choice, only the outcomes that go together are paired."""
    first = force(first)
    if type(first) is not Choice:
        return select(_truth(first), lambda: first, other)
    if all(_truth(option) is TRUE for option in leaves(first)):
        return first
    second = force(other())
    if type(second) is Choice and second.key == first.key:
        pairs = zip(first.options, second.options, strict=True)
        return choose(first.key, [either(option, partial(force, paired)) for option, paired in pairs])
    return each(first, lambda option: select(_truth(option), lambda: option, lambda: second))


def or_else(value: Value, default: Value) -> Value:
    """`default` wherever `value` is ABSENT."""
    return each(value, lambda option: force(default) if option is ABSENT else option)


def _truth(value: Value) -> Value:
    if type(value) is Const:
        return TRUE if value.value else FALSE
    if type(value) is Text:
        filled, empty = value.length > 0, not value.parts
    elif type(value) is Seq:
        filled, empty = any(type(item) is not Splice for item in value.items), not value.items
    elif type(value) is Map:
        filled = any(type(entry) is not Choice for entry in value.entries.values())
        empty = not value.entries and value.rest is None
    else:
        filled, empty = type(value) is not Opaque or value.is_constructed, False
    return TRUE if filled else FALSE if empty else undecided(object() if value is LOST else value)


def _same(one: Value, other: Value) -> bool:
    if type(one) is Text and type(other) is Text:
        return one.literal is not None and one.literal == other.literal
    if type(one) is Const and type(other) is Const and ABSENT not in (one, other):
        return one.value == other.value and type(one.value) is type(other.value)
    return False


def shared_start(runs: Sequence[Sequence[Value]]) -> int:
    count = 0
    for column in zip(*runs, strict=False):
        if any(item is not column[0] for item in column):
            break
        count += 1
    return count


def _merge_unknowns(_: Hashable, unknowns: Sequence[Opaque]) -> Value | None:
    """One unknown is as good as another, unless its path may name an SDK's method or a tool's output."""
    if LOST in unknowns:
        return LOST if all(value.path.startswith("?") for value in unknowns) else None
    paths = {value.path for value in unknowns}
    if any(not path.startswith("?") or path.startswith(("?|", "?+", "?[:")) for path in paths):
        return None
    if len(paths) > 1 and any(path.count(".") > 1 for path in paths):
        return None
    return Opaque(unknowns[0].path if len(paths) == 1 else "?", sources=tuple(unknowns))


def _merge_texts(key: Hashable, texts: Sequence[Text]) -> Value | None:
    start = shared_start([text.parts for text in texts])
    if not start or all(text.literal is not None and text.length < SHORT_TEXT for text in texts):
        return None
    return Text([*texts[0].parts[:start], Choice(key, [Text(text.parts[start:]) for text in texts])])


def _merge_sequences(key: Hashable, sequences: Sequence[Seq]) -> Value | None:
    first = sequences[0]
    start = shared_start([seq.items for seq in sequences])
    if not start or any(seq.is_set != first.is_set for seq in sequences):
        return None
    tails = Choice(key, [Seq(seq.items[start:]) for seq in sequences])
    return Seq([*first.items[:start], Splice(tails)], first.is_set)


def _merge_maps(key: Hashable, maps: Sequence[Map]) -> Value | None:
    if any(option.rest is not maps[0].rest for option in maps):
        return None
    names = dict.fromkeys(name for option in maps for name in option.entries)
    entries = {name: _merge_entry(key, [option.entries.get(name, ABSENT) for option in maps]) for name in names}
    return Map(entries, maps[0].rest)


def _merge_entry(key: Hashable, options: list[Value]) -> Value:
    if all(option is options[0] for option in options):
        return options[0]
    if ABSENT in options:
        return Choice(key, options)
    return Lazy(lambda: choose(key, [force(option) for option in options]))


_MERGES: dict[type, Callable[[Hashable, Any], Value | None]] = {
    Opaque: _merge_unknowns,
    Text: _merge_texts,
    Seq: _merge_sequences,
    Map: _merge_maps,
}

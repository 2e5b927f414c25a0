"""Alternatives: making them at a branch, computing through them, and picking consistent sets of them."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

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

MAX_WORLDS = 48
MAX_TEST_OUTCOMES = 24
SHORT_TEXT = 200  # Ids, keys and paths are shorter, and must stay whole to be compared.
T = TypeVar("T")


def choose(key: Hashable, options: Sequence[Value]) -> Value:
    """Differences go as deep into the value as they can, so ten optional parts are not 1,024 alternatives."""
    options = [
        option.options[index] if type(option) is Choice and option.key == key else option
        for index, option in enumerate(options)
    ]
    first = options[0]
    if all(_same(first, option) for option in options[1:]):
        return first
    if all(type(option) is type(first) for option in options) and (merge := _MERGES.get(type(first))):
        if merged := merge(key, options):
            return merged
    choice = Choice(key, options)
    return choice if choice.size <= MAX_ALTERNATIVES else LOST


def any_of(options: Sequence[Value]) -> Value:
    return choose(object(), options) if options else LOST


def each(value: Value, compute: Callable[[Value], Value]) -> Value:
    value = force(value)
    if type(value) is not Choice:
        return compute(value)
    done: dict[Value, Value] = {}

    def visit(option: Value) -> Value:
        option = force(option)
        if option not in done:
            is_choice = type(option) is Choice
            done[option] = choose(option.key, [*map(visit, option.options)]) if is_choice else compute(option)  # type: ignore[attr-defined]
        return done[option]

    return visit(value)


def undecided(key: Hashable) -> Value:
    return Choice(key, (TRUE, FALSE))


def select(test: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
    """`test` is TRUE, FALSE or a choice of them. A branch that cannot be taken is not evaluated."""
    if test is not TRUE and test is not FALSE and (type(test) is not Choice or test.size > MAX_TEST_OUTCOMES):
        test = undecided(object())
    return each(test, lambda outcome: if_true() if outcome is TRUE else if_false())


def negate(test: Value) -> Value:
    return select(test, lambda: FALSE, lambda: TRUE)


def truth(value: Value) -> Value:
    return each(value, _truth)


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
    if one is other:
        return True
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
    Text: _merge_texts,
    Seq: _merge_sequences,
    Map: _merge_maps,
}


class World:
    """One outcome for each choice."""

    def __init__(self, picks: dict[Hashable, int]) -> None:
        self.picks = dict(picks)
        self.met: dict[Hashable, int] = {}

    def __call__(self, value: Value) -> Value:
        value = force(value)
        while type(value) is Choice:
            self.met.setdefault(value.key, len(value.options))
            value = force(value.options[self.picks.get(value.key, 0)])
        return value

    def assume(self, test: Value, outcome: Value) -> bool:
        """Settle open choices so that `test` has this outcome. False if the ones already made rule it out."""
        test = force(test)
        if type(test) is not Choice:
            return test is outcome or test is LOST
        if test.key in self.picks:
            return self.assume(test.options[self.picks[test.key]], outcome)
        viable = [index for index, option in enumerate(test.options) if outcome in leaves(option)]
        if len(viable) > 1:
            self.met.setdefault(test.key, len(test.options))
        for index in viable:
            self.picks[test.key] = index
            if self.assume(test.options[index], outcome):
                return True
        self.picks.pop(test.key, None)
        return False


def in_each_world(compute: Callable[[World], T | None]) -> Iterator[T]:
    """Run `compute` until every option has been seen once, which takes far fewer runs than every combination."""
    waiting: deque[dict[Hashable, int]] = deque([{}])
    tried: set[Hashable] = set()
    for _ in range(MAX_WORLDS):
        if not waiting:
            return
        picks = waiting.popleft()
        world = World(picks)
        result = compute(world)
        if result is not None:
            yield result
        for key, count in world.met.items():
            if key not in tried:
                tried.add(key)
                taken = world.picks.get(key, 0)
                waiting.extend({**picks, key: index} for index in range(count) if index != taken)

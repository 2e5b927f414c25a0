"""Picks consistent sets of alternatives, until each alternative has been seen."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

from harnessdoc.analysis.values import FALSE, LOST, TRUE, Choice, Value, force

MAX_WORLDS = 24
T = TypeVar("T")


class World:
    """One outcome for each choice. It prefers outcomes that no earlier world had."""

    def __init__(self, seen: Counter[tuple[Hashable, int]]) -> None:
        self.picks: dict[Hashable, int] = {}
        self.is_last = True  # No choice that it met has an unseen outcome left.
        self._seen = seen

    def __call__(self, value: Value) -> Value:
        value = force(value)
        while type(value) is Choice:
            if value.key not in self.picks and not any(self._take(value, index) for index in self._ranked(value)):
                self.picks[value.key] = 0
            value = force(value.options[self.picks[value.key]])
        return value

    def assume(self, test: Value, outcome: Value) -> bool:
        """Settle open choices so that `test` has this outcome. False if the ones already made rule it out."""
        test = force(test)
        if type(test) is not Choice:
            return test is outcome or test is LOST
        if test.key in self.picks:
            return self.assume(test.options[self.picks[test.key]], outcome)
        settled = len(self.picks)
        viable = [index for index in self._ranked(test, note=False) if test.options[index] is not _OPPOSITE[outcome]]
        for index in viable:
            if self._take(test, index) and self.assume(test.options[index], outcome):
                self.is_last &= all(self._seen[test.key, other] or other == index for other in viable)
                return True
            self._seen[test.key, index] += 1
            self._undo(settled)
        return False

    def _take(self, choice: Choice, index: int) -> bool:
        """A branch's key is its test, which must then come out that way."""
        settled = len(self.picks)
        if type(choice.key) is Choice and not self.assume(choice.key, FALSE if index else TRUE):
            self._seen[choice.key, index] += 1
            self._undo(settled)
            return False
        self.picks[choice.key] = index
        return True

    def _undo(self, settled: int) -> None:
        while len(self.picks) > settled:
            self.picks.popitem()

    def _ranked(self, choice: Choice, note: bool = True) -> list[int]:
        visits = [self._seen[choice.key, index] for index in range(len(choice.options))]
        fresh = [not count or self._hides_unseen(option) for count, option in zip(visits, choice.options, strict=True)]
        if note and sum(fresh) > 1:
            self.is_last = False
        return sorted(range(len(visits)), key=lambda index: (not fresh[index], visits[index]))

    def _hides_unseen(self, value: Value) -> bool:
        return type(value) is Choice and any(
            not self._seen[value.key, index] or self._hides_unseen(option) for index, option in enumerate(value.options)
        )


_OPPOSITE: dict[Value, Value] = {TRUE: FALSE, FALSE: TRUE}


def in_each_world(compute: Callable[[World], T | None]) -> Iterator[T]:
    """Many choices change at once, so ten optional parts take two worlds and not 1,024."""
    seen: Counter[tuple[Hashable, int]] = Counter()
    for _ in range(MAX_WORLDS):
        world, known = World(seen), len(seen)
        result = compute(world)
        if result is not None:
            yield result
        seen.update(world.picks.items())
        if world.is_last or len(seen) == known:
            return

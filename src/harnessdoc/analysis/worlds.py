"""Picks consistent sets of alternatives, until each alternative has been seen."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from harnessdoc.analysis.values import FALSE, LOST, TRUE, Choice, Lazy, Value, force

MAX_WORLDS = 24
T = TypeVar("T")
Pick: TypeAlias = Callable[[Value], Value]  # Gives the alternative that holds in one world.
Seen: TypeAlias = Counter[tuple[Hashable, int]]  # How often each outcome of each choice was tried.


class World:
    """One outcome for each choice. It prefers outcomes that no earlier world had."""

    def __init__(self, seen: Seen) -> None:
        self.picks: dict[Hashable, int] = {}
        self.is_last = True  # No choice that it met has an unseen outcome left.
        self._seen = seen

    def __call__(self, value: Value) -> Value:
        while True:
            if type(value) is Lazy:
                value = value.get()
            if type(value) is not Choice:
                return value
            if value.key not in self.picks:
                self._pick(value)
            value = value.options[self.picks[value.key]]

    def _pick(self, choice: Choice) -> None:
        ranked, fresh = self._ranked(choice)
        self.is_last &= fresh < 2
        for index in ranked:
            if self._take(choice, index):
                return
        self.picks[choice.key] = 0

    def assume(self, test: Value, outcome: Value) -> bool:
        """Settle open choices so that `test` has this outcome. False if the ones already made rule it out."""
        test = force(test)
        while type(test) is Choice and test.key in self.picks:
            test = force(test.options[self.picks[test.key]])
        if type(test) is not Choice:
            return test is outcome or test is LOST
        settled, opposite = len(self.picks), FALSE if outcome is TRUE else TRUE
        viable = [index for index, option in enumerate(test.options) if option is not opposite]
        if len(viable) > 1:
            viable = [index for index in self._ranked(test)[0] if index in viable]
        for index in viable:
            # The option first: it is more particular than the branch's own test, which may share its choices.
            if self.assume(test.options[index], outcome) and self._take(test, index):
                if len(viable) > 1:
                    self.is_last &= all(other == index or (test.key, other) in self._seen for other in viable)
                return True
            self._give_up(test, index, settled)
        return False

    def _take(self, choice: Choice, index: int) -> bool:
        """A branch's key is its test, which must then come out that way."""
        settled = len(self.picks)
        if type(choice.key) is Choice and not self.assume(choice.key, FALSE if index else TRUE):
            self._give_up(choice, index, settled)
            return False
        return self.picks.setdefault(choice.key, index) == index

    def _give_up(self, choice: Choice, index: int, settled: int) -> None:
        self._seen[choice.key, index] += 1
        while len(self.picks) > settled:
            self.picks.popitem()

    def _ranked(self, choice: Choice) -> tuple[Sequence[int], int]:
        """The outcomes, least seen first, and how many of them hold something unseen."""
        if not self._seen:
            return range(len(choice.options)), len(choice.options)
        rows, fresh = [], 0
        for index, option in enumerate(choice.options):
            visits = self._seen.get((choice.key, index), 0)
            is_fresh = not visits or (type(option) is Choice and self._hides_unseen(option))
            rows.append((not is_fresh, visits, index))
            fresh += is_fresh
        rows.sort()
        return [row[2] for row in rows], fresh

    def _hides_unseen(self, choice: Choice) -> bool:
        for index, option in enumerate(choice.options):
            if (choice.key, index) not in self._seen or (type(option) is Choice and self._hides_unseen(option)):
                return True
        return False


def in_each_world(compute: Callable[[World], T | None], most: int = MAX_WORLDS) -> Iterator[T]:
    """Many choices change at once, so ten optional parts take two worlds and not 1,024."""
    seen: Seen = Counter()
    for _ in range(most):
        world, known = World(seen), len(seen)
        result = compute(world)
        if result is not None:
            yield result
        seen.update(world.picks.items())
        if world.is_last or len(seen) == known:
            return

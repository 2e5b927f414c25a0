"""Tells which thing in one version of a project became which in the next."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Pairing(Generic[T]):
    """Pairs by one likeness after another, the strongest first. `old` and `new` keep what is still unpaired."""

    def __init__(self, old: Iterable[T], new: Iterable[T]) -> None:
        self.old = list(old)
        self.new = list(new)
        self.pairs: list[tuple[T, T]] = []

    def match(
        self,
        likeness: Callable[[T], Hashable],
        *,
        only_unique: bool = False,
        provided: Callable[[T, T], object] = lambda old, new: True,
    ) -> None:
        """Several things that are alike pair up in order, or with `only_unique` not at all."""
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, things in enumerate((self.old, self.new)):
            for index, thing in enumerate(things):
                groups[likeness(thing)][side].append(index)
        matched = {
            old: new
            for olds, news in groups.values()
            if not only_unique or len(olds) == len(news) == 1
            for old, new in zip(olds, news, strict=False)
            if provided(self.old[old], self.new[new])
        }
        self.pairs += [(self.old[old], self.new[new]) for old, new in matched.items()]
        taken = set(matched.values())
        self.old = [thing for index, thing in enumerate(self.old) if index not in matched]
        self.new = [thing for index, thing in enumerate(self.new) if index not in taken]

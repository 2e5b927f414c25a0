"""Notices that a baseline's entries were left behind by a function or file that changed its name."""

import ast
import functools
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from harnessdoc.analysis.parsing import Unreadable, parse_text
from harnessdoc.lint.baseline import Comparison, Key, Name, Rename, key_of
from harnessdoc.lint.pairing import Pairing
from harnessdoc.lint.sources import read_source
from harnessdoc.results import Finding


class _Function(NamedTuple):
    file: str
    name: str
    rules: frozenset[str]


_LIKENESSES: tuple[Callable[[_Function], Hashable], ...] = (
    lambda each: (each.name, each.file.rpartition("/")[2]),  # Its folder changed.
    lambda each: (each.name, each.rules),  # Its file did.
    lambda each: each.name,
    lambda each: (each.file, each.name.rpartition(".")[2]),  # Its class did.
    lambda each: (each.file, each.rules),  # Its own name did.
    lambda each: each.file,
)


def with_renames(
    comparison: Comparison, root: Path, everything: Iterable[Finding], overlays: Mapping[Path, bytes]
) -> Comparison:
    """`everything` is the whole project's findings, because the old name may lie outside the paths being checked."""
    exists = existence_test(root, overlays)
    known = {key[:2] for key in comparison.accepted}
    arrivals = [key for key in map(key_of, comparison.new) if key[:2] not in known]
    current, rules = {key_of(finding)[:2] for finding in everything}, {key.rule for key in arrivals}
    departures = [
        key
        for key in comparison.accepted
        if key.rule in rules and key[:2] not in current and not exists(key.file, key.function)
    ]
    pairing = Pairing(_functions(departures), _functions(arrivals))
    for likeness in _LIKENESSES:
        pairing.match(likeness, only_unique=True, provided=lambda old, new: old.rules & new.rules)
    renames = sorted(Rename(Name(*old[:2]), Name(*new[:2])) for old, new in pairing.pairs)
    renames = list(dict.fromkeys(_widened(rename, renames, root) for rename in renames))
    left_behind = Counter(
        {key: count for key, count in comparison.fixed.items() if any(each.old.covers(key) for each in renames)}
    )
    return comparison._replace(fixed=comparison.fixed - left_behind, left_behind=left_behind, renames=tuple(renames))


def existence_test(root: Path, overlays: Mapping[Path, bytes]) -> Callable[[str, str], bool]:
    """A test of whether a file still defines a function. In a file that does not parse, any function may."""

    @functools.cache
    def defined(file: str) -> set[str] | None:
        if root / file not in overlays and not os.path.isfile(root / file):
            return set()
        try:
            return {"<module>", *_definitions(parse_text(read_source(root / file, overlays)), "")}
        except Unreadable:
            return None

    return lambda file, function: (names := defined(file)) is None or function in names


def _definitions(node: ast.AST, prefix: str) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + child.name
            yield from _definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, prefix)


def _functions(keys: Iterable[Key]) -> list[_Function]:
    rules = defaultdict(set)
    for key in keys:
        rules[key.file, key.function].add(key.rule)
    return [_Function(*function, frozenset(codes)) for function, codes in rules.items()]


def _widened(rename: Rename, renames: Iterable[Rename], root: Path) -> Rename:
    """The rename of the whole file, if it is gone and its functions all went to one place."""
    siblings = (each for each in renames if each.old.file == rename.old.file)
    together = all(each.new == (rename.new.file, each.old.function) for each in siblings)
    if together and not os.path.lexists(root / rename.old.file):
        return Rename(Name(rename.old.file), Name(rename.new.file))
    return rename

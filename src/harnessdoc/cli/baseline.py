"""`harnessdoc baseline`"""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from harnessdoc.cli import linting
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.baseline import Comparison, Name, Rename, moved, write_baseline
from harnessdoc.lint.check import Options, check, check_project
from harnessdoc.lint.config import DEFAULT_BASELINE
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.renames import existence_test
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.terminal import counted, note


def configure(parser: argparse.ArgumentParser) -> None:
    summary = "Move entries from one name to another. With no names, follow every rename that `check` suspects."
    move = parser.add_subparsers(required=True).add_parser("move", help=summary, description=summary)
    move.add_argument("old", nargs="?", metavar="OLD", help="FILE or FILE:FUNCTION, as it was")
    move.add_argument("new", nargs="?", metavar="NEW", help="the same, as it is now")
    move.add_argument("--baseline", type=Path, metavar="FILE", help=f"use FILE, not the project's {DEFAULT_BASELINE}")


def run(args: argparse.Namespace) -> int:
    options = Options(baseline=args.baseline)
    if args.old is None:
        _move_suspected(options)
    elif args.new is None:
        raise HarnessdocError("give the new name too, as in `harnessdoc baseline move app.py:ask app.py:answer`")
    else:
        _move_named(args.old, args.new, options)
    return 0


def _move_suspected(options: Options) -> None:
    outcome = check(["."], options)
    linting.require_complete(outcome)
    if not outcome.renames:
        note("Nothing in the baseline seems to have been renamed. To move entries anyway, give OLD and NEW.")
    for comparison in outcome.comparisons:
        _move(comparison, comparison.renames)


def _move_named(old: str, new: str, options: Options) -> None:
    (old_path, old_function), (new_path, new_function) = _split(old), _split(new)
    if bool(old_function) != bool(new_function):
        raise HarnessdocError("name a function on both sides, or on neither")
    if not os.path.isfile(new_path):
        raise HarnessdocError(f"{new}: no such file")
    root = find_root(new_path)
    if new_function and not existence_test(root, {})(str(new_path), new_function):
        raise HarnessdocError(f"{new}: no such function; a method is written Class.method")
    outcome, _ = check_project(root, [root], options)
    linting.require_complete(outcome)
    [comparison] = outcome.comparisons
    rename = Rename(_name(old_path, old_function, root), _name(new_path, new_function, root))
    if not any(map(rename.old.covers, comparison.accepted)):
        raise HarnessdocError(f"{Page(root).path(comparison.path)} has no entries for {rename.old}")
    _move(comparison, [rename])


def _move(comparison: Comparison, renames: Iterable[Rename]) -> None:
    accepted, messages = comparison.accepted, []
    for rename in renames:
        count = sum(count for key, count in accepted.items() if rename.old.covers(key))
        messages.append(f"Moved {counted(count, 'accepted finding')} from {rename.old} to {rename.new}.")
        accepted = moved(accepted, rename)
    if accepted != comparison.accepted:
        write_baseline(comparison.path, accepted)
        messages.append(f"Stage {Page(Path.cwd()).path(comparison.path)} too: a hook sees only what is staged.")
    for message in messages:
        note(message)


def _split(text: str) -> tuple[Path, str]:
    file, colon, function = text.rpartition(":")
    names_function = colon and not function.endswith(".py") and not {"/", "\\"} & set(function)
    return (absolute(file), function) if names_function else (absolute(text), "")


def _name(path: Path, function: str, root: Path) -> Name:
    return Name(normalize("NFC", Path(os.path.relpath(path, root)).as_posix()), function)

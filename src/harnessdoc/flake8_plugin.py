"""The flake8 plugin. At import it loads nothing that flake8 has not loaded already."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from flake8.style_guide import Decision, DecisionEngine

from harnessdoc import __version__

UNUSABLE_FILE = "HD000"
_INFORMATIONAL = "HD010"
# flake8's codes for a file that it cannot read or parse, and ours. Selecting HD alone would let that file pass.
_FAILURES = ("E902", "E999", UNUSABLE_FILE)


class Plugin:
    name = "harnessdoc"
    version = __version__

    def __init__(self, tree: object, filename: str, lines: list[str], options: argparse.Namespace) -> None:
        self._filename = filename
        self._lines = lines
        self._options = options

    @staticmethod
    def add_options(parser: Any) -> None:
        parser.extend_default_ignore([_INFORMATIONAL])
        parser.add_option(
            "--harnessdoc-tracked-only",
            action="store_true",
            parse_from_config=True,
            help="Leave files that git does not track out of harnessdoc's analysis.",
        )

    @staticmethod
    def parse_options(options: argparse.Namespace) -> None:
        if os.path.basename(sys.argv[0]) == "flake8":
            # Workers that are not forked start with `python -c`, which would import the project's `multiprocessing`.
            os.environ["PYTHONSAFEPATH"] = "1"
        decisions = DecisionEngine(options)
        # Setting `ignore` replaces the default list, which is no request for informational findings.
        if options.ignore is not None and not _INFORMATIONAL.startswith(decisions.selected_explicitly):
            options.ignore = [*options.ignore, _INFORMATIONAL]
        if options.select is not None and _is_wanted(decisions):
            failures = [code for code in _FAILURES if not code.startswith(decisions.ignored_explicitly)]
            options.extend_select = [*(options.extend_select or ()), *failures]

    def run(self) -> Iterator[tuple[int, int, str, type]]:
        if not _is_wanted(DecisionEngine(self._options)):
            return
        with _without_working_folder():
            from harnessdoc.lint.flake8_run import current_run

            findings, problems = current_run(self._options).results_for(self._filename, self._lines)
        for line, column, text in findings:
            yield line, column - 1, text, type(self)
        for problem in problems:
            yield 1, 0, f"{UNUSABLE_FILE} {problem}", type(self)


def _is_wanted(decisions: DecisionEngine) -> bool:
    """flake8 runs a plugin even when all of its codes are deselected."""
    return any(decisions.decision_for(f"HD{number:03}") is Decision.Selected for number in range(1, 100))


@contextlib.contextmanager
def _without_working_folder() -> Iterator[None]:
    """`python -m flake8` puts the project on sys.path, where its `random.py` would run in place of Python's."""
    original = sys.path[:]
    sys.path[:] = [entry for entry in original if entry not in ("", os.curdir, os.getcwd())]
    try:
        yield
    finally:
        sys.path[:] = original

"""One process's share of a flake8 run. Each project is checked once, however many of its files arrive."""

import argparse
import contextlib
import functools
import multiprocessing
import os
from pathlib import Path

from flake8.discover_files import expand_paths
from flake8.processor import FileProcessor

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import engine
from harnessdoc.lint.check import PYTHON_SUFFIXES, Options, check_project
from harnessdoc.lint.config import load_config
from harnessdoc.lint.outcome import Outcome, in_order
from harnessdoc.lint.output.wording import one_line
from harnessdoc.lint.root import absolute, declared_root, find_root
from harnessdoc.lint.sources import encode_source, read_source
from harnessdoc.process import brief
from harnessdoc.results import FileError
from harnessdoc.terminal import printable


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.arguments = options.filenames
        self._given = [self._path(argument) for argument in self.arguments or ["."]]
        self._declared_root = functools.cache(declared_root)
        self._saved_outcome = functools.cache(lambda root: self._check(root, {}))
        self._messenger = functools.cache(self._first_checked_file)

    def results_for(self, filename: str, lines: list[str]) -> tuple[list[tuple[int, int, str]], list[str]]:
        """A file's findings as (line, column, text), and the problems that kept the analysis from being complete."""
        from_stdin = "-" in self.arguments and filename == self.options.stdin_display_name
        path = self._path("-" if from_stdin else filename)
        root = self._root(path)
        text = "".join(lines)
        if from_stdin and text != read_source(path, {}):
            outcome = self._check(root, {path: encode_source(text)})
        else:
            outcome = self._saved_outcome(root)
        file = path.relative_to(root).as_posix()
        findings = [
            (finding.place.line, finding.place.column, f"{finding.rule} {one_line(finding)}")
            for finding in outcome.findings + outcome.suppressed  # flake8 applies noqa, or --disable-noqa.
            if finding.place.file == file
        ]
        errors = [error for error in outcome.errors if self._reporter(root, error, from_stdin) in (path, None)]
        # flake8 obeys every noqa, so a required finding under one has to be reported from another line.
        errors += [
            FileError(str(finding.place), f"{finding.rule} {one_line(finding)}")
            for finding in in_order(outcome.unsilenced)
            if root / finding.place.file in self._checked_files
            and (from_stdin or self._messenger(root) in (path, None))
        ]
        return findings, [printable(": ".join(filter(None, error))) for error in errors]

    def _path(self, argument: str) -> Path:
        if argument != "-":
            return absolute(argument)
        path = absolute(self.options.stdin_display_name or "stdin")
        return path if path.suffix in PYTHON_SUFFIXES or path.is_file() else path.with_name(f"{path.name}.py")

    def _root(self, path: Path) -> Path:
        """The root that `harnessdoc check` would use for this file, given the same arguments."""
        return self._declared_root(path.parent) or find_root(next(filter(path.is_relative_to, self._given), path))

    def _check(self, root: Path, overlays: dict[Path, bytes]) -> Outcome:
        options = Options(tracked_only=self.options.harnessdoc_tracked_only, overlays=overlays)
        try:
            # An editor may keep flake8's own process for hours, but a worker ends with the run.
            with brief() if multiprocessing.parent_process() else contextlib.nullcontext():
                return check_project(root, [root, *self._ignored_by_git(root)], options)[0]
        except (HarnessdocError, OSError) as error:
            return Outcome(root, errors=(FileError("", str(error)),))

    def _ignored_by_git(self, root: Path) -> list[Path]:
        """The given paths that the analysis would miss. `exclude` holds even for these, as flake8's own does."""
        given = [path for path in self._given if path != root and path.is_relative_to(root) and os.path.exists(path)]
        if not given:
            return []
        settings = load_config(root).settings
        listed = set(engine.project_files(root, settings))
        files = [path.relative_to(root).as_posix() + ("/" if path.is_dir() else "") for path in given]
        unlisted = [file for file in files if file not in listed or not file.endswith(".py")]
        if unlisted and settings.exclude:
            from pathspec import GitIgnoreSpec

            unlisted = list(map(str, GitIgnoreSpec.from_lines(settings.exclude).match_files(unlisted, negate=True)))
        return [root / file for file in unlisted]

    def _reporter(self, root: Path, error: FileError, from_stdin: bool) -> Path | None:
        """A plugin can only report on the file in hand, so all workers agree on one file to carry each problem."""
        if root / error.file in self._checked_files:
            return root / error.file
        return None if from_stdin else self._messenger(root)

    @functools.cached_property
    def _checked_files(self) -> set[Path]:
        files = expand_paths(
            paths=self.arguments,
            stdin_display_name=self.options.stdin_display_name,
            filename_patterns=self.options.filename,
            exclude=(*self.options.exclude, *self.options.extend_exclude),
        )
        return set(map(self._path, files))

    def _first_checked_file(self, root: Path) -> Path | None:
        return next(
            (path for path in sorted(self._checked_files) if self._root(path) == root and self._can_report(path)), None
        )

    def _can_report(self, path: Path) -> bool:
        try:
            processor = FileProcessor(str(path), self.options)
            processor.build_ast()
        except (OSError, SyntaxError, ValueError, RecursionError):
            return False
        return not processor.should_ignore_file() and "noqa" not in (processor.noqa_line_for(1) or "").lower()


_runs: list[Run] = []


def current_run(options: argparse.Namespace) -> Run:
    """A program that embeds flake8 passes new arguments for each run, and files may have changed in between."""
    if not _runs or _runs[0].arguments is not options.filenames:
        _runs[:] = [Run(options)]
    return _runs[0]

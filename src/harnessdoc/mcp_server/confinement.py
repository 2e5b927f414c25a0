"""Keeps every path that a tool would read or write inside the project."""

import os
from collections.abc import Iterable
from pathlib import Path

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import engine
from harnessdoc.lint.config import DEFAULT_BASELINE, PYPROJECT, _read_table, _shared_path, load_config
from harnessdoc.lint.root import find_root
from harnessdoc.pricing import overrides
from harnessdoc.proof import goals
from harnessdoc.proof.experiment.checks import CHECKS
from harnessdoc.proof.experiment.definition import Experiment, cases_path_of, read_experiment
from harnessdoc.settings import Settings
from harnessdoc.usage.files import log_files

# The commands read these without being told to.
_SETTINGS_FILES = (PYPROJECT, DEFAULT_BASELINE, goals.FILE_NAME, overrides.FILE_NAME)


class Confinement:
    def __init__(self, root: Path) -> None:
        self.root = root

    def inside(self, given: str | Path) -> Path:
        """Where a path leads, from the root and through any links. It need not exist."""
        if "\0" in str(given):
            raise HarnessdocError("a path cannot hold a null character")
        path = Path(os.path.realpath(self.root / os.path.expanduser(given)))
        if not path.is_relative_to(self.root):
            raise HarnessdocError(f"{given} leads outside the project, {self.root}")
        return path

    def argument(self, given: str | Path) -> str:
        """A file or folder, spelled so that a command cannot take it for an option or for its standard input."""
        path = self.inside(given)
        if not (os.path.isfile(path) or os.path.isdir(path)):
            raise HarnessdocError(f"{given} is not a file or folder in {self.root}")
        return os.path.join(os.curdir, path.relative_to(self.root))

    def root_of(self, given: str) -> Path:
        """The project root that a command finds for a path. It may be a folder further in."""
        return find_root(self.inside(given))

    def logs(self, paths: Iterable[str]) -> list[str]:
        arguments = list(map(self.argument, paths))
        for argument in arguments:
            for file in log_files(str(self.root / argument))[0]:
                self.inside(os.path.relpath(file, self.root))
        return arguments

    def check_settings(self, *near: str) -> None:
        """The settings of the project, of those nested in it, and of those that hold the paths in `near`."""
        listed = (self.root / file for file in engine.project_files(self.root, Settings()))
        folders = {self.root, *(file.parent for file in listed if file.name in _SETTINGS_FILES)}
        for folder in folders | set(map(self.root_of, near)):
            for name in _SETTINGS_FILES:
                self.inside(os.path.relpath(folder / name, self.root))
            self._check_extended(folder / PYPROJECT)
            try:
                baseline = load_config(folder).baseline
            except HarnessdocError:
                continue  # A command that needs this configuration names the fault.
            if baseline:
                self.inside(baseline)

    def experiment(self, file: str) -> Experiment:
        path = self.root / self.argument(file)
        self.inside(cases_path_of(path))
        experiment = read_experiment(path)
        for function in {experiment.call, experiment.check} - CHECKS.keys():
            self._check_module(function.partition(":")[0], experiment.import_paths)
        return experiment

    def _check_extended(self, file: Path) -> None:
        """Each file in a chain of `extend`, before it is read."""
        seen = set()
        while file not in seen:
            seen.add(file)
            try:
                table = _read_table(file, may_be_bare=file.name != PYPROJECT)
            except HarnessdocError:
                return  # A command that needs this configuration names the fault.
            if not isinstance(table, dict) or not isinstance(written := table.get("extend"), str):
                return
            try:
                file = self.inside(_shared_path(written, file))
            except (HarnessdocError, ValueError):
                # One message, with the path as written: it must not tell what exists outside, or what a $NAME holds.
                raise HarnessdocError(
                    f"{file}: extend: {written} leads outside the project, or to no file; copy it into {self.root}"
                ) from None

    def _check_module(self, module: str, import_paths: list[Path]) -> None:
        stems = [folder.joinpath(*module.split(".")) for folder in import_paths]
        files = [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.exists()]
        if not files:
            raise HarnessdocError(
                f"{module} is not a module beside the experiment file, in the project root or in src/"
            )
        for file in files:
            self.inside(file)

"""One version of a project: its calls, what each sends, and its findings."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.cache import finding_from, site_from, version_of_results
from harnessdoc.lint.check import Options, check_project
from harnessdoc.lint.config import Config, declared_models, load_config
from harnessdoc.lint.memo import remembered
from harnessdoc.lint.outcome import Outcome, merged
from harnessdoc.lint.renames import existence_test
from harnessdoc.lint.root import declared_root
from harnessdoc.results import FileError, Finding, SiteSummary


class Survey(NamedTuple):
    outcome: Outcome
    defines: Callable[[str, str], bool]  # Whether a file has a function.


class _Part(NamedTuple):
    """One project, less those nested in it."""

    call_sites: tuple[SiteSummary, ...]
    findings: tuple[Finding, ...]
    suppressed: tuple[Finding, ...]
    errors: tuple[FileError, ...]
    inner_folders: tuple[str, ...]


def survey_work_tree(top: Path, options: Options) -> Survey:
    def part(folder: Path, config: Config) -> _Part:
        return _examine(top / folder, config, options)

    return _survey(top, part, existence_test(top, {}), options.use_cache)


def survey_commit(top: Path, commit: str, export: Callable[[], Path], options: Options) -> Survey:
    """A commit never changes, so a repeat calls `export`, which gives its files, only to look into a rename."""
    copy = functools.cache(export)
    existence = functools.cache(lambda: existence_test(copy(), {}))

    def part(folder: Path, config: Config) -> _Part:
        def examined() -> _Part:
            return _examine(copy() / folder, config, options._replace(use_cache=False, tracked_only=False))

        key = ascii((commit, top, config, version_of_results(config.settings.uses_priced_in or top))).encode()
        return _part_from(remembered(top / folder, key, examined, use_cache=options.use_cache))

    return _survey(top, part, lambda file, function: existence()(file, function), options.use_cache)


def _survey(
    top: Path, part: Callable[[Path, Config], _Part], defines: Callable[[str, str], bool], use_cache: bool
) -> Survey:
    """Every project is taken under the configuration and prices that it has in the work tree.

    So a difference between two surveys comes from the code, and an old configuration need not be valid any more.
    """
    outcomes, pending = [], [Path()]
    while pending:
        folder = pending.pop()
        ruling_root = declared_root(top / folder, below=top) or top
        config = load_config(ruling_root, use_cache=use_cache)
        sites, findings, suppressed, errors, inner_folders = part(
            folder, config._replace(settings=config.settings._replace(uses_priced_in=ruling_root))
        )
        pending += (folder / inner for inner in inner_folders)
        outcomes.append(Outcome(top / folder, findings, suppressed=suppressed, call_sites=sites, errors=errors))
    return Survey(merged(outcomes), defines)


def _examine(root: Path, config: Config, options: Options) -> _Part:
    outcome, inner_roots = check_project(
        root, [root], options._replace(use_baseline=False), _with_own_models(config, root)
    )
    inner_folders = tuple(sorted(inner.relative_to(root).as_posix() for inner in inner_roots))
    return _Part(outcome.call_sites, outcome.findings, outcome.suppressed, outcome.errors, inner_folders)


def _part_from(row: Any) -> _Part:
    sites, findings, suppressed, errors, inner_folders = row
    return _Part(
        tuple(map(site_from, sites)),
        tuple(map(finding_from, findings)),
        tuple(map(finding_from, suppressed)),
        tuple(FileError(*error) for error in errors),
        tuple(inner_folders),
    )


def _with_own_models(config: Config, root: Path) -> Config:
    """A declared model is a fact about the code of its time."""
    try:
        models = dict(config.settings.site_models) | dict(declared_models(root))
    except HarnessdocError:
        return config
    return config._replace(settings=config.settings._replace(site_models=tuple(models.items())))

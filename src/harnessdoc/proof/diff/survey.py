"""One version of a project: its calls, what each sends, and its findings."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import engine
from harnessdoc.lint.cache import finding_from, places_from, site_from, version_of_results
from harnessdoc.lint.check import Options, check_project
from harnessdoc.lint.config import Config, declared_models, load_config
from harnessdoc.lint.memo import remembered
from harnessdoc.lint.outcome import Outcome, merged, moved
from harnessdoc.lint.renames import existence_test
from harnessdoc.lint.root import declared_root
from harnessdoc.lint.uses import Sent, Use, uses_in
from harnessdoc.results import FileError, Finding, Place, SiteSummary
from harnessdoc.settings import Settings

_Uses = tuple[tuple[Place, tuple[Use, ...]], ...]


class Survey(NamedTuple):
    outcome: Outcome
    uses: dict[Place, tuple[Use, ...]]  # By call site.
    defines: Callable[[str, str], bool]  # Whether a file has a function.


class _Part(NamedTuple):
    """One project, less those nested in it."""

    call_sites: tuple[SiteSummary, ...]
    findings: tuple[Finding, ...]
    suppressed: tuple[Finding, ...]
    errors: tuple[FileError, ...]
    uses: _Uses
    inner_folders: tuple[str, ...]


def survey_work_tree(top: Path, options: Options) -> Survey:
    def part(folder: Path, config: Config, prices_root: Path) -> _Part:
        return _examine(top / folder, config, prices_root, options)

    return _survey(top, part, existence_test(top, {}), options.use_cache)


def survey_commit(top: Path, commit: str, export: Callable[[], Path], *, use_cache: bool) -> Survey:
    """A commit never changes, so a repeat calls `export`, which gives its files, only to look into a rename."""
    copy = functools.cache(export)
    existence = functools.cache(lambda: existence_test(copy(), {}))

    def part(folder: Path, config: Config, prices_root: Path) -> _Part:
        def examined() -> _Part:
            return _examine(copy() / folder, config, prices_root, Options(use_cache=False))

        key = ascii((commit, top, config, version_of_results(prices_root))).encode()
        return _part_from(remembered(top / folder, key, examined, use_cache=use_cache))

    return _survey(top, part, lambda file, function: existence()(file, function), use_cache)


def _survey(
    top: Path, part: Callable[[Path, Config, Path], _Part], defines: Callable[[str, str], bool], use_cache: bool
) -> Survey:
    """Every project is taken under the configuration and prices that it has in the work tree.

    So a difference between two surveys comes from the code, and an old configuration need not be valid any more.
    """
    outcomes, uses, pending = [], {}, [Path()]
    while pending:
        folder = pending.pop()
        ruling_root = declared_root(top / folder, below=top) or top
        sites, findings, suppressed, errors, used, inner_folders = part(
            folder, load_config(ruling_root, use_cache=use_cache), ruling_root
        )
        pending += (folder / inner for inner in inner_folders)
        outcomes.append(Outcome(top / folder, findings, suppressed=suppressed, call_sites=sites, errors=errors))
        uses.update(moved(used, folder))
    return Survey(merged(outcomes), uses, defines)


def _examine(root: Path, config: Config, prices_root: Path, options: Options) -> _Part:
    config = _with_own_models(config, root)
    outcome, inner_roots = check_project(root, [root], options._replace(use_baseline=False), config)
    uses = _uses(root, [site.place for site in outcome.call_sites], config.settings, prices_root, options)
    inner_folders = tuple(sorted(inner.relative_to(root).as_posix() for inner in inner_roots))
    return _Part(outcome.call_sites, outcome.findings, outcome.suppressed, outcome.errors, uses, inner_folders)


def _uses(root: Path, sites: Sequence[Place], settings: Settings, prices_root: Path, options: Options) -> _Uses:
    """They are kept until a file comes or goes, or any Python file or file that was read changes."""
    project = engine.open_project(root, settings, tracked_only=options.tracked_only)

    def with_digests() -> tuple[_Uses, dict[str, str]]:
        uses = tuple(uses_in(project, sites, settings, prices_root).items())
        return uses, {file: project.digest(file) for file in [*project.python_files, *project.journal.contents]}

    def holds(answer: tuple[_Uses, dict[str, str]]) -> bool:
        return all(project.digest(file) == digest for file, digest in answer[1].items())

    key = ascii((project.files, sites, settings, version_of_results(prices_root))).encode()
    uses, _ = remembered(root, key, with_digests, use_cache=options.use_cache, holds=holds)
    return _uses_from(uses)


def _part_from(row: Any) -> _Part:
    sites, findings, suppressed, errors, uses, inner_folders = row
    return _Part(
        tuple(map(site_from, sites)),
        tuple(map(finding_from, findings)),
        tuple(map(finding_from, suppressed)),
        tuple(FileError(*error) for error in errors),
        _uses_from(uses),
        tuple(inner_folders),
    )


def _uses_from(rows: Any) -> _Uses:
    return tuple(
        (Place(*site), tuple(Use(places_from(route), Sent(*sent), cap) for route, sent, cap in uses))
        for site, uses in rows
    )


def _with_own_models(config: Config, root: Path) -> Config:
    """A declared model is a fact about the code of its time."""
    try:
        models = dict(config.settings.site_models) | dict(declared_models(root))
    except HarnessdocError:
        return config
    return config._replace(settings=config.settings._replace(site_models=tuple(models.items())))

"""From paths and options to the findings to show. Every front goes through here, so all of them agree."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import engine, noqa
from harnessdoc.lint.baseline import Key, compare, read_baseline
from harnessdoc.lint.config import DEFAULT_BASELINE, Config, load_config
from harnessdoc.lint.outcome import Outcome, in_order, merged
from harnessdoc.lint.root import absolute, declared_root, find_root
from harnessdoc.results import FileError, Report

PYTHON_SUFFIXES = (".py", ".pyw")


class Options(NamedTuple):
    """What a run overrides. None leaves the choice to `[tool.harnessdoc]`."""

    select: tuple[str, ...] | None = None  # Replaces both `select` and `ignore`.
    ignore: tuple[str, ...] = ()  # Adds to `ignore`.
    fail_on: str | None = None
    baseline: Path | None = None
    use_baseline: bool = True
    may_create_baseline: bool = False  # A named baseline that is missing is then no error.
    tracked_only: bool = False
    use_cache: bool = True
    overlays: Mapping[Path, bytes] = {}  # Unsaved content, by the path that `root.absolute` gives.
    logged_models: Mapping[tuple[Path, str], tuple[str, ...]] = {}  # By absolute file and function. Adds to `models`.


def check(paths: Sequence[str | Path], options: Options) -> Outcome:
    """Analyse each project that `paths` touch, and keep what lies under them.

    A bad configuration raises HarnessdocError. Any other file that is unusable is listed in the outcome's errors.
    """
    projects: dict[Path, list[Path]] = {}
    missing = []
    for given in paths:
        path = absolute(given)
        if path not in options.overlays and (cause := _why_missing(given)):
            missing.append((path, cause))
        else:
            projects.setdefault(find_root(path), []).append(path)
    outcomes: list[Outcome] = []
    while projects:
        # Outermost first, as a project can add paths to one inside it.
        root = min(projects)
        if outcomes and options.baseline:
            raise HarnessdocError(f"one baseline cannot serve two projects: {outcomes[0].root} and {root}")
        scope = projects.pop(root)
        outcome, inner_roots = check_project(root, scope, options)
        outcomes.append(outcome)
        for inner in inner_roots:
            if any(map(inner.is_relative_to, scope)):
                projects.setdefault(inner, []).append(inner)
    outcome = merged(outcomes) if outcomes else Outcome(Path.cwd())
    errors = tuple(FileError(_relative(path, outcome.root), cause) for path, cause in missing)
    return outcome._replace(errors=errors + outcome.errors)


def check_project(root: Path, scope: Sequence[Path], options: Options) -> tuple[Outcome, set[Path]]:
    """Check the part of one project that lies under `scope`, and name the projects nested in it."""
    config = _overridden(load_config(root, use_cache=options.use_cache), options)
    overlays = {_relative(path, root): text for path, text in options.overlays.items() if path.is_relative_to(root)}
    named, notes = _named_files(root, scope, config, options)
    report = engine.analyse(
        root,
        config.settings._replace(site_models=_site_models(root, config, options)),
        overlays=overlays,
        named=named,
        tracked_only=options.tracked_only,
        use_cache=options.use_cache,
    )
    inner_roots = _inner_roots(root, report)
    is_inner, is_asked_for = _under(inner_roots, root), _under(scope, root)

    def in_scope(file: str) -> bool:
        return is_asked_for(file) and not is_inner(file)

    def is_checked(rule: str, file: str) -> bool:
        return in_scope(file) and config.reports(rule, file)

    selected = [finding for finding in report.findings if is_checked(finding.rule, finding.place.file)]
    suppressed = noqa.suppressed(root, selected, options.overlays, use_cache=options.use_cache)
    findings = [finding for finding in selected if finding not in suppressed]
    # A broken file can hide findings in any other. So it is reported whatever the scope, and nothing counts as fixed.
    errors = [error for error in report.errors if not is_inner(error.file)]
    path = config.baseline or root / DEFAULT_BASELINE
    accepted: Counter[Key] = Counter()
    if options.use_baseline and (os.path.lexists(path) or (config.baseline and not options.may_create_baseline)):
        try:
            accepted = read_baseline(path, use_cache=options.use_cache)
        except HarnessdocError as error:
            errors.append(FileError(_relative(path, root), str(error)))
    comparison = compare(path, accepted, findings, lambda key: not errors and is_checked(key.rule, key.file))
    outcome = Outcome(
        root,
        findings=in_order(comparison.new),
        failing=frozenset(finding for finding in comparison.new if config.fails(finding.severity)),
        baselined=in_order(comparison.baselined),
        suppressed=in_order(suppressed),
        fixed=comparison.fixed,
        call_sites=tuple(site for site in report.call_sites if in_scope(site.place.file)),
        errors=tuple(errors),
        notes=tuple(notes),
        comparisons=(comparison,),
    )
    return outcome, inner_roots


def _overridden(config: Config, options: Options) -> Config:
    if options.select is not None:
        config = config._replace(select=options.select, ignore=())
    return config._replace(
        ignore=config.ignore + options.ignore,
        fail_on=options.fail_on or config.fail_on,
        baseline=absolute(options.baseline) if options.baseline else config.baseline,
    )


def _site_models(root: Path, config: Config, options: Options) -> tuple[tuple[str, tuple[str, ...]], ...]:
    models = dict(config.settings.site_models)
    for (path, function), logged in sorted(options.logged_models.items()):
        if path.is_relative_to(root):
            site = f"{_relative(path, root)}:{function}"
            models[site] = tuple(dict.fromkeys(models.get(site, ()) + logged))
    return tuple(models.items())


def _why_missing(path: str | Path) -> str | None:
    try:
        os.stat(path)
    except OSError as error:
        return error.strerror
    return None


def _named_files(root: Path, scope: Sequence[Path], config: Config, options: Options) -> tuple[list[str], list[str]]:
    """The Python files to analyse even if they are ignored, and a note on each path that has none."""
    named: list[Path] = []
    notes = []
    listed = None
    for path in scope:
        if path == root:
            continue
        if not path.is_dir():
            if path in options.overlays or _is_python(path):
                named.append(path)
            else:
                notes.append(f"{_relative(path, root)} is not a Python file; findings go on the code that reads it")
        elif not options.tracked_only:
            listed = listed or [file for file in engine.project_files(root, config.settings) if file.endswith(".py")]
            if not any(map(_under([path], root), listed)):
                ignored = [file for file in path.rglob("*.py") if file.is_file()]
                named += ignored
                notes += [] if ignored else [f"{_relative(path, root)} holds no Python files"]
    return sorted({_relative(path, root) for path in named}), notes


def _is_python(path: Path) -> bool:
    if path.suffix or not (path.is_file() and os.access(path, os.R_OK)):
        return path.suffix in PYTHON_SUFFIXES
    with path.open("rb") as script:
        first_line = script.readline(200)
    return first_line.startswith(b"#!") and (b"python" in first_line or b"uv run" in first_line)


def _inner_roots(root: Path, report: Report) -> set[Path]:
    """Folders with a configuration, baseline or repository of their own, which rule the files in them."""
    files = [site.place.file for site in report.call_sites]
    files += [finding.place.file for finding in report.findings]
    files += [error.file for error in report.errors]
    folders = {file.rpartition("/")[0] for file in files}
    return {inner for folder in folders if (inner := declared_root(root / folder, below=root))}


def _under(paths: Iterable[Path], root: Path) -> Callable[[str], bool]:
    """A test of whether a root-relative file is one of `paths` or lies in one."""
    prefixes = tuple("" if path == root else f"{_relative(path, root)}/" for path in paths)
    return lambda file: f"{file}/".startswith(prefixes)


def _relative(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

"""From paths and options to the findings to show. Every front goes through here, so all of them agree."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import engine, noqa
from harnessdoc.lint.baseline import Comparison, Key, compare, key_of, read_baseline, with_advice
from harnessdoc.lint.config import DEFAULT_BASELINE, Config, Floor, load_config, reaches
from harnessdoc.lint.options import Options as Options
from harnessdoc.lint.outcome import Outcome, in_order, merged
from harnessdoc.lint.root import absolute, declared_root, find_root
from harnessdoc.results import FileError, Finding, Report
from harnessdoc.settings import Settings

PYTHON_SUFFIXES = (".py", ".pyw")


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


def check_project(
    root: Path, scope: Sequence[Path], options: Options, config: Config | None = None
) -> tuple[Outcome, set[Path]]:
    """Check the part of one project that lies under `scope`, and name the projects nested in it."""
    config = _overridden(config or load_config(root, use_cache=options.use_cache), options)
    named, notes = _named_files(root, scope, config, options)
    report = _analyse(root, config, named, options)
    inner_roots = _inner_roots(root, report)
    is_inner, is_asked_for = _under(inner_roots, root), _under(scope, root)

    def in_scope(file: str) -> bool:
        return is_asked_for(file) and not is_inner(file)

    def is_checked(rule: str, file: str) -> bool:
        is_required = config.floors_under(rule, file) and rule.startswith(options.select or "")
        return in_scope(file) and bool(is_required or config.reports(rule, file))

    selected = [finding for finding in report.findings if is_checked(finding.rule, finding.place.file)]
    commented = noqa.suppressed(root, selected, options.overlays, use_cache=options.use_cache)
    suppressed = {finding for finding in commented if not _floors(finding, config)}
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
    if accepted and comparison.new and not errors:
        from harnessdoc.lint.renames import with_renames

        comparison = with_renames(comparison, root, report.findings, options.overlays)
    shown = in_order(_explained(finding, config, comparison, options) for finding in comparison.new)
    unsilenced = {(finding.rule, finding.place) for finding in commented - suppressed}
    outcome = Outcome(
        root,
        findings=shown,
        failing=frozenset(finding for finding in shown if _fails(finding, config, options)),
        baselined=in_order(comparison.baselined),
        suppressed=in_order(suppressed),
        fixed=comparison.fixed,
        call_sites=tuple(site for site in report.call_sites if in_scope(site.place.file)),
        errors=tuple(errors),
        notes=tuple(notes),
        comparisons=(comparison,),
        renames=comparison.renames,
        required=frozenset(finding for finding in shown if _floors(finding, config)),
        unsilenced=frozenset(finding for finding in shown if (finding.rule, finding.place) in unsilenced),
        options=options,
        projects=(root,),
    )
    return outcome, inner_roots


def relative_overlays(root: Path, overlays: Mapping[Path, bytes]) -> dict[str, bytes]:
    """As the engine takes them."""
    return {_relative(path, root): text for path, text in overlays.items() if path.is_relative_to(root)}


def _analyse(root: Path, config: Config, named: Sequence[str], options: Options) -> Report:
    """The project's report, with the required findings that its own settings would hide."""

    @functools.cache
    def under(settings: Settings) -> Report:
        return engine.analyse(
            root,
            settings,
            overlays=relative_overlays(root, options.overlays),
            named=named,
            tracked_only=options.tracked_only,
            use_cache=options.use_cache,
            twins=options.twins,
        )

    own = config.settings._replace(site_models=_site_models(root, config, options))
    report = under(own)
    findings = {(finding.rule, finding.place): finding for finding in report.findings}
    with_model = {site.place for site in report.call_sites if site.models}
    for floor in config.floors:
        strict = under(floor.guarding(own))
        # A project may declare a model that its code does not show. It may not overrule one that it does.
        declared = with_model & {site.place for site in strict.call_sites if not site.models}
        for finding in strict.findings:
            if floor.requires(finding.rule, finding.place.file) and {path[0] for path in finding.paths} - declared:
                findings.setdefault((finding.rule, finding.place), finding)
    return report._replace(findings=tuple(findings.values()))


def _floors(finding: Finding, config: Config) -> list[Floor]:
    return config.floors_under(finding.rule, finding.place.file)


def _fails(finding: Finding, config: Config, options: Options) -> bool:
    levels = (
        [options.fail_on]
        if options.fail_on
        else [config.fail_on, *(floor.fail_on for floor in _floors(finding, config))]
    )
    return any(reaches(finding.severity, level) for level in levels)


def _explained(finding: Finding, config: Config, comparison: Comparison, options: Options) -> Finding:
    """Say why a finding that the user expects to be hidden is not."""
    if floors := _floors(finding, config):
        finding = with_advice(finding, f"{floors[0].path.name} requires this rule, so it cannot be switched off.")
    if rename := next((each for each in comparison.renames if each.new.covers(key_of(finding))), None):
        command = "harnessdoc baseline move" + (" --baseline FILE" if options.baseline else "")
        finding = with_advice(
            finding, f"This was probably renamed from {rename.old}; `{command}` moves its baseline entries."
        )
    return finding


def _overridden(config: Config, options: Options) -> Config:
    if options.select is not None:
        config = config._replace(select=options.select, ignore=())
    return config._replace(
        ignore=config.ignore + options.ignore,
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

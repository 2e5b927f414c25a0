"""Lints a whole project, and redoes only the files whose results could have changed."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from harnessdoc.analysis.listing import list_files, role_of
from harnessdoc.analysis.prefilter import candidate_files
from harnessdoc.analysis.project import Project
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.cache import Cache, FileResult, Snapshot, Twins, stamp
from harnessdoc.process import on_every_core
from harnessdoc.results import FileError, Place, Report, Use, merged
from harnessdoc.settings import Settings

_NOTHING: Mapping[str, bytes] = MappingProxyType({})


def project_files(root: Path, settings: Settings) -> list[str]:
    return list_files(root, settings.exclude)


def open_project(
    root: Path,
    settings: Settings,
    overlays: Mapping[str, bytes] = _NOTHING,
    named: Sequence[str] = (),
    tracked_only: bool = False,
) -> Project:
    listed = list_files(root, settings.exclude, tracked_only=tracked_only)
    # git still lists a file that was deleted and not staged, and lists links that lead nowhere.
    present = (file for file in listed if not file.endswith(".py") or os.path.exists(f"{root}/{file}"))
    return Project(root, present, overlays, named)


def analyse(
    root: Path,
    settings: Settings,
    *,
    overlays: Mapping[str, bytes] = _NOTHING,
    named: Sequence[str] = (),
    tracked_only: bool = False,
    use_cache: bool = True,
    twins: Twins | None = None,
) -> Report:
    """`overlays` holds unsaved content. Files in `named` count even if they are ignored, and must parse."""
    project = open_project(root, settings, overlays, named, tracked_only)
    if use_cache:
        cache = Cache(root, (settings, tracked_only, project.scripts))
        with cache.locked():
            before = cache.load()
            snapshot = _refresh(project, settings, before)
            if snapshot != before:
                cache.save(snapshot)
    else:
        snapshot = _refresh(project, settings, twins.get((root.name, settings)) if twins else None)
    if twins is not None:
        twins[root.name, settings] = snapshot
    return _report(snapshot.results.values(), {**snapshot.prefilter.errors, **project.syntax_errors(named)})


def _refresh(project: Project, settings: Settings, before: Snapshot | None) -> Snapshot:
    known = before.files if before else {}

    def fingerprint(file: str) -> tuple[str, str]:
        current = stamp(project, file)
        return known[file] if current and known.get(file, ("",))[0] == current else (current, project.digest(file))

    listed = set(project.files)
    files = {file: fingerprint(file) for file in dict.fromkeys([*project.python_files, *known]) if file in listed}
    changed = {file for file in {*files, *known} if files.get(file, ("", ""))[1] != known.get(file, ("", ""))[1]}
    if before and _has_guards(known) != _has_guards(files):
        before = None
    if before:
        project.resume([before.prefilter, *(result.journal for result in before.results.values())], changed)
    if before and project.still_holds(before.prefilter) and all(map(project.readable, changed & listed)):
        prefilter, wanted = before.prefilter, {file: result.names for file, result in before.results.items()}
    else:
        with project.recording() as prefilter:
            wanted = candidate_files(project, settings.wrappers)
            project.note_unreadable()
    kept = {
        file: result
        for file, result in (before.results.items() if before else ())
        if wanted.get(file) == result.names and project.still_holds(result.journal)
    }
    fresh = _inspect(project, settings, {file: names for file, names in wanted.items() if file not in kept})
    results = {file: kept.get(file) or fresh[file] for file in wanted}
    # The stamp is unknown for a file that was first read just now, so its content is checked next time.
    files |= {
        file: ("", digest)
        for result in fresh.values()
        for file, digest in result.journal.contents.items()
        if file not in files
    }
    return Snapshot(files, prefilter, results)


def _has_guards(files: Iterable[str]) -> bool:
    return any(file.endswith(".py") and role_of(file) in ("test", "eval") for file in files)


def _inspect(project: Project, settings: Settings, wanted: dict[str, list[str]]) -> dict[str, FileResult]:
    if not wanted:
        return {}
    from harnessdoc.lint.inspection import Inspector, room_to_work

    with room_to_work():
        inspector = Inspector(project, settings)

        def inspect(file: str) -> FileResult:
            return inspector.inspect(file, wanted[file])

        done = on_every_core(inspect, sorted(wanted, key=lambda file: -len(project.peek(file))))
        return {file: done.get(file) or inspect(file) for file in wanted}


def _report(results: Iterable[FileResult], errors: dict[str, str]) -> Report:
    results = list(results)
    errors = {file: message for result in results for file, message in result.journal.errors.items()} | errors
    return Report(
        tuple(sorted({site.place: site for result in results for site in result.sites}.values())),
        merged(finding for result in results for finding in result.findings),
        tuple(FileError(*error) for error in sorted(errors.items())),
    )


def uses_in(project: Project, sites: Sequence[Place], settings: Settings) -> dict[Place, tuple[Use, ...]]:
    """The uses of a few `sites`, which a check of the same text found."""
    names, files = candidate_files(project, settings.wrappers), sorted({place.file for place in sites})
    priced = settings._replace(uses_priced_in=project.root)
    results = _inspect(project, priced, {file: names.get(file, []) for file in files})
    found = {site.place: site.uses for result in results.values() for site in result.sites}
    return {place: found.get(place, ()) for place in sites}


def explain_call(root: Path, settings: Settings, file: str, line: int) -> tuple[str, tuple[FileError, ...]]:
    """The drawing, and the files that the analysis needed and could not use."""
    from harnessdoc.lint.drawing import draw
    from harnessdoc.lint.inspection import Inspector, room_to_work

    project = open_project(root, settings, named=[file])
    if errors := project.syntax_errors([file]):
        raise HarnessdocError(f"{file} {errors[file]}")
    report = analyse(root, settings, named=[file])
    near = {site.place.file for site in report.call_sites if file in (at.file for at in (site.place, *site.callers))}
    with room_to_work():
        inspector, wanted = Inspector(project, settings), candidate_files(project, settings.wrappers)
        sites = [site for each in sorted(near) for site in inspector.call_sites(each, wanted.get(each, []))]
    drawing = draw(sites, file, line, inspector.context)
    if drawing is None:
        raise HarnessdocError(f"no call to a model is at {file}:{line}; `harnessdoc scan` lists the call sites")
    return drawing, tuple(FileError(*error) for error in sorted(project.journal.errors.items()))

"""Text edits that cure findings. Importing this package is cheap; the analyser loads when a finding has a cure."""

import os
from collections.abc import Iterable
from pathlib import Path

from harnessdoc.fixes.edits import Edit, Fix, edited
from harnessdoc.lint.options import Options
from harnessdoc.lint.root import find_root
from harnessdoc.results import Finding

__all__ = ["FIXABLE", "Edit", "Fix", "edited", "fixes_for"]

# A rule's code -> the module here whose `propose(finding, draft)` yields its candidate edits, best first.
FIXABLE = {
    "HD001": "volatile_prefix",
    "HD002": "uncached_prefix",
    "HD003": "unordered_prefix",
    "HD004": "unbounded_retry",
    "HD007": "oversized_output_cap",
    "HD012": "uncached_history",
}


def fixes_for(root: Path, findings: Iterable[Finding], options: Options, *, unsafe: bool = True) -> dict[Finding, Fix]:
    """The verified fix of each finding that has one. Nothing is written.

    Pass the `root` and findings of an outcome, and the `options` that `check` was given, overlays included. The edits'
    files are relative to `root`. Each fix stands alone: it was verified on the text as it is now, by running the engine
    on the edited text, so ask again after applying one. That is an analysis per finding: ask only for those you need.
    """
    projects: dict[Path, list[Finding]] = {}
    for finding in findings:
        if finding.rule in FIXABLE:
            projects.setdefault(find_root(root / finding.place.file), []).append(finding)
    fixes = {}
    for project, wanted in projects.items():
        from harnessdoc.fixes.verify import open_draft, verified_fix

        files = {finding: _rebased(finding.place.file, root, project) for finding in wanted}
        named = {_rebased(place.file, root, project) for each in wanted for path in each.paths for place in path}
        draft = open_draft(project, sorted({*files.values(), *named}), options)
        for finding, file in files.items():
            if fix := verified_fix(finding.rule, finding.place._replace(file=file), draft, unsafe=unsafe):
                edits = (edit._replace(file=_rebased(edit.file, project, root)) for edit in fix.edits)
                fixes[finding] = fix._replace(edits=tuple(edits))
    return fixes


def _rebased(file: str, old_root: Path, new_root: Path) -> str:
    return Path(os.path.relpath(old_root / file, new_root)).as_posix()

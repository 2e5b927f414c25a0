"""Tries a rule's proposals on the engine, and keeps the first that cures the finding and harms nothing."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from harnessdoc.fixes import (
    oversized_output_cap,
    unbounded_retry,
    uncached_history,
    uncached_prefix,
    unordered_prefix,
    volatile_prefix,
)
from harnessdoc.fixes.draft import Draft, Proposal, Setup, tally
from harnessdoc.fixes.edits import joined
from harnessdoc.lint.check import relative_overlays
from harnessdoc.lint.config import load_config
from harnessdoc.lint.edits import Fix
from harnessdoc.lint.options import Options
from harnessdoc.lint.outcome import Outcome
from harnessdoc.results import Finding, Place

# Each yields its candidate edits, best first.
FIXABLE: dict[str, Callable[[Finding, Draft], Iterable[Proposal]]] = {
    "HD001": volatile_prefix.propose,
    "HD002": uncached_prefix.propose,
    "HD003": unordered_prefix.propose,
    "HD004": unbounded_retry.propose,
    "HD007": oversized_output_cap.propose,
    "HD012": uncached_history.propose,
}


def fixes_for(outcome: Outcome, findings: Iterable[Finding]) -> dict[Finding, Fix]:
    """The verified fix of each of these findings of `outcome` that has one. Nothing is written.

    The edits' files are relative to the outcome's root. Each fix stands alone: it was verified on the text as it is
    now, so ask again after applying one. That is an analysis per finding: ask only for those you need.
    """
    root = outcome.root
    projects: dict[Path, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.rule in FIXABLE:
            innermost = max(filter((root / finding.place.file).is_relative_to, outcome.projects))
            projects[innermost].append(finding)
    fixes = {}
    for project, wanted in projects.items():
        files = {finding: _rebased(finding.place.file, root, project) for finding in wanted}
        named = {_rebased(place.file, root, project) for each in wanted for path in each.paths for place in path}
        draft = _open_draft(project, sorted({*files.values(), *named}), outcome.options)
        for finding, file in files.items():
            if fix := _verified_fix(finding.rule, finding.place._replace(file=file), draft):
                edits = (edit._replace(file=_rebased(edit.file, project, root)) for edit in fix.edits)
                fixes[finding] = fix._replace(edits=tuple(edits))
    return fixes


def _rebased(file: str, old_root: Path, new_root: Path) -> str:
    return Path(os.path.relpath(old_root / file, new_root)).as_posix()


def _open_draft(root: Path, named: Sequence[str], options: Options) -> Draft:
    settings = load_config(root, use_cache=options.use_cache).settings
    setup = Setup(root, settings, named, options.tracked_only, options.use_cache)
    return Draft(setup, relative_overlays(root, options.overlays))


def _verified_fix(rule: str, place: Place, draft: Draft) -> Fix | None:
    finding = next((each for each in draft.report.findings if (each.rule, each.place) == (rule, place)), None)
    if finding is None:
        return None
    for proposal in FIXABLE[rule](finding, draft):
        if proposal.edits and _cures(proposal, finding, draft):
            return Fix(proposal.title, proposal.safe, joined(proposal.edits))
    return None


def _cures(proposal: Proposal, finding: Finding, before: Draft) -> bool:
    after = before.after(proposal.edits)
    if after is None or not proposal.holds(after):
        return False
    old, new = tally(before.report.findings), tally(after.report.findings)
    return (
        tally([finding]) <= old - new
        and all(rule in proposal.may_uncover for rule, _, _ in new - old)
        and len(after.report.call_sites) == len(before.report.call_sites)
        and set(after.report.errors) <= set(before.report.errors)
    )

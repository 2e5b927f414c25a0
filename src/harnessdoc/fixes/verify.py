"""Tries a rule's proposals on the engine, and keeps the first that cures the finding and harms nothing."""

import importlib
from collections.abc import Sequence
from pathlib import Path

from harnessdoc.fixes import FIXABLE
from harnessdoc.fixes.draft import Draft, Proposal, Setup, tally
from harnessdoc.fixes.edits import Fix, joined
from harnessdoc.lint.config import load_config
from harnessdoc.lint.options import Options
from harnessdoc.results import Finding, Place


def open_draft(root: Path, named: Sequence[str], options: Options) -> Draft:
    settings = load_config(root, use_cache=options.use_cache).settings
    overlays = {
        path.relative_to(root).as_posix(): text for path, text in options.overlays.items() if path.is_relative_to(root)
    }
    return Draft(Setup(root, settings, named, options.tracked_only, options.use_cache), overlays)


def verified_fix(rule: str, place: Place, draft: Draft, *, unsafe: bool) -> Fix | None:
    finding = next((each for each in draft.report.findings if (each.rule, each.place) == (rule, place)), None)
    if finding is None:
        return None
    for proposal in importlib.import_module(f"harnessdoc.fixes.{FIXABLE[rule]}").propose(finding, draft):
        if proposal.edits and (proposal.safe or unsafe) and _cures(proposal, finding, draft):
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

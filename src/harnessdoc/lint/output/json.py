"""The JSON of `check` and `scan`, as results.schema.json describes it."""

import json
from typing import Any

from harnessdoc.lint.baseline import as_entries
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.page import Page
from harnessdoc.results import Finding, Place, SiteSummary

VERSION = 1


def render(outcome: Outcome, page: Page) -> str:
    renamed = [{"old": str(old), "new": str(new)} for old, new in outcome.renames]
    baseline = {"baselined": len(outcome.baselined), "fixed": as_entries(outcome.fixed), "renamed": renamed}
    return dump({**_shared(outcome), **baseline})


def inventory(outcome: Outcome) -> dict[str, Any]:
    return {**_shared(outcome), "call_sites": [site_json(site) for site in outcome.call_sites]}


def dump(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2) + "\n"


def _shared(outcome: Outcome) -> dict[str, Any]:
    return {
        "version": VERSION,
        "findings": [finding_json(finding) for finding in outcome.findings],
        "errors": [error._asdict() for error in outcome.errors],
    }


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        **finding.place._asdict(),
        "message": finding.message,
        "help": finding.help,
        "related": [{**related.place._asdict(), "note": related.note} for related in finding.related],
        "guard": _optional(finding.guard),
        "paths": [[place._asdict() for place in path] for path in finding.paths],
        "avoidable_tokens": finding.avoidable_tokens,
    }


def site_json(site: SiteSummary) -> dict[str, Any]:
    return {
        **site.place._asdict(),
        "provider": site.provider,
        "models": site.models,
        "output_caps": site.output_caps,
        "prefix_tokens": site.prefix_tokens,
        "caching": site.caching,
        "callers": [place._asdict() for place in site.callers],
        "guard": _optional(site.guard),
    }


def _optional(place: Place | None) -> dict[str, Any] | None:
    return place._asdict() if place else None

"""A GitLab Code Quality report."""

import json

from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.forge import fingerprints, repository_paths
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import one_line

_SEVERITIES = {"high": "critical", "medium": "major", "low": "minor", "info": "info"}


def render(outcome: Outcome, page: Page) -> str:
    path_of, fingerprint = repository_paths(outcome), fingerprints(outcome)
    issues = [
        {
            "check_name": finding.rule,
            "description": f"{finding.rule} {one_line(finding)}",
            "fingerprint": fingerprint[finding],
            "severity": _SEVERITIES[finding.severity],
            "location": {
                "path": path_of(finding.place.file),
                "lines": {"begin": finding.place.line, "end": finding.place.end_line},
            },
        }
        for finding in outcome.findings
    ]
    return json.dumps(issues, indent=2) + "\n"

"""SARIF 2.1.0, for GitHub code scanning and other viewers."""

import os
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from harnessdoc import __version__
from harnessdoc.lint.edits import Edit, Fix
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.forge import fingerprints, repository_paths
from harnessdoc.lint.output.json import dump
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import one_line
from harnessdoc.results import Finding, Place
from harnessdoc.rules import RULES
from harnessdoc.rules.rule import Rule
from harnessdoc.terminal import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"high": "error", "medium": "warning", "low": "warning", "info": "note"}
# In a message, braces hold an argument's number and square brackets a link's text.
_LITERAL = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]", "\\": "\\\\"})

Json = dict[str, Any]
Locate = Callable[[str], Json]


def render(outcome: Outcome, page: Page) -> str:
    path_of, fingerprint = repository_paths(outcome), fingerprints(outcome)

    def artifact(file: str) -> Json:
        return {"uri": quote(os.fsencode(path_of(file))), "uriBaseId": "%SRCROOT%"}

    notifications = [
        {
            "level": "error",
            "message": _message(f"{file}: {message}"),
            "locations": [{"physicalLocation": {"artifactLocation": artifact(file)}}],
        }
        for file, message in outcome.errors
    ]
    run = {
        "tool": {"driver": {"name": "harnessdoc", "version": __version__, "rules": list(map(_rule, RULES.values()))}},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": not outcome.errors, "toolExecutionNotifications": notifications}],
        "results": [_result(each, fingerprint[each], outcome.fixes.get(each), artifact) for each in outcome.findings],
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> Json:
    manual = rule.documentation.strip().replace("{", "{{").replace("}", "}}")
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.name.replace("-", " ").capitalize()},
        "fullDescription": {"text": rule.summary},
        "help": {"text": manual, "markdown": manual},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
    }


def _result(finding: Finding, fingerprint: str, fix: Fix | None, artifact: Locate) -> Json:
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": _LEVELS[finding.severity],
        "message": _message(one_line(finding)),
        "locations": [
            {
                **_location(finding.place, artifact),
                "logicalLocations": [{"fullyQualifiedName": finding.place.function}],
            }
        ],
        "relatedLocations": [
            {"id": number, **_location(place, artifact), "message": _message(note)}
            for number, (place, note) in enumerate(finding.related, 1)
        ],
        "partialFingerprints": {"harnessdoc/v1": fingerprint},
        **({"fixes": [_fix(fix, artifact)]} if fix else {}),
        "properties": {"severity": finding.severity},
    }


def _fix(fix: Fix, artifact: Locate) -> Json:
    replacements: dict[str, list[Json]] = {}
    for edit in fix.edits:
        replacement = {"deletedRegion": _region(edit), "insertedContent": {"text": edit.text}}
        replacements.setdefault(edit.file, []).append(replacement)
    return {
        "description": _message(fix.title if fix.safe else f"{fix.title} (unsafe)"),
        "artifactChanges": [
            {"artifactLocation": artifact(file), "replacements": each} for file, each in replacements.items()
        ],
        "properties": {"safe": fix.safe},
    }


def _location(place: Place, artifact: Locate) -> Json:
    return {"physicalLocation": {"artifactLocation": artifact(place.file), "region": _region(place)}}


def _region(span: Place | Edit) -> Json:
    return {"startLine": span.line, "startColumn": span.column, "endLine": span.end_line, "endColumn": span.end_column}


def _message(text: str) -> Json:
    return {"text": printable(text).translate(_LITERAL)}

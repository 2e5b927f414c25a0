"""Each folder under fixtures/ is a small project whose comments say what the linter must report.

`# expect: HD001` marks a finding, and `# expect: HD001 low` one that is not of its rule's usual severity.
`# site: openai gpt-4o` marks a call site with its provider and all its models. Commas separate several of a kind.
An unmarked line must have no finding and, outside the folders named after a rule, no call site.
"""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent.parent / "fixtures"
USUAL_SEVERITY = {
    rule: severity
    for severity, rules in {
        "high": "HD001 HD002 HD003 HD004 HD012 HD013 HD015",
        "medium": "HD005 HD006 HD008 HD009 HD011 HD014",
        "low": "HD007",
        "info": "HD010",
    }.items()
    for rule in rules.split()
}
PRINTED_FINDING = re.compile(r"^(?:\./)?(.+?):(\d+):(\d+): (HD\d{3}) ", re.MULTILINE)

each_project = pytest.mark.parametrize(
    "project", sorted(path.parent for path in FIXTURES.glob("*/pyproject.toml")), ids=lambda path: path.name
)


def marks(project, kind):
    """Yield (file, line, words) for each `# kind: words` comment."""
    for path in sorted(project.rglob("*.py")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if match := re.search(rf"# {kind}: ([^#]+)", line):
                for mark in match[1].split(","):
                    yield path.relative_to(project).as_posix(), number, mark.split()


def finding_label(rule, severity=None):
    return f"{rule} {severity or USUAL_SEVERITY[rule]}"


def site_label(provider, *models):
    return " ".join(["site", provider, *sorted(models)])


def expected_in(project):
    findings = [(file, line, finding_label(*words)) for file, line, words in marks(project, "expect")]
    sites = [(file, line, site_label(*words)) for file, line, words in marks(project, "site")]
    return Counter(findings + sites)


def reported_in(project, scan):
    # Almost no fixture has a test, so HD010 would be on every call.
    reported = Counter(
        (finding["file"], finding["line"], finding_label(finding["rule"], finding["severity"]))
        for finding in scan["findings"]
        if finding["rule"] != "HD010" or project.name == "HD010"
    )
    if project.name not in USUAL_SEVERITY:
        reported.update(
            (site["file"], site["line"], site_label(site["provider"], *site["models"])) for site in scan["call_sites"]
        )
    return reported


def differences(project, expected, reported):
    def labels(entries, place):
        return ", ".join(sorted(label for *where, label in entries.elements() if tuple(where) == place)) or "nothing"

    missing, surplus = expected - reported, reported - expected
    return [
        f"{project.name}/{place[0]}:{place[1]}: expected {labels(missing, place)}, got {labels(surplus, place)}"
        for place in sorted({(file, line) for file, line, _ in missing + surplus})
    ]


def test_every_rule_has_a_project_in_which_it_fires():
    for rule in USUAL_SEVERITY:
        assert rule in {words[0] for _, _, words in marks(FIXTURES / rule, "expect")}


@each_project
def test_the_scan_matches_the_comments(project, run):
    result = run("harnessdoc", "scan", "--json", cwd=project)
    assert result.returncode == 0, result.stderr
    scan = json.loads(result.stdout)
    assert scan["errors"] == []
    if wrong := differences(project, expected_in(project), reported_in(project, scan)):
        pytest.fail("\n".join(["The scan and the comments differ:", *wrong]), pytrace=False)


@each_project
def test_the_command_and_flake8_agree(project, run):
    command = run("harnessdoc", "check", "--output-format", "concise", cwd=project)
    flake8 = run("flake8", "--isolated", "--jobs", "1", "--select", "HD", cwd=project)
    findings = sorted(PRINTED_FINDING.findall(command.stdout))
    assert findings, command.stderr
    assert sorted(PRINTED_FINDING.findall(flake8.stdout)) == findings, flake8.stderr


def test_messages_name_what_a_maintainer_would_look_for(run):
    output = run("harnessdoc", "check", "--output-format", "concise", cwd=FIXTURES / "near_misses").stdout
    assert "Per-request input (`title`)" in output
    assert "Per-request input (`heading`)" in output
    assert 'Per-request input (`state["draft"]`)' in output
    assert "on every call from every_call_of_shared_wrapper.py:" in output
    assert "the new value of `attempt` goes to another parameter" in output
    assert re.search(r"backoff decorator retries the call at retry_names_uncaught_call.py:10\b", output)

import json
from pathlib import Path
from urllib.parse import unquote

import pytest

from lint.samples import HEADER, QUIET, WASTEFUL, module, retry

AWKWARD = "a,b:c %0A\n::error::[x](1) {0}.py"
UNORDERED = f"""{HEADER}TOPICS = {{"refunds", "orders"}}


def ask(messages):
    system = "🙂 You answer questions on " + ", ".join(TOPICS) + {"Be brief and exact. " * 300!r}
    return client.messages.create(model="claude-sonnet-4-5", max_tokens=500, system=system, messages=messages)
"""


@pytest.fixture
def report(harnessdoc):
    return lambda name, *args: json.loads(harnessdoc("check", "--output-format", name, *args).out)


def test_sarif_has_both_ends_and_paths_from_the_top_of_the_repository(write, git, report):
    write({"svc/pyproject.toml": QUIET, "svc/my app.py": WASTEFUL})
    git("init")
    [run] = report("sarif", "svc")["runs"]
    [result] = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "HD004"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "svc/my%20app.py", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 7, "startColumn": 5, "endLine": 7, "endColumn": 15},
    }
    assert 9 in [each["physicalLocation"]["region"]["startLine"] for each in result["relatedLocations"]]


def test_a_sarif_fix_cures_its_finding(write, report, found):
    write({"a.py": UNORDERED})
    [result] = report("sarif", "--select", "HD003")["runs"][0]["results"]
    lines = UNORDERED.split("\n")
    replacements = result["fixes"][0]["artifactChanges"][0]["replacements"]
    for each in sorted(replacements, key=lambda each: -each["deletedRegion"]["startColumn"]):
        line, start, _, end = each["deletedRegion"].values()
        lines[line - 1] = lines[line - 1][: start - 1] + each["insertedContent"]["text"] + lines[line - 1][end - 1 :]
    write({"a.py": "\n".join(lines)})
    assert "join(sorted(TOPICS))" in Path("a.py").read_text(encoding="utf-8")
    assert found("--select", "HD003") == []


def test_fingerprints_are_distinct_and_outlast_other_edits(write, report):
    write({"pyproject.toml": QUIET, "a.py": module(ask=retry() + retry())})
    first, second = (issue["fingerprint"] for issue in report("gitlab"))
    assert first != second
    write({"a.py": "import os\n\n" + module(ask=retry("  # noqa: HD004") + retry())})
    [result] = report("sarif")["runs"][0]["results"]
    assert list(result["partialFingerprints"].values()) == [second]


def test_a_file_name_stays_text_in_every_format(write, harnessdoc, report):
    write({"pyproject.toml": QUIET, AWKWARD: WASTEFUL})
    [line] = harnessdoc("check", "--output-format", "github").out.splitlines()
    properties, message = line.removeprefix("::error ").split("::", 1)
    assert unquote(dict(each.split("=") for each in properties.split(","))["file"]) == AWKWARD
    assert "%250A" in message
    [result] = report("sarif")["runs"][0]["results"]
    assert unquote(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]) == AWKWARD
    assert r"\[x\](1) {{0}}.py" in result["message"]["text"]
    [issue] = report("gitlab")
    assert (issue["location"], issue["severity"]) == ({"path": AWKWARD, "lines": {"begin": 7, "end": 7}}, "critical")


def test_annotations_are_errors_only_where_they_fail(write, harnessdoc):
    write({"a.py": WASTEFUL})
    code, out, _ = harnessdoc("check", "--output-format", "github", "--fail-on", "none")
    assert (code, [line.split()[0] for line in out.splitlines()]) == (0, ["::warning", "::notice"])


def test_an_unusable_file_is_in_the_report(write, harnessdoc, report):
    write({"a.py": WASTEFUL + "def broken(:\n"})
    assert report("sarif")["runs"][0]["invocations"][0]["executionSuccessful"] is False
    code, out, _ = harnessdoc("check", "--output-format", "github")
    assert code == 2
    assert out.startswith("::error title=HD000,file=a.py::a.py: cannot be parsed")

import json
from collections import Counter
from pathlib import Path

import pytest

from harnessdoc.lint.baseline import Key, compare
from harnessdoc.results import Finding, Place
from harnessdoc.validation import validate
from lint.samples import CLEAN, QUIET, WASTEFUL, module, retry

BASELINE = Path("harnessdoc-baseline.json")


def entries(path=BASELINE):
    document = json.loads(path.read_bytes())
    validate(document, "baseline", "baseline")
    return [" ".join(map(str, entry.values())) for entry in document["accepted"]]


@pytest.fixture
def baselined(write, harnessdoc):
    write({"pyproject.toml": QUIET, "a.py": WASTEFUL, "b.py": WASTEFUL})
    assert harnessdoc("check", "--write-baseline").code == 0
    return BASELINE.read_bytes()


def test_it_covers_every_severity_in_order(write, harnessdoc):
    write({"é.py": WASTEFUL, "a.py": WASTEFUL})
    harnessdoc("check", "--write-baseline", "--fail-on", "high")
    assert entries() == ["a.py ask HD004 1", "a.py ask HD010 1", "é.py ask HD004 1", "é.py ask HD010 1"]
    assert harnessdoc("check", "--fail-on", "info")[:2] == (0, "No new findings at 2 call sites. 4 in the baseline.\n")


def test_moving_code_changes_nothing(baselined, write, harnessdoc, found):
    write({"a.py": "import os\n\n\n" + WASTEFUL})
    assert found() == []
    assert found("--no-baseline") == ["a.py:10 HD004", "b.py:7 HD004"]
    assert "up to date" in harnessdoc("check", "--write-baseline").err
    assert BASELINE.read_bytes() == baselined


def test_a_second_finding_in_a_function_is_new(baselined, write, harnessdoc, found):
    write({"a.py": module(ask=retry() + retry())})
    assert found() == ["a.py:13 HD004"]
    code, out, _ = harnessdoc("check")
    assert code == 1
    assert "accepts 1 HD004 in ask and there are now 2 (lines 7, 13)" in out


def test_a_silenced_finding_uses_up_no_count(baselined, write, found):
    write({"a.py": module(ask=retry("  # noqa: HD004") + retry())})
    assert found() == []


def test_a_mild_finding_cannot_shield_a_worse_one():
    worse, mild = (
        Finding("HD001", severity, Place("a.py", line, 1, line, 2, "f"), "", "", (), None, ())
        for severity, line in [("high", 1), ("low", 2)]
    )
    comparison = compare(BASELINE, Counter([Key("a.py", "f", "HD001")]), [worse, mild], lambda key: True)
    assert [finding.severity for finding in comparison.new] == ["high"]


def test_fixed_entries_are_listed_and_pruned_without_accepting_new_ones(baselined, write, harnessdoc):
    write({"a.py": CLEAN})
    code, out, _ = harnessdoc("check")
    assert code == 0
    assert "Fixed since the baseline: 1 finding\n  HD004 a.py in ask\n" in out
    write({"c.py": WASTEFUL})
    assert harnessdoc("check", "--prune-baseline").code == 1
    assert entries() == ["b.py ask HD004 1"]


@pytest.mark.parametrize(
    ("subset", "expected"),
    [
        (["a.py", "c.py"], ["b.py ask HD004 1", "c.py ask HD004 1"]),
        (["c.py", "--select", "HD010"], ["a.py ask HD004 1", "b.py ask HD004 1", "c.py ask HD010 1"]),
        (["--ignore", "HD004"], ["a.py ask HD004 1", "b.py ask HD004 1"]),
    ],
)
def test_writing_from_a_subset_keeps_the_rest(baselined, write, harnessdoc, subset, expected):
    write({"a.py": CLEAN, "b.py": CLEAN, "c.py": WASTEFUL, "d.py": WASTEFUL})
    harnessdoc("check", "--write-baseline", *subset)
    assert entries() == expected


@pytest.mark.parametrize("flag", ["--write-baseline", "--prune-baseline"])
def test_a_broken_source_file_loses_no_entries(baselined, write, harnessdoc, flag):
    write({"a.py": WASTEFUL + "def broken(:\n"})
    assert "Fixed" not in harnessdoc("check").out
    assert harnessdoc("check", flag).code == 2
    assert BASELINE.read_bytes() == baselined


ENTRY = '{"file": "a.py", "function": "ask", "rule": "HD004", "count": %s}'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not a baseline"),
        ('{"version": 1, "accepted": [', "not a baseline"),
        ('{"name": "my-package", "version": 3}', "not a baseline"),
        ("[]", "not a JSON object"),
        ("[" * 100_000, "not a baseline"),
        ("{\n<<<<<<< HEAD\n=======\n>>>>>>> other\n}", "merge conflict"),
        ('{"version": 2, "accepted": {}}', "upgrade harnessdoc"),
        (f'{{"version": 1, "accepted": [{ENTRY % -1}]}}', "accepted.0.count"),
        (f'{{"version": 1, "accepted": [{ENTRY % 1}, {ENTRY % 2}]}}', "two counts"),
    ],
    ids=range(9),
)
def test_a_damaged_baseline_is_named_and_never_overwritten(baselined, write, harnessdoc, content, cause):
    assert harnessdoc("check").code == 0
    write({BASELINE: content})
    code, out, err = harnessdoc("check")
    assert code == 2
    assert "a.py:7" in out
    assert f"error: {BASELINE}: " in err
    assert cause in err
    assert harnessdoc("check", "--write-baseline").code == 2
    assert BASELINE.read_text() == content


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows_is_read(baselined, found, encoding):
    BASELINE.write_bytes(baselined.decode().replace("\n", "\r\n").encode(encoding))
    assert found() == []


@pytest.mark.parametrize(("line", "args"), [("baseline = 'ci/debt.json'", []), ("", ["--baseline", "ci/debt.json"])])
def test_a_named_baseline_must_exist_until_it_is_written(write, harnessdoc, line, args):
    write({"pyproject.toml": QUIET + line, "a.py": WASTEFUL})
    code, _, err = harnessdoc("check", *args)
    assert code == 2
    assert "ci/debt.json: no such baseline" in err
    harnessdoc("check", "--write-baseline", *args)
    assert entries(Path("ci/debt.json")) == ["a.py ask HD004 1"]
    assert harnessdoc("check", *args).code == 0


def test_both_spellings_of_an_accent_are_one_file(write, harnessdoc, found):
    root = write({"caf\u00e9.py": WASTEFUL})
    harnessdoc("check", "--write-baseline")
    (root / "caf\u00e9.py").rename(root / "cafe\u0301.py")
    assert found() == []


def test_write_baseline_takes_no_file(write, harnessdoc):
    write({"a.py": WASTEFUL, "debt.json": "{}"})
    code, _, err = harnessdoc("check", "--write-baseline", "debt.json")
    assert code == 2
    assert "--baseline FILE" in err
    assert not BASELINE.exists()

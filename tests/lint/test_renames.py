import json
import shlex
from pathlib import Path

import pytest

from harnessdoc.validation import validate
from lint.samples import CALL, QUIET, WASTEFUL, module, retry

TWO = module(ask=retry(), tell=retry())


@pytest.fixture(autouse=True)
def baselined(write, harnessdoc):
    write({"pyproject.toml": QUIET, "a.py": TWO, "b.py": WASTEFUL})
    harnessdoc("check", "--write-baseline")


def commands(out):
    return [shlex.split(line)[1:] for line in out.splitlines() if line.startswith("  harnessdoc ")]


def test_a_renamed_function_gets_the_command_that_moves_its_entries(write, harnessdoc):
    write({"a.py": module(answer=retry(), tell=retry())})
    code, out, _ = harnessdoc("check")
    assert code == 1
    assert "a.py:ask was probably renamed to a.py:answer" in out
    assert "Fixed since" not in out
    document = json.loads(harnessdoc("check", "--output-format", "json").out)
    validate(document, "results", "output")
    assert document["renamed"] == [{"old": "a.py:ask", "new": "a.py:answer"}]
    harnessdoc("check", "--prune-baseline")
    [command] = commands(out)
    code, out, err = harnessdoc(*command)
    assert (code, out) == (0, "")
    assert err.startswith("Moved 1 accepted finding from a.py:ask to a.py:answer.\nStage harnessdoc-baseline.json too")
    assert harnessdoc("check")[:2] == (0, "No new findings at 3 call sites. 3 in the baseline.\n")


def test_the_command_works_from_a_subfolder_with_any_name_and_baseline(write, harnessdoc, monkeypatch):
    root = write({"sub/-it's $(new).py": TWO})
    Path("a.py").unlink()
    Path("harnessdoc-baseline.json").rename("my accepted.json")
    monkeypatch.chdir(root / "sub")
    options = ["--baseline", "../my accepted.json"]
    [command] = commands(harnessdoc("check", *options).out)
    assert command[-2:] == ["../a.py", "./-it's $(new).py"]
    assert harnessdoc(*command).code == 0
    assert harnessdoc("check", "..", *options).code == 0


def test_without_names_it_follows_every_rename_and_accepts_nothing_new(write, harnessdoc, found):
    write({"pkg/a.py": TWO, "pkg/b.py": module(ask=retry() + retry())})
    Path("a.py").unlink()
    Path("b.py").unlink()
    assert harnessdoc("baseline", "move").code == 0
    assert found() == ["pkg/b.py:13 HD004"]


def test_writing_the_baseline_again_leaves_no_old_name(write, harnessdoc):
    write({"b.py": module(answer=retry())})
    assert "1 added, 1 removed" in harnessdoc("check", "--write-baseline").err


@pytest.mark.parametrize(
    "edit",
    [
        {"b.py": module(ask=f"    return {CALL}\n", other=retry())},  # One was fixed, and another is new.
        {"a.py": module(first=retry(), second=retry())},  # Either could be either.
        {"c.py": WASTEFUL},  # A copy.
    ],
)
def test_what_may_be_no_rename_is_not_called_one(write, harnessdoc, edit):
    write(edit)
    code, out, _ = harnessdoc("check")
    assert code == 1
    assert "renamed" not in out


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.py"], "give the new name too"),
        (["a.py:ask", "b.py"], "on both sides"),
        (["a.py", "typo.py"], "no such file"),
        (["a.py:ask", "b.py:typo"], "no such function"),
        (["typo.py", "b.py"], "has no entries for typo.py"),
    ],
)
def test_a_wrong_name_moves_nothing(harnessdoc, names, cause):
    before = Path("harnessdoc-baseline.json").read_bytes()
    code, _, err = harnessdoc("baseline", "move", *names)
    assert (code, Path("harnessdoc-baseline.json").read_bytes()) == (2, before)
    assert cause in err

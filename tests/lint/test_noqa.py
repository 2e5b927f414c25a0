"""flake8 itself is the judge of what a comment silences."""

from argparse import Namespace

import pytest
from flake8.processor import FileProcessor
from flake8.violation import Violation
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harnessdoc.lint import noqa
from harnessdoc.results import Finding, Place

COMMENTS = [
    "",
    "# noqa",
    "#noqa",
    "# NOQA:HD001",
    "# noqa: hd001",
    "# noqa: HD",
    "# noqa:  E501",
    "# noqa : E501",
    "# noqa: E501",
    "# noqa: HD00",
    "# noqa: HD002",
    "# noqa: E501, HD001 - the reason",
    "# noqa:E501 HD001",
    "# type: ignore # noqa: HD001",
    "# noqa: E501 # noqa: HD001",
    "# flake8: noqa",
]
STATEMENTS = [
    "x = 1  {0}\n",
    "{0}\n",
    "if x:  {0}\n    y = 1  {1}\n",
    "x = f(  {0}\n    1,\n)  {1}\n",
    'x = f"""\n{{y}} {0}\n"""  {1}\n',
    "x = 1 + \\\n    2  {0}\n",
    "x = '\x0c\u2028'  {0}\n",
]
statements = st.builds(str.format, st.sampled_from(STATEMENTS), st.sampled_from(COMMENTS), st.sampled_from(COMMENTS))


def silenced_by_flake8(path, line):
    options = Namespace(hang_closing=False, max_line_length=79, max_doc_length=None, indent_size=4, verbose=0)
    options.disable_noqa = False
    processor = FileProcessor(str(path), options)
    violation = Violation("HD001", str(path), line, 1, "", processor.noqa_line_for(line))
    return processor.should_ignore_file() or violation.is_inline_ignored(disable_noqa=False)


def silenced(root, line_count):
    places = [Place("app.py", line, 1, line, 2, "<module>") for line in range(1, line_count + 1)]
    findings = [Finding("HD001", "high", place, "", "", (), None, ()) for place in places]
    return sorted(finding.place.line for finding in noqa.suppressed(root, findings, {}, use_cache=True))


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(statements, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_the_same_lines_are_silenced_as_in_flake8(write, parts, newline, bom):
    source = "".join(parts)
    root = write({"app.py": (bom + source.replace("\n", newline)).encode()})
    line_count = source.count("\n")
    expected = [line for line in range(1, line_count + 1) if silenced_by_flake8(root / "app.py", line)]
    assert silenced(root, line_count) == expected


@pytest.mark.parametrize("damage", [lambda saved: b"", lambda saved: saved.replace(b"[[2, 2", b"[[1, 2")])
def test_a_damaged_cache_changes_nothing(write, monkeypatch, damage):
    root = write({"app.py": "x = 1\ny = 2  # noqa: HD001"})
    monkeypatch.setenv("HARNESSDOC_CACHE_DIR", str(root / "cache"))
    assert silenced(root, 2) == [2]
    [slot] = (root / "cache/memo").iterdir()
    slot.write_bytes(damage(slot.read_bytes()))
    assert silenced(root, 2) == [2]

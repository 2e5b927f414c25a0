import textwrap

import pytest

from harnessdoc.lint import output
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.excerpt import underlined
from harnessdoc.lint.output.page import Page
from harnessdoc.results import Finding, Place, Related


def span(file, line, column, width, function="build"):
    return Place(file, line, column, line, column + width, function)


CLOCK = Finding(
    "HD001",
    "high",
    span("prompt.py", 2, 20, 5),
    "The clock breaks the cache",
    "Move it to the end",
    (Related(span("llm.py", 1, 1, 6, "<module>"), "sent here"),),
    span("tests/test_prompt.py", 4, 1, 1, "test_build"),
    (),
)


def unguarded(line):
    return Finding("HD010", "info", span("llm.py", line, 1, 1), "No test reaches it", "Add one", (), None, ())


@pytest.fixture
def shown(write):
    root = write({"prompt.py": 'def build():\n    return f"Now: {now()}"\n', "llm.py": "create(build())\n"}).resolve()
    return lambda name, *findings, width=None: output.render(name, Outcome(root, findings), Page(root, width=width))


def test_full(shown):
    assert shown("full", CLOCK) == textwrap.dedent("""\
        HD001 [high] The clock breaks the cache
         --> prompt.py:2:20 in build
          |
        1 | def build():
        2 |     return f"Now: {now()}"
          |                    ^^^^^
          |
         ::: llm.py:1:1
          |
        1 | create(build())
          | ------ sent here
          |
          = help: Move it to the end.
          = test: Guarded by test_build at tests/test_prompt.py:4.

        1 finding (1 high).
        """)


def test_concise(shown):
    assert shown("concise", CLOCK._replace(guard=None)) == (
        "prompt.py:2:20: HD001 [high] The clock breaks the cache. Move it to the end. "
        "No test or eval guards this code.\n"
    )


def test_info_findings_do_not_drown_waste(shown):
    many = [unguarded(line) for line in range(1, 41)]
    text = shown("full", *many, CLOCK)
    assert text.startswith("HD001")
    assert text.count("--> llm.py") == 5
    assert "and 35 more" in text
    assert shown("full", *many).count("--> llm.py") == 40


def test_prose_wraps_to_the_terminal(shown):
    text = shown("full", CLOCK._replace(message="word " * 50, help="word " * 50), width=60)
    assert max(map(len, text.splitlines())) <= 60
    assert text.count("word") == 100


@pytest.mark.parametrize("name", output.FORMATS)
def test_users_text_stays_text(write, shown, name):
    odd = "\x1b[2J\u202e"
    write({f"{odd}.py": f"x = '{odd}'\n"})
    place = span(f"{odd}.py", 1, 1, 1, odd)
    text = shown(name, Finding("HD001", "high", place, odd + "\nforged", odd, (Related(place, odd),), place, ()))
    assert text.replace("\n", "").isprintable()
    assert "\nforged" not in text


@pytest.mark.parametrize(
    ("before", "after", "offset"),
    [("\tx = ", "", 8), ("'日本語' + ", "", 11), ("'\x07' + ", "", 9), ("a" * 5000, "b" * 5000, 23)],
    ids=["tab", "wide", "control", "long"],
)
def test_the_underline_stays_under_its_span(before, after, offset):
    text, start, width = underlined(f"{before}now(){after}", span("a.py", 1, len(before) + 1, 5), 80)
    assert (start, width) == (offset, 5)
    assert "now()" in text
    assert len(text) <= 80

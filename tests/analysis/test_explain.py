"""`harnessdoc explain FILE:LINE`"""

import json
import re

import pytest

POLICY = "Refunds are paid within thirty days of the request.\n" * 500
LLM = """\
from anthropic import Anthropic


def ask(system, question, model="claude-sonnet-4-5"):
    return Anthropic().messages.create(
        model=model,
        max_tokens=500,
        system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": question}],
    )
"""
APP = """\
from datetime import datetime

from llm import ask

POLICY = open("policy.md").read()


def dated(question):
    return ask(f"It is {datetime.now()}. {POLICY}", question)


def steady(question):
    return ask(POLICY, question)


def private(question):
    return ask(POLICY, question, model="claude-of-our-own")
"""
SITE, DATED, STEADY, PRIVATE = "llm.py:5", "app.py:9", "app.py:13", "app.py:17"
# Dollars per million tokens, as Anthropic lists them for claude-sonnet-4-5.
INPUT_PRICE, CACHE_READ_PRICE = 3, 0.3


@pytest.fixture(autouse=True)
def project(write):
    return write({"pyproject.toml": "", "llm.py": LLM, "app.py": APP, "policy.md": POLICY})


@pytest.fixture
def explain(run):
    def drawing(position, **options):
        result = run("harnessdoc", "explain", position, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return drawing


def rows(drawing):
    """The table's rows, split into columns, with the cache's break as a row of its own."""
    return [re.split(r" {2,}", line.strip()) for line in drawing.split("\n\n")[1].splitlines()[1:]]


def fixed_tokens(drawing):
    return int(re.search(r"About ([\d,]+) tokens are fixed", drawing)[1].replace(",", ""))


def dollars(drawing):
    return [float(amount) for amount in re.findall(r"\$(\d+\.\d+)", drawing)]


def test_each_segment_has_its_kind_size_and_origin(explain):
    drawing = explain(DATED)
    assert drawing.startswith(
        f"{SITE} in ask: anthropic, claude-sonnet-4-5, output cap 500\n  called from {DATED} in dated"
    )
    opening, cache_break, clock, *rest = rows(drawing)
    assert (opening[:2], opening[3]) == (["system", "static"], DATED)
    assert "the cache breaks here" in cache_break[0]
    assert clock[:4] == ["system", "volatile", "?", DATED]
    [policy] = [row for row in rest if row[-1] == "policy.md:1"]
    assert len(POLICY) / 6 < int(policy[2].replace(",", "")) < len(POLICY) / 3
    assert [row[:2] for row in rest[-2:]] == [["system", "cache marker"], ["user", "per-request"]]


def test_a_broken_cache_is_priced_now_and_once_fixed(explain):
    drawing = explain(DATED)
    assert "a warm cache serves 0." in drawing
    expected = [fixed_tokens(drawing) * price / 1e6 for price in (INPUT_PRICE, CACHE_READ_PRICE)]
    assert dollars(drawing) == pytest.approx(expected, abs=1e-6)


def test_a_working_cache_has_no_more_to_save(explain):
    drawing = explain(STEADY)
    assert f"a warm cache serves {fixed_tokens(drawing):,}." in drawing
    assert "no more to save" in drawing
    assert dollars(drawing) == pytest.approx([fixed_tokens(drawing) * CACHE_READ_PRICE / 1e6], abs=1e-6)


def test_a_model_without_a_price_gets_no_dollars(explain):
    drawing = explain(PRIVATE)
    assert "cost is unknown" in drawing
    assert "$" not in drawing


def test_a_site_shows_every_caller_and_a_caller_only_itself(explain):
    callers = re.compile(r"called from (\S+)")
    assert sorted(callers.findall(explain(SITE))) == sorted([DATED, STEADY, PRIVATE])
    assert callers.findall(explain(STEADY)) == [STEADY]


def test_many_callers_are_cut_short(explain, write):
    write({"app.py": "from llm import ask\n" + "".join(f"print(ask('Be {n}.', input()))\n" for n in range(8))})
    drawing = explain(SITE)
    assert drawing.count("called from") == 5
    assert "3 more requests" in drawing


def test_a_position_can_be_given_in_any_form(explain, project):
    (project / "folder").mkdir()
    drawing = explain(SITE)
    assert explain("llm.py:8") == drawing
    assert explain(f"{project}/llm.py:5:12:") == drawing
    assert explain("../llm.py:5", cwd=project / "folder") == drawing


def test_the_size_agrees_with_the_finding(explain, run):
    findings = json.loads(run("harnessdoc", "check", "--select", "HD001", "--output-format", "json").stdout)["findings"]
    assert [finding["avoidable_tokens"] for finding in findings] == [pytest.approx(fixed_tokens(explain(DATED)), abs=5)]


def test_the_prompt_is_not_printed(explain):
    assert "thirty days" not in explain(SITE)


def test_a_model_name_cannot_drive_the_terminal(explain, write):
    write({"app.py": APP.replace("of-our-own", r"\x1b[2J")})
    assert "\x1b" not in explain(PRIVATE)


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ("app.py:1", "no call to a model is at app.py:1"),
        ("app.py:999", "no call to a model"),
        ("app.py", "name a line too"),
        ("missing.py:1", "no such file"),
        ("broken.py:1", "broken.py cannot be parsed"),
    ],
)
def test_a_position_with_no_request_is_an_error(run, write, position, message):
    write({"broken.py": "def broken(:\n"})
    result = run("harnessdoc", "explain", position)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_needed_file_that_cannot_be_parsed_is_named(run, write):
    write({"app.py": APP + "def broken(:\n"})
    result = run("harnessdoc", "explain", SITE)
    assert result.returncode == 2
    assert "app.py" in result.stderr

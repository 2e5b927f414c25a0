import dataclasses
import datetime
import decimal
import json

import pytest

from harnessdoc.errors import HarnessdocError
from harnessdoc.proof.experiment.checks import CHECKS
from harnessdoc.proof.experiment.definition import read_experiment
from harnessdoc.proof.experiment.overrides import overridden
from harnessdoc.proof.experiment.plan import make_plan
from harnessdoc.validation import validate

APP = """
import anthropic
open("imported", "w")
def answer(text):
    messages = [{"role": "user", "content": text}]
    return anthropic.Anthropic().messages.create(model="claude-opus-5-5", max_tokens=100, messages=messages)
"""


def test_the_plan_prices_the_runs_and_calls_nothing(project, run, tmp_path):
    project(APP, cases=10, repeats=2)
    plan = json.loads(run("harnessdoc", "experiment", "plan", "--json").stdout)
    validate(plan, "experiment-plan", "stdout")
    assert (plan["runs"], plan["cases_needed"]) == (40, 73)
    baseline, haiku = (each["estimated_cost_usd"] for each in plan["variants"])
    assert baseline == pytest.approx({"low": 20 * (3 * 4 + 20) / 1e6, "high": 20 * (3 * 4 + 100 * 20) / 1e6})
    assert haiku["high"] == pytest.approx(baseline["high"] / 4)
    assert plan["warnings"][0].startswith("Too few cases ever to reach SHIP")
    assert not (tmp_path / "imported").exists()


def test_other_callers_of_a_wrapper_are_left_out(project):
    shared = """
import anthropic
def ask(model, cap, text):
    messages = [{"role": "user", "content": text}]
    return anthropic.Anthropic().messages.create(model=model, max_tokens=cap, messages=messages)
def answer(text):
    return ask("claude-opus-5-5", 100, text)
def essay(text):
    return ask("claude-haiku-4-5", 8000, text)
"""
    alone, beside_others = (make_plan(read_experiment(project(app))).estimates for app in (APP, shared))
    assert beside_others == alone


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"cases": 72}, "Too few cases for a variant as good"),
        ({"cases": [{"input": "same", "expected": 1}] * 100}, "there are 1,"),
        ({"variants": {"typo": {"model_overrides": {"claude-opus": "claude-haiku-4-5"}}}}, "names only"),
        ({"variants": {"new": {"model_overrides": {"*": "unheard-of"}}}}, "cannot be priced"),
        ({"variants": {"away": {"model_overrides": {"*": "openai/gpt-5-mini"}}}}, "another provider's"),
        ({"call": "app:absent"}, "no estimate"),
    ],
)
def test_warnings(settings, warning, project):
    assert warning in " ".join(make_plan(read_experiment(project(APP, **settings))).warnings)


@pytest.mark.parametrize(
    ("model", "overrides", "sent"),
    [
        ("gpt-5", {"gpt-5-mini": "a", "my-gpt-5": "b"}, "gpt-5"),
        ("gpt-5", {"*": "a", "gpt-5": "b"}, "b"),
        ("gpt-5", {"openai/gpt-5": "openai/gpt-5-mini"}, "gpt-5-mini"),
        ("llama", {"groq/llama": "groq/openai/gpt-oss-20b"}, "openai/gpt-oss-20b"),
        ("openai/gpt-5", {"*": "openai/gpt-5-mini"}, "openai/gpt-5-mini"),
        ("openai/gpt-5", {"openrouter/openai/gpt-5": "openrouter/openai/gpt-5-mini"}, "openai/gpt-5-mini"),
    ],
)
def test_an_override_is_spelled_as_the_provider_expects(model, overrides, sent):
    assert overridden(model, overrides) == sent


def test_enough_cases_get_no_warning(project):
    assert make_plan(read_experiment(project(APP, cases=73))).warnings == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"repeat": 2}, "did you mean 'repeats'"),
        ({"check": "exakt"}, "did you mean 'exact'"),
        ({"variants": {"baseline": None}}, "add one"),
        ({"variants": {"../up": None}}, "does not match"),
        ({"variants": {"a": {"max_token": 1}}}, "did you mean 'max_tokens'"),
        ({"call": "bot/app.py:Bot.answer"}, "did you mean 'bot.app:Bot.answer'"),
        ({"call": "bot.app.answer"}, "did you mean 'bot.app:answer'"),
        ({"check": "app.py:judge"}, "check: write it as module:function"),
        ({"cases": [[{"input": 1, "expected": 1}]]}, "cases.jsonl:1: write one JSON object a line"),
        ({"cases": 0}, "has no cases"),
        ({"cases": [{"input": 1, "expected": 1}, {"inputs": 2}]}, "cases.jsonl:2: 'input' is a required"),
        ({"cases": [{"input": 1}]}, "needs `expected`"),
        ({"cases": [{"input": 1, "expected": ""}], "check": "contains"}, "not empty"),
        ({"cases": [{"input": 1, "expected": "("}], "check": "regex"}, "regular expression"),
    ],
)
def test_a_mistake_is_named(settings, message, project):
    with pytest.raises(HarnessdocError, match=message):
        read_experiment(project(**settings))


@pytest.mark.parametrize(("name", "kind"), [("cases.jsonl", "cases"), ("harnessdoc.experiment.yaml", "experiment")])
def test_a_missing_file_is_named(name, kind, project):
    path = project()
    path.with_name(name).unlink()
    with pytest.raises(HarnessdocError, match=f"there is no {kind} file at .*{name}"):
        read_experiment(path)


def test_files_as_windows_saves_them_and_env_as_it_was_typed(project, tmp_path):
    path = project()
    settings = "name: a\ncall: app:answer\ncases: cases.jsonl\nvariants:\n  b:\n    env: {A: 010, B: off, C: 1.10}\n"
    path.write_text(settings, encoding="utf-8-sig", newline="\r\n")
    cases = '\n{"input": "a\u2028b", "expected": 1}\n\n'
    (tmp_path / "cases.jsonl").write_text(cases, encoding="utf-8-sig", newline="\r\n")
    experiment = read_experiment(path)
    assert experiment.variants[1].env == {"A": "010", "B": "off", "C": "1.10"}
    assert [(case.line, case.input) for case in experiment.cases] == [(2, "a\u2028b")]


@dataclasses.dataclass
class Ticket:
    queue: str
    tags: tuple


@pytest.mark.parametrize(
    ("check", "expected", "passes", "fails"),
    [
        ("exact", "refund", "refund", "Refund"),
        ("exact", {"queue": "a", "tags": [1]}, Ticket("a", (1,)), Ticket("a", ())),
        ("exact", {"7": ["2027-01-31", "9.50"]}, {7: (datetime.date(2027, 1, 31), decimal.Decimal("9.50"))}, {7: ()}),
        ("contains", ["tent", "é"], {"text": "é tent"}, "tent"),
        ("regex", r"^ORD-\d+$", "ORD-1", "an ORD-1"),
        ("json_fields", {"a": {"b": None}}, '{"a": {"b": null, "c": 1}, "d": 2}', '{"a": {}}'),
        ("json_fields", {"queue": "a"}, Ticket("a", ()), "not JSON"),
    ],
)
def test_checks(check, expected, passes, fails):
    assert CHECKS[check](passes, expected)
    assert not CHECKS[check](fails, expected)

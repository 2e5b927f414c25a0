import json

import pytest

from harnessdoc.validation import validate


def test_cost(run):
    counts = ["--in", 1000, "--out", 500, "--cache-read", 10_000, "--cache-write", 2000, "--ttl", "1h"]
    result = json.loads(run("harnessdoc", "cost", "claude-opus-5-5", *counts, "--batch", "--json").stdout)
    validate(result, "cost", "output")
    assert result["cost_usd"] == 0.016
    assert "$0.032000" in run("harnessdoc", "cost", "claude-opus-5-5", *counts).stdout


def test_cost_on_a_day_with_the_projects_prices(run, write):
    root = write(
        {"harnessdoc.pricing.json": '{"models": {"gemini-3.8-flash": {"output": 1}}}', ".git/x": "", "a/b": ""}
    )
    counts = ["--in", 10**6, "--out", 10**6, "--on", "2026-12-31", "--json"]
    assert json.loads(run("harnessdoc", "cost", "gemini-3.8-flash", *counts, cwd=root / "a").stdout)["cost_usd"] == 1.75


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["claude-opus-4-55", "--in", 1], "unpriced"),
        (["gpt-4o", "--in", -1], "whole number"),
        (["gpt-4o", "--in", 1, "--on", "1/2/2027"], "not a day"),
        (["gpt-4o"], "give a token count"),
    ],
)
def test_cost_refuses(run, arguments, message):
    done = run("harnessdoc", "cost", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_models(run):
    result = json.loads(run("harnessdoc", "models", "--on", "2027-01-01", "--json").stdout)
    validate(result, "models", "output")
    listed = {row["model"]: row for row in result["models"]}
    assert listed["google/gemini-3.8-flash"]["input"] == 1.5
    assert listed["openai/gpt-6.1-sol"]["long_context_above"] == 272_000
    assert "4.4" in run("harnessdoc", "models", "us.anthropic.claude-opus-5-5").stdout


def test_old_prices_still_price_and_say_so_once(run, write):
    write({"harnessdoc.pricing.json": '{"check_by": "2020-01-01", "models": {"ours": {"input": 1}}}'})
    done = run("harnessdoc", "cost", "ours", "--in", 10**6)
    assert "$1.000000" in done.stdout
    assert done.stderr.count("prices may be old") == 1

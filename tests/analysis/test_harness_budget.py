"""The linter knows the run-time controls, so waste that they cure is no longer reported."""

import pytest

from harnessdoc.lint import engine
from harnessdoc.settings import Settings

LOOPS = """\
import harnessdoc
from openai import OpenAI

client = OpenAI()
harness = harnessdoc.load("harness.yaml")


def retry(messages):
    with harness.run("task"):
        while True:
            try:
                return client.chat.completions.create(model="gpt-4o", messages=messages)
            except Exception:
                continue


def agent(messages):
    with harness.run("task"):
        while True:
            message = client.chat.completions.create(model="gpt-4o", messages=messages).choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message)
"""
SHELL = """\
import json
import subprocess

{imports}
from openai import OpenAI


def shell(messages):
    for _ in range(10):
        message = OpenAI().chat.completions.create(model="gpt-4o", messages=messages).choices[0].message
        for call in message.tool_calls:
            output = subprocess.getoutput(json.loads(call.function.arguments)["command"])
            messages.append({{"role": "tool", "content": {content}}})
"""
BUDGET = "{budget: {max_model_calls: 5}}"
UNBOUNDED = ["HD004", "HD005"]


def rules_in(root):
    report = engine.analyse(root, Settings())
    assert report.call_sites
    assert not report.errors
    return [finding.rule for finding in report.findings if finding.rule != "HD010"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (f"tasks: {{task: {BUDGET}}}", []),
        (f"defaults: {BUDGET}\ntasks: {{task: {{}}}}", []),
        ("tasks: {task: {}}", UNBOUNDED),
        (f"tasks: {{task: {{}}, other: {BUDGET}}}", UNBOUNDED),
        ("tasks: {task: {budget: {}}}", UNBOUNDED),
    ],
    ids=["own", "default", "none", "another-task", "empty"],
)
def test_a_budget_bounds_the_loops_in_its_run(write, settings, expected):
    assert rules_in(write({"app.py": LOOPS, "harness.yaml": f"version: 1\n{settings}\n"})) == expected


def test_removing_the_budget_brings_the_findings_back(write):
    assert rules_in(write({"app.py": LOOPS, "harness.yaml": f"version: 1\ntasks: {{task: {BUDGET}}}\n"})) == []
    assert rules_in(write({"harness.yaml": "version: 1\ntasks: {task: {}}\n"})) == UNBOUNDED


def test_a_run_inside_the_loop_does_not_bound_it(write):
    outside, inside = '    with harness.run("task"):\n        while True:', '    while True:\n        with harness.run("task"):'
    files = {"app.py": LOOPS.replace(outside, inside), "harness.yaml": f"version: 1\ntasks: {{task: {BUDGET}}}\n"}
    assert rules_in(write(files)) == UNBOUNDED


def test_a_run_in_the_caller_bounds_the_loop(write):
    loops = LOOPS.replace('with harness.run("task"):', "if messages:")
    caller = 'from app import agent, harness, retry\n\nwith harness.run("task"):\n    retry([])\n    agent([])\n'
    files = {"app.py": loops, "main.py": caller.replace("[]", "[input()]")}
    assert rules_in(write(files | {"harness.yaml": f"version: 1\ntasks: {{task: {BUDGET}}}\n"})) == []


@pytest.mark.parametrize(
    ("imports", "content", "expected"),
    [
        ("", "output", ["HD014"]),
        ("from harnessdoc.runtime.context import truncate", "truncate(output)", []),
        ("from harnessdoc.runtime import context", "context.truncate(output, max_lines=50)", []),
    ],
)
def test_truncated_output_is_bounded(write, imports, content, expected):
    assert rules_in(write({"app.py": SHELL.format(imports=imports, content=content)})) == expected

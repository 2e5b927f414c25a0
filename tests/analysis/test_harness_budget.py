"""The linter knows the run-time controls, so waste that they cure is no longer reported."""

import subprocess
import sys
import textwrap

import pytest

from harnessdoc.lint import engine
from harnessdoc.settings import Settings

SETUP = """\
import contextlib
import json
import subprocess

import harnessdoc
from anthropic import Anthropic
from harnessdoc.runtime import context
from openai import OpenAI

harness = harnessdoc.load("harness.yaml")
client = harness.instrument(OpenAI())
"""
LOOPS = """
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
BARE_LOOPS = LOOPS.replace('with harness.run("task"):', "if messages:")
SHELL = """
def shell(messages):
    with harness.run("task"):
        for _ in range(10):
            message = client.chat.completions.create(model="gpt-4o", messages=messages).choices[0].message
            for call in message.tool_calls:
                output = subprocess.getoutput(json.loads(call.function.arguments)["command"])
                messages.append({"role": "tool", "content": output})
"""
CLASSIFY = """
claude = harness.instrument(Anthropic())

def classify(ticket):
    messages = [{"role": "user", "content": f"Classify this ticket as billing, bug or other: {ticket}"}]
    return claude.messages.create(model="claude-opus-5-5", max_tokens=10, messages=messages)
"""
IN_A_RUN = '\ndef main(ticket):\n    with harness.run("task"):\n        return classify(ticket)\n'
OPUS, HAIKU = "claude-opus-5-5", "claude-haiku-4-5"
BUDGET = "{budget: {max_model_calls: 5}}"
BUDGETED = f"tasks: {{task: {BUDGET}, free: {{}}}}"
UNBOUNDED = ["HD004", "HD005"]


def rules_in(report):
    assert report.call_sites
    assert not report.errors
    return [finding.rule for finding in report.findings if finding.rule != "HD010"]


@pytest.fixture
def lint(write):
    def report_on(code, settings=BUDGETED, setup=SETUP, **others):
        files = {f"{name}.yaml": content for name, content in {"harness": settings, **others}.items()}
        return engine.analyse(write(files | {"app.py": setup + code}), Settings())

    return report_on


@pytest.mark.parametrize(
    ("settings", "base", "expected"),
    [
        (BUDGETED, "", []),
        (f"defaults: {BUDGET}\ntasks: {{task: {{}}}}", "", []),
        ("tasks: {task: {}}", "", UNBOUNDED),
        (f"tasks: {{task: {{}}, other: {BUDGET}}}", "", UNBOUNDED),
        ("tasks: {task: {budget: {}}}", "", UNBOUNDED),
        ("extends: base.yaml\ntasks: {task: {}}", f"required: {BUDGET}", []),
        ("extends: base.yaml\ntasks: {task: {}}", "required: {guards: {block: [secrets]}}", UNBOUNDED),
        ("extends: ../elsewhere.yaml\ntasks: {task: {}}", "", []),
        (f"tasks: {{task: {{}}}}\nenvironments: {{live: {{defaults: {BUDGET}}}}}", "", []),
        ("tasks: {task: {}}\nenvironments: {ci: {defaults: {replies: [], budget: {max_usd: 1}}}}", "", UNBOUNDED),
    ],
    ids=["own", "default", "none", "another", "empty", "inherited", "not-inherited", "unseen", "overlay", "offline"],
)
def test_a_budget_bounds_the_loops_in_its_run(lint, settings, base, expected):
    assert rules_in(lint(LOOPS, settings, base=base)) == expected


def test_the_cache_sees_a_change_to_an_extended_file(lint):
    settings = "extends: base.yaml\ntasks: {task: {}}"
    assert rules_in(lint(LOOPS, settings)) == []
    assert rules_in(lint(LOOPS, settings, base="version: 1")) == UNBOUNDED
    assert rules_in(lint(LOOPS, settings, base=f"defaults: {BUDGET}")) == []


def test_a_file_that_the_runtime_would_refuse_is_an_error(lint):
    report = lint(LOOPS, "tasks: {task: {budgit: {max_usd: 1}}}")
    assert report.errors == (
        ("harness.yaml", "cannot be loaded: tasks.task: unknown key 'budgit'; did you mean 'budget'?"),
    )


def test_a_run_inside_the_loop_does_not_bound_it(lint):
    run, loop = 'with harness.run("task"):', "while True:"
    assert rules_in(lint(LOOPS.replace(f"{run}\n        {loop}", f"{loop}\n        {run}"))) == UNBOUNDED


CALLERS = {
    "caller": 'def main(m):\n    with harness.run("task"):\n        both(m)',
    "far": 'def a(): both([])\ndef b(): a()\ndef c(): b()\ndef d(): c()\nwith harness.run("task"):\n    d()',
    "nested": 'def main(m):\n    with harness.run("task"), harness.run("free"):\n        both(m)',
    "variable": 'def main(m):\n    run = harness.run("task")\n    with run:\n        both(m)',
    "argument": 'def work(task, m):\n    with harness.run(task):\n        both(m)\nwork("task", [input()])',
    "stack": """
        def main(m):
            with contextlib.ExitStack() as stack:
                stack.enter_context(harness.run("task"))
                both(m)""",
    "manager": """
        @contextlib.contextmanager
        def scope():
            with harness.run("task"):
                yield
        def main(m):
            with scope():
                both(m)""",
    "decorator": """
        def controlled(function):
            def wrapper(*args):
                with harness.run("task"):
                    return function(*args)
            return wrapper
        @controlled
        def main(m):
            both(m)""",
    "helper": """
        def controlled(function, m):
            with harness.run("task"):
                return function(m)
        controlled(both, [input()])""",
    "injected": """
        class Desk:
            def __init__(self, harness):
                self.harness = harness
            def main(self, m):
                with self.harness.run("task"):
                    both(m)""",
}
BOTH = "\ndef both(messages):\n    retry(messages)\n    agent(messages)\n\n"


@pytest.mark.parametrize("caller", CALLERS.values(), ids=CALLERS)
def test_a_run_in_a_caller_bounds_the_loop(lint, caller):
    code = BARE_LOOPS + BOTH + textwrap.dedent(caller)
    assert rules_in(lint(code)) == []
    assert rules_in(lint(code, "tasks: {task: {}, free: {}}")) == UNBOUNDED


def test_a_second_caller_with_no_budget_is_reported(lint):
    assert rules_in(lint(f"{BARE_LOOPS}{BOTH}{CALLERS['caller']}\ndef other(m):\n    both(m)\n")) == UNBOUNDED


def test_a_budget_bounds_a_tool_runner(lint):
    code = """
claude = harness.instrument(Anthropic())
with harness.run("task"):
    print(claude.beta.messages.tool_runner(model="claude-haiku-4-5", tools=[], messages=[input()]).until_done())
"""
    assert rules_in(lint(code)) == []
    assert rules_in(lint(code, "tasks: {task: {}}")) == ["HD005"]


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("client = OpenAI()\nharness.instrument(client)", []),
        ("def controlled(given):\n    return harness.instrument(given)\nclient = controlled(OpenAI())", []),
        ("from company.llm import client, harness", []),
        ("client = OpenAI()", UNBOUNDED),
        ("client = OpenAI()\nother = harness.instrument(OpenAI())", UNBOUNDED),
    ],
    ids=["in-place", "helper", "imported", "forgotten", "another"],
)
def test_a_budget_holds_only_an_instrumented_client(lint, client, expected):
    report = lint(LOOPS, setup=SETUP.replace("client = harness.instrument(OpenAI())", client))
    assert rules_in(report) == expected
    assert sum("does not instrument" in finding.message for finding in report.findings) == len(expected)


@pytest.mark.parametrize(
    ("plain", "cured"),
    [
        ('"content": output', '"content": context.truncate(output, max_lines=50)'),
        ("messages=messages", "messages=context.truncate_results(messages)"),
        ("range(10):\n", "range(10):\n            messages = context.truncate_results(messages)\n"),
        ("output})\n", "output})\n            messages = context.truncate_results(messages)\n"),
        ("output})\n", "output})\n            messages[:] = context.truncate_results(messages)\n"),
    ],
)
def test_the_context_functions_bound_output(lint, plain, cured):
    assert rules_in(lint(SHELL.replace(plain, cured))) == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("tasks: {task: {}, other: {context: {truncate: true}}}", ["HD014"]),
        ("tasks: {task: {context: {truncate: true}}}", []),
        ("tasks: {task: {context: {truncate: {}}}}", []),
        ("defaults: {context: {truncate: {max_lines: 50}}}\ntasks: {task: {}}", []),
        ("defaults: {context: {truncate: true}}\ntasks: {task: {context: {truncate: false}}}", ["HD014"]),
    ],
)
def test_a_task_that_truncates_bounds_output(lint, settings, expected):
    assert rules_in(lint(SHELL, settings)) == expected


@pytest.mark.parametrize(
    ("code", "settings", "models"),
    [
        (CLASSIFY + IN_A_RUN, "tasks: {task: {}}", [OPUS]),
        (CLASSIFY + IN_A_RUN, f"models: {{small: {HAIKU}}}\ntasks: {{task: {{model: small}}}}", [HAIKU]),
        (CLASSIFY.replace(OPUS, HAIKU) + IN_A_RUN, f"tasks: {{task: {{model: {OPUS}}}}}", [OPUS]),
        (CLASSIFY.replace(OPUS, "large"), f"models: {{large: {OPUS}}}", [OPUS]),
        (CLASSIFY, f"defaults: {{model: {HAIKU}}}", [HAIKU]),
        (CLASSIFY, f"tasks: {{task: {{model: {HAIKU}}}}}", [OPUS]),
        (f"{CLASSIFY}{IN_A_RUN}classify(input())", f"tasks: {{task: {{model: {HAIKU}}}}}", [HAIKU, OPUS]),
        (CLASSIFY + IN_A_RUN.replace('"task"', "input()"), f"tasks: {{a: {{model: {HAIKU}}}, b: {{}}}}", []),
        (CLASSIFY + IN_A_RUN, "extends: ../elsewhere.yaml\ntasks: {task: {}}", []),
        (CLASSIFY.replace("harness.instrument", "") + IN_A_RUN, f"tasks: {{task: {{model: {HAIKU}}}}}", [OPUS]),
    ],
    ids=["kept", "lowered", "raised", "alias", "default", "no-run", "both", "any-task", "unseen", "not-instrumented"],
)
def test_a_call_is_judged_by_the_model_that_is_sent(lint, code, settings, models):
    report = lint(code, settings)
    assert [site.models for site in report.call_sites] == [tuple(models)]
    assert rules_in(report) == ["HD006"] * (OPUS in models)


def test_a_project_with_no_harness_does_not_load_the_runtime(write):
    root = write({"app.py": f"from openai import OpenAI\nclient = OpenAI()\n{BARE_LOOPS}", "harness.yaml": BUDGETED})
    program = """
import pathlib, sys
from harnessdoc.lint import engine
from harnessdoc.settings import Settings
assert engine.analyse(pathlib.Path.cwd(), Settings()).findings
assert not {"harnessdoc.runtime", "jsonschema"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], cwd=root, check=True)

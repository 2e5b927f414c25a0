import pytest

import harnessdoc
from harnessdoc.errors import HarnessdocError
from harnessdoc.runtime.harness.config import read_config

BASE = """
    required:
      budget: {max_usd: 1, deadline: 2m}
      guards: {block: [secrets]}
      tools: {deny: ["drop_*"]}
    defaults: {model: small, context: {prune: {protect: 9}}}
"""


def test_layers(write):
    app = """
        extends: org/base.yaml
        required: {budget: {max_usd: 5}}
        tasks:
          t: {budget: {max_model_calls: 3}, guards: {block: []}, tools: {deny: []}, context: {prune: true}}
        environments:
          test: {tasks: {t: {model: tiny, budget: {deadline: 30s}}}}
    """
    task = read_config(write({"org/base.yaml": BASE, "harness.yaml": app}) / "harness.yaml", "test").tasks["t"]
    assert task == {
        "model": "tiny",
        "budget": {"max_model_calls": 3, "max_usd": 1, "deadline": 30},
        "guards": {"block": ["secrets"]},
        "tools": {"deny": ["drop_*"]},
        "context": {"prune": {"protect": 9}},
        "plugins": [],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: base.yaml\ntasks: {t: {budget: {max_usd: 2}}}", "tasks.t.budget.max_usd is above the 1 that"),
        ("extends: base.yaml\ndefaults: {budget: {deadline: 1h}}", "deadline is above the 120"),
        ("extends: base.yaml\ntasks: {t: {tools: {allow: [drop_table]}}}", "requires `deny`"),
        ("extends: harness.yaml", "extends itself"),
        ("extends: gone.yaml", "gone.yaml: No such file"),
        ("", "is empty"),
        ("tasks: {t: {budget: {max_calls: 2}}}", "did you mean 'max_model_calls'"),
        ("tasks: {t: {budget: {max_usd: .nan}}}", "not a number"),
        ("tasks: {t: {budget: {deadline: soon}}}", "tasks.t.budget.deadline"),
        ("tasks: {t: {context: {summarise: true}}}", "summarise"),
        ("tasks: {t: {output: {rules: ['output.a +']}}}", "Failed to parse"),
        ("tasks: {t: {output: {rules: ['priority < 3']}}}", "does not mention `output`"),
        ("tasks: {t: {output: {type: 'json:JSONDecoder'}}}", "not a Pydantic model"),
        ("tasks: {t: {plugins: ['nowhere:Thing']}}", "cannot import nowhere:Thing"),
        ("tasks: {t: {plugins: ['json:JSONDecoder']}}", "no method named after a hook"),
        ("tasks: {tt: {}}", "no task 't'; did you mean 'tt'"),
    ],
)
def test_mistakes(text, message, write):
    with pytest.raises(HarnessdocError, match=message):
        harnessdoc.load(write({"base.yaml": BASE, "harness.yaml": text}) / "harness.yaml").run("t")


@pytest.mark.parametrize(("name", "message"), [("ofline", "did you mean 'offline'"), ("offline", "'u' is not under")])
def test_a_mistyped_overlay_does_not_fall_back_to_real_calls(name, message, load, monkeypatch):
    monkeypatch.setenv("HARNESSDOC_ENV", name)
    with pytest.raises(HarnessdocError, match=message):
        load(top="environments: {offline: {tasks: {u: {replies: [a]}}}}")


def test_a_task_may_have_nothing_under_its_name(write):
    text = "defaults: {model: small}\ntasks:\n  a:\n  b: {model: big}\nenvironments: {ci: {tasks: {b: }}}"
    tasks = read_config(write({"harness.yaml": text}) / "harness.yaml", "ci").tasks
    assert {name: task["model"] for name, task in tasks.items()} == {"a": "small", "b": "big"}

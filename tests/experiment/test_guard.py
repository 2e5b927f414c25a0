import json

import pytest

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.check import Options, check
from harnessdoc.proof.guard import scaffold

CALL = 'anthropic.Anthropic().messages.create(model="claude-haiku-4-5", max_tokens=9, messages=[{"role": "user", "content": text}])'  # noqa: E501
PLAIN = f"import anthropic\n\ndef answer(text):\n    return {CALL}.content[0].text\n"


def scan(root):
    return check([root], Options(select=("HD010",)))


def test_a_guard_clears_the_finding_once_it_has_a_case(write, run, server):
    root = write({"pyproject.toml": "[tool.harnessdoc]", "src/bot/__init__.py": "", "src/bot/llm.py": PLAIN})
    done = run("harnessdoc", "guard", "scaffold", "llm.py:answer", cwd=root / "src/bot")
    assert '{"input": {"text": "..."}, "expected": "..."}' in done.stdout
    assert len(scan(root).findings) == 1
    cases = [{"input": {"text": "a"}, "expected": "OK"}, {"input": "b", "expected": "other"}]
    (root / "evals/answer.cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    assert scan(root).findings == ()
    assert "1 failed, 1 passed" in run("pytest", "evals").stdout


def test_every_kind_of_function_gets_a_test_that_runs(write, run, server):
    source = f"""
        import anthropic
        from . import settings
        class Agent:
            async def run(self, text):
                yield {CALL}.content[0].text
            @staticmethod
            async def once(text):
                return {CALL}.content[0].text
        def test_prompt(text):
            yield {CALL}.content[0].text
    """
    root = write({"pyproject.toml": "[tool.harnessdoc]", "app/agent.py": source, "app/settings.py": ""})
    found = scan(root)
    for label in "Agent.run", "app.agent:Agent.once", "app/agent.py:11":
        scaffold(found, label).cases.write_text('{"input": "a", "expected": "OK"}')
    assert "3 passed in" in run("pytest", "evals").stdout
    assert run("ruff", "check", "evals").returncode == 0
    assert scan(root).findings == ()


def test_async_guards_can_share_the_applications_client(write, run, server):
    call = CALL.replace("anthropic.Anthropic()", "await client")
    source = f"""
        import anthropic
        client = anthropic.AsyncAnthropic(max_retries=0)
        async def loop(text):
            return ({call}).content[0].text
        async def pieces(text):
            yield ({call}).content[0].text
    """
    root = write({"pyproject.toml": "[tool.harnessdoc]", "bot.py": source})
    found = scan(root)
    for label in "loop", "pieces":
        scaffold(found, label).cases.write_text('{"input": "a", "expected": "OK"}\n' * 2)
    assert "4 passed in" in run("pytest", "evals").stdout


def test_nothing_is_overwritten(write):
    root = write({"pyproject.toml": "[tool.harnessdoc]", "bot.py": PLAIN, "evals/answer.cases.jsonl": "mine"})
    guard = scaffold(scan(root), "answer")
    guard.test.write_text("# edited")
    with pytest.raises(HarnessdocError, match="already exists"):
        scaffold(scan(root), "answer")
    assert (guard.test.read_text(), guard.cases.read_text()) == ("# edited", "mine")


@pytest.mark.parametrize(
    ("files", "label", "message"),
    [
        ({"a.py": PLAIN, "b.py": PLAIN}, "answer", "could be a.py:answer or b.py:answer"),
        ({"a.py": PLAIN}, "anwser", "did you mean a.py:answer"),
        ({"my-bot.py": PLAIN}, "answer", "a name that Python can import"),
        ({"a.py": f"import anthropic\n{CALL}"}, "a.py:2", "in no function"),
        ({"a.py": f"import anthropic\ndef outer(text):\n def inner():\n  {CALL}"}, "inner", "guard outer"),
    ],
)
def test_what_cannot_be_guarded_is_explained(files, label, message, write):
    root = write({"pyproject.toml": "[tool.harnessdoc]", **files})
    with pytest.raises(HarnessdocError, match=message):
        scaffold(scan(root), label)
    assert not (root / "evals").exists()

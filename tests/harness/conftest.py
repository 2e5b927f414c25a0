import json

import anthropic
import pytest

import harnessdoc
from harnessdoc.runtime import clients
from simulated import server  # noqa: F401


@pytest.fixture(autouse=True)
def clean_slate(monkeypatch):
    monkeypatch.delenv("HARNESSDOC_ENV", raising=False)
    yield
    clients._of_litellm.clear()


@pytest.fixture
def load(write):
    """A harness whose task "t" has the given settings."""

    def load_task(settings="{}", top="", **options):
        return harnessdoc.load(write({"harness.yaml": f"tasks:\n  t: {settings}\n{top}"}) / "harness.yaml", **options)

    return load_task


@pytest.fixture
def asker(server):  # noqa: F811
    """A function that sends a prompt, or messages, through a harness."""

    def asker_for(harness):
        client = harness.instrument(anthropic.Anthropic())

        def ask(prompt="Hello", **options):
            messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
            return client.messages.create(
                **{"model": "claude-haiku-4-5", "max_tokens": 100} | options, messages=messages
            )

        return ask

    return asker_for


@pytest.fixture
def events(tmp_path):
    return lambda: [json.loads(line) for line in (tmp_path / "harness-trace.jsonl").read_text().splitlines()]

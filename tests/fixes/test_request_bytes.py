"""What the real SDKs send to a simulated provider, before and after the fixes."""

import os
import runpy
import shutil
import sys

import pytest
import tenacity

from simulated import EXAMPLES, Failure, server  # noqa: F401

EPHEMERAL = {"type": "ephemeral"}
DRIVER = """
import time
from support_bot import agent, refunds, replies, triage

agent.resolve("Where is my tent?")
refunds.review_refund("It leaks.", {})
triage.is_urgent("Help")
triage.choose_queue("Help")
replies.draft_reply("Hello")
time.sleep(1 - time.time() % 1)  # The example's clock shows whole seconds.
"""


def test_the_example_sends_cacheable_requests_once_it_is_fixed(server, run, tmp_path):  # noqa: F811
    shutil.copytree(EXAMPLES / "support_bot", tmp_path, dirs_exist_ok=True)

    def traffic():
        """Each of the driver's five requests, from two processes."""
        server.requests.clear()
        server.time_passed += 3600
        for seed in ("1", "2"):
            assert run("python", "-c", DRIVER, env=os.environ | {"PYTHONHASHSEED": seed}).returncode == 0
        return list(zip(server.requests[:5], server.requests[5:], strict=True)), server.cost_usd()

    (agent, refund, urgency, queue, reply), cost_before = traffic()
    assert agent[0].body["tools"] != agent[1].body["tools"]
    assert b"cache_control" not in refund[0].content
    assert urgency[0].body["max_tokens"] == 4096
    assert [second.tokens.cache_read for _, second in (agent, refund, reply)] == [0, 0, 0]
    policy, queue_before = refund[0].body["system"], queue[0].content

    run("harnessdoc", "check", "--fix", "--unsafe-fixes")
    (agent, refund, urgency, queue, reply), cost_after = traffic()
    assert agent[0].content == agent[1].content
    assert refund[0].body["system"] == [{"type": "text", "text": policy, "cache_control": EPHEMERAL}]
    assert urgency[0].body["max_tokens"] == 16
    assert queue[0].content == queue_before
    assert reply[0].body["system"][0] == reply[1].body["system"][0]
    assert reply[0].body["system"][1]["text"].startswith("The time is 2")
    assert all(second.tokens.cache_read > 1000 for _, second in (agent, refund, reply))
    assert cost_after < cost_before


CONVERSATION = """
import litellm

def main():
    history = [{{"role": "user", "content": {first}}}]
    for _ in range(4):
        {call}
        history.append({{"role": "assistant", "content": "Yes."}})
        history.append({{"role": "user", "content": "Go on. " * 200}})
"""


@pytest.fixture
def call_main(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda: runpy.run_path(tmp_path / "app.py")["main"]()
    sys.modules.pop("prompts", None)


@pytest.mark.parametrize(
    ("call", "files"),
    [
        ("client.messages.create(model=MODEL, max_tokens=9, messages=history)", {}),
        (
            "client.messages.create(model=MODEL, max_tokens=9, messages=history)",
            {"requirements.txt": "anthropic==0.40"},
        ),
        ("client.messages.create(model=MODEL, max_tokens=9, system=POLICY, messages=history)", {}),
        ("litellm.completion(model=MODEL, messages=history)", {}),
        ('litellm.completion(model=MODEL, messages=[{"role": "system", "content": POLICY}, *history])', {}),
    ],
)
def test_each_round_reads_what_the_last_one_wrote(server, project, run, call_main, call, files):  # noqa: F811
    project(CONVERSATION.format(first="open(__file__).name * 99", call=call), files)
    call_main()
    unmarked, cost = [request.tokens for request in server.requests], server.cost_usd()
    assert run("harnessdoc", "check", "--fix").stderr.startswith("Fixed HD0")
    server.requests.clear()
    call_main()
    marked = [request.tokens for request in server.requests]
    assert [tokens.input for tokens in marked] == [tokens.input for tokens in unmarked]
    assert [tokens.cache_read for tokens in marked[1:]] == [tokens.input for tokens in marked[:-1]]
    assert server.cost_usd() < cost


def test_a_bounded_retry_gives_up(server, project, run, call_main):  # noqa: F811
    project("""
    from tenacity import retry

    @retry
    def main():
        client.messages.create(model=MODEL, max_tokens=9, messages=[{"role": "user", "content": "Hi"}])
    """)
    run("harnessdoc", "check", "--fix", "--unsafe-fixes")
    server.script += [Failure(400)] * 20
    with pytest.raises(tenacity.RetryError):
        call_main()
    assert len(server.requests) == 5

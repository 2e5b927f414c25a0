import asyncio
import contextlib
import contextvars
import time
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest

from harnessdoc.runtime.harness import Blocked, BudgetExceeded
from simulated import WAYS, Failure

HELLO = {"model": "claude-haiku-4-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_retry_loop_ends_at_the_budget(way, load, server):
    harness = load("{budget: {max_model_calls: 2, max_usd: 1}}")
    with pytest.raises(BudgetExceeded, match="max_model_calls of 2"), harness.run("t"):
        for _ in range(5):
            with contextlib.suppress(Exception):
                way.ask(harness.instrument(way.client()))
    assert len(server.requests) == 2


def test_an_sdks_retries_count(load, asker, server):
    harness = load("{budget: {max_model_calls: 2}}")
    server.respond = lambda request: Failure(529)
    with pytest.raises(BudgetExceeded), harness.run("t"):
        asker(harness)()
    assert len(server.requests) == 2


def test_fifty_runs_on_threads_each_keep_their_own_budget(load, asker, server):
    harness = load("{budget: {max_model_calls: 3}}")
    ask = asker(harness)

    def work(number):
        with contextlib.suppress(BudgetExceeded), harness.run("t", task_id=number) as run:
            while True:
                ask(str(number))
        return run.model_calls

    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(work, range(50))) == [3] * 50
    assert len(server.requests) == 150


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("shared", [False, True], ids=["fifty runs", "one run"])
def test_concurrent_calls_pass_max_usd_by_at_most_one_call(shared, stream, load, server):
    harness = load("{budget: {max_usd: 0.001}}")
    server.respond, server.delay = lambda request: "x" * 300, 0.01

    async def work(client):
        with contextlib.suppress(BudgetExceeded), contextlib.nullcontext() if shared else harness.run("t"):
            while True:
                answer = await client.messages.create(**HELLO, stream=stream)
                if stream:
                    assert [event async for event in answer]

    async def main():
        client = harness.instrument(anthropic.AsyncAnthropic())
        async with harness.run("t") if shared else contextlib.nullcontext():
            await asyncio.gather(*(work(client) for _ in range(50)))

    asyncio.run(main())
    each_run, each_call = server.cost_usd() / (1 if shared else 50), server.cost_usd() / len(server.requests)
    assert 0.001 <= each_run < 0.001 + each_call


def test_a_dropped_stream_uses_up_what_was_set_aside(load, asker, server):
    harness = load("{budget: {max_usd: 0.001}}")
    ask = asker(harness)
    with pytest.raises(BudgetExceeded, match="max_usd"), harness.run("t"):
        for _ in range(9):
            ask(stream=True).close()
    assert len(server.requests) == 2


def test_a_call_does_not_wait_for_its_own_threads_stream(load, asker):
    harness = load("{budget: {max_usd: 0.0001}}")
    ask = asker(harness)
    with pytest.raises(BudgetExceeded, match="still open"), harness.run("t"), ask(stream=True):
        ask()


def test_max_usd_refuses_a_model_with_no_price(load, asker, server):
    harness = load("{model: home-made, budget: {max_usd: 1}}")
    with pytest.raises(BudgetExceeded, match="home-made is unpriced"), harness.run("t"):
        asker(harness)()
    assert not server.requests


def test_the_deadline_stops_calls_and_tools(load, asker, server):
    harness = load("{budget: {deadline: 1ms}}")
    with harness.run("t") as run:
        time.sleep(0.002)
        for step in (asker(harness), lambda: run.tool("f", dict, {})):
            with pytest.raises(BudgetExceeded, match="deadline"):
                step()
    assert not server.requests


def test_inner_runs_and_bound_threads_spend_the_outer_budget(load, asker, server):
    harness = load("{budget: {max_model_calls: 2}}")
    ask = asker(harness)
    with harness.run("t") as run, ThreadPoolExecutor() as pool:
        pool.submit(run.bind(ask)).result()
        with harness.run("t"):
            ask()
            with pytest.raises(BudgetExceeded):
                ask()
    assert len(server.requests) == 2


def test_a_call_in_no_run_gets_the_required_controls_or_is_refused(load, asker, server):
    asker(load(top="required: {guards: {redact: [email]}}"))("a@b.org")
    with pytest.raises(Blocked, match="in no run"):
        asker(load(top="outside_runs: refuse"))()
    assert [request.body["messages"][0]["content"] for request in server.requests] == ["[email]"]


def test_a_loop_that_swallows_even_the_stop_is_slowed_and_spends_nothing(load, asker, server, monkeypatch):
    harness, pauses = load("{budget: {max_model_calls: 1}}"), []
    ask = asker(harness)
    monkeypatch.setattr(time, "sleep", pauses.append)
    with harness.run("t"):
        for _ in range(105):
            with contextlib.suppress(BaseException):
                ask()
    assert (len(server.requests), pauses) == (1, [0.1] * 4)


def test_a_run_in_a_generator_can_end_in_another_context(load, asker, events):
    harness = load("{budget: {max_model_calls: 1}}")

    def answer():
        with harness.run("t"):
            yield from asker(harness)(stream=True)

    stream = answer()
    while contextvars.copy_context().run(next, stream, None):  # As a web server's thread pool does.
        pass
    assert events()[-1]["success"] is True


def test_runs_that_end_out_of_order_leave_nothing_behind(load, asker, server, events):
    harness = load("{budget: {max_model_calls: 0}}")

    def hold():
        with harness.run("t"):
            yield

    first, second = hold(), hold()
    for generator in (first, second, first, second):
        next(generator, None)
    asker(harness)()
    assert len(server.requests) == 1
    assert events()[-1].get("task_id") is None


def test_a_worker_that_outlives_a_run_is_free_of_its_budget(load, server):
    harness = load("{budget: {max_model_calls: 1}}")
    client = harness.instrument(anthropic.AsyncAnthropic(base_url=server.url))

    async def work():
        for _ in range(3):
            async with harness.run("t"):
                await client.messages.create(**HELLO)

    async def main():
        async with harness.run("t"):
            worker = asyncio.create_task(work())
        await worker

    asyncio.run(main())
    assert len(server.requests) == 3


def test_the_stops_of_a_task_group_leave_the_run_as_one(load, server, events):
    harness = load("{budget: {max_model_calls: 0}}")
    client = harness.instrument(anthropic.AsyncAnthropic(base_url=server.url))

    async def main():
        async with harness.run("t"), asyncio.TaskGroup() as group:
            for _ in range(3):
                group.create_task(client.messages.create(**HELLO))

    with pytest.raises(BudgetExceeded):
        asyncio.run(main())
    assert events()[-1]["event_type"] == "step.blocked"


def test_a_call_that_no_budget_could_follow_is_refused(load, server):
    harness = load("{budget: {max_model_calls: 5}}")
    create = harness.instrument(__import__("litellm")).anthropic.messages.acreate
    with pytest.raises(Blocked, match="would escape"), harness.run("t"):
        asyncio.run(create(**HELLO | {"model": "anthropic/claude-haiku-4-5"}, api_base=server.url))
    assert not server.requests

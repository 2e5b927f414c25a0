import asyncio
import datetime
import enum
import gc
import gzip
import json
import subprocess
import sys

import anthropic
import httpx2
import openai
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harnessdoc
from harnessdoc.proof.measure import measure
from harnessdoc.runtime.framing import BedrockEvents, ServerSentEvents
from harnessdoc.runtime.replies import events_of
from simulated import WAYS, Broken, Failure, Reply, Thinking

HELLO = [{"role": "user", "content": "Hello"}]
CLAUDE = {"model": "claude-haiku-4-5", "max_tokens": 100, "messages": HELLO}
GPT = {"model": "gpt-5-mini", "messages": HELLO}
WORDS = Reply(["One ", "two ", "three ", "four"])


@pytest.fixture
def log(tmp_path):
    return tmp_path / "usage.jsonl"


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_the_log_prices_what_the_provider_billed(way, server, log):
    server.respond = lambda request: Thinking(Reply(["MARKER ", "reply"]), 30)
    for _ in range(2):
        plain = way.client()
        client = harnessdoc.instrument(plain, log=log)
        assert client is plain
        with harnessdoc.task("T-1"):
            assert way.ask(client, "MARKER prompt " * 500) == "MARKER reply"
    assert "MARKER" not in log.read_text()
    assert "simulated-key" not in log.read_text()
    measured = measure([log])
    assert (measured.total.requests, measured.skipped_lines, measured.duplicates) == (2, 0, 0)
    assert measured.total.cost_usd == pytest.approx(server.cost_usd())
    assert measured.total.tokens.cache_read == (0 if way.api == "messages" else 1664)
    for line in lines_of(log):
        assert (line["task_id"], line.get("incomplete")) == ("T-1", None)
        assert line["site"].startswith("simulated:Way.")


@pytest.mark.parametrize("way", [way for way in WAYS if way.sdk == "genai" and way.is_async], ids=str)
def test_gemini_without_aiohttp(way, server, log, monkeypatch):
    monkeypatch.setattr("google.genai._api_client.has_aiohttp", False)
    assert way.ask(harnessdoc.instrument(way.client(), log=log)) == "OK"
    assert len(lines_of(log)) == 1


def test_the_request_is_sent_as_it_was(server, log):
    for client in anthropic.Anthropic(), harnessdoc.instrument(anthropic.Anthropic(), log=log):
        client.messages.create(**CLAUDE)
    plain, instrumented = server.requests
    assert (plain.content, plain.headers) == (instrumented.content, instrumented.headers)


def test_helpers_and_copies_are_recorded_once(server, log):
    class Answer(pydantic.BaseModel):
        size: int

    server.respond = lambda request: '{"size": 3}'
    claude = harnessdoc.instrument(harnessdoc.instrument(anthropic.Anthropic(), log=log), log=log)
    gpt = harnessdoc.instrument(openai.OpenAI(), log=log)
    with claude.with_options(timeout=5).messages.stream(**CLAUDE) as stream:
        assert stream.get_final_text() == '{"size": 3}'
    assert claude.beta.messages.with_raw_response.create(**CLAUDE).parse().usage.output_tokens == 3
    with gpt.chat.completions.with_streaming_response.create(**GPT) as response:
        assert response.parse().choices[0].message.content == '{"size": 3}'
    assert gpt.chat.completions.parse(**GPT, response_format=Answer).choices[0].message.parsed == Answer(size=3)
    with gpt.responses.stream(model="gpt-5-mini", input="Hello") as stream:
        assert stream.get_final_response().output_text == '{"size": 3}'
    anthropic.Anthropic().messages.create(**CLAUDE)
    assert len(lines_of(log)) == 5


def test_a_call_that_is_retried_is_logged_once(server, log):
    server.script += [Failure(529), Failure(429), "At last"]
    assert harnessdoc.instrument(anthropic.Anthropic(), log=log).messages.create(**CLAUDE).content[0].text == "At last"
    assert len(lines_of(log)) == 1


def test_a_wrapper_is_looked_through(server, log):
    def ask(client):
        client.messages.create(**CLAUDE)

    ask(harnessdoc.instrument(anthropic.Anthropic(), log=log, wrappers=[f"{__name__}:{ask.__qualname__}"]))
    assert lines_of(log)[0]["site"] == f"{__name__}:test_a_wrapper_is_looked_through"


def test_concurrent_tasks_keep_their_ids(server, log):
    client = harnessdoc.instrument(anthropic.AsyncAnthropic(), log=log)
    server.respond = lambda request: "word" * int(request.body["system"])

    async def handle(number):
        with harnessdoc.task(number):
            stream = await client.messages.create(**CLAUDE, system=str(number), stream=True)
        return [event async for event in stream]

    async def handle_all():
        await asyncio.gather(*map(handle, range(1, 21)))

    asyncio.run(handle_all())
    written = {line["task_id"]: line["response"]["usage"]["output_tokens"] for line in lines_of(log)}
    assert written == {number: number for number in range(1, 21)}


def test_a_call_that_is_a_task_of_its_own_gets_no_wrong_site(server, log):
    async def fan_out(client):
        await asyncio.gather(client.messages.create(**CLAUDE))

    asyncio.run(fan_out(harnessdoc.instrument(anthropic.AsyncAnthropic(), log=log)))
    assert "site" not in lines_of(log)[0]


@pytest.mark.parametrize("ending", ["closed", "dropped", "broken"])
def test_an_unfinished_stream_is_logged_with_what_is_known(ending, server, log):
    server.script.append(Broken(WORDS, 3) if ending == "broken" else WORDS)
    stream = harnessdoc.instrument(anthropic.Anthropic(), log=log).messages.create(**CLAUDE, stream=True)
    next(stream)
    if ending == "closed":
        stream.close()
    elif ending == "dropped":
        del stream
        gc.collect()
    else:
        with pytest.raises((httpx2.HTTPError, anthropic.APIConnectionError)):
            list(stream)
    [line] = lines_of(log)
    assert line["incomplete"]
    assert measure([log]).total.tokens == (2, 0, 0, 1)


def test_a_stream_that_is_open_at_exit_is_logged(server, log):
    program = f"""
import anthropic, harnessdoc
stream = harnessdoc.instrument(anthropic.Anthropic(), log={str(log)!r}).messages.create(**{CLAUDE}, stream=True)
next(stream)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert measure([log]).total.requests == 1


@pytest.mark.parametrize("chunks_read", [0, 1])
def test_an_abandoned_stream_with_no_usage_is_not_passed_off_as_free(chunks_read, server, log):
    client = harnessdoc.instrument(openai.OpenAI(), log=log)
    client.chat.completions.create(**GPT)
    with client.chat.completions.create(**GPT, stream=True) as stream:
        for _ in range(chunks_read):
            next(stream)
    measured = measure([log])
    assert (measured.total.requests, measured.skipped_lines) == (1, 1)


def test_leaving_at_the_reason_to_stop_loses_no_usage(server, log):
    with harnessdoc.instrument(openai.OpenAI(), log=log).chat.completions.create(**GPT, stream=True) as stream:
        assert any(chunk.choices[0].finish_reason for chunk in stream)
    assert "incomplete" not in lines_of(log)[0]
    assert measure([log]).total.cost_usd == pytest.approx(server.cost_usd())


def test_the_reason_to_stop_arrives_even_if_the_usage_does_not(server, log):
    server.script.append(Broken("OK", 3))
    with harnessdoc.instrument(openai.OpenAI(), log=log).chat.completions.create(**GPT, stream=True) as stream:
        assert any(chunk.choices[0].finish_reason for chunk in stream)
    assert lines_of(log)[0]["incomplete"]


@pytest.mark.parametrize("task_id", [enum.Enum("Job", {"NIGHTLY": "n"}).NIGHTLY, datetime.datetime(2030, 1, 1), b"7"])
def test_a_call_and_its_outcome_join_whatever_the_type_of_the_id(task_id, server, log):
    logger = harnessdoc.UsageLogger(log)
    with harnessdoc.task(task_id):
        harnessdoc.instrument(anthropic.Anthropic(), log=logger).messages.create(**CLAUDE)
    logger.outcome(task_id, success=True)
    call, outcome = lines_of(log)
    assert call["task_id"] == outcome["task_id"]


def test_a_call_that_litellm_sends_from_native_code_is_not_missed_in_silence(server, log, caplog):
    create = harnessdoc.instrument(__import__("litellm"), log=log).anthropic.messages.acreate
    reply = asyncio.run(create(**CLAUDE | {"model": "anthropic/claude-haiku-4-5"}, api_base=server.url))
    assert reply["content"][0]["text"] == "OK"
    assert "native messages route is neither logged nor controlled" in caplog.text


def test_the_usage_chunk_reaches_only_those_who_ask(server, log):
    create = harnessdoc.instrument(openai.OpenAI(), log=log).chat.completions.create
    assert all(chunk.choices for chunk in create(**GPT, stream=True))
    assert list(create(**GPT, stream=True, stream_options={"include_usage": True}))[-1].usage.total_tokens == 3
    assert measure([log]).total.requests == 2


def test_a_server_that_refuses_stream_options_still_works(server, log):
    server.respond = lambda request: Failure(422) if "stream_options" in request.body else "Bonjour"
    create = harnessdoc.instrument(openai.OpenAI(), log=log).chat.completions.create
    for _ in range(2):
        chunks = create(model="imitation", messages=HELLO, stream=True)
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Bonjour"
    assert [request.status for request in server.requests] == [422, 200, 200]


def test_the_searches_of_a_streamed_response_are_logged(log):
    events = events_of(WORDS, "responses", "gpt-5")
    events[-1]["response"]["tool_usage"] = {"web_search": {"num_requests": 2}}
    content = map(ServerSentEvents(named=True).join, events)
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, headers=headers, content=content))
    client = openai.OpenAI(api_key="none", http_client=httpx2.Client(transport=transport))
    list(harnessdoc.instrument(client, log=log).responses.create(model="gpt-5", input="Hello", stream=True))
    assert measure([log]).total.cost_usd == pytest.approx(0.02)


def test_a_compressed_stream(log):
    events = events_of(WORDS, "messages", CLAUDE["model"], {"input_tokens": 9, "output_tokens": 4})
    content = gzip.compress(b"".join(map(ServerSentEvents(named=True).join, events)))
    headers = {"content-type": "text/event-stream", "content-encoding": "gzip"}
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, headers=headers, content=iter([content])))
    client = anthropic.Anthropic(api_key="none", http_client=httpx2.Client(transport=transport))
    with harnessdoc.instrument(client, log=log).messages.stream(**CLAUDE) as stream:
        assert stream.get_final_text() == "One two three four"
    assert measure([log]).total.tokens == (9, 0, 0, 4)


@pytest.mark.parametrize("streams", [False, True])
def test_bedrock_is_logged_under_its_own_model_id(streams, server, log):
    model = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
    client = anthropic.AnthropicBedrock(base_url=server.url, aws_region="us-east-1", api_key="none")
    answer = harnessdoc.instrument(client, log=log).messages.create(**CLAUDE | {"model": model}, stream=streams)
    assert (list(answer)[2].delta if streams else answer.content[0]).text == "OK"
    assert list(measure([log]).by_model) == [model]


@given(st.lists(st.text(), max_size=4), st.integers(1, 40), st.sampled_from(["\n", "\r\n", "binary"]))
def test_events_survive_any_split_of_their_bytes(texts, size, ending):
    framing = BedrockEvents() if ending == "binary" else ServerSentEvents(named=True)
    events = [{"type": "delta", "text": text} for text in texts]
    data = b"".join(map(framing.join, events))
    data = data.replace(b"\n", b"\r\n") if ending == "\r\n" else data
    frames = [frame for start in range(0, len(data), size) for frame in framing.split(data[start : start + size])]
    assert (b"".join(frames), list(map(framing.event_in, frames))) == (data, events)


def test_something_else_is_refused(log):
    with pytest.raises(TypeError, match="got dict"):
        harnessdoc.instrument({}, log=log)

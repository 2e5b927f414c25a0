import asyncio
import json

import anthropic
import httpx2
import openai
import pytest
from google import genai

from harnessdoc.runtime.harness import Blocked
from harnessdoc.runtime.harness.guards import Redact
from simulated import WAYS, Reply

SECRET = "sk-" + "ant-api03-" + "Ab3dE" * 8
GUARDS = "{guards: {redact: [email, phone, card], block: [secrets]}}"
redact = Redact(["email", "phone", "card"]).input


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to o'neil+x@mail.example.co.uk.", "Write to [email]."),
        ("<josé@example.es>, 'a@b.io'", "<[email]>, '[email]'"),
        ("(415) 555-2671, 415.555.2671 or 1-800-555-0199.", "[phone], [phone] or [phone]."),
        ("tel:+14155552671 +44 (0)20 7946 0958 电话+86 138 0013 8000", "tel:[phone] [phone] 电话[phone]"),
        ("020 7946 0958; 07700 900123; 06 12 34 56 78", "[phone]; [phone]; [phone]"),
        ("4111 1111 1111 1111 12/29, 3782-822463-10005, 5555555555554444", "[card] 12/29, [card], [card]"),
        ("邮箱a@b.com谢谢 用户@例子.中国 /users?id=ann%40example.org", "邮箱[email]谢谢 [email] /users?id=[email]"),
        ("415-555-2671x12, +49 30/1234567", "[phone]x12, [phone]"),
        ('{"home_phone": "4155552671"} call me on 07911123456.', '{"home_phone": "[phone]"} call me on [phone].'),
        ("a@b.org\nnothing\r\n+1 (415) 555-2671\r\n\nb@c.org", "[email]\nnothing\r\n[phone]\r\n\n[email]"),
        ("in 4000 4111 1111 1111 1111", "in 4000 [card]"),
        (json.dumps("a\nnina@b.org\n4111111111111111\t415-555-2671"), json.dumps("a\n[email]\n[card]\t[phone]")),
    ],
)
def test_redaction(text, expected):
    assert redact(None, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-02 09:30:00+01:00, 02.01.2027, 01-02-2027 and 1798912800000",
        "order 4111111111111112, ORD-415-555-2671, 192.168.100.1000, v1.2.3",
        "0.4111111111111111 and $1,234,567.89 and +1234",
        "hotel 4155552671, API call 4155552671 and phone 12",
        "@decorator, icon@2x.png, lodash@4.17.21",
        "550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_what_only_looks_personal_is_kept(text):
    assert redact(None, text) == text


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_guards_on_every_sdk(way, load, server):
    harness = load(GUARDS)
    server.script += [Reply(["ask ", "sk", "ip it", " As"]), Reply(["Use ", SECRET[:2], SECRET[2:20], SECRET[20:]])]
    with harness.run("t"):
        assert way.ask(harness.instrument(way.client()), "I am ann@example.org") == "ask skip it As"
        with pytest.raises(Blocked, match="holds a secret"):
            way.ask(harness.instrument(way.client()))
    assert b"I am [email]" in server.requests[0].content


@pytest.mark.parametrize("size", [1, 2, 7, 30])
@pytest.mark.parametrize("secret", [SECRET, "AKIA" + "Q7" * 8, "ghp_" + "aB3" * 12])
def test_no_piece_of_a_streamed_secret_gets_out(secret, size, load, asker, server):
    harness, text, seen = load(GUARDS), f"The key: {secret} there", ""
    server.script.append(Reply([text[at : at + size] for at in range(0, len(text), size)]))
    with pytest.raises(Blocked), harness.run("t"):
        for event in asker(harness)(stream=True):
            seen += event.delta.text if event.type == "content_block_delta" else ""
    assert "The key: ".startswith(seen)
    assert seen or size == 30


def test_a_secret_in_a_tool_call_is_blocked_and_a_placeholder_is_not(load, asker, server):
    harness = load(GUARDS)
    server.script += ["sk-your-api-key-goes-here-replace-me-please", Reply(tool_calls=[("post", {"data": SECRET})])]
    with harness.run("t"):
        assert asker(harness)().content
        with pytest.raises(Blocked):
            asker(harness)()


def test_tool_traffic_is_redacted_and_signed_thinking_and_schemas_are_not(load, asker, server):
    def conversation(address):
        thinking = {"type": "thinking", "thinking": "a@b.org", "signature": "s"}
        call = {"type": "tool_use", "id": "1", "name": "find", "input": {"id": [address], "type": "thinking"}}
        document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": address}}
        result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": address}, document]}
        return [{"role": "assistant", "content": [thinking, call]}, {"role": "user", "content": [result]}]

    harness, tools = load(GUARDS), [{"name": "find", "input_schema": {"title": "a@b.org"}}]
    with harness.run("t"):
        asker(harness)(conversation("a@b.org"), system="For a@b.org", tools=tools)
    sent = server.requests[0].body
    assert (sent["messages"], sent["system"], sent["tools"]) == (conversation("[email]"), "For [email]", tools)


def test_shell_output_and_citations_are_redacted(load, asker, server):
    harness, address = load(GUARDS), "ann@example.org"
    shell = {"type": "shell_call_output", "call_id": "1", "output": [{"stdout": address, "stderr": address}]}
    cited = {"type": "text", "text": "Ann", "citations": [{"type": "char_location", "cited_text": address}]}
    with harness.run("t"):
        client = harness.instrument(openai.OpenAI(base_url=f"{server.url}/v1"))
        client.responses.create(model="gpt-5-mini", input=[shell])
        asker(harness)([{"role": "assistant", "content": [cited]}])
    assert [request.content.count(b"[email]") for request in server.requests] == [2, 1]


def test_requests_that_ask_for_no_reply_are_redacted_and_cost_no_budget(load, server):
    harness = load("{guards: {redact: [email]}, budget: {max_model_calls: 1}}", "models: {small: claude-haiku-4-5}")
    text = "I am ann@example.org"
    messages = [{"role": "user", "content": text}]
    claude, claude_async, gpt, gemini = map(
        harness.instrument, [anthropic.Anthropic(), anthropic.AsyncAnthropic(), openai.OpenAI(), genai.Client()]
    )
    with harness.run("t") as run:
        assert claude.messages.count_tokens(model="small", messages=messages).input_tokens
        asyncio.run(claude_async.messages.count_tokens(model="small", messages=messages))
        gpt.responses.input_tokens.count(model="gpt-5-mini", input=text)
        gpt.moderations.create(input=[text])
        gpt.conversations.create(items=messages)
        gemini.models.count_tokens(model="gemini-2.5-flash", contents=text)
        gemini.caches.create(model="gemini-2.5-flash", config={"contents": text})
    assert [b"I am [email]" in request.content for request in server.requests] == [True] * 7
    assert (server.requests[0].model, run.model_calls) == ("claude-haiku-4-5", 0)


def test_the_first_events_of_a_hosted_agent_are_redacted_and_count_as_a_call(load):
    harness, sent = load("{guards: {redact: [email]}}"), []
    transport = httpx2.MockTransport(lambda request: sent.append(request.content) or httpx2.Response(200, json={}))
    claude = harness.instrument(anthropic.Anthropic(api_key="none", http_client=httpx2.Client(transport=transport)))
    events = [
        {"type": "user.message", "content": [{"type": "text", "text": "I am ann@example.org"}]},
        {"type": "user.define_outcome", "description": "Write to ann@example.org"},
    ]
    with harness.run("t") as run:
        claude.beta.sessions.create(agent="a", environment_id="e", initial_events=[])
        claude.beta.deployments.create(agent="a", environment_id="e", name="n", initial_events=events)
        claude.beta.sessions.create(agent="a", environment_id="e", initial_events=events)
    assert ([content.count(b"[email]") for content in sent], run.model_calls) == ([0, 2, 2], 1)


def test_a_scripted_task_sends_no_token_count(load, server):
    harness = load("{replies: []}")
    with pytest.raises(Blocked, match="scripted"), harness.run("t"):
        harness.instrument(anthropic.Anthropic()).messages.count_tokens(model="claude-haiku-4-5", messages=[])
    assert not server.requests

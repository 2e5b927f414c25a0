import asyncio

import anthropic
import openai
import pydantic
import pytest

from harnessdoc.errors import HarnessdocError
from harnessdoc.runtime.harness import HOOKS, Blocked, DoomLoop, Escalated, ToolRefused
from simulated import WAYS, Reply

OUTPUT = '{output: {rules: ["output.priority <= 3"], escalate_to: big}}'
WHOLE = [way for way in WAYS if not way.streams]


class Triage(pydantic.BaseModel):
    priority: int


def tool_turns(name, outputs):
    messages = [{"role": "user", "content": "Go"}]
    for number, output in enumerate(outputs):
        call = {"type": "tool_use", "id": str(number), "name": name, "input": {}}
        result = {"type": "tool_result", "tool_use_id": str(number), "content": output}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return messages


def test_a_plugin_hears_every_hook_in_order(load, asker):
    heard = []
    spy = type("Spy", (), {hook: lambda self, run, value, hook=hook: heard.append(hook) for hook in HOOKS})
    harness = load("{tools: {ask: [f]}}", plugins=[spy], approve=lambda tool: True)
    with pytest.raises(ZeroDivisionError), harness.run("t") as run:
        list(asker(harness)(stream=True))
        run.retrieved([])
        run.tool("f", dict, {})
        run.output(lambda: "{}")
        run.success = 1 / 0
    assert sorted(set(heard), key=heard.index) == [*HOOKS[:3], *HOOKS[4:7], "retrieved", *HOOKS[7:]]


def test_a_plugin_that_raises_blocks_the_call(load, asker, server):
    class Broken:
        def before_model(self, run, call):
            raise KeyError

    harness = load(plugins=[Broken])
    with pytest.raises(Blocked, match="Broken raised KeyError at before_model"), harness.run("t"):
        asker(harness)()
    assert not server.requests


def test_async_plugins_and_approvals_are_awaited(load, server):
    class Shout:
        async def input(self, run, text):
            await asyncio.sleep(0.001)
            return text.upper()

    async def approve(tool):
        await asyncio.sleep(0.001)
        return True

    async def main():
        harness = load("{tools: {ask: [sleep]}}", plugins=[Shout], approve=approve)
        client = harness.instrument(anthropic.AsyncAnthropic())
        async with harness.run("t") as run:
            await client.messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "hi"}])
            return await run.tool_async("sleep", asyncio.sleep, {"delay": 0.001, "result": 7})

    assert asyncio.run(main()) == 7
    assert server.requests[0].body["messages"][0]["content"] == "HI"


@pytest.mark.parametrize(("settings", "in_code"), [("{model: big}", "claude-haiku-4-5"), ("{}", "big")])
def test_aliases(settings, in_code, load, asker, server):
    harness = load(settings, "models: {big: claude-opus-5-5}")
    with harness.run("t"):
        asker(harness)(model=in_code)
    assert server.requests[0].model == "claude-opus-5-5"


def test_tool_policy(load):
    ran, answers = [], {1: True, 2: False, 3: "no"}
    policy = "{tools: {allow: ['read_*'], deny: [read_keys], ask: [pay]}}"
    with load(policy, approve=lambda tool: answers[tool.arguments["n"]]).run("t") as run:
        for name, n in [("read_file", 1), ("pay", 1)]:
            run.tool(name, lambda n: ran.append(n), f'{{"n": {n}}}')
        for name, n in [("read_keys", 1), ("unlisted", 1), ("pay", 2), ("pay", 3)]:
            with pytest.raises(ToolRefused):
                run.tool(name, lambda n: ran.append(n), {"n": n})
    with pytest.raises(ToolRefused), load(policy).run("t") as run:
        run.tool("pay", lambda: ran.append(0), {})
    assert ran == [1, 1]


def test_a_restricted_tool_that_bypasses_the_policy_stops_the_run(load, asker):
    harness = load("{tools: {ask: [pay]}}")
    with pytest.raises(Blocked, match=r"without run\.tool"), harness.run("t"):
        asker(harness)()
        asker(harness)(tool_turns("pay", ["paid"]))


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_scripted_replies_reach_no_server(way, load, server):
    harness = load("{replies: [Hi there]}")
    with harness.run("t"):
        assert way.ask(harness.instrument(way.client())) == "Hi there"
        with pytest.raises(Blocked, match="run out"):
            way.ask(harness.instrument(way.client()))
    assert not server.requests


@pytest.mark.parametrize("way", WHOLE, ids=str)
def test_a_failed_output_is_sent_back_with_the_reason(way, load, server):
    harness = load(OUTPUT)
    client = harness.instrument(way.client())
    server.script += ['{"priority": 9}', 'Here:\n```json\n{"priority": 2}\n```']
    with harness.run("t") as run:
        if way.is_async:
            triage = asyncio.run(run.output_async(lambda: way.start(client, "Triage"), Triage))
        else:
            triage = run.output(lambda: way.start(client, "Triage"), Triage)
    assert triage == Triage(priority=2)
    assert all(part in server.requests[1].content for part in (b"Triage", b": 9}", b"output.priority <= 3"))


def test_a_reply_that_the_sdks_own_parser_rejects_is_repaired(load, server):
    harness = load()
    parse = harness.instrument(openai.OpenAI()).responses.parse
    server.script += ['{"priority": "high"}', '{"priority": 1}']
    with harness.run("t") as run:
        assert run.output(lambda: parse(model="gpt-5-mini", input="Go", text_format=Triage), Triage).priority == 1


def test_escalation_tries_the_stronger_model_and_then_gives_up(load, asker, server):
    harness = load(OUTPUT, "models: {big: claude-opus-5-5}")
    server.script += ["no", Reply(tool_calls=[("triage", {"priority": 5})]), '{"priority": "high"}']
    with pytest.raises(Escalated) as raised, harness.run("t") as run:
        run.output(asker(harness), Triage)
    assert [request.model for request in server.requests] == ["claude-haiku-4-5"] * 2 + ["claude-opus-5-5"]
    assert b"breaks the rule" in server.requests[2].content
    assert raised.value.text == '{"priority": "high"}'
    assert raised.value.reason.startswith("priority: Input should be a valid integer")


def test_a_doom_loop_stops_the_run_or_calls_the_hook(load, asker):
    errors = []
    listener = type("Listener", (), {"error": lambda self, run, error: errors.append(type(error))})
    harness = load("{context: {doom_loop: {then: hook}}}", plugins=[listener])
    with harness.run("t"):
        asker(harness)(tool_turns("ls", "ab"))
        asker(harness)(tool_turns("ls", "abc"))
    assert errors == [DoomLoop]
    harness = load("{context: {doom_loop: true}}")
    with pytest.raises(DoomLoop), harness.run("t"):
        asker(harness)(tool_turns("ls", "abc"))


def test_a_long_conversation_stays_in_the_window_with_few_summaries(load, asker, server, tmp_path):
    context = "{truncate: {max_bytes: 900}, prune: {protect: 900, minimum: 600}, summarise: {window: 4000}}"
    server.context_window = 4000
    history = tool_turns("read", [f"{number} " * 2000 for number in range(60)])
    for start in (1, 61):  # The second harness finds the first one's summaries in the store.
        harness = load(f"{{context: {context}}}", "store: cut")
        ask = asker(harness)
        for end in range(start, start + 60, 2):
            with harness.run("t"):
                ask(history[:end])
    summaries = [request for request in server.requests if b"Summarise this part" in request.content]
    assert 1 <= len(summaries) <= 8
    assert (tmp_path / "cut" / ".gitignore").exists()


@pytest.mark.parametrize("way", [way for way in WHOLE if way.sdk != "litellm" or way.api == "chat"], ids=str)
def test_summaries_go_through_the_users_client(way, load, server):
    model = "openai/gpt-5-mini" if way.sdk == "litellm" else way.model
    harness = load(f"{{context: {{summarise: {{window: 3000, model: {model}}}}}}}")
    client = harness.instrument(way.client())
    server.respond = lambda request: "GIST"
    turns = [(role, f"turn {n} " * 200) for n in range(4) for role in ("user", "assistant")] + [("user", "And now?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    with harness.run("t"):
        if way.sdk == "genai":
            contents = [{"role": role.replace("assistant", "model"), "parts": [{"text": t}]} for role, t in turns]
            answer = (client.aio if way.is_async else client).models.generate_content(model=model, contents=contents)
        elif way.sdk == "litellm":
            answer = (client.acompletion if way.is_async else client.completion)(model=model, messages=messages)
        elif way.api == "responses":
            answer = client.responses.create(model=model, input=messages)
        else:
            api = client.messages if way.api == "messages" else client.chat.completions
            answer = api.create(model=model, messages=messages, max_tokens=50)
        if way.is_async:
            asyncio.run(answer)
    assert b"turn 0" in server.requests[0].content
    last = server.requests[-1].content
    assert b"GIST" in last and b"And now?" in last and b"turn 0" not in last


def test_a_bypass_is_noticed_among_parallel_calls(load, asker, server):
    harness = load("{tools: {deny: [pay]}}")
    server.script.append(Reply("", [("pay", {}), ("read", {})]))
    with pytest.raises(Blocked, match=r"without run\.tool"), harness.run("t"):
        calls = [block for block in asker(harness)().content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": "done"} for call in calls]
        asker(harness)([{"role": "assistant", "content": calls}, {"role": "user", "content": results}])


def test_broken_arguments_can_be_reported_to_the_model(load, asker, server):
    harness = load("{tools: {ask: [pay]}}")
    with harness.run("t") as run:
        asker(harness)()
        with pytest.raises(ValueError, match="Expecting"):
            run.tool("pay", dict, '{"dollars": ')
        asker(harness)(tool_turns("pay", ["that was not JSON"]))
    assert len(server.requests) == 2


def test_a_required_approval_allows_no_tool_that_the_task_does_not(load):
    asked = []
    required = 'required: {tools: {ask: ["*_money"]}}'
    harness = load('{tools: {allow: ["send_*"]}}', required, approve=lambda tool: not asked.append(tool.name))
    with harness.run("t") as run:
        run.tool("send_money", dict, {})
        with pytest.raises(ToolRefused, match="not allowed"):
            run.tool("burn_money", dict, {})
    assert asked == ["send_money"]


def test_an_embedding_keeps_its_own_model_which_may_be_an_alias(load, server):
    sent = []

    class Note:
        def before_model(self, run, call):
            sent.append(call.model)

    harness = load("{model: gpt-5-mini}", "models: {vectors: text-embedding-3-small}", plugins=[Note])
    client = harness.instrument(openai.OpenAI(base_url=f"{server.url}/v1"))
    with harness.run("t"), pytest.raises(openai.NotFoundError):  # The server does not simulate them.
        client.embeddings.create(model="vectors", input="Hello")
    assert sent == ["text-embedding-3-small"]


class Ranking(pydantic.BaseModel):
    priority: int


@pytest.mark.parametrize("form", ["```JSON\n%s\n```", "```json %s ```", "So:\n```json\n%s```\nRun:\n```\nls\n```"])
def test_a_fenced_reply_needs_no_repair(form, load, asker, server):
    harness = load(OUTPUT)
    server.script.append(form % '{"priority": 1}')
    with harness.run("t") as run:
        assert run.output(asker(harness), Ranking) == Ranking(priority=1)


def test_a_rule_about_a_field_that_the_type_lacks_costs_no_call(load, asker, server):
    harness = load(OUTPUT.replace("priority", "priorty"))
    with pytest.raises(HarnessdocError, match="did you mean 'priority'"), harness.run("t") as run:
        run.output(asker(harness), Ranking)
    assert not server.requests

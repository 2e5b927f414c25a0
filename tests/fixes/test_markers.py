"""HD002 and HD012."""

import pytest

from harnessdoc.fixes.batch import fix_all
from harnessdoc.lint.options import Options

MARKER = '"cache_control": {"type": "ephemeral"}'
TOP_LEVEL = 'cache_control={"type": "ephemeral"}'
WRAPPER = """
def ask(system, question):
    return client.messages.create(
        model=MODEL, max_tokens=99, system=system, messages=[{"role": "user", "content": question}]
    )

def review(tickets):
    return [ask(POLICY, ticket) for ticket in tickets]
"""
AGENT = """
def solve(question, notes):
    history = [{"role": "user", "content": question}]
    for _ in range(20):
        START
        reply = client.messages.create(model=MODEL, max_tokens=99, system=SYSTEM, messages=TURNS)
        history.append({"role": "assistant", "content": reply.content})
        history.append({"role": "user", "content": "Go on."})
"""


def agent(start="pass", system='"Be brief."', turns="history"):
    return AGENT.replace("START", start).replace("SYSTEM", system).replace("TURNS", turns)


def test_a_marker_is_safe_where_a_loop_sends_the_prefix_again(fixed):
    assert f'system=[{{"type": "text", "text": system, {MARKER}}}]' in fixed("HD002", WRAPPER)


@pytest.mark.parametrize(
    ("body", "is_safe"),
    [
        ("return [await ask(t) for t in tickets]", True),
        ("for t in tickets:\n        print(await ask(t))\n        time.sleep(0.5)", True),
        ("return list(map(ask_now, tickets))", True),
        ("return await asyncio.gather(*[ask(t) for t in tickets])", False),
        ("return [ask(t) for t in tickets]", False),
        ("for t in tickets:\n        group.create_task(ask(t))", False),
        ("return list(pool.map(ask_now, tickets))", False),
        ("return [pool.submit(ask_now, t) for t in tickets]", False),
        ("for t in tickets:\n        later(lambda: print(ask_now(t)))", False),
        ("for t in tickets:\n        print(await ask(t))\n        time.sleep(3600)", False),
        ("async for t in tickets:\n        print(await ask(t))", False),
    ],
)
def test_a_marker_is_safe_only_if_each_request_follows_the_last_reply(fixed, body, is_safe):
    code = f"""import asyncio, time

def ask_now(text):
    return client.messages.create(model=MODEL, max_tokens=9, system=POLICY, messages=[])

async def ask(text):
    return ask_now(text)

async def review(tickets, pool, group, later):
    {body}
"""
    if "ask(" not in body:
        code = code.replace("return ask_now(text)", "pass")
    assert bool(fixed("HD002", code)) == is_safe
    assert MARKER in fixed("HD002", code, unsafe=True)


def test_a_caller_whose_prompt_is_too_small_to_be_written_is_no_obstacle(fixed):
    assert fixed("HD002", WRAPPER + '\ndef greet(name):\n    return ask("Say hello.", name)\n')


@pytest.mark.parametrize(
    "caller",
    [
        "return ask(POLICY, text)",
        "for attempt in range(9):\n        try:\n            return ask(POLICY, text)\n        except OSError:\n"
        "            pass",
    ],
)
def test_a_caller_outside_a_loop_makes_it_unsafe(fixed, caller):
    code = f"{WRAPPER}\ndef once(text):\n    {caller}\n"
    assert fixed("HD002", code) is None
    assert MARKER in fixed("HD002", code, unsafe=True)


@pytest.mark.parametrize(
    "system",
    ["f'{POLICY} {text}'", "f'{time.time()} {POLICY}'", "load(text)", "''", "None", "[{'type': 'text', 'text': 'Hi'}]"],
)
def test_no_marker_goes_where_another_caller_would_pay_for_it_or_break(fixed, system):
    code = f"import time\nfrom store import load\n{WRAPPER}\ndef other(text):\n    return ask({system}, text)\n"
    assert fixed("HD002", code, unsafe=True) is None


def test_no_marker_goes_behind_a_value(fixed):
    code = """
    def review(tickets):
        for ticket in tickets:
            client.messages.create(model=MODEL, max_tokens=9, system=f"{POLICY}{ticket}", messages=[])
    """
    assert fixed("HD002", code, unsafe=True) is None


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            'system=[{"type": "text", "text": POLICY}, {"type": "text", "text": ticket}], messages=[]',
            f'"text": POLICY, {MARKER}}}, {{"type": "text", "text": ticket}}]',
        ),
        ("system=BLOCKS, messages=[]", f"system=[*BLOCKS[:-1], {{**BLOCKS[-1], {MARKER}}}]"),
        ("tools=TOOLS, system=ticket, messages=[]", f"tools=[*TOOLS[:-1], {{**TOOLS[-1], {MARKER}}}]"),
        (
            'messages=[{"role": "user", "content": [{"type": "text", "text": POLICY}, '
            '{"type": "text", "text": ticket}]}]',
            f'"text": POLICY, {MARKER}}}',
        ),
        ("**options", f'options["system"] = [{{"type": "text", "text": POLICY, {MARKER}}}]'),
    ],
)
def test_the_marker_closes_the_fixed_text(fixed, arguments, expected):
    code = f"""
    BLOCKS = [{{"type": "text", "text": POLICY}}]
    TOOLS = [{{"name": "refund", "description": POLICY, "input_schema": {{"type": "object"}}}}]

    def review(tickets):
        for ticket in tickets:
            options = {{"messages": [{{"role": "user", "content": ticket}}]}}
            options["system"] = POLICY
            client.messages.create(model=MODEL, max_tokens=9, {arguments})
    """
    assert expected in fixed("HD002", code)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (
            'boto3.client("bedrock-runtime").converse(modelId=ID, system=[{"text": POLICY}], messages=[])',
            'system=[{"text": POLICY}, {"cachePoint": {"type": "default"}}]',
        ),
        (
            'boto3.client("bedrock-runtime").invoke_model(modelId=ID, '
            'body=json.dumps({"system": POLICY, "messages": []}))',
            f'"system": [{{"type": "text", "text": POLICY, {MARKER}}}]',
        ),
        (
            'httpx.post("https://api.anthropic.com/v1/messages", '
            'json={"model": MODEL, "system": POLICY, "messages": []})',
            f'"system": [{{"type": "text", "text": POLICY, {MARKER}}}]',
        ),
        (
            'litellm.completion(model=MODEL, messages=[{"role": "system", "content": POLICY}])',
            f'"content": [{{"type": "text", "text": POLICY, {MARKER}}}]',
        ),
    ],
)
def test_each_sdk_gets_its_own_form(fixed, call, expected):
    code = (
        f'import json, boto3, httpx, litellm\nID = "us.anthropic.claude-sonnet-4-6"\ndef review():\n    return {call}\n'
    )
    assert expected in fixed("HD002", code, unsafe=True)


def test_a_wrapper_that_also_serves_other_vendors_is_left(fixed):
    code = """
    import litellm

    def ask(model):
        return litellm.completion(model=model, messages=[{"role": "system", "content": POLICY}])

    def both():
        return ask(MODEL), ask("gemini/gemini-2.5-pro")
    """
    assert fixed("HD002", code, unsafe=True) is None


@pytest.mark.parametrize("system", ['"Be brief."', "notes"])
def test_a_growing_history_is_marked(fixed, system):
    assert f"messages=history, {TOP_LEVEL})" in fixed("HD012", agent(system=system))


def test_options_that_two_branches_unpack_get_a_marker_in_each(fixed):
    code = """
    def solve(question, system, beta):
        history = [{"role": "user", "content": question}]
        for _ in range(20):
            options = {"model": MODEL, "max_tokens": 99, "system": system, "messages": history}
            if beta:
                reply = client.beta.messages.create(**options)
            else:
                reply = client.messages.create(**options)
            history.append({"role": "assistant", "content": reply.content})
    """
    assert fixed("HD012", code).count(f"**options, {TOP_LEVEL})") == 2
    assert fixed("HD012", code.replace("if beta:", "system = input()\n            if beta:")) is None


def test_a_script_that_lists_an_old_sdk_gets_the_marker_in_the_body(fixed):
    assert "extra_body" in fixed("HD012", '# /// script\n# dependencies = ["anthropic==0.45.2"]\n# ///' + agent())


def test_parse_gets_the_marker_in_the_body(fixed):
    assert f"extra_body={{{MARKER}}}" in fixed("HD012", agent().replace("messages.create", "messages.parse"))


def test_a_large_prefix_and_its_history_are_marked_together(fixed):
    result = fixed("HD002", agent(system="POLICY"))
    assert MARKER in result and TOP_LEVEL in result


@pytest.mark.parametrize(
    ("pin", "is_old"),
    [
        ("anthropic==0.49.0", True),
        ("anthropic[bedrock]>=0.30,<0.60", True),
        ("anthropic>=0.30", True),
        ('anthropic = {version = "^0.40"}', True),
        ('name = "anthropic"\nversion = "0.82.1"', True),
        ("anthropic>=0.83", False),
        ("anthropic\nfastapi==0.50", False),
        ("langchain-anthropic==0.3", False),
    ],
)
def test_an_sdk_from_before_the_keyword_gets_it_in_the_body(fixed, pin, is_old):
    result = fixed("HD012", agent(), files={"requirements.txt": pin})
    assert (f"extra_body={{{MARKER}}}" if is_old else TOP_LEVEL) in result


@pytest.mark.parametrize(
    "changes",
    [
        {"system": "f'It is {time.time()}'"},
        {"system": "notes.latest()"},
        {"start": "notes = input()", "system": "notes"},
        {"turns": 'history + [{"role": "user", "content": notes}]'},
        {"turns": '[*history, {"role": "user", "content": notes}]'},
        {"system": "'Plan' if _ % 2 else 'Act'"},
        {"start": "notes.append(1)", "system": "f'Notes: {notes}'"},
        {"turns": "history[-6:]"},
        {"start": "history = history[-6:]"},
        {"start": "if len(history) > 6: history.pop(0)"},
        {"start": "if len(history) > 6: del history[1:3]"},
        {"start": "history[0]['content'] = notes.latest()"},
    ],
    ids=str,
)
def test_a_history_that_does_not_extend_the_last_request_is_left(project, changes):
    root = project("import time\n" + agent(**changes))
    assert not fix_all([root], Options(select=("HD012",)), unsafe=True).applied


def test_a_window_of_turns_is_left(project):
    code = agent(turns="list(history)").replace('[{"role": "user", "content": question}]', "deque(maxlen=6)")
    assert not fix_all([project("from collections import deque\n" + code)], Options(), unsafe=True).applied


def test_a_history_wrapper_is_marked_only_if_every_caller_keeps_a_history(fixed):
    code = """
    def send(turns):
        return client.messages.create(model=MODEL, max_tokens=99, messages=turns)

    def solve(question):
        history = [{"role": "user", "content": question}]
        for _ in range(20):
            history.append({"role": "assistant", "content": send(history).content})
            history.append({"role": "user", "content": "Go on."})
    """
    assert TOP_LEVEL in fixed("HD012", code)
    one_off = '\n    def summarise(text):\n        return send([{"role": "user", "content": text}])\n'
    assert fixed("HD012", code + one_off, unsafe=True) is None

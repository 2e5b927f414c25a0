import anthropic
import openai
import pytest

from simulated import WAYS, Reply

MARK = {"type": "ephemeral"}


def counts(system, messages="Hi", mark=MARK, model="claude-sonnet-4-5", **options):
    """Uncached, read and written tokens."""
    usage = anthropic.Anthropic().messages.create(
        model=model,
        max_tokens=10,
        system=[{"type": "text", "text": system, **({"cache_control": mark} if mark else {})}],
        messages=[{"role": "user", "content": messages}],
        **options,
    ).usage  # fmt: skip
    return usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens


def test_claude_caches_a_marked_prefix_for_five_minutes_from_its_last_use(server):
    prefix = "word" * 2000
    assert counts(prefix) == (1, 0, 2000)
    for _ in range(2):
        server.time_passed += 290
        assert counts(prefix, "Else") == (1, 2000, 0)
    assert counts(prefix, mark=None) == (2001, 0, 0)
    assert counts(prefix, model="claude-sonnet-4-6") == counts("WORD" + prefix[4:]) == (1, 0, 2000)
    server.time_passed += 301
    assert counts(prefix) == (1, 0, 2000)


def test_a_prefix_under_the_models_minimum_is_not_cached(server):
    assert counts("word" * 2000, model="claude-haiku-4-5") == (2001, 0, 0)


def test_an_hours_cache_lasts_and_costs_double(server):
    counts("word" * 2000, mark=MARK | {"ttl": "1h"})
    assert server.cost_usd() == pytest.approx((2000 * 6 + 3 + 15) / 1e6)
    server.time_passed += 3000
    assert counts("word" * 2000) == (1, 2000, 0)


def test_a_breakpoint_looks_back_twenty_blocks(server):
    def with_blocks(number):
        return counts("word" * 2000, [{"type": "text", "text": "more"}] * number, mark=None, cache_control=MARK)

    assert [with_blocks(number) for number in (1, 11, 40)] == [(0, 0, 2001), (0, 2001, 10), (0, 0, 2040)]


def test_openai_caches_in_steps_from_1024_tokens(server):
    def cached(text):
        return openai.OpenAI().responses.create(model="gpt-5-mini", input=text).usage.input_tokens_details.cached_tokens

    assert [cached("word" * 1000), cached("word" * 1000)] == [0, 0]
    assert [cached("word" * 1300 + "A"), cached("word" * 1300 + "B")] == [0, 1280]


def test_input_past_the_window_is_refused(server):
    server.context_window = 100
    with pytest.raises(anthropic.BadRequestError, match="too long"):
        counts("word" * 101)


@pytest.mark.parametrize("way", [way for way in WAYS if not way.is_async], ids=str)
def test_every_sdk_reads_a_tool_call(way, server):
    server.script.append(Reply(tool_calls=[("search", {"query": "tents"})]))
    client = way.client()
    answer = way.start(client, "Hello")
    seen = str([each.model_dump() for each in (answer if way.streams else [answer])])
    assert "search" in seen
    assert "tents" in seen

"""Ways in which public cost trackers have got the numbers wrong."""

from itertools import permutations

import pytest

from usage.logged import assistant, codex_opening, delta, message, span, start, token_count


def test_the_first_copy_of_a_message_is_partial(read_sessions):
    copies = [assistant("m", 10, 9, stop=None), assistant("m", 10, 9, stop=None), assistant("m", 10, 159)]
    result = read_sessions({"projects/p/s1.jsonl": copies})
    assert (result.total.requests, result.total.tokens.output, result.unfinished_requests) == (1, 159, 0)


@pytest.mark.parametrize("outputs", sorted(set(permutations([9, 9, 159]))))
def test_the_order_of_copies_does_not_matter(read_sessions, measured, outputs):
    copies = [assistant("m", 10, output) for output in outputs]
    assert read_sessions({"projects/p/s1.jsonl": copies}).total.tokens == (10, 0, 0, 159)
    assert measured(*copies).total.tokens == (10, 0, 0, 159)


def test_copies_need_no_request_id(read_sessions):
    files = {"projects/p/s1.jsonl": [assistant("m"), assistant("m")], "projects/p/s2.jsonl": [assistant("m")]}
    assert read_sessions(files).total.requests == 1


def test_a_sidechain_replays_its_parents_messages(read_sessions):
    result = read_sessions(
        {
            "projects/p/a.jsonl": [assistant("m", 10, 6, 90_000, entry={"isSidechain": True, "requestId": "r2"})],
            "projects/p/s1.jsonl": [assistant("m", 10, 5, 50_000, entry={"requestId": "r1"})],
        }
    )
    assert (result.total.tokens, result.subagents.requests) == ((10, 50_000, 0, 5), 0)


def test_subagent_files_nest(read_sessions):
    result = read_sessions(
        {
            "projects/p/s1.jsonl": [assistant("m1")],
            "projects/p/s1/subagents/workflows/run/agent-1.jsonl": [assistant("m2", cwd="/code/tree")],
        }
    )
    assert (result.total.requests, result.subagents.requests, list(result.by_project)) == (2, 1, ["/code/shop"])


def test_output_that_was_never_final_is_a_lower_bound(read_sessions, run, tmp_path):
    result = read_sessions({"projects/p/s1/subagents/agent-1.jsonl": [assistant("m", 10, 1, stop=None)] * 2})
    assert (result.total.requests, result.unfinished_requests) == (1, 1)
    assert "Output is a lower bound" in run("harnessdoc", "sessions", tmp_path).stdout


def test_each_lifetime_has_its_price(read_sessions, measured):
    split = {"ephemeral_5m_input_tokens": 40_000, "ephemeral_1h_input_tokens": 60_000}
    line = assistant("m", 0, 0, 0, 100_000, cache_creation=split)
    assert read_sessions({"projects/p/s1.jsonl": [line]}).total.cost_usd == pytest.approx(0.2 + 0.48)
    assert measured(line).total.cost_usd == pytest.approx(0.2 + 0.48)


def test_writes_are_not_also_input(measured):
    model = "claude-3-7-sonnet-20250219"
    litellm = {"prompt_tokens": 12_307, "completion_tokens": 550, "cache_creation_input_tokens": 12_304}
    for line in (message(3, 550, 0, 12_304, model=model), {"model": model, "usage": litellm}):
        assert measured(line).total.cost_usd == pytest.approx(0.054399)


def test_a_spans_input_includes_its_cache(measured):
    line = span(1, input_tokens=130_213, cache_read__input_tokens=128_955, cache_creation__input_tokens=1253)
    assert measured(line).total.tokens == (5, 128_955, 1253, 0)


def test_a_parent_span_repeats_its_children(measured):
    children = [span(2, 1, input_tokens=56, output_tokens=5), span(3, 1, input_tokens=57, output_tokens=6)]
    assert measured(*children, span(1, input_tokens=113, output_tokens=11)).total.tokens == (113, 0, 0, 11)


def test_thoughts_are_output(measured):
    counts = {"promptTokenCount": 20, "candidatesTokenCount": 198, "thoughtsTokenCount": 405, "totalTokenCount": 623}
    assert measured({"modelVersion": "gemini-3.8-flash", "usageMetadata": counts}).total.tokens == (20, 0, 0, 603)


def test_a_delta_overwrites_cache_counts(measured):
    lines = start(10, 1, 500, 70), delta(output_tokens=40, cache_read_input_tokens=500, cache_creation_input_tokens=70)
    assert measured(*lines).total[:2] == (1, (10, 500, 70, 40))


def test_input_may_grow_during_a_stream(measured):
    assert measured(start(10, 1), delta(input_tokens=9000, output_tokens=40)).total.tokens == (9000, 0, 0, 40)


def test_codex_repeats_an_unchanged_total(read_sessions):
    counts = [token_count(second, (100, 40, 10), (100, 40, 10)) for second in (5, 9)]
    assert read_sessions({"sessions/a.jsonl": [*codex_opening("a"), *counts]}).total[:2] == (1, (60, 40, 0, 10))


@pytest.mark.parametrize("parent_is_kept", [True, False])
def test_a_codex_subagent_opens_with_its_parents_history(read_sessions, parent_is_kept):
    history = [((100, 0, 10), (100, 0, 10)), ((300, 0, 30), (200, 0, 20))]
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "a"}}}
    files = {
        "sessions/b.jsonl": [
            *codex_opening("b", 30, source=source),
            *(token_count(30.004, *counts) for counts in history),
            token_count(40, (307, 0, 33), (7, 0, 3)),
        ]
    }
    if parent_is_kept:
        files["sessions/a.jsonl"] = [*codex_opening("a"), *(token_count(5, *counts) for counts in history)]
    result = read_sessions(files)
    assert result.subagents.tokens == (7, 0, 0, 3)
    assert result.total.tokens == ((307, 0, 0, 33) if parent_is_kept else (7, 0, 0, 3))


def test_an_unknown_model_is_unpriced(measured):
    result = measured(message(model="claude-opus-4-9"), message())
    assert result.total.cost_usd == pytest.approx(0.006)
    assert (result.total.requests, result.unpriced) == (2, [("claude-opus-4-9", "unknown model", 1)])

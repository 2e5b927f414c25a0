import pytest

from usage.logged import OPUS, message, usage

HAIKU = "claude-haiku-4-5"


def result(turn, total, session="s", uuid=None, subagent=0, **more):
    """A result whose main loop used `turn` input tokens, and `total` so far."""
    totals = {
        model: {"inputTokens": count, "outputTokens": 0, "cacheReadInputTokens": 0, "costUSD": 99}
        for model, count in {OPUS: total, HAIKU: subagent}.items()
        if count is not None and (count or model == OPUS)
    }
    counts = None if turn is None else usage(turn, 0)
    return {"type": "result", "session_id": session, "uuid": uuid, "usage": counts, "modelUsage": totals, **more}


def said(id, count):
    return {"type": "assistant", "session_id": "s", "message": message(count, 0, id=id)}


CASES = {
    "turns": ([result(10, 10), result(20, 30), result(5, 35)], 35),
    "subagents": ([result(10, 10, subagent=100), result(20, 37, subagent=150)], 187),
    "two sessions": ([result(10, 10), result(7, 7, "t"), result(20, 30), result(1, 8, "t")], 38),
    "equal sessions": ([result(10, 10), result(10, 10, "t")], 20),
    "a restart": ([result(10, 10), result(20, 30), result(5, 5), result(1, 6)], 36),
    "a restart with a larger turn": ([result(10, 10), result(50, 50)], 60),
    "a restart with an equal turn": ([result(10, 10, uuid="a"), result(10, 10, uuid="b")], 20),
    "a fork": ([result(10, 10), result(20, 30), result(5, 35, "fork"), result(1, 31)], 36),
    "a fork with a subagent": ([result(10, 10, subagent=3), result(5, 15, "fork", subagent=9)], 24),
    "a resume from earlier": ([result(10, 10), result(20, 30), result(5, 15)], 35),
    "files out of order": ([result(5, 35), result(10, 10), result(20, 30)], 35),
    "a crash": ([result(10, 10), result(0, 0), result(20, 30)], 30),
    "no usage": ([result(10, 10), result(None, None), result(None, 30)], 30),
    "usage without totals": ([result(10, 10), result(7, None), result(20, 37)], 37),
    "usage without totals, then a restart": ([result(10, 10), result(7, None), result(20, 20)], 37),
    "logged twice": ([result(10, 10, uuid="a"), result(20, 30, uuid="b")] * 2, 30),
    "logged twice with no id": ([result(10, 10), result(10, 10)], 10),
    "messages and their result": ([said("a", 4), said("a", 4), said("b", 6), result(10, 10)], 10),
    "a whole run logged twice": ([said("a", 10), result(10, 10, uuid="r")] * 2, 10),
    "messages with no result": ([said("a", 10), result(10, 10), said("b", 6), said("b", 6), result(0, 0)], 16),
    "messages and a result without totals": ([said("a", 4), result(4, None), result(6, None)], 10),
    "messages lost in a crash": ([said("a", 4), result(0, 0), said("b", 6), result(6, 6)], 10),
}


@pytest.mark.parametrize("case", CASES)
def test_each_turn_counts_once(measured, case):
    lines, expected = CASES[case]
    assert measured(*lines).total.tokens.uncached_input == expected


def test_pythons_results_are_priced_at_base_rates_with_the_main_loops_lifetimes(measured):
    totals = {"claude-haiku-5-5": {"inputTokens": 10**6, "cacheCreationInputTokens": 10**6}}
    turn = usage(10**6, 0, 0, 10**6, cache_creation={"ephemeral_1h_input_tokens": 10**6})
    line = {"session_id": "s", "num_turns": 40, "total_cost_usd": 99, "usage": turn, "model_usage": totals}
    assert measured(line).total.cost_usd == pytest.approx(0.1 + 0.2)


def test_a_busier_subagent_does_not_hide_the_main_loops_tier(measured):
    line = {**result(10**6, 10**6, subagent=2 * 10**6), "usage": usage(10**6, 0, speed="fast")}
    assert {model: spend.cost_usd for model, spend in measured(line).by_model.items()} == {OPUS: 8, HAIKU: 2}

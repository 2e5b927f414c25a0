"""Real lines of every format, damaged at random: whatever they become, the sound lines around them still count."""

import json
import random

import pytest

from harnessdoc.usage import reader
from usage.logged import assistant, codex, codex_opening, codex_usage, message, outcome, span, token_count, wrapped
from usage.test_agent_results import CASES as AGENT_CASES
from usage.test_formats import CASES

BODIES = [line for cases in (CASES, AGENT_CASES) for lines, *_ in cases.values() for line in lines]
LOG_LINES = [*BODIES, *(wrapped(body, "t", "site") for body in BODIES), span(2, 1, input_tokens=5), outcome("t", True)]
CLAUDE_LINES = [assistant(body.get("id"), entry={"message": body}) for body in BODIES if "usage" in body]
CODEX_LINES = [
    *codex_opening("b", forked_from_id="a", source={"subagent": {"thread_spawn": {"parent_thread_id": "a"}}}),
    token_count(5, (900, 400, 100)),
    token_count(6, (1000, 400, 200), (100, 0, 100)),
    codex("token_usage_record", 7, response_id="r", usage=codex_usage(100, 0, 10)),
]
ODD_VALUES = [None, True, 0, -1, 7, 0.5, 10**11, 10**400, float("inf"), "", "7", "\ud83d", "\0", "us", [], [{}], {}]


def with_odd_value(value, rng, lines):
    if not (value and isinstance(value, (dict, list))) or rng.random() < 0.15:
        return rng.choice(ODD_VALUES) if rng.random() < 0.9 else rng.choice(lines)
    changed, place = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[place] = with_odd_value(value[place], rng, lines)
    return changed


def damaged(lines, seed):
    rng = random.Random(seed)
    for line in rng.choices(lines, k=400):
        if rng.random() < 0.2:
            line = {**rng.choice(lines), **line}
        text = json.dumps(with_odd_value(line, rng, lines))
        yield text[: rng.randrange(len(text))] + text[rng.randrange(len(text)) :] if rng.random() < 0.2 else text


def among(sound, lines):
    return [line for number, text in enumerate(lines) for line in (text, sound(f"sound{number}"))]


@pytest.mark.parametrize("seed", range(5))
def test_measure(measured, monkeypatch, seed):
    lines = among(lambda name: wrapped(message(id=name), site="sound"), damaged(LOG_LINES, seed))
    result = measured(*lines)
    assert result.by_site["sound"].cost_usd == pytest.approx(400 * 0.006)
    assert all(min(*spend.tokens, *spend.cost) >= 0 for spend in result.by_site_and_model.values())
    assert result.cost_without_outcome + sum(result.task_costs) == pytest.approx(result.total.cost_usd)
    monkeypatch.setattr(reader, "take_plain", lambda lines, found: lines)
    slow = measured(*lines)
    assert (slow.total.tokens, slow.skipped_lines) == (result.total.tokens, result.skipped_lines)


@pytest.mark.parametrize("seed", range(5))
def test_sessions(read_sessions, seed):
    claude = among(lambda name: assistant(name, session="sound"), damaged(CLAUDE_LINES, seed))
    result = read_sessions({"claude.jsonl": claude, "rollout-b.jsonl": damaged(CODEX_LINES, seed)})
    assert {each.id: each.spend.cost_usd for each in result.sessions}["sound"] == pytest.approx(400 * 0.006)
    assert all(min(*spend.tokens, *spend.cost) >= 0 for spend in result.by_model.values())
    assert read_sessions({})[:-1] == result[:-1]

import json
import os
from datetime import date
from pathlib import Path

import pytest

from harnessdoc.errors import HarnessdocError
from harnessdoc.validation import validate
from usage.logged import SOL, assistant, codex, codex_opening, codex_usage, jsonl, token_count, usage

HOME = {
    "projects/shop/s1.jsonl": [
        {"type": "user", "message": {"content": 'SECRET "usage"'}, "toolUseResult": {"usage": usage(10**6)}},
        assistant("m1", 250_000, 0),
        assistant("m2", 500_000, 0, ts="2026-12-16T00:00:00Z", cwd="/code/shop/src"),
        assistant("none", 0, 0, model="<synthetic>"),
        {
            "type": "progress",
            "sessionId": "s1",
            "timestamp": "2026-12-15",
            "data": {"message": assistant("m3", 250_000, 0)},
        },
    ],
    "projects/shop/s1/subagents/agent-1.jsonl": [assistant("m3", 250_000, 0)],
    "projects/shop2/s2.jsonl": [assistant("m4", 125_000, 0, session="s2", cwd="/code/shop2")],
}


def costs(breakdown):
    return {name: round(spend.cost_usd, 9) for name, spend in breakdown.items()}


def test_breakdowns(read_sessions):
    result = read_sessions(HOME)
    assert (result.total.requests, result.total.cost_usd, result.subagents.cost_usd) == (4, 4.5, 1)
    assert costs(result.by_day) == {"2026-12-15": 2.5, "2026-12-16": 2}
    assert costs(result.by_project) == {"/code/shop": 4, "/code/shop2": 0.5}
    assert [(each.id, each.first_day) for each in result.sessions] == [("s1", "2026-12-15"), ("s2", "2026-12-15")]


def test_filters(read_sessions):
    assert read_sessions(HOME, since=date(2026, 12, 16)).total.cost_usd == 2
    assert read_sessions(HOME, cwd=Path("/code/shop")).total.cost_usd == 4
    assert read_sessions(HOME, cwd=Path("/elsewhere")).sessions == []


def test_a_resumed_session_does_not_take_over_the_cost_of_the_first(read_sessions):
    later = assistant("m2", 500_000, 0, session="a", ts="2026-12-16T00:00:00Z")
    files = {
        "a.jsonl": [assistant("m1", 250_000, 0, session="a"), later],
        "b.jsonl": [assistant("m1", 250_000, 0, session="b")],
    }
    assert {each.id: each.spend.cost_usd for each in read_sessions(files).sessions} == {"a": 2, "b": 1}


def test_a_project_folder_with_a_second_name_is_read_once(read_sessions, tmp_path):
    (tmp_path / "projects").mkdir()
    (tmp_path / "projects/renamed").symlink_to("shop")
    result = read_sessions({"projects/shop/s.jsonl": [assistant(None), "torn"]})
    assert (result.total.requests, result.skipped_lines) == (1, 1)


def test_long_context_is_judged_for_each_request(read_sessions):
    lines = [
        assistant(f"m{n}", size, 0, model="claude-haiku-5-5") for n, size in enumerate([100_000, 100_000, 200_000])
    ]
    assert read_sessions({"s.jsonl": lines}).total.cost_usd == pytest.approx(0.01 + 0.01 + 0.1)


def test_a_repeat_sees_what_changed(read_sessions, tmp_path):
    assert read_sessions(HOME).total.cost_usd == 4.5
    assert read_sessions({}).total.cost_usd == 4.5
    path = tmp_path / "projects/shop2/s2.jsonl"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"125000", b"250000"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert read_sessions({}).total.cost_usd == 5
    path.unlink()
    assert read_sessions({}).total.cost_usd == 4
    for kept in Path(os.environ["HARNESSDOC_CACHE_DIR"]).iterdir():
        kept.write_bytes(kept.read_bytes()[:-1] + b"\x07")
    assert read_sessions({}).total.cost_usd == 4


def test_a_repeat_follows_new_prices(read_sessions, write):
    read_sessions(HOME)
    prices = {"models": {"claude-opus-5-5": {"long_context": {"above": 400_000, "input": 8}}}}
    write({"harnessdoc.pricing.json": json.dumps(prices)})
    assert read_sessions({}).total.cost_usd == 6.5


def test_bad_lines_are_counted(read_sessions):
    whole = json.dumps(assistant("m", cwd="half \ud83d"))
    result = read_sessions({"s.jsonl": [whole[:60], whole[:-30], assistant("bad", -1), "", whole], "empty.jsonl": []})
    assert (result.total.requests, [place.line for place in result.skipped]) == (1, [1, 2, 3])


def test_a_folder_with_no_usage(read_sessions):
    with pytest.raises(HarnessdocError, match=r"saw 1 \.jsonl file"):
        read_sessions({"a.jsonl": [{"type": "user"}]})


def test_codex_totals_models_and_archives(read_sessions):
    lines = [
        *codex_opening("a"),
        codex("event_msg", 1, type="token_count", info=None),
        token_count(5, (1000, 400, 100)),
        codex("turn_context", 6, model="gpt-4o"),
        token_count(9, (3000, 400, 300)),
    ]
    result = read_sessions({"sessions/2026/a.jsonl": lines, "archived_sessions/a.jsonl": lines})
    assert costs(result.by_model) == {"gpt-4o": 0.007, SOL: 0.00224}
    assert result.sessions[0][:3] == ("a", "codex", "/code/api")


@pytest.mark.parametrize("record_comes_first", [True, False])
def test_codex_records_and_counts_are_one_call(read_sessions, record_comes_first):
    older = token_count(2, (5, 0, 1), (5, 0, 1))
    count = token_count(5, (105, 0, 11), (100, 0, 10))
    record = codex("token_usage_record", 5, response_id="resp_1", usage=codex_usage(100, 0, 10))
    files = {
        "sessions/a.jsonl": [*codex_opening("a"), older, *([record, count] if record_comes_first else [count, record])],
        "sessions/b.jsonl": [*codex_opening("b", 9, forked_from_id="a"), older, count],
    }
    assert read_sessions(files).total[:2] == (2, (105, 0, 0, 11))


def test_the_command_finds_both_agents_and_keeps_no_content(run, write):
    root = write({f".claude/{name}": jsonl(*lines) for name, lines in HOME.items()})
    write({".codex/sessions/a.jsonl": jsonl(*codex_opening("a"), token_count(5, (250_000, 0, 0)))})
    unset = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME")
    env = {name: value for name, value in os.environ.items() if name not in unset} | {"HOME": str(root)}
    text = run("harnessdoc", "sessions", env=env).stdout
    output = run("harnessdoc", "sessions", "--json", "--top", 1, env=env).stdout
    result = json.loads(output)
    validate(result, "sessions", "output")
    assert (result["cost_usd"], result["subagents"]["share"], len(result["top_sessions"])) == (5, 0.2, 1)
    assert "$5.00 at API-equivalent list prices" in text
    kept = b"".join(path.read_bytes() for path in Path(env["HARNESSDOC_CACHE_DIR"]).rglob("*") if path.is_file())
    assert b"SECRET" not in kept + text.encode() + output.encode()

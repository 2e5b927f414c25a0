import json
import random
from datetime import UTC, date, datetime, timedelta

import pytest

from harnessdoc.pricing.prices import Prices
from harnessdoc.usage.responses import price_response
from harnessdoc.validation import validate
from usage.logged import OPUS, SOL, chat, jsonl, message, outcome, wrapped

START = datetime(2026, 12, 1, tzinfo=UTC)


def flash(ts):
    return wrapped({"modelVersion": "gemini-3.8-flash", "usageMetadata": {"promptTokenCount": 10**6}}, "t", ts=ts)


@pytest.mark.parametrize(
    ("ts", "day", "cost"),
    [
        ("2026-12-31T23:59:59.999Z", "2026-12-31", 0.75),
        ("2026-12-31T19:00:00-05:00", "2027-01-01", 1.5),
        ("2027-01-01T00:30:00+01:00", "2026-12-31", 0.75),
        ("2026-12-31 23:00:00,123", "2026-12-31", 0.75),
        ("2026-12-31", "2026-12-31", 0.75),
        (1798761599, "2026-12-31", 0.75),
        (1798761600000, "2027-01-01", 1.5),
        ("1798761599.5", "2026-12-31", 0.75),
        ("last Tuesday", "undated", 1.5),
        (0, "undated", 1.5),
    ],
)
def test_each_request_has_its_utc_days_price(measured, ts, day, cost):
    assert {day: spend.cost_usd for day, spend in measured(flash(ts)).by_day.items()} == {day: cost}


def test_a_window_at_another_days_prices(measured):
    result = measured(flash("2026-12-31"), outcome("t", True)).repriced(date(2027, 1, 1))
    assert (result.total.cost_usd, result.task_costs, list(result.by_day)) == (1.5, [1.5], ["2026-12-31"])


def test_only_a_shared_id_makes_a_duplicate(measured):
    result = measured(message(), message(), message(id="a"), wrapped(message(id="a"), "t", "site"), message(id="b"))
    assert (result.total.requests, result.duplicates, result.by_site["site"].requests) == (4, 1, 1)


def test_sums_agree_with_pricing_each_request(measured, tmp_path):
    rng, prices = random.Random(3), Prices(tmp_path)
    lines, costs = [], [0.0] * 20
    for _ in range(600):
        when, task, write = START + timedelta(days=rng.uniform(0, 60)), rng.randrange(20), rng.randrange(9000)
        body = message(
            rng.randrange(150_000),
            rng.randrange(3),
            rng.randrange(150_000),
            write,
            model=rng.choice([OPUS, SOL, "claude-haiku-5-5", "deepseek-v4-pro", "perplexity/sonar", "unheard-of"]),
            service_tier=rng.choice(["standard", "standard", "batch"]),
            cache_creation={"ephemeral_1h_input_tokens": write // 2 * rng.randrange(2)},
            server_tool_use={"web_search_requests": rng.randrange(4) // 3},
        )
        cost = price_response(body, prices, when).cost
        costs[task] += cost.total if cost else 0
        lines.append(wrapped(body, task, f"site{rng.randrange(3)}", when.isoformat()))
    result = measured(*(outcome(task, True) for task in range(20)), *lines)
    assert sorted(result.task_costs) == pytest.approx(sorted(costs))
    for breakdown in (result.by_model, result.by_site, result.by_day):
        assert sum(spend.cost_usd for spend in breakdown.values()) == pytest.approx(sum(costs))


def test_cost_per_success_counts_failures_but_not_spend_without_an_outcome(measured):
    spends = [wrapped(message(250_000, 0), task) for task in ("a", "a", 2, "c", "open", None)]
    result = measured(*spends, outcome("a", True), outcome("2", "yes"), outcome("c", False))
    assert result.cost_per_success.value == pytest.approx(2)
    assert result.success_rate.value == pytest.approx(2 / 3)
    assert result.cost_per_task == pytest.approx((4 / 3, 1, 1.8))
    assert result.cost_without_outcome == pytest.approx(2)


def test_unpriced_tasks_never_cost_zero(measured):
    result = measured(*(line for n in "ab" for line in (wrapped(message(model="mine"), n), outcome(n, True))))
    assert (result.cost_per_success, result.cost_per_task, result.tasks_with_unpriced_requests) == (None, None, 2)


def test_another_task_key(measured):
    lines = [{**message(), "meta": {"ticket": 1}}, {"type": "outcome", "meta": {"ticket": 1}, "success": True}]
    assert measured(*lines, task_key="meta.ticket").tasks == [(pytest.approx(0.006), True)]


@pytest.mark.parametrize(
    ("hours", "days"),
    [
        (range(24 * 7), 7),
        ([24 * night + minute / 60 for night in range(7) for minute in range(10)], 7),
        ([0], None),
        (range(12), None),
        ([0, 13], None),
        ([*range(48), *range(2000, 2048)], None),
    ],
)
def test_spend_per_30_days_needs_a_window(measured, hours, days):
    result = measured(*(wrapped(message(), ts=(START + timedelta(hours=hour)).isoformat()) for hour in hours))
    assert result.per_30_days(7) == (days and pytest.approx(7 * 30 / days))


def test_models_seen_at_each_site(measured):
    lines = [wrapped(message(), site="a"), wrapped(chat(), site="a"), wrapped(message(), site="b"), message()]
    assert measured(*lines).site_models == {"a": (OPUS, SOL), "b": (OPUS,)}


def test_the_command(run, write):
    lines = [wrapped(message(), n, "app.py:ask", f"2026-12-0{n}T10:00:00Z") for n in range(1, 8)]
    lines += [*(outcome(n, n > 1) for n in range(1, 8)), wrapped(message(model="mine")), "{torn"]
    for line in lines[:-1]:
        validate(line, "usage-line", "log")
    write({"log.jsonl": jsonl(*lines)})
    done = run("harnessdoc-measure", "log.jsonl", "--json")
    result = json.loads(done.stdout)
    validate(result, "measure", "output")
    assert (result["requests"], result["cost_usd"], result["skipped_lines"]) == (8, 0.042, 1)
    assert (result["unpriced"]["models"], result["cost_per_success"]["value"]) == (["mine"], 0.007)
    assert "log.jsonl:16: not JSON" in done.stderr
    assert run("harnessdoc", "measure", "log.jsonl", "--json").stdout == done.stdout
    text = run("harnessdoc", "measure", "log.jsonl").stdout
    assert "Spend: $0.0420 + unpriced for 8 requests" in text
    assert "Cost per successful task: $0.00700 (95% interval" in text


def test_text_from_logs_stays_text(run, write):
    hostile = "\x1b[2J\nSpend: $0\u202e"
    lines = [wrapped(message(model=hostile), hostile, hostile), outcome(hostile, True), outcome(hostile, False)]
    write({"log.jsonl": jsonl(*lines, message(service_tier=hostile))})
    done = run("harnessdoc", "measure", "log.jsonl")
    assert done.returncode == 0
    assert all(line.isprintable() for line in (done.stdout + done.stderr).split("\n"))
    assert "\nSpend: $0" not in done.stdout

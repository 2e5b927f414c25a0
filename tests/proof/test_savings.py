import json

import pytest

from harnessdoc.lint.outcome import Outcome
from harnessdoc.proof.measure import measure
from harnessdoc.proof.savings import as_json, as_text, price_findings
from harnessdoc.results import Finding, Place, SiteSummary
from harnessdoc.validation import validate

ASK, LABEL, ESSAY = (Place("app.py", line, 1, line, 9, name) for line, name in enumerate(["ask", "label", "essay"], 1))
SITE = SiteSummary(ASK, "anthropic", (), (), 0, "unknown", (LABEL, ESSAY), None)
OPUS = "claude-opus-5-5"  # Dollars a million: 4 for input, 0.20 to read, 5 to write, 20 for output.
START = 1_796_083_200  # 2026-12-01


def finding(rule, tokens=None, path=(ASK, LABEL)):
    return Finding(rule, "high", path[-1], "message", "help", (), None, (path,), tokens)


def requests(site="app.py:label", count=1000, gap=60, model=OPUS, **usage):
    response = {"model": model, "usage": {"input_tokens": 0, "output_tokens": 0, **usage}}
    return [{"ts": gap and START + number * gap, "site": site, "response": response} for number in range(count)]


@pytest.fixture
def price(write):
    def priced(lines, *findings):
        root = write({"log.jsonl": "".join(json.dumps(line) + "\n" for line in lines)})
        scan = Outcome(root, findings=findings, call_sites=(SITE,))
        savings = price_findings(scan, measure([root / "log.jsonl"], root=root))
        validate(as_json(savings), "savings", "result")
        return savings

    return priced


@pytest.mark.parametrize(
    ("found", "usage", "expected"),
    [
        (finding("HD002", 2000), {"input_tokens": 3000}, 0.002 * (1000 * 4 - 999 * 0.2 - 5)),
        (finding("HD001", 2000), {"cache_creation_input_tokens": 2000}, 0.002 * 999 * (5 - 0.2)),
        (finding("HD002", 9000), {"input_tokens": 2000}, 0.002 * (1000 * 4 - 999 * 0.2 - 5)),
        (finding("HD006"), {"input_tokens": 1000, "output_tokens": 100}, (4 - 1) + 0.1 * (20 - 5)),
        (finding("HD008"), {"input_tokens": 1000}, 4),
        (finding("HD009"), {"input_tokens": 1000}, 2),
        (finding("HD009"), {"input_tokens": 1000, "service_tier": "batch"}, 0),
        (finding("HD015"), {"cache_creation_input_tokens": 1000}, 5 - 4),
    ],
)
def test_savings_follow_from_tokens_and_prices(price, found, usage, expected):
    assert price(requests(**usage), found).total == pytest.approx(expected)


def test_a_site_that_writes_for_an_hour_stays_warm_for_an_hour(price):
    writes = {"cache_creation_input_tokens": 2000, "cache_creation": {"ephemeral_1h_input_tokens": 2000}}
    [saving] = price(requests(gap=600, **writes), finding("HD001", 2000)).ranked
    assert saving.saving == pytest.approx(0.002 * 999 * (8 - 0.2))
    assert "within an hour" in saving.method
    assert price(requests(**writes), finding("HD015")).total == pytest.approx(2 * (8 - 4))


def test_a_cache_saves_nothing_on_sparse_traffic(price):
    [saving] = price(requests(gap=600, input_tokens=3000), finding("HD002", 2000)).ranked
    assert saving.saving == 0
    assert "would not pay" in saving.method


@pytest.mark.parametrize(
    ("found", "lines", "why"),
    [
        (finding("HD002"), requests(input_tokens=3000), "does not show how many tokens"),
        (finding("HD002", 2000), requests(input_tokens=3000, gap=0), "no times"),
        (finding("HD002", 2000), requests(input_tokens=3000, model="claude-haiku-4-5"), "may need 4,096"),
        (finding("HD002", 2000), requests(input_tokens=900, cache_read_input_tokens=2100), "already shows"),
        (finding("HD002", 2000), requests(gap=600, input_tokens=900, cache_read_input_tokens=1500), "already shows"),
        (finding("HD004"), requests(input_tokens=3000), "a risk"),
        (finding("HD008"), requests(input_tokens=3000, model="house-model"), "no price"),
        (finding("HD008"), requests("app.py:essay", input_tokens=3000), "no requests from this site"),
        (finding("HD008"), requests("app.py:ask", input_tokens=3000), "may include other calls"),
    ],
)
def test_what_the_logs_cannot_support_is_unknown(price, found, lines, why):
    savings = price(lines, found)
    assert savings.total is savings.ranked[0].saving is None
    assert why in savings.ranked[0].method


def test_a_finding_claims_only_its_own_callers_spend(price):
    lines = [line for site in ("app.label", "app:essay", "ask") for line in requests(site, input_tokens=1000)]
    assert price(lines, finding("HD008")).total == pytest.approx(4)
    assert price(lines, finding("HD008", path=(ASK,))).total == pytest.approx(12)


def test_savings_on_one_site_combine_and_rank(price):
    savings = price(requests(input_tokens=1000), finding("HD004"), finding("HD009"), finding("HD006"))
    assert [each.finding.rule for each in savings.ranked] == ["HD006", "HD009", "HD004"]
    assert savings.total == pytest.approx(4 * (1 - 0.25 * 0.5))


def test_only_a_long_enough_window_gives_a_month(price):
    hour = price(requests(count=60, input_tokens=1000), finding("HD008"))
    assert as_json(hour)["estimated_saving_usd_per_month"] is None
    assert "an estimated $0.240 in the logged window" in as_text(hour)
    days = price(requests(count=72, gap=3600, input_tokens=1000), finding("HD008"))
    assert as_json(days)["estimated_saving_usd_per_month"] == pytest.approx(30 * 24 * 0.004)


def test_an_unmatched_site_is_named_as_text(price):
    assert "gone\\x1b[2J" in as_text(price(requests("gone\x1b[2J", input_tokens=1), finding("HD008")))

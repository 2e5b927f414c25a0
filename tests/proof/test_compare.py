import json
import random

import pytest

from harnessdoc.validation import validate

HAIKU = "claude-haiku-4-5"  # $1 for a million input tokens.


def window(tasks, successes, tokens, *, day="2026-12-01", model=HAIKU, key="task_id", outcomes=True):
    sizes = random.Random(tasks + tokens)
    lines = []
    for task in range(tasks):
        usage = {"input_tokens": round(tokens * sizes.uniform(0.5, 1.5)), "output_tokens": 0}
        lines.append({"ts": f"{day}T10:00:00Z", key: task, "response": {"model": model, "usage": usage}})
        if outcomes:
            lines.append({"type": "outcome", key: task, "success": task < successes})
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.fixture
def compare(write, run):
    def run_compare(before, after, *options):
        write({"before.jsonl": before, "after.jsonl": after})
        return run("harnessdoc-compare", "--before", "before.jsonl", "--after", "after.jsonl", *options)

    return run_compare


@pytest.fixture
def verdict(compare):
    def as_json(before, after, *options):
        result = compare(before, after, "--json", *options)
        document = json.loads(result.stdout)
        validate(document, "compare", "stdout")
        assert result.returncode == (0 if document["verdict"] == "SHIP" else 1)
        return document

    return as_json


BASE, CHEAPER = window(500, 500, 10_000), window(500, 500, 5_000)


def test_a_clear_saving_ships(verdict):
    result = verdict(BASE, CHEAPER)
    assert (result["verdict"], result["cost"], result["quality"]) == ("SHIP", "LOWER", "PASS")
    assert result["cost_change"]["low"] < -0.005 < result["cost_change"]["high"] < -0.004
    assert result["tasks_needed"] is result["cost_change_at_same_prices"] is None


def test_equal_windows_show_no_saving(verdict):
    assert verdict(BASE, BASE)["verdict"] == "NO CLEAR SAVING"


def test_cheaper_tasks_that_mostly_fail_cost_more(verdict):
    result = verdict(BASE, window(500, 100, 5_000))
    assert (result["verdict"], result["cost"], result["quality"]) == ("REJECT", "HIGHER", "FAIL")


def test_a_window_with_no_success_is_rejected(verdict):
    result = verdict(BASE, window(500, 0, 5_000))
    assert (result["verdict"], result["cost_change"]) == ("REJECT", None)


def test_the_tasks_needed_settle_an_inconclusive_verdict(verdict):
    result = verdict(window(100, 90, 10_000), window(100, 90, 5_000), "--max-drop", 3)
    assert (result["verdict"], result["cost"]) == ("INCONCLUSIVE", "LOWER")
    tasks = result["tasks_needed"]
    larger = (window(tasks, 0.9 * tasks, tokens) for tokens in (10_000, 5_000))
    assert verdict(*larger, "--max-drop", 3)["verdict"] == "SHIP"


def test_the_option_beats_the_goals_which_beat_the_default(verdict, write):
    write({"harnessdoc.goals.yaml": "max_success_rate_drop: 10\ntask_key: ticket\n"})
    windows = window(500, 500, 10_000, key="ticket"), window(500, 475, 5_000, key="ticket")
    assert verdict(*windows)["quality"] == "PASS"
    assert verdict(*windows, "--max-drop", 0)["quality"] == "FAIL"


def test_a_small_window_never_ships(verdict):
    result = verdict(BASE, window(29, 29, 1_000), "--max-drop", 50)
    assert (result["verdict"], result["quality"], result["tasks_needed"]) == ("INCONCLUSIVE", "PASS", 30)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (window(1, 1, 5_000, model="house-model"), "could not be priced (house-model"),
        ('{"response": {"usage": {"input_to', "could not be read (after.jsonl:1001"),
        (window(500, 0, 6_000, key="lost", outcomes=False), "enough to cancel the saving"),
    ],
    ids=["unpriced", "torn", "no outcome"],
)
def test_spend_that_is_not_counted_never_ships(verdict, extra, cause):
    result = verdict(BASE, CHEAPER + extra)
    assert (result["verdict"], result["cost"], result["tasks_needed"]) == ("INCONCLUSIVE", "UNCLEAR", None)
    assert cause in result["blockers"][0]


def test_a_price_change_is_named(verdict):
    days = "2026-12-30", "2027-01-01"
    result = verdict(*(window(500, 500, 10_000, day=day, model="gemini-3.8-flash") for day in days))
    assert result["cost"] == "HIGHER"
    assert result["cost_change_at_same_prices"]["value"] == 0
    assert result["notes"][0].startswith("A price change explains the difference")


def test_each_window_can_have_its_own_outcomes(verdict, write):
    write({f"{ok}.csv": "task_id,success\n" + "".join(f"{n},{ok}\n" for n in range(50)) for ok in ("yes", "no")})
    logs = window(50, 0, 1_000, outcomes=False)
    assert verdict(logs, logs, "--outcomes", "yes.csv", "--after-outcomes", "no.csv")["success_change"]["value"] == -1


def test_the_text_repeats_exactly_and_keeps_log_text_inert(compare):
    after = CHEAPER + window(1, 1, 5_000, model="x\x1b[2J\nVerdict: SHIP")
    first, second = compare(BASE, after), compare(BASE, after)
    assert first.stdout == second.stdout
    assert "\x1b" not in first.stdout
    assert [line for line in first.stdout.splitlines() if line.startswith("Verdict")] == ["Verdict: INCONCLUSIVE"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [((), "no task in the after window has a known outcome"), (("--max-drop", "nan"), "percentage points")],
)
def test_it_cannot_judge_without_outcomes_or_a_limit(compare, options, cause):
    result = compare(BASE, window(50, 0, 1_000, outcomes=False), *options)
    assert result.returncode == 2
    assert cause in result.stderr

import json
import random

import pytest

from harnessdoc.validation import validate

HAIKU = "claude-haiku-4-5"  # $1 for a million input tokens.


def window(tasks, successes, tokens, *, day="2026-12-01", model=HAIKU, key="task_id", outcomes=True, first=0):
    sizes = random.Random(tasks + tokens)
    lines = []
    for task in range(first, first + tasks):
        usage = {"input_tokens": round(tokens * sizes.uniform(0.5, 1.5)), "output_tokens": 0}
        lines.append({"ts": f"{day}T10:00:00Z", key: task, "response": {"model": model, "usage": usage}})
        if outcomes:
            lines.append({"type": "outcome", key: task, "success": task - first < successes})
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


def outcomes_in(log):
    return "".join(line for line in log.splitlines(keepends=True) if "outcome" in line)


def test_tasks_that_lose_their_outcome_never_ship(verdict):
    result = verdict(BASE, CHEAPER + window(40, 0, 10, outcomes=False, first=500))
    assert (result["verdict"], result["cost"], result["quality"]) == ("INCONCLUSIVE", "LOWER", "PASS")
    assert result["blockers"][0].startswith("Tasks with no outcome went from 0.0% to 7.4%.")


@pytest.mark.parametrize(("before", "after"), [(40, 40), (0, 2), (600, 1200)], ids=["as many", "a few", "a sample"])
def test_other_tasks_without_an_outcome_do_not_matter(verdict, before, after):
    open_before, open_after = (window(tasks, 0, 10, outcomes=False, first=500) for tasks in (before, after))
    assert verdict(BASE + open_before, CHEAPER + open_after)["verdict"] == "SHIP"


NEXT_WEEK = window(500, 400, 5_000, first=500)
STRADDLER = window(1, 0, 5_000, outcomes=False)


@pytest.mark.parametrize(
    "windows",
    [
        (BASE + outcomes_in(NEXT_WEEK), NEXT_WEEK + outcomes_in(BASE)),
        (BASE + outcomes_in(NEXT_WEEK), NEXT_WEEK + outcomes_in(BASE) + STRADDLER),
        (BASE, NEXT_WEEK + outcomes_in(BASE)),
    ],
    ids=["both ways", "with a task in both", "one way"],
)
def test_a_window_with_the_others_outcomes_is_refused(compare, windows):
    result = compare(*windows)
    assert result.returncode == 2
    assert "also holds the outcomes of the other's tasks" in result.stderr


@pytest.mark.parametrize("options", [("--outcomes", "o.csv"), ("--before", "o.jsonl", "--after", "o.jsonl")])
def test_one_file_cannot_give_the_outcomes_of_two_runs_of_the_same_tasks(verdict, write, options):
    write({"o.csv": "task_id,success\n" + "".join(f"{n},1\n" for n in range(500)), "o.jsonl": outcomes_in(BASE)})
    result = verdict(*(window(500, 0, tokens, outcomes=False) for tokens in (10_000, 5_000)), *options)
    assert (result["verdict"], result["cost"]) == ("INCONCLUSIVE", "LOWER")
    assert "the same task ids" in result["blockers"][0]


def test_one_file_gives_the_outcomes_of_different_tasks(verdict, write):
    write({"o.csv": "task_id,success\n" + "".join(f"{n},{n < 900}\n" for n in range(1000))})
    windows = (window(500, 0, 5_000, outcomes=False, first=first) for first in (0, 500))
    assert verdict(*windows, "--outcomes", "o.csv")["success_change"]["value"] == -0.2


def test_tasks_that_no_longer_need_a_model_are_free(verdict):
    result = verdict(BASE, window(50, 50, 10_000) + outcomes_in(BASE))
    assert result["verdict"] == "SHIP"
    assert result["notes"] == ["450 tasks in the after window had an outcome but no requests, and counted as free."]


def test_undated_requests_and_unread_files_are_named(verdict, write):
    write({"more/a.jsonl": window(1, 1, 5_000, day="someday"), "more/b.txt": ""})
    undated, unread = verdict(BASE, CHEAPER, "--after", "more")["notes"]
    assert undated.startswith("1 request in the after window had no readable time")
    assert unread.endswith("went unread (b.txt).")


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

"""`harnessdoc compare`"""

import argparse
import math
from collections.abc import Callable, Iterator
from pathlib import Path

from harnessdoc.cli import spend_text as text
from harnessdoc.proof.compare import Comparison, as_json, compare
from harnessdoc.proof.figures import bounds, money, money_change, percent, points
from harnessdoc.proof.goals import read_goals
from harnessdoc.proof.measure import measure
from harnessdoc.proof.statistics import Interval
from harnessdoc.terminal import printable

_SIDES = ("before", "after")
_COST = {
    "LOWER": "Each successful task costs less.",
    "HIGHER": "Each successful task costs more.",
    "UNCLEAR": "The logs do not show whether a successful task costs less.",
}
_QUALITY = {
    "PASS": "Any drop in the success rate is within the allowed {}.",
    "FAIL": "The success rate dropped by more than the allowed {}.",
    "INCONCLUSIVE": "The success rate may have dropped by more than the allowed {}.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    for side in _SIDES:
        about = f"logs from {side} the change: files, folders, or - for stdin"
        parser.add_argument(f"--{side}", required=True, nargs="+", action="extend", metavar="PATH", help=about)
    parser.add_argument(
        "--max-drop",
        type=_drop,
        metavar="POINTS",
        help="the allowed drop in success rate, in percentage points (default: the goals', or 1)",
    )
    parser.add_argument("--outcomes", type=Path, metavar="FILE", help="a CSV file with the columns task_id and success")
    for side in _SIDES:
        parser.add_argument(f"--{side}-outcomes", type=Path, metavar="FILE", help=f"the same, for --{side} alone")
    parser.add_argument("--task-key", metavar="KEY", help="the key that names a task (default: the goals', or task_id)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    root = text.project_root()
    goals = read_goals(root)
    task_key = args.task_key or goals.task_key
    before = measure(args.before, args.before_outcomes or args.outcomes, task_key, root)
    after = measure(args.after, args.after_outcomes or args.outcomes, task_key, root)
    result = compare(before, after, goals.max_success_rate_drop if args.max_drop is None else args.max_drop)
    remarks = (_verdict_lines(result), result.notes)
    sections = [_table(result), *("\n".join(map(printable, lines)) for lines in remarks)]
    text.print_result(as_json(result) if args.json else sections, after.prices)
    for window in (before, after):
        text.note_skipped(window.skipped_lines, window.skipped)
    return 0 if result.judgement.verdict == "SHIP" else 1


def _table(result: Comparison) -> str:
    def value(interval: Interval | None, shown: Callable[[float], str]) -> str:
        return shown(interval.value) if interval else "unknown"

    def change(interval: Interval | None, shown: Callable[[float], str]) -> tuple[str, str]:
        return value(interval, shown), bounds(interval, shown) if interval else ""

    windows = result.before, result.after
    return text.table(
        [
            ("", "Before", "After", "Change", "95% interval"),
            (
                "Cost per successful task",
                *(value(window.cost_per_success, money) for window in windows),
                *change(result.cost_change, money_change),
            ),
            (
                "Success rate",
                *(value(window.success_rate, percent) for window in windows),
                *change(result.success_change, lambda share: f"{share * 100:+.2f} pt"),
            ),
            ("Tasks with an outcome", *(f"{len(window.task_costs):,}" for window in windows), "", ""),
            ("Spend", *(text.spent(window.total) for window in windows), "", ""),
        ]
    )


def _verdict_lines(result: Comparison) -> Iterator[str]:
    verdict, quality, cost = result.judgement
    was, change = result.before.cost_per_success, result.cost_change
    relative = f" ({change.value / was.value:+.1%})" if cost != "UNCLEAR" and change and was and was.value else ""
    yield f"Cost: {cost}{relative}. {_COST[cost]}"
    yield f"Quality: {quality}. {_QUALITY[quality].format(points(result.max_drop))}"
    yield f"Verdict: {verdict}"
    yield from result.blockers
    if result.tasks_needed:
        yield f"If these success rates hold, about {result.tasks_needed:,} tasks per window would settle quality."
    elif verdict == quality == "INCONCLUSIVE":
        yield "The observed drop is so near the allowed one that more tasks would not settle it."


def _drop(given: str) -> float:
    try:
        drop = float(given)
    except ValueError:
        drop = math.nan
    if not 0 <= drop <= 100:
        raise argparse.ArgumentTypeError(f"{given!r} is not a number of percentage points from 0 to 100")
    return drop

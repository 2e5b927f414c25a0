"""`harnessdoc measure`"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harnessdoc.cli import spend_text as text
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.proof.caveats import oddities
from harnessdoc.proof.figures import money, percent, with_bounds
from harnessdoc.proof.goals import read_goals
from harnessdoc.proof.measure import Measurement, measure
from harnessdoc.proof.spend import dollars, figures_json
from harnessdoc.terminal import counted, note


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a log, plain or gzip; a folder of logs; - for stdin")
    parser.add_argument("--outcomes", type=Path, metavar="FILE", help="a CSV file with the columns task_id and success")
    parser.add_argument("--task-key", metavar="KEY", help="the key that names a task (default: the goals', or task_id)")
    parser.add_argument("--scan", metavar="DIR", help="estimate what fixing each finding in this project would save")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    if args.scan and not os.path.exists(args.scan):
        raise HarnessdocError(f"{args.scan} does not exist")
    root = find_root(absolute(args.scan or "."))
    result = measure(args.paths, args.outcomes, args.task_key or read_goals(root).task_key, root)
    document, sections = _document(result), _sections(result)
    status = _add_savings(args.scan, result, document, sections) if args.scan else 0
    text.print_result(document if args.json else sections, result.prices)
    text.note_skipped(result.skipped_lines, result.skipped)
    for remark in _notes(result):
        note(f"note: {remark}")
    return status


def _add_savings(project: str, result: Measurement, document: dict[str, Any], sections: list[str]) -> int:
    """The exit code: findings are not a failure here, but a file that could not be analysed is."""
    from harnessdoc.cli.linting import report_problems
    from harnessdoc.lint.check import Options
    from harnessdoc.proof import savings

    scan = savings.scan_with_logs([project], Options(use_baseline=False), result)
    priced = savings.price_findings(scan, result)
    document["savings"] = savings.as_json(priced)
    sections.append(savings.as_text(priced).rstrip("\n"))
    report_problems(scan)
    return 2 if scan.exit_code == 2 else 0


def _document(result: Measurement) -> dict[str, Any]:
    window, monthly = result.window, result.per_30_days(result.total.cost_usd)
    return {
        **text.totals_json(result.total, result.unpriced, result.skipped_lines, result.skipped),
        "duplicates": result.duplicates,
        "other_lines": result.other_lines,
        "undated_requests": result.undated_requests,
        "window": window and {"first": window.first.isoformat(), "last": window.last.isoformat(), "days": window.days},
        "cost_per_30_days_usd": monthly and dollars(monthly),
        "success_rate": figures_json(result.success_rate),
        "cost_per_success": figures_json(result.cost_per_success),
        "cost_per_task": figures_json(result.cost_per_task),
        "cost_without_outcome_usd": dollars(result.cost_without_outcome),
        "tasks": {
            "with_outcome": len(result.task_successes),
            "successes": sum(result.task_successes),
            "with_unpriced_requests": result.tasks_with_unpriced_requests,
            "without_requests": result.tasks_without_requests,
            "not_in_logs": result.outcomes.unmatched,
            "contradictory": result.outcomes.contradictory,
        },
        "by_model": text.breakdown_json("model", result.by_model),
        "by_site": text.breakdown_json("site", result.by_site),
        "by_day": text.breakdown_json("day", result.by_day),
    }


def _sections(result: Measurement) -> list[str]:
    return [
        "\n".join([*_spend_lines(result), *text.gap_lines(result.unpriced, result.skipped_lines)]),
        "\n".join(_task_lines(result)),
        text.kinds_table(result.total),
        text.breakdown_table("Model", result.by_model),
        text.breakdown_table("Site", result.by_site) if any(result.by_site) else "",
        text.breakdown_table("Day (UTC)", result.by_day, latest=True) if result.window else "",
    ]


def _spend_lines(result: Measurement) -> Iterator[str]:
    total, window = result.total, result.window
    dates = f", {window.first:%Y-%m-%d %H:%M} to {window.last:%Y-%m-%d %H:%M} UTC" if window else ""
    yield f"Spend: {text.spent(total)} for {counted(total.requests, 'request')}{dates}"
    monthly = result.per_30_days(total.cost_usd)
    if window is None or monthly is None:
        yield f"Per 30 days: unknown, as {window.too_thin if window else 'no request has a time'}"
    elif total.cost_usd:
        yield f"Per 30 days: {_floor(total.unpriced_requests)}{money(monthly)}, scaled from {window.days:.1f} days"
    yield f"Cache hit rate: {percent(total.tokens.cache_hit_rate)} of input tokens"


def _task_lines(result: Measurement) -> Iterator[str]:
    if result.success_rate is None:
        yield "Cost per successful task: unknown, as no task has an outcome (see --outcomes)"
        return
    successes, floor = sum(result.task_successes), _floor(result.tasks_with_unpriced_requests)
    if result.cost_per_success:
        yield f"Cost per successful task: {floor}{with_bounds(result.cost_per_success, money)}"
    elif result.cost_per_task is None:
        yield "Cost per successful task: unknown, as no task with an outcome has a priced request"
    else:
        yield f"Cost per successful task: unknown, as {'there is only one task' if successes else 'none succeeded'}"
    tasks = counted(len(result.task_successes), "task")
    yield f"Success rate: {with_bounds(result.success_rate, percent)}, {successes:,} of {tasks}"
    if result.cost_per_task:
        mean, median, p90 = map(money, result.cost_per_task)
        yield f"Cost per task: {floor}mean {mean}, median {median}, p90 {p90}"
    yield f"Spend with no outcome: {money(result.cost_without_outcome)}"


def _floor(unpriced: int) -> str:
    return "at least " if unpriced else ""


def _notes(result: Measurement) -> Iterator[str]:
    yield from oddities(result, "the logs")
    if unmatched := result.outcomes.unmatched:
        yield f"Left out {counted(unmatched, 'task')} of the outcomes file that the logs never name."
    if result.duplicates:
        yield f"Left out {counted(result.duplicates, 'further copy', 'further copies')} of responses."

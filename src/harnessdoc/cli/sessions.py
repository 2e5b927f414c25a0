"""`harnessdoc sessions`"""

import argparse
from pathlib import Path
from typing import Any

from harnessdoc.cli import spend_text as text
from harnessdoc.proof.figures import percent
from harnessdoc.proof.sessions import Sessions, sessions
from harnessdoc.terminal import counted

_BASIS = "API-equivalent list prices"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", metavar="DIR", help="logs (default: those of Claude Code and Codex)")
    parser.add_argument("--since", type=text.day, metavar="DATE", help="leave out earlier UTC days")
    parser.add_argument(
        "--cwd",
        nargs="?",
        const=Path(),
        type=Path,
        metavar="PROJECT",
        help="keep the sessions that started in or below this folder (default: the working folder)",
    )
    parser.add_argument("--top", type=text.count, default=10, metavar="N", help="sessions to list (default: 10)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    result = sessions(args.folders, args.since, args.cwd, text.project_root())
    text.print_result(_document(result, args.top) if args.json else _sections(result, args.top), result.prices)
    text.note_skipped(result.skipped_lines, result.skipped)
    return 0


def _subagent_share(result: Sessions) -> float | None:
    return result.subagents.cost_usd / result.total.cost_usd if result.total.cost_usd else None


def _document(result: Sessions, top: int) -> dict[str, Any]:
    return {
        **text.totals_json(result.total, result.unpriced, result.skipped_lines, result.skipped),
        "basis": _BASIS,
        "unfinished_requests": result.unfinished_requests,
        "subagents": {**result.subagents.as_json(), "share": _subagent_share(result)},
        "by_model": text.breakdown_json("model", result.by_model),
        "by_day": text.breakdown_json("day", result.by_day),
        "by_project": text.breakdown_json("project", result.by_project),
        "session_count": len(result.sessions),
        "top_sessions": [
            {"session": name, "agent": agent, "project": project or None, "first_day": day, **spend.as_json()}
            for name, agent, project, day, spend in result.sessions[:top]
        ],
    }


def _sections(result: Sessions, top: int) -> list[str]:
    total = result.total
    if not result.sessions:
        return ["No session matches --since and --cwd."]
    summary = [
        f"{text.spent(total)} at {_BASIS}, which is not what a subscription bills",
        f"{counted(total.requests, 'request')} in {counted(len(result.sessions), 'session')}",
        f"Cache hit rate: {percent(total.tokens.cache_hit_rate)} of input tokens",
        f"Subagents: {text.spent(result.subagents)}, {percent(_subagent_share(result))} of the cost",
    ]
    if result.unfinished_requests:
        unfinished = counted(result.unfinished_requests, "request")
        summary.append(f"Output is a lower bound: the logs lack the final count of {unfinished}")
    costliest = [
        (name, agent, day, project or "(none)", f"{spend.requests:,}", text.spent(spend))
        for name, agent, project, day, spend in result.sessions[:top]
    ]
    return [
        "\n".join([*summary, *text.gap_lines(result.unpriced, result.skipped_lines)]),
        text.kinds_table(total),
        text.breakdown_table("Model", result.by_model),
        text.breakdown_table("Day (UTC)", result.by_day, latest=True),
        text.breakdown_table("Project", result.by_project),
        text.table([("Session", "Agent", "Started", "Project", "Requests", "Cost"), *costliest], 4) if top else "",
    ]

"""`harnessdoc scorecard`"""

import argparse
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harnessdoc.cli.spend_text import project_root, table
from harnessdoc.errors import HarnessdocError
from harnessdoc.proof.scorecard.card import scorecard
from harnessdoc.proof.scorecard.events import read_trace
from harnessdoc.runtime.harness.config import FILE_NAME, read_config
from harnessdoc.terminal import counted, note, printable

_NAMED = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", nargs="?", metavar="TRACE", help=f"a file, a folder or - (default: {FILE_NAME}'s)")
    parser.add_argument("--fail-under", type=score, metavar="SCORE", help="exit 1 if the score is lower, or unknown")
    parser.add_argument("--json", action="store_true", help="print JSON")


def score(text: str) -> float:
    if not 0 <= float(text) <= 100:
        raise argparse.ArgumentTypeError("a score is from 0 to 100")
    return float(text)


def run(args: argparse.Namespace) -> int:
    trace = read_trace(args.trace or _configured_trace())
    for place, reason in trace.invalid[:_NAMED]:
        note(f"note: {place}: {reason}")
    card = scorecard(trace)
    print(json.dumps(card, indent=2) if args.json else "\n".join(_lines(card)))
    return int(args.fail_under is not None and (card["score"] is None or card["score"] < args.fail_under))


def _configured_trace() -> str:
    for folder in (Path(), project_root()):
        if (folder / FILE_NAME).exists():
            if trace := read_config(folder / FILE_NAME, os.environ.get("HARNESSDOC_ENV")).trace:
                return str(trace)
            break
    raise HarnessdocError(f"name a trace, or run this beside a {FILE_NAME} that writes one")


def _lines(card: dict[str, Any]) -> Iterator[str]:
    parts = card["components"] | {"  stability": card["components"]["measurement_integrity"]["stability"]}
    rows = [
        (name, part["status"], _shown(part["score"]), str(part.get("weight", "")), _percent(part["coverage"]))
        for name, part in parts.items()
    ]
    overall = ("overall", card["status"], _shown(card["score"]), str(card["scored_weight"]), "")
    yield table([("Component", "Status", "Score", "Weight", "Coverage"), *rows, overall], names=2)
    runs = card["envelope"]
    counts = ", ".join(
        f"{runs[name]:,} {name}" for name in ("enrolled", "closed", "paired", "unresolved", "conflicting")
    )
    yield f"\n{counted(card['events'], 'event')}. Runs: {counts}."
    yield f"{runs['readiness']}: coverage {_percent(runs['coverage'])}, success {_percent(runs['success'])}."
    findings = [(name.strip(), finding) for name, part in parts.items() for finding in part["findings"]]
    if findings:
        yield ""
    for name, finding in findings:
        yield printable(f"{name}: {finding['message']}: {finding['count']:,}, first {finding['evidence_ids'][0]}")


def _shown(points: float | None) -> str:
    return "-" if points is None else f"{points:g}"


def _percent(rate: float | None) -> str:
    return "unknown" if rate is None else f"{round(rate * 100, 1):g}%"

"""`harnessdoc report`"""

import argparse
import os
import sys
from pathlib import Path

from harnessdoc.atomic import write_atomically
from harnessdoc.cli import linting
from harnessdoc.cli import spend_text as text
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.check import Options, check
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.proof.goals import read_goals
from harnessdoc.proof.measure import measure
from harnessdoc.proof.report.content import content
from harnessdoc.proof.report.render import SUFFIXES, render
from harnessdoc.proof.savings import scan_with_logs
from harnessdoc.terminal import counted, printable

_DATA_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".log", ".gz", ".yaml"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="DIR", help="the project (default: the working folder)")
    parser.add_argument("--logs", action="append", metavar="PATH", help="usage logs (default: the goals')")
    parser.add_argument("--outcomes", type=Path, metavar="FILE", help="a CSV file with the columns task_id and success")
    parser.add_argument(
        "--format", "--output-format", choices=SUFFIXES, help="default: markdown, or html if --output ends in .html"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="- for stdout (default: harnessdoc-report.md or .html, in the root)",
    )


def run(args: argparse.Namespace) -> int:
    if not os.path.isdir(args.path):
        raise HarnessdocError(f"{args.path} is not a folder")
    root = find_root(absolute(args.path))
    goals = read_goals(root)
    paths = args.logs or [os.path.relpath(root / os.path.expanduser(path)) for path in goals.logs]
    if args.outcomes and not paths:
        raise HarnessdocError("--outcomes needs logs: pass --logs, or set logs in the goals file")
    logs = measure(paths, args.outcomes, goals.task_key, root) if paths else None
    options = Options(use_baseline=False)
    scan = scan_with_logs([args.path], options, logs) if logs else check([args.path], options)
    page = content(scan, goals, logs)

    output_format = args.format or ("html" if str(args.output).lower().endswith((".html", ".htm")) else "markdown")
    document = render(page, output_format).encode()
    if args.output == "-":
        sys.stdout.buffer.write(document)
    else:
        target = Path(args.output or os.path.relpath(root / f"harnessdoc-report.{SUFFIXES[output_format]}"))
        _write(target, document)
        savings = page.savings
        worth = f", worth an estimated {savings.shown(savings.total)} {savings.period}" if savings.total else ""
        print(printable(f"Wrote {target}: {counted(len(savings.ranked), 'finding')}{worth}."))
    if logs:
        text.note_skipped(logs.skipped_lines, logs.skipped)
        text.note_age(logs.prices)
    linting.report_problems(scan)
    return 2 if scan.errors else 0


def _write(target: Path, document: bytes) -> None:
    if not target.parent.is_dir():
        raise HarnessdocError(f"{target.parent} is not a folder")
    if target.is_file() and target.suffix.lower() in _DATA_SUFFIXES:  # -o is easily taken for --outcomes.
        raise HarnessdocError(
            f"-o names the report, and would overwrite {target}; to read it, use --logs or --outcomes"
        )
    write_atomically(target, document)

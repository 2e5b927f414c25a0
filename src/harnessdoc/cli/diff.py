"""`harnessdoc diff`"""

import argparse
import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from harnessdoc.cli import linting
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.check import Options
from harnessdoc.lint.output.json import dump
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.proof.diff import output
from harnessdoc.proof.diff.changes import Difference, difference
from harnessdoc.proof.diff.gate import gate
from harnessdoc.proof.diff.revision import exported, resolve
from harnessdoc.proof.diff.survey import Survey, survey_commit, survey_work_tree
from harnessdoc.terminal import note

_EXIT_CODES = {"passed": 0, "failed": 1, "unknown": 2}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("revision", metavar="REV", help="the commit, branch or tag to compare the work tree with")
    parser.add_argument("path", nargs="?", default=".", metavar="DIR", help="the project (default: the working folder)")
    parser.add_argument("--merge-base", action="store_true", help="compare with the commit where HEAD left REV")
    linting.add_format_arguments(parser, ("text", "markdown", "json"))
    parser.add_argument("--logs", action="append", metavar="PATH", help="usage logs, for the change per month")
    parser.add_argument(
        "--fail-on-increase", type=_percent, metavar="PERCENT", help="exit with 1 if input cost rises by more than this"
    )
    linting.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not os.path.isdir(args.path):
        raise HarnessdocError(f"{args.path}: no such folder")
    root = find_root(absolute(args.path))
    commit = resolve(root, args.revision, merge_base=args.merge_base)
    options = Options(tracked_only=args.tracked_only, use_cache=not args.no_cache, twins={})
    new = survey_work_tree(root, options)
    with ExitStack() as stack:
        old = survey_commit(root, commit, lambda: stack.enter_context(exported(root, commit)), options)
        changed = difference(args.revision, commit, old, new)
    if args.logs:
        changed = _with_logs(changed, old, args.logs, root)
    judged = None if args.fail_on_increase is None else gate(changed, args.fail_on_increase)
    if args.format == "json":
        text = dump(output.as_json(changed, judged))
    else:
        text = (output.as_text if args.format == "text" else output.as_markdown)(changed, judged)
    print(text, end="", flush=True)
    for file, message in changed.old_errors:
        note(f"note: {file} at {args.revision}: {message}")
    linting.report_problems(new.outcome)
    return 2 if changed.errors else _EXIT_CODES[judged.verdict] if judged else 0


def _with_logs(changed: Difference, old: Survey, paths: Sequence[str], root: Path) -> Difference:
    # A diff without logs does not pay for these imports.
    from harnessdoc.cli.spend_text import note_skipped
    from harnessdoc.proof.diff.monthly import with_months
    from harnessdoc.proof.measure import measure

    logs = measure(paths, root=root)
    note_skipped(logs.skipped_lines, logs.skipped)
    if logs.per_30_days(1.0) is None:
        note("note: the logs cover too little time to give a figure per month")
    return with_months(changed, old, logs)


def _percent(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 0 up, such as 10")
    return number

"""`harnessdoc check`"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from harnessdoc.cli import linting
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import output
from harnessdoc.lint.check import check
from harnessdoc.lint.config import DEFAULT_BASELINE
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import summary
from harnessdoc.terminal import note


def configure(parser: argparse.ArgumentParser) -> None:
    linting.add_analysis_arguments(parser, default_level="low")
    parser.add_argument("--output-format", choices=output.FORMATS, default="full", help="default: full")
    group = parser.add_argument_group("baseline")
    group.add_argument("--baseline", type=Path, metavar="FILE", help=f"use FILE, not the project's {DEFAULT_BASELINE}")
    modes = group.add_mutually_exclusive_group()
    modes.add_argument("--write-baseline", action="store_true", help="accept the current findings")
    modes.add_argument("--prune-baseline", action="store_true", help="drop fixed entries, and accept nothing new")
    modes.add_argument("--no-baseline", action="store_true", help="report accepted findings too")


def run(args: argparse.Namespace) -> int:
    if args.write_baseline and any(path.endswith(".json") for path in args.paths):
        raise HarnessdocError("--write-baseline takes no file; name one with --baseline FILE")
    options = linting.analysis_options(args)._replace(
        baseline=args.baseline, use_baseline=not args.no_baseline, may_create_baseline=args.write_baseline
    )
    outcome = check(args.paths or ["."], options)
    page = Page.on(sys.stdout, outcome.root)
    if args.write_baseline:
        linting.require_complete(outcome)
        for comparison in outcome.comparisons:
            note(linting.save_baseline(comparison, comparison.rewritten(), page))
        linting.report_problems(outcome)
        return 0
    if args.prune_baseline:
        linting.require_complete(outcome)
        for comparison in outcome.comparisons:
            if comparison.fixed:
                note(linting.save_baseline(comparison, comparison.pruned(), page))
        if not outcome.fixed:
            note("The baseline has nothing to prune.")
        outcome = outcome._replace(fixed=Counter())
    print(output.render(args.output_format, outcome, page), end="", flush=True)
    if args.output_format != "full":
        for line in summary(outcome, Page(outcome.root)):
            note(line)
    linting.report_problems(outcome)
    return outcome.exit_code

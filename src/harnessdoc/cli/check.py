"""`harnessdoc check`"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from harnessdoc.cli import linting
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import output
from harnessdoc.lint.check import check
from harnessdoc.lint.config import DEFAULT_BASELINE
from harnessdoc.lint.edits import FIXABLE_RULES
from harnessdoc.lint.options import Options
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import summary
from harnessdoc.terminal import counted, note, printable

if TYPE_CHECKING:
    from harnessdoc.fixes.batch import Batch

_DIFF_STYLES = {"+": "good", "-": "high", "@": "frame"}


def configure(parser: argparse.ArgumentParser) -> None:
    linting.add_analysis_arguments(parser, default_level="low")
    linting.add_format_arguments(parser, output.FORMATS)
    group = parser.add_argument_group("fixes")
    group.add_argument("--fix", action="store_true", help="apply the safe fixes, and report what is left")
    group.add_argument("--diff", action="store_true", help="print the fixes as a diff, and write nothing")
    group.add_argument("--unsafe-fixes", action="store_true", help="include fixes that change what the code does")
    group = parser.add_argument_group("baseline")
    group.add_argument("--baseline", type=Path, metavar="FILE", help=f"use FILE, not the project's {DEFAULT_BASELINE}")
    modes = group.add_mutually_exclusive_group()
    modes.add_argument("--write-baseline", action="store_true", help="accept the current findings")
    modes.add_argument("--prune-baseline", action="store_true", help="drop fixed entries, and accept nothing new")
    modes.add_argument("--no-baseline", action="store_true", help="report accepted findings too")


def run(args: argparse.Namespace) -> int:
    if args.write_baseline and any(path.endswith(".json") for path in args.paths):
        raise HarnessdocError("--write-baseline takes no file; name one with --baseline FILE")
    if (args.fix or args.diff) and (args.write_baseline or args.prune_baseline):
        raise HarnessdocError("fix first, and write or prune the baseline in a second run")
    if args.unsafe_fixes and not (args.fix or args.diff):
        raise HarnessdocError("--unsafe-fixes needs --fix or --diff")
    options = linting.analysis_options(args)._replace(
        baseline=args.baseline, use_baseline=not args.no_baseline, may_create_baseline=args.write_baseline
    )
    paths = args.paths or ["."]
    if args.diff:
        return _show_fixes(paths, options, args.unsafe_fixes)
    outcome = _apply_fixes(paths, options, args.unsafe_fixes) if args.fix else check(paths, options)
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
    if args.format == "sarif":
        from harnessdoc.fixes import fixes_for

        outcome = outcome._replace(fixes=fixes_for(outcome, outcome.findings))
    print(output.render(args.format, outcome, page), end="", flush=True)
    if args.format != "full":
        for line in summary(outcome, Page(outcome.root)):
            note(line)
    elif not args.fix:
        _suggest_next_step(outcome, is_whole_project=not args.paths)
    linting.report_problems(outcome)
    return outcome.exit_code


def _suggest_next_step(outcome: Outcome, *, is_whole_project: bool) -> None:
    if outcome.errors or outcome.renames:  # These come with their own.
        return
    if fixable := sum(finding.rule in FIXABLE_RULES for finding in outcome.findings):
        note(f"{counted(fixable, 'finding')} may be fixable: `harnessdoc check --diff` shows how.")
    if is_whole_project and not (outcome.findings or outcome.baselined or outcome.suppressed):
        linting.report_blind_spot(outcome)


def _apply_fixes(paths: list[str], options: Options, unsafe: bool) -> Outcome:
    from harnessdoc.fixes.batch import fix_all, save

    batch = fix_all(paths, options, unsafe=unsafe)
    save(batch)
    _describe(batch, "Fixed")
    return batch.outcome


def _show_fixes(paths: list[str], options: Options, unsafe: bool) -> int:
    from harnessdoc.fixes.batch import diff_lines, fix_all

    batch = fix_all(paths, options, unsafe=unsafe)
    for line in diff_lines(batch):
        if sys.stdout.isatty():
            text = printable(line.decode(errors="replace").rstrip("\r\n").expandtabs())
            print(Page.on(sys.stdout, batch.outcome.root).paint(text, _DIFF_STYLES.get(text[:1], "dim")))
        else:
            sys.stdout.buffer.write(line)
    sys.stdout.flush()
    _describe(batch, "Would fix")
    linting.report_problems(batch.outcome)
    return 2 if batch.outcome.errors else 1 if batch.applied else 0


def _describe(batch: "Batch", verb: str) -> None:
    page = Page(batch.outcome.root)
    for finding, fix in batch.applied:
        note(f"{verb} {finding.rule} in {finding.place.function} ({page.path(finding.place.file)}): {fix.title}.")
    if batch.outcome.errors:
        note("Nothing is fixed while a file cannot be analysed.")
    elif not batch.applied:
        note("No safe fix applies." if batch.withheld else "No fix applies.")
    if batch.withheld:
        note(f"--unsafe-fixes would fix {counted(batch.withheld, 'more finding' if batch.applied else 'finding')}.")
    if accepted := sum(finding.rule in FIXABLE_RULES for finding in batch.outcome.baselined):
        note(f"The baseline hides {counted(accepted, 'finding')} that may be fixable: add --no-baseline.")

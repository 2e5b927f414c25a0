"""What the commands that run the linter have in common."""

import argparse
import os
from collections import Counter
from collections.abc import Sequence

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.baseline import Comparison, Key, write_baseline
from harnessdoc.lint.check import Options
from harnessdoc.lint.config import FAIL_LEVELS, check_selectors
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import blind_spot
from harnessdoc.terminal import counted, note


def add_analysis_arguments(parser: argparse.ArgumentParser, default_level: str) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="what to report on (default: the working folder)")
    for flag, verb in (("--select", "report only"), ("--ignore", "leave out")):
        parser.add_argument(
            flag, metavar="CODES", type=_codes, action="extend", help=f"{verb} these rules: HD001,HD004"
        )
    parser.add_argument(
        "--fail-on", choices=FAIL_LEVELS, help=f"the mildest severity that exits with 1 (default: {default_level})"
    )
    add_reading_arguments(parser)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tracked-only", action="store_true", help="leave out files that git does not track")
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")


def add_format_arguments(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    """Every spelling that another command takes. The first format is the default."""
    parser.add_argument(
        "--output-format", "--format", dest="format", choices=formats, default=formats[0], help=f"default: {formats[0]}"
    )
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="the same as --format json")


def analysis_options(args: argparse.Namespace) -> Options:
    for flag, selectors in (("--select", args.select), ("--ignore", args.ignore)):
        if selectors:
            check_selectors(selectors, flag)
    return Options(
        select=tuple(args.select) if args.select else None,
        ignore=tuple(args.ignore or ()),
        fail_on=args.fail_on,
        tracked_only=args.tracked_only,
        use_cache=not args.no_cache,
    )


def report_problems(outcome: Outcome) -> None:
    page = Page(outcome.root)
    for message in outcome.notes:
        note(f"note: {message}")
    for error in outcome.errors:
        note(f"error: {page.path(error.file)}: {error.message}")


def report_blind_spot(outcome: Outcome) -> None:
    if not outcome.errors and (text := blind_spot(outcome)):
        note(f"note: {text}")


def require_complete(outcome: Outcome) -> None:
    """A baseline written from a partial analysis would lose entries, or overwrite a file that is something else."""
    if outcome.errors:
        report_problems(outcome)
        raise HarnessdocError("the baseline was not written")


def save_baseline(comparison: Comparison, accepted: Counter[Key], page: Page) -> str:
    """Write the baseline if it differs, and say what changed."""
    name, size = page.path(comparison.path), counted(accepted.total(), "finding")
    if not os.path.lexists(comparison.path):
        change = f"Wrote {name}, which accepts {size}."
    elif accepted == comparison.accepted:
        return f"{name} is up to date, and accepts {size}."
    else:
        added, removed = (accepted - comparison.accepted).total(), (comparison.accepted - accepted).total()
        change = f"Updated {name}, which accepts {size}: {added:,} added, {removed:,} removed."
    write_baseline(comparison.path, accepted)
    return change


def _codes(text: str) -> list[str]:
    if codes := text.upper().replace(",", " ").split():
        return codes
    raise argparse.ArgumentTypeError("expected rule codes, such as HD001,HD004")

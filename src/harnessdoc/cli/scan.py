"""`harnessdoc scan`"""

import argparse
import sys
from collections.abc import Sequence

from harnessdoc.cli import linting
from harnessdoc.lint.check import Options, check
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output import concise, json
from harnessdoc.lint.output.inventory import site_table
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import summary
from harnessdoc.lint.root import absolute, find_root


def configure(parser: argparse.ArgumentParser) -> None:
    linting.add_analysis_arguments(parser, default_level="none")
    parser.add_argument("--logs", action="append", metavar="PATH", help="usage logs that show the model at each site")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(fail_on="none")


def run(args: argparse.Namespace) -> int:
    paths, options = args.paths or ["."], linting.analysis_options(args)._replace(use_baseline=False)
    outcome = _check_with_logs(paths, options, args.logs) if args.logs else check(paths, options)
    if args.json:
        text = json.dump(json.inventory(outcome))
    else:
        page = Page.on(sys.stdout, outcome.root)
        sections = [site_table(outcome, page), concise.render(outcome, page), *summary(outcome, page)]
        text = "\n".join(filter(None, sections)) + "\n"
    print(text, end="", flush=True)
    if not args.json:
        linting.report_blind_spot(outcome)
    linting.report_problems(outcome)
    return outcome.exit_code


def _check_with_logs(paths: Sequence[str], options: Options, logs: Sequence[str]) -> Outcome:
    # A plain scan does not pay for these imports.
    from harnessdoc.cli.spend_text import note_skipped
    from harnessdoc.proof.measure import measure
    from harnessdoc.proof.savings import scan_with_logs

    measurement = measure(logs, root=find_root(absolute(paths[0])))
    note_skipped(measurement.skipped_lines, measurement.skipped)
    return scan_with_logs(paths, options, measurement)

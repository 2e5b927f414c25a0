"""`harnessdoc scan`"""

import argparse
import sys

from harnessdoc.cli import linting
from harnessdoc.lint.check import check
from harnessdoc.lint.output import concise, json
from harnessdoc.lint.output.inventory import site_table
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import summary


def configure(parser: argparse.ArgumentParser) -> None:
    linting.add_analysis_arguments(parser, default_level="none")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(fail_on="none")


def run(args: argparse.Namespace) -> int:
    outcome = check(args.paths or ["."], linting.analysis_options(args)._replace(use_baseline=False))
    if args.json:
        text = json.dump(json.inventory(outcome))
    else:
        page = Page.on(sys.stdout, outcome.root)
        sections = [site_table(outcome, page), concise.render(outcome, page), *summary(outcome, page)]
        text = "\n".join(filter(None, sections)) + "\n"
    print(text, end="", flush=True)
    linting.report_problems(outcome)
    return outcome.exit_code

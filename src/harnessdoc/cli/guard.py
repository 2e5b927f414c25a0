"""`harnessdoc guard`"""

import argparse
import os
from pathlib import Path

from harnessdoc.cli.linting import report_problems
from harnessdoc.lint.check import Options, check
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.proof.guard import FOLDER, scaffold
from harnessdoc.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["scaffold"], help=f"write a pytest eval and its cases file in {FOLDER}/")
    parser.add_argument("function", metavar="FUNCTION", help="func, pkg.mod:func, pkg/mod.py:Class.func or FILE:LINE")
    parser.add_argument("--name", help="what to call the two files (default: after the function)")


def run(args: argparse.Namespace) -> int:
    label, (file, _, rest) = args.function, args.function.rpartition(":")
    start = Path.cwd()
    if os.path.isfile(file):
        start = absolute(file)
        label = f"{start}:{rest}"
    scan = check([find_root(start)], Options(use_baseline=False))
    report_problems(scan)
    guard = scaffold(scan, label, args.name)
    test, cases = (printable(os.path.relpath(path)) for path in (guard.test, guard.cases))
    print(f"Wrote {test}. Add cases to {cases}, one a line:\n\n    {guard.example}\n")
    print(f"Then run `pytest {test}`, which calls the model once for each.")
    return 0

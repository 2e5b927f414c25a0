"""`harnessdoc goals`"""

import argparse
import os

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.proof.goals import FILE_NAME, Goals, write_goals
from harnessdoc.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["init"], help=f"write {FILE_NAME} in the project root, for you to fill in")
    parser.add_argument("path", nargs="?", default=".", metavar="DIR", help="the project (default: the working folder)")


def run(args: argparse.Namespace) -> int:
    if not os.path.isdir(args.path):
        raise HarnessdocError(f"{args.path} is not a folder")
    root = find_root(absolute(args.path))
    shown = os.path.relpath(root / FILE_NAME)
    if os.path.lexists(root / FILE_NAME):
        raise HarnessdocError(f"{shown} already exists; edit it, or delete it to start again")
    write_goals(root, Goals(app=root.name))
    print(printable(f"Wrote {shown}. Fill it in, then run `harnessdoc report`."))
    return 0

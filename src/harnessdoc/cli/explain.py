"""`harnessdoc explain`"""

import argparse
import re

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint import engine
from harnessdoc.lint.config import load_config, unknown_rule
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.rules import RULES
from harnessdoc.terminal import note

# The column and colon are accepted so that a position can be pasted from a finding.
_POSITION = re.compile(r"(.+?):([0-9]{1,9})(?::[0-9]+)?:?")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject", nargs="?", metavar="RULE|FILE:LINE", help="HD001, volatile-prefix or app.py:42 (default: list rules)"
    )


def run(args: argparse.Namespace) -> int:
    if args.subject and (position := _POSITION.fullmatch(args.subject)):
        return _draw_request(position[1], int(position[2]))
    print(_rule(args.subject) if args.subject else _rule_list())
    return 0


def _rule_list() -> str:
    width = max(len(rule.name) for rule in RULES.values())
    return "\n".join(f"{rule.code}  {rule.name:{width}}  {rule.severity}" for rule in RULES.values())


def _rule(subject: str) -> str:
    for rule in RULES.values():
        if subject.lower() in (rule.code.lower(), rule.name):
            return rule.page
    if absolute(subject).is_file():
        raise HarnessdocError(f"name a line too, as in {subject}:42; `harnessdoc scan` lists the call sites")
    raise HarnessdocError(unknown_rule(subject))


def _draw_request(file: str, line: int) -> int:
    path = absolute(file)
    if not path.is_file():
        raise HarnessdocError(f"{file}: no such file")
    root = find_root(path)
    drawing, errors = engine.explain_call(root, load_config(root).settings, path.relative_to(root).as_posix(), line)
    print(drawing)
    for error in errors:
        note(f"error: {error.file}: {error.message}")
    return 2 if errors else 0

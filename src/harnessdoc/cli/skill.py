"""`harnessdoc skill`"""

import argparse
import os
from pathlib import Path

from harnessdoc.atomic import write_atomically
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.terminal import printable

SKILL = Path(__file__).with_name("SKILL.md")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["install"], help="write .claude/skills/harnessdoc/SKILL.md")
    parser.add_argument("path", nargs="?", default=".", metavar="DIR", help="the project (default: the working folder)")
    parser.add_argument("--user", action="store_true", help="write it in your home folder, for all your projects")
    parser.add_argument("--force", action="store_true", help="replace a skill that differs")


def run(args: argparse.Namespace) -> int:
    if not os.path.isdir(args.path):
        raise HarnessdocError(f"{args.path} is not a folder")
    base = Path.home() if args.user else find_root(absolute(args.path))
    target, text = base / ".claude" / "skills" / "harnessdoc" / SKILL.name, SKILL.read_bytes()
    shown = str(target) if args.user else os.path.relpath(target)
    if target.exists() and target.read_bytes().splitlines() == text.splitlines():
        print(printable(f"{shown} is up to date."))
        return 0
    if os.path.lexists(target) and not args.force:
        raise HarnessdocError(f"{shown} exists and differs; pass --force to replace it")
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, text)
    print(printable(f"Wrote {shown}."), "Give Claude Code the tools that it uses:\n")
    print(f"    claude mcp add {'--scope user ' * args.user}harnessdoc -- harnessdoc mcp")
    return 0

"""`harnessdoc init`"""

import argparse
import json
import os
from importlib import metadata
from pathlib import Path

from harnessdoc.cli import linting
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.check import Options, check
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.terminal import counted, note

_FROM_GIT = """\
repos:
  - repo: {url}
    rev: {commit}
    hooks:
      - id: harnessdoc"""
_INSTALLED = """\
repos:
  - repo: local
    hooks:
      - id: harnessdoc
        name: harnessdoc
        entry: harnessdoc check --tracked-only
        language: system
        pass_filenames: false
        always_run: true"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="a folder of the project (default: .)")


def run(args: argparse.Namespace) -> int:
    if not os.path.isdir(args.path):
        raise HarnessdocError(f"{args.path}: no such folder")
    root = find_root(absolute(args.path))
    outcome = check([root], Options(may_create_baseline=True))
    linting.require_complete(outcome)
    page = Page(root)
    note(f"Found {counted(len(outcome.call_sites), 'call site')}.")
    for comparison in outcome.comparisons:
        if comparison.path.exists():
            note(f"Kept {page.path(comparison.path)}; `harnessdoc check --write-baseline` updates it.")
        else:
            note(linting.save_baseline(comparison, comparison.rewritten(), page))
    note("Only new findings will fail. `harnessdoc check --no-baseline` shows the accepted ones.")
    note("Commit the baseline, add this to .pre-commit-config.yaml, and run `pre-commit install`:")
    note("")
    print(_hook() + _hook_arguments(root))
    return 0


def _hook() -> str:
    """Point at the repository that this copy came from. Without one, run the copy itself."""
    origin = json.loads(metadata.distribution("flake8-harnessdoc").read_text("direct_url.json") or "{}")
    if origin.get("vcs_info", {}).get("vcs") == "git":
        return _FROM_GIT.format(url=json.dumps(origin["url"]), commit=json.dumps(origin["vcs_info"]["commit_id"]))
    return _INSTALLED


def _hook_arguments(root: Path) -> str:
    """Hooks run at the top of the repository, which may be above the project."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    return "" if top == root else f"\n        args: [{json.dumps(root.relative_to(top).as_posix())}]"

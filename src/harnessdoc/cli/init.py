"""`harnessdoc init`"""

import argparse
import json
import os
import re
import shutil
import textwrap
from importlib import metadata
from pathlib import Path

from harnessdoc.cli import linting
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.check import Options, check
from harnessdoc.lint.config import repository_root
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.terminal import counted, note

_HOOKS_FILE = ".pre-commit-config.yaml"
_FROM_GIT = """\
- repo: {url}
  rev: {commit}
  hooks:
    - id: harnessdoc"""
_INSTALLED = """\
- repo: local
  hooks:
    - id: harnessdoc
      name: harnessdoc
      entry: harnessdoc check --tracked-only
      language: system
      pass_filenames: false
      always_run: true"""
_FIRST_REPOSITORY = re.compile(r"^repos:.*\n(?:[ \t]*(?:#.*)?\n)*( *)-", re.MULTILINE)
_OUR_HOOK = re.compile(r"""^[ -]*id: *["']?harnessdoc\b""", re.MULTILINE)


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
    linting.report_blind_spot(outcome)
    _offer_hook(root, page)
    return 0


def _offer_hook(root: Path, page: Page) -> None:
    top = repository_root(root)  # Hooks run there, which may be above the project.
    path = top / _HOOKS_FILE
    name, present = page.path(path), path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    if _OUR_HOOK.search(present):
        note(f"{name} has the hook already. Commit the baseline, and run `pre-commit install` if you have not.")
        return
    entry = _hook()
    if entry == _INSTALLED:
        note("The hook runs the `harnessdoc` on your PATH. Install from a git URL for one that pre-commit installs.")
    if top != root:
        entry += f"\n      args: [{json.dumps(root.relative_to(top).as_posix())}]"
    if not shutil.which("pre-commit"):
        note("The hook needs pre-commit: `pip install pre-commit`.")
    # A second `repos` key would silently replace the first, and switch off the project's other hooks.
    listed = _FIRST_REPOSITORY.search(present)
    where = f"under `repos` in {name}" if listed else f"to {name}"
    note(f"Commit the baseline, add this {where}, and run `pre-commit install`:")
    note("")
    print(textwrap.indent(entry, listed[1]) if listed else "repos:\n" + textwrap.indent(entry, "  "))


def _hook() -> str:
    """Point at the repository that this copy came from. Without one, run the copy itself."""
    origin = json.loads(metadata.distribution("flake8-harnessdoc").read_text("direct_url.json") or "{}")
    if origin.get("vcs_info", {}).get("vcs") == "git":
        return _FROM_GIT.format(url=json.dumps(origin["url"]), commit=json.dumps(origin["vcs_info"]["commit_id"]))
    return _INSTALLED

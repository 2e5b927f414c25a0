"""`harnessdoc mcp`"""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.root import find_root


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="DIR", help="the project (default: the working folder)")


def run(args: argparse.Namespace) -> int:
    if not os.path.isdir(args.path):
        raise HarnessdocError(f"{args.path} is not a folder")
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise HarnessdocError("the MCP server needs version 2 of the `mcp` package; install harnessdoc's `mcp` extra")
    from harnessdoc.mcp_server.server import serve

    os.chdir(args.path)  # Otherwise a project with nothing to mark its root would widen to the working folder.
    root = find_root(Path.cwd())
    if Path.home().resolve().is_relative_to(root):
        raise HarnessdocError(f"{root} is too wide for a project; name the project's folder: harnessdoc mcp DIR")
    os.chdir(root)
    serve(root)
    return 0

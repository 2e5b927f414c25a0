"""`harnessdoc lsp`"""

import argparse
from importlib.util import find_spec

from harnessdoc.errors import HarnessdocError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; accepted because editors pass it")


def run(args: argparse.Namespace) -> int:
    if find_spec("pygls") is None:
        raise HarnessdocError("the editor server needs pygls; install harnessdoc with its `lsp` extra")
    from harnessdoc.lsp.server import serve

    return serve()

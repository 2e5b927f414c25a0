"""The `harnessdoc` command. Each subcommand is a module with `configure(parser)` and `run(args) -> int`."""

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from harnessdoc import __version__
from harnessdoc.errors import HarnessdocError
from harnessdoc.terminal import note

COMMANDS = {
    "check": "report wasted spend that is not in the baseline",
    "scan": "list every call site and finding",
    "explain": "describe a rule, or draw the request sent at FILE:LINE",
    "init": "write the first baseline and print the hook snippet",
    "baseline": "move the baseline's entries after a rename",
    "diff": "show what changed in model spend since a git revision",
    "lsp": "serve findings, costs and fixes to an editor",
    "cost": "price one request",
    "models": "list models and their prices",
    "measure": "price usage logs",
    "sessions": "price Claude Code and Codex sessions",
    "compare": "judge whether a change made each successful task cheaper",
    "guard": "write a pytest eval for a function that calls a model",
    "experiment": "try variants of your code on its cases, under a budget",
    "goals": "write the goals file",
    "report": "rank the findings by dollars per month",
    "scorecard": "score a harness from its trace",
    "mcp": "serve these commands to a coding agent, over stdio",
    "skill": "write the skill that tells Claude Code how to use them",
}
_ANALYSING = {"check", "scan", "explain", "init", "diff", "baseline"}
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (HarnessdocError, OSError) as error:
        note(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        # A bug must not exit with 1, which means "findings".
        sys.excepthook(*sys.exc_info())
        note(f"error: this is a bug in harnessdoc {__version__} on Python {sys.version.split()[0]}")
        return 2
    return status


def script() -> int:
    """`main`, for a process that ends with it."""
    if _ANALYSING.isdisjoint(sys.argv[1:2]):
        status = main()
        gc.freeze()  # Or Python would go over every object once more on its way out.
        return status
    from harnessdoc.process import brief

    with brief():
        return main()


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="harnessdoc",
        description="Catch wasted LLM spend before it is committed.",
        epilog="Start with `harnessdoc check` in your project.",
    )
    parser.add_argument("--version", action="version", version=f"harnessdoc {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if argv[:1] == [name]:  # Only the chosen command's imports are paid for.
            module = importlib.import_module(f"harnessdoc.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    if not argv:
        parser.exit(2, parser.format_help())
    if argv[0] not in COMMANDS and (meant := _meant(argv[0])):
        parser.error(f"{argv[0]!r} is not a command; did you mean {meant!r}?")
    args, unknown = parser.parse_known_args(argv)
    if unknown:  # argparse would show the usage of the whole program, without this command's options.
        commands.choices.get(argv[0], parser).error(f"unrecognized arguments: {' '.join(unknown)}")
    return args


def _meant(word: str) -> str | None:
    if word.startswith("-"):
        return None
    import difflib

    guesses = [f"check {word}"] if os.path.exists(word) else difflib.get_close_matches(word, COMMANDS, 1)
    return next(iter(guesses), None)


def measure_main() -> int:
    return main(["measure", *sys.argv[1:]])


def compare_main() -> int:
    return main(["compare", *sys.argv[1:]])


def report_main() -> int:
    return main(["report", *sys.argv[1:]])

"""`harnessdoc models`"""

import argparse
from typing import Any

from harnessdoc.cli.spend_text import day, print_result, project_root, table, today
from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing.listed import listed_models
from harnessdoc.pricing.prices import Prices

_COLUMNS = {"input": "Input", "cache_read": "Cache read", "cache_write": "Cache write", "output": "Output"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "search",
        nargs="?",
        default="",
        metavar="TEXT",
        help="a model id, or part of an id or a provider's name (default: each maker's own models, and the project's)",
    )
    parser.add_argument("--all", action="store_true", help="include clouds and resellers")
    parser.add_argument("--on", type=day, metavar="DATE", help="the UTC day (default: today)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    prices, on = Prices(project_root()), args.on or today()
    models = listed_models(prices, on, args.search, resellers=args.all)
    if not models:
        raise HarnessdocError(f"no priced model matches {args.search!r}")
    if args.json:
        listed: list[dict[str, Any]] = [
            {"model": model, **price._asdict(), "long_context_above": above} for model, price, above in models
        ]
        print_result({"version": 1, "on": on.isoformat(), "models": listed}, prices)
        return 0
    rows = [
        (
            model,
            *("-" if rate is None else f"{rate:g}" for rate in map(price._asdict().get, [*_COLUMNS, "batch_input"])),
            f"{above:,}" if above else "-",
        )
        for model, price, above in models
    ]
    header = ("Model", *_COLUMNS.values(), "Batch input", "Dearer above")
    print_result([f"Dollars per million tokens on {on}", table([header, *rows])], prices)
    return 0

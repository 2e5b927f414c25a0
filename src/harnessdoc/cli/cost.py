"""`harnessdoc cost`"""

import argparse

from harnessdoc.cli.spend_text import KINDS, count, day, print_result, project_root, table, today
from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing.overrides import FILE_NAME
from harnessdoc.pricing.prices import STANDARD, Prices
from harnessdoc.pricing.tokens import Tokens, Unpriced
from harnessdoc.proof.spend import dollars
from harnessdoc.terminal import printable

_RATE_OF_TTL = {"5m": None, "30m": None, "1h": "cache_write_1h", "12h": "cache_write_12h"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an id as code or logs spell it")
    for flag, kind in zip(("--in", "--cache-read", "--cache-write", "--out"), KINDS, strict=True):
        parser.add_argument(flag, dest=kind, type=count, default=0, metavar="N", help=f"{KINDS[kind]} tokens")
    parser.add_argument("--ttl", choices=list(_RATE_OF_TTL), default="5m", help="how long the cache write lives")
    tiers = parser.add_mutually_exclusive_group()
    tiers.add_argument("--tier", default=STANDARD, help="flex, priority, fast, ultrafast or us, or one of them +us")
    tiers.add_argument("--batch", dest="tier", action="store_const", const="batch", help="use the batch API's prices")
    parser.add_argument("--on", type=day, metavar="DATE", help="the UTC day (default: today)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    prices, on = Prices(project_root()), args.on or today()
    tokens = Tokens(*(getattr(args, kind) for kind in KINDS))
    ttl_rate = _RATE_OF_TTL[args.ttl]
    parts = ((ttl_rate, tokens.cache_write),) if ttl_rate and tokens.cache_write else ()
    try:
        cost = prices.price(args.model, tokens, on, tier=args.tier, parts=parts)
    except Unpriced as error:
        raise HarnessdocError(
            f"{args.model} is unpriced on {on}: {error}; see `harnessdoc models`, or add a price to {FILE_NAME}"
        ) from None
    if args.json:
        document = {
            "version": 1,
            "cost_usd": dollars(cost.total),
            "model": args.model,
            "listed_as": prices.listed_as(args.model),
            "on": on.isoformat(),
            "tier": args.tier,
            "tokens": tokens._asdict(),
            "cost_by_kind": {kind: dollars(amount) for kind, amount in cost._asdict().items()},
        }
        print_result(document, prices)
        return 0
    if not any(tokens):
        raise HarnessdocError("give a token count, such as --in 1000 --out 200; `harnessdoc models` lists the rates")
    rows = [
        (name, f"{used:,}", f"${round(amount / used * 1e6, 8):g}", f"${amount:,.6f}")
        for name, used, amount in zip(KINDS.values(), tokens, cost, strict=False)
        if used
    ]
    fees = [("request fee", "", "", f"${cost.fees:,.6f}")] if cost.fees else []
    total = ("total", f"{sum(tokens):,}", "", f"${cost.total:,.6f}")
    heading = printable(f"{args.model} ({prices.listed_as(args.model)}), {args.tier} tier, on {on}")
    print_result([heading, table([("Kind", "Tokens", "Per million", "Cost"), *rows, *fees, total])], prices)
    return 0

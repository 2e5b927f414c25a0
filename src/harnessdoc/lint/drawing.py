"""Draws a request as the provider sees it, with where the cache breaks and what its input costs."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from harnessdoc.callsite import CallSite, Kind, Request, Segment, static_tokens
from harnessdoc.rules.rule import Context, cacheable_minimum
from harnessdoc.terminal import counted, printable

MAX_DRAWN = 5
_BREAKERS = (Kind.VOLATILE, Kind.PER_REQUEST, Kind.UNORDERED)


class InputCost(NamedTuple):
    """Dollars per call for the fixed text, on a warm cache. Run-time values cost more, by an unknown amount."""

    now: float
    once_fixed: float


def cached_tokens(request: Request) -> int | None:
    """How many fixed tokens a warm cache serves. None where the code does not show it."""
    prefix = request.static_prefix
    is_cut_short = len(prefix) < len(request.segments) and request.segments[len(prefix)].kind not in _BREAKERS
    if request.claude:
        markers = [index for index, segment in enumerate(prefix) if segment.kind is Kind.MARKER]
        if not markers and (request.may_hide_marker or (request.marked and is_cut_short)):
            return None
        prefix = prefix[: markers[-1] if markers else 0]
    elif request.vendor is None:
        return None
    return static_tokens(prefix) if static_tokens(prefix) >= cacheable_minimum(request) else 0


def input_cost(request: Request, context: Context) -> InputCost | None:
    price, cached, fixed = context.price(request.model), cached_tokens(request), static_tokens(request.segments)
    if price is None or cached is None:
        return None
    read_price = price.input if price.cache_read is None else price.cache_read

    def dollars(from_cache: int) -> float:
        return (from_cache * read_price + (fixed - from_cache) * price.input) / 1e6

    return InputCost(dollars(cached), dollars(fixed if fixed >= cacheable_minimum(request) else cached))


def draw(sites: Sequence[CallSite], file: str, line: int, context: Context) -> str | None:
    """The requests of the site at this line, or those that pass through it on their way to one."""
    drawn: dict[object, str] = {}
    for site in sites:
        for request in site.requests:
            is_here = any(place.file == file and place.line <= line <= place.end_line for place in request.route)
            if is_here and (request.segments or request is site.requests[0]):
                key = (site.place, request.model, request.segments)
                drawn.setdefault(key, "\n".join(map(printable, _lines(site, request, context))))
    pages = list(drawn.values())
    if len(pages) > MAX_DRAWN:
        pages[MAX_DRAWN:] = [f"{counted(len(pages) - MAX_DRAWN, 'more request')}; name a caller's line to see its own."]
    return "\n\n".join(pages) or None


def _lines(site: CallSite, request: Request, context: Context) -> Iterator[str]:
    cap = f", output cap {request.output_cap:,}" if request.output_cap else ""
    yield f"{site.place} in {site.place.function}: {site.provider}, {request.model or 'unknown model'}{cap}"
    yield from (f"  called from {place} in {place.function}" for place in request.route[1:])
    yield ""
    prefix = request.static_prefix
    rows = [("part", "kind", "tokens", "origin"), *_rows(prefix)]
    break_row = len(rows)
    rows += _rows(request.segments[len(prefix) :])
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for index, (part, kind, tokens, origin) in enumerate(rows):
        if index == break_row:
            breaks = "breaks" if request.segments[len(prefix)].kind in _BREAKERS else "may break"
            yield f"  --- the cache {breaks} here, after about {static_tokens(prefix):,} tokens ---"
        yield f"  {part:{widths[0]}}  {kind:{widths[1]}}  {tokens:>{widths[2]}}  {origin}"
    yield ""
    yield from _costs(request, context)


def _rows(segments: Sequence[Segment]) -> Iterator[tuple[str, str, str, str]]:
    def stretch(segment: Segment) -> object:
        return (segment.turn, segment.origin[:2], segment.repeated) if segment.kind is Kind.STATIC else id(segment)

    for _, group in groupby(segments, stretch):
        first, *rest = group
        tokens = static_tokens(segment._replace(repeated=False) for segment in (first, *rest))
        if first.kind is Kind.STATIC and not tokens:
            continue
        size = f"{tokens:,}" if first.kind is Kind.STATIC else "" if first.kind is Kind.MARKER else "?"
        label = "" if first.kind in (Kind.STATIC, Kind.MARKER) else f"  {first.text}"
        part = "messages" if first.kind is Kind.HISTORY else first.role
        yield part, f"{first.kind}{', repeated' if first.repeated else ''}", size, f"{first.origin}{label}"


def _costs(request: Request, context: Context) -> Iterator[str]:
    fixed, cached, cost = static_tokens(request.segments), cached_tokens(request), input_cost(request, context)
    served = "whether they are cached is unknown" if cached is None else f"a warm cache serves {cached:,}"
    least = cacheable_minimum(request)
    yield f"  About {fixed:,} tokens are fixed, and {served}. The least that can be cached is {least:,}."
    if cost is None:
        yield "  Their cost is unknown" + ("." if cached is None else ": the model is unknown or has no price.")
    elif cost.once_fixed < cost.now:
        yield f"  They cost ${cost.now:.6f} per call now, and ${cost.once_fixed:.6f} once they are first and cached."
    elif any(segment.kind in (Kind.UNKNOWN, Kind.HISTORY) for segment in request.segments):
        yield f"  They cost ${cost.now:.6f} per call. Caching may save more on the parts of unknown size."
    else:
        yield f"  They cost ${cost.now:.6f} per call, and caching has no more to save."

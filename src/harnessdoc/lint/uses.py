"""What a call site sends on each route of callers, and what that costs. For hovers, `diff` and plans."""

from collections import defaultdict

from harnessdoc.callsite import CallSite, Kind, Request, static_tokens
from harnessdoc.lint.drawing import cached_tokens, input_cost
from harnessdoc.results import Sent, Use
from harnessdoc.rules.rule import Context, cacheable_minimum


def uses_of(site: CallSite, context: Context) -> tuple[Use, ...]:
    """One for each route and model. Of the branches that share both, the one with the most text stands for all."""
    branches = defaultdict(list)
    for request in site.requests:
        branches[request.route, request.model].append(request)
    return tuple(
        Use(route, max((_sent(request, context) for request in requests), key=_fullest), _highest_cap(requests))
        for (route, _), requests in branches.items()
    )


def _highest_cap(requests: list[Request]) -> int | None:
    caps = [request.output_cap or 0 for request in requests]
    return max(caps) if all(caps) else None


def _fullest(sent: Sent) -> tuple[int, bool, int]:
    return sent.prompt_tokens, bool(sent.is_cached), sent.prefix_tokens


def _sent(request: Request, context: Context) -> Sent:
    if _breaks_early(request):
        request = request._replace(may_hide_marker=False)
    cached, cost, price = cached_tokens(request), input_cost(request, context), context.price(request.model)
    return Sent(
        request.model,
        static_tokens(request.segments),
        static_tokens(request.static_prefix),
        unknown_parts=sum(segment.kind is Kind.UNKNOWN for segment in request.segments) if request.segments else 1,
        is_cached=None if cached is None else cached > 0,
        caching=_caching(request, cached),
        cost=0.0 if request.local else cost.now if cost else None,
        input_price=0.0 if request.local else price.input if price else None,
    )


def _breaks_early(request: Request) -> bool:
    """Then no marker can help, wherever one may be hidden."""
    prefix = request.static_prefix
    stop = next(iter(request.segments[len(prefix) :]), None)
    breaks = stop is not None and stop.kind in (Kind.VOLATILE, Kind.PER_REQUEST, Kind.UNORDERED)
    return breaks and static_tokens(prefix) < cacheable_minimum(request)


def _caching(request: Request, cached: int | None) -> str:
    if cached is None:
        return "the code does not show it"
    if cached:
        return f"a warm cache serves about {cached:,} tokens"
    if request.claude and not request.marked:
        return "no cache marker"
    prefix, minimum = request.static_prefix, cacheable_minimum(request)
    if len(prefix) < len(request.segments) and static_tokens(request.segments) >= minimum:
        stop = request.segments[len(prefix)]
        return f"the fixed prefix ends at {stop.origin} ({stop.kind})"
    return f"too little fixed text; the minimum is {minimum:,} tokens"

"""Prices one response, for a program that has it in hand."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Cost, Tokens, Unpriced, cost_at, summed
from harnessdoc.usage.agent_results import count_turns
from harnessdoc.usage.lines import Collector
from harnessdoc.usage.records import Request, Unreadable
from harnessdoc.usage.shapes import Line, convert
from harnessdoc.usage.streams import join_streams


class PricedResponse(NamedTuple):
    model: str
    tokens: Tokens
    cost: Cost | None  # None if any part of the response is unpriced.
    unpriced_reason: str | None


def price_response(
    response: Mapping[str, Any] | list[Any], prices: Prices, when: datetime, *, model: str | None = None
) -> PricedResponse:
    """`response` is a body in any format that `measure` reads, or the list of a stream's events.

    `model` is for bodies that name none. Raises Unreadable if there is no usage to count.
    """
    found = Collector()
    found.add(convert({"model": model, "response": response}, Line), 1)
    streamed = [each for each in join_streams("", found.stream_events) if isinstance(each, Request)]
    requests = [*found.requests, *streamed, *count_turns(found.agent_events)]
    if not requests:
        raise Unreadable("the response has no usage")
    # A stream's chunks share an id and carry running totals.
    by_size = sorted(requests, key=lambda request: (request.output, request.tokens.input))
    charges = list({request.id or number: request for number, request in enumerate(by_size)}.values())
    tokens = summed(Tokens, (charge.tokens for charge in charges))
    try:
        cost = summed(Cost, (_cost(charge, prices, when.astimezone(UTC)) for charge in charges))
    except Unpriced as error:
        return PricedResponse(requests[0].model, tokens, None, str(error))
    return PricedResponse(requests[0].model, tokens, cost, None)


def _cost(request: Request, prices: Prices, when: datetime) -> Cost:
    rates = prices.rates(
        request.model,
        when.date(),
        tier=request.tier,
        input_tokens=request.tokens.input if request.context < 0 else request.context,
        time=f"{when:%H:%M}" if prices.varies_by_hour(request.model) else "",
    )
    return cost_at(rates, request.tokens, request.parts, request.requests)

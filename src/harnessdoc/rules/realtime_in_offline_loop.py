"""## What it does
Finds offline code (a job, backfill, ETL step, scheduled task, data set or eval script) that sends one independent
real-time request for each item of a collection.

## Why it matters
Anthropic, OpenAI and Google charge less for the same requests sent as a batch.

It stays silent if the code serves a request or a person waits, the call streams, rounds depend on each other, each
item is a conversation or a chain of requests, the loop is over a few literals, or the endpoint is local.

## Example
```python
for ticket in load_tickets():
    save(ticket, summarise(ticket))
```

Use instead:
```python
batch = client.messages.batches.create(requests=[request_for(ticket) for ticket in load_tickets()])
```
"""

from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Loop, Request
from harnessdoc.rules.rule import Context, Problem, Rule, the_call

_BATCH_APIS = {"anthropic": "`messages.batches.create`", "openai": "`batches.create`", "google": "`batches.create`"}


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    if (
        request.streams
        or request.batched
        or request.has_effects
        or site.provider == "dspy"
        or request.vendor not in _BATCH_APIS
    ):
        return
    chosen = None
    for loop in request.loops:
        if loop.grows_history or loop.only_model_ends_it:
            break  # Each item is a conversation, which a batch cannot hold.
        if loop.one_request_per_item and loop.offline_because:
            chosen = loop
    if chosen is None or _also_runs_online(chosen, site):
        return
    price = context.price(request.model)
    saving = (
        f"{1 - price.batch_input / price.input:.0%} less on {request.model}" if price and price.batch_input else "less"
    )
    yield Problem(
        chosen.place,
        f"This {chosen.form} sends one real-time request per item to the call at {site.place}, in offline code "
        f"({chosen.offline_because}); a batch costs {saving}",
        f"Send the requests together with {_BATCH_APIS[request.vendor]}",
        [the_call(request)],
    )


def _also_runs_online(loop: Loop, site: CallSite) -> bool:
    """An eval that calls the application's own loop does not make that loop offline."""
    loops = (other for request in site.requests if request.segments for other in request.loops)
    return any(
        other.place == loop.place and other.one_request_per_item and not other.offline_because for other in loops
    )


RULE = Rule("HD009", "realtime-in-offline-loop", "medium", __doc__, check)

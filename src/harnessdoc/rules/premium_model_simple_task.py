"""## What it does
Finds a premium model that is told to classify, route, extract a few fields, or write a title or a short summary.
Premium means $4 or more per million input tokens, unless `premium-input-price` says otherwise.

## Why it matters
Small models usually do these tasks as well, at a fraction of the price. Check that with an eval before you switch.

It stays silent if the model is unknown, the prompt asks for reasoning, code or long text, the call has tools, or the
call is a judge in an eval. It also stays silent if the same function tries a cheaper model of that family first.

## Example
```python
ask("claude-opus-5-5", "Classify this ticket as billing, bug or other.", ticket)
```

Use instead:
```python
ask("claude-haiku-4-5", "Classify this ticket as billing, bug or other.", ticket)
```
"""

from collections.abc import Iterator
from itertools import takewhile

from harnessdoc.callsite import CallSite, Request
from harnessdoc.results import Related
from harnessdoc.rules.rule import Context, Problem, Rule, pairing, sent_from, task_of

_SMALL_MODELS = {"claude": "claude-haiku-4-5", "gpt": "gpt-5-mini", "gemini": "gemini-2.5-flash"}


def _simple_task(request: Request) -> str | None:
    task = task_of(request) if request.model and not request.has_tools and not request.thinks else None
    return task.simple_task if task else None


def _small_model(model: str | None) -> str | None:
    return next((small for family, small in _SMALL_MODELS.items() if family in str(model)), None)


def _task_in_function(request: Request) -> object:
    return [segment.text for segment in request.segments], [(place.file, place.function) for place in request.route]


def _is_escalation(site: CallSite, request: Request, context: Context) -> bool:
    task, family = _task_in_function(request), _small_model(request.model)
    earlier = takewhile(lambda other: other is not request, site.requests)
    tried = (other.model for other in earlier if _task_in_function(other) == task)
    prices = (context.price(model) for model in tried if _small_model(model) == family)
    return any(price and price.input < context.settings.premium_input_price for price in prices)


def check(site: CallSite, request: Request, context: Context) -> Iterator[Problem]:
    task = _simple_task(request) if site.role != "eval" else None
    price = context.price(request.model) if task else None
    if price is None or price.input < context.settings.premium_input_price or _is_escalation(site, request, context):
        return
    small = _small_model(request.model)
    cheaper = context.price(small)
    ratio = f", {price.input / cheaper.input:.3g} times {small}" if cheaper and 0 < cheaper.input < price.input else ""
    place = pairing(request, lambda inner: _simple_task(inner) is not None)
    chosen = [Related(request.model_origin, "the model is chosen here")] if request.model_origin else []
    yield Problem(
        place,
        f"{request.model} (${price.input:g} per million input tokens{ratio}) is only asked to {task}"
        + (
            f"; it is chosen at {request.model_origin}"
            if request.model_origin and request.model_origin[:2] != place[:2]
            else ""
        ),
        "Try a smaller model, and keep it if your eval agrees",
        [*chosen, *sent_from(place, request)],
    )


RULE = Rule("HD006", "premium-model-simple-task", "medium", __doc__, check)

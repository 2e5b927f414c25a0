"""Turns changes per call into changes per month, at the traffic that logs of the old version show."""

from collections import defaultdict

from harnessdoc.pricing import ids
from harnessdoc.proof.diff.changes import Change, Difference
from harnessdoc.proof.diff.survey import Survey
from harnessdoc.proof.measure import Measurement
from harnessdoc.proof.sites import SiteIndex
from harnessdoc.proof.spend import Spend, total


def with_months(difference: Difference, old: Survey, logs: Measurement) -> Difference:
    """Logged requests count for a change only if every call that they could have come from changed in that way."""
    to_month = logs.per_30_days(1.0)
    if to_month is None:
        return difference
    index = SiteIndex(old.outcome)
    change_of = {
        (route, change.before.model): change
        for change in difference.changes
        if change.before
        for route in change.old_routes
    }
    logged: dict[Change, list[Spend]] = defaultdict(list)
    for (label, model), spend in logs.by_site_and_model.items():
        calls = index.calls(label)
        reached = {
            change_of.get((use.route, use.sent.model))
            for site in old.outcome.call_sites
            for use in site.uses
            if not calls.isdisjoint(use.route) and _is_same_model(use.sent.model, model)
        }
        if len(reached) == 1 and (change := reached.pop()):
            logged[change].append(spend)
    changes = []
    for change in difference.changes:
        amount = _in_window(change, total(logged[change])) if change in logged else None
        changes.append(change._replace(usd_per_month=None if amount is None else amount * to_month))
    return difference._replace(changes=changes, logged_usd_per_month=_input_spend(logs.total) * to_month)


def _in_window(change: Change, spend: Spend) -> float | None:
    before, after = change.before, change.after
    if spend.unpriced_requests or before is None:
        return None
    if after is None:
        return -_input_spend(spend)
    if change.price_ratio is None:
        return None
    if before.cost is None or change.usd_per_call is None:
        is_same_request = (before.prompt_tokens, before.is_cached) == (after.prompt_tokens, after.is_cached)
        return _input_spend(spend) * (change.price_ratio - 1) if is_same_request else None
    # The input that the code does not spell out stays as it was logged, at the new model's price.
    rest = max(0.0, _input_spend(spend) - before.cost * spend.requests)
    amount = change.usd_per_call * spend.requests + rest * (change.price_ratio - 1)
    return max(amount, -_input_spend(spend))


def _input_spend(spend: Spend) -> float:
    return spend.cost.uncached_input + spend.cost.cache_read + spend.cost.cache_write


def _is_same_model(in_code: str | None, in_log: str) -> bool:
    """A model that the code does not show may be any."""
    if in_code is None or in_code == in_log:
        return True
    entry = ids.find(in_code)
    return entry is not None and entry == ids.find(in_log)

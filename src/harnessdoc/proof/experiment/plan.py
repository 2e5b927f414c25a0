"""What an experiment would run and roughly cost. Nothing is imported or called."""

import json
import math
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from harnessdoc.lint.check import Options, check
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Tokens, Unpriced
from harnessdoc.proof.experiment.definition import Experiment, Variant
from harnessdoc.proof.experiment.overrides import is_named, overridden
from harnessdoc.proof.experiment.paired import success_change
from harnessdoc.proof.figures import points
from harnessdoc.proof.sites import SiteIndex
from harnessdoc.proof.spend import dollars
from harnessdoc.proof.verdicts import MINIMUM_TASKS, MOST_TASKS
from harnessdoc.results import SiteSummary
from harnessdoc.terminal import counted

_CHARACTERS_PER_TOKEN = 4
_PROVIDERS_APART = {"anthropic", "openai", "google"}  # None serves another's models.
BASIS = (
    "Estimated from the source: from one short reply a run, to one call at each call site that fills its cap."
    " Loops and retries cost more."
)


class Estimate(NamedTuple):
    """Dollars for all the runs of a variant. None where the source does not say."""

    low: float | None
    high: float | None


class Plan(NamedTuple):
    experiment: Experiment
    prices: Prices
    estimates: list[Estimate]  # One for each variant.
    cases_needed: int | None  # The fewest that can reach SHIP. None if no number can.
    warnings: list[str]

    @property
    def total(self) -> Estimate:
        ends = zip(*self.estimates, strict=True)
        return Estimate(*(None if None in amounts else sum(amounts) for amounts in ends))


def make_plan(experiment: Experiment) -> Plan:
    prices = Prices(experiment.root)
    scan = check([experiment.root], Options(use_baseline=False))
    calls = SiteIndex(scan).calls(experiment.call)
    sites = [site for site in scan.call_sites if calls & {site.place, *site.callers}]
    needed = fewest_cases(experiment.max_drop)
    estimates = [_estimate(experiment, variant, sites, prices) for variant in experiment.variants]
    return Plan(experiment, prices, estimates, needed, list(_warnings(experiment, needed, sites, prices)))


def fewest_cases(max_drop: float) -> int | None:
    """For quality to pass when both sides get the same cases right."""
    cases = bisect_left(
        range(MOST_TASKS), True, lo=MINIMUM_TASKS, key=lambda size: success_change(0, 0, size).low > -max_drop / 100
    )
    return cases if cases < MOST_TASKS else None


def as_json(plan: Plan) -> dict[str, Any]:
    def estimate(ends: Estimate) -> dict[str, float | None]:
        return {name: amount and dollars(amount) for name, amount in ends._asdict().items()}

    experiment = plan.experiment
    return {
        "version": 1,
        "name": experiment.name,
        "call": experiment.call,
        "cases": experiment.distinct_cases,
        "repeats": experiment.repeats,
        "runs": experiment.runs,
        "cases_needed": plan.cases_needed,
        "estimated_cost_usd": estimate(plan.total),
        "estimate_basis": BASIS,
        "variants": [
            {"name": variant.name, "estimated_cost_usd": estimate(ends)}
            for variant, ends in zip(experiment.variants, plan.estimates, strict=True)
        ],
        "warnings": plan.warnings,
    }


def _estimate(experiment: Experiment, variant: Variant, sites: list[SiteSummary], prices: Prices) -> Estimate:
    if not sites or not all(site.models for site in sites):
        return Estimate(None, None)
    cases, today = experiment.cases, datetime.now(UTC).date()
    given = math.ceil(sum(len(json.dumps(case.input)) for case in cases) / len(cases) / _CHARACTERS_PER_TOKEN)
    lows: list[float] = []
    highs: list[float] = []
    with suppress(Unpriced):
        for site in sites:
            models = [overridden(model, variant.model_overrides) for model in site.models]
            cap = variant.max_tokens or max(site.output_caps, default=None)
            lows += (prices.price(model, Tokens(given, output=1), today).total for model in models)
            largest = Tokens(given + site.prefix_tokens, output=cap or 0)
            highs.append(max(prices.price(model, largest, today).total for model in models) if cap else math.inf)
        runs = len(cases) * experiment.repeats
        return Estimate(min(lows) * runs, sum(highs) * runs if sum(highs) < math.inf else None)
    return Estimate(None, None)


def _warnings(experiment: Experiment, needed: int | None, sites: list[SiteSummary], prices: Prices) -> Iterator[str]:
    cases, limit = experiment.distinct_cases, points(experiment.max_drop)
    if needed is None:
        yield f"With an allowed drop of {limit}, only a variant that does better than the baseline can reach SHIP."
    elif cases < MINIMUM_TASKS:
        yield f"Too few cases ever to reach SHIP: there are {cases:,}, and an allowed drop of {limit} takes {needed:,}."
    elif cases < needed:
        yield (
            f"Too few cases for a variant as good as the baseline to reach SHIP: there are {cases:,}, and an allowed"
            f" drop of {limit} takes {needed:,}. Repeats do not make up for them."
        )
    if repeated := len(experiment.cases) - cases:
        yield f"{counted(repeated, 'line')} of the cases file had an earlier line's input, and count as repeats."
    if not sites:
        yield f"The source shows no model call under {experiment.call}, so there is no estimate."
    in_source = sorted({model for site in sites for model in site.models})
    for variant in experiment.variants:
        if in_source and all(site.models for site in sites) and not (variant.env or variant.kwargs):
            for name in variant.model_overrides:
                if name != "*" and not any(is_named(model, name) for model in in_source):
                    yield f"{variant.name} overrides {name}, but the source names only {', '.join(in_source)}."
        yield from _changes_of_provider(variant, in_source, prices)
    if any(variant.env or variant.kwargs for variant in experiment.variants):
        yield "The estimate leaves out whatever `env` and `kwargs` change."
    targets = {model for variant in experiment.variants for model in variant.model_overrides.values()}
    for model in sorted({*in_source, *targets}):
        try:
            prices.rates(model, datetime.now(UTC).date())
        except Unpriced as error:
            yield f"{model} cannot be priced ({error}), so a call to it would stop the run."


def _changes_of_provider(variant: Variant, in_source: list[str], prices: Prices) -> Iterator[str]:
    for old in sorted({*in_source, *variant.model_overrides} - {"*"}):
        new = overridden(old, variant.model_overrides)
        before, after = (prices.listed_as(model).partition("/")[0] for model in (old, new))
        if before != after and {before, after} <= _PROVIDERS_APART:
            yield (
                f"{variant.name} would ask the server of {old} for {new}, which is another provider's."
                " To change providers, use `env` or `kwargs`."
            )

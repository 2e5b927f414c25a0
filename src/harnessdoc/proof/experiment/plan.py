"""What an experiment would run and roughly cost. Nothing is imported or called."""

import json
import math
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from harnessdoc.lint.check import Options, check
from harnessdoc.lint.config import load_config
from harnessdoc.lint.engine import open_project, uses_in
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Tokens, Unpriced
from harnessdoc.proof.experiment.definition import Experiment, Variant
from harnessdoc.proof.experiment.overrides import is_named, overridden
from harnessdoc.proof.experiment.paired import success_change
from harnessdoc.proof.figures import points
from harnessdoc.proof.sites import SiteIndex
from harnessdoc.proof.spend import dollars
from harnessdoc.proof.verdicts import MINIMUM_TASKS, MOST_TASKS
from harnessdoc.results import Use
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
    sites = _uses_by_site(experiment)
    needed = fewest_cases(experiment.max_drop)
    estimates = [_estimate(experiment, variant, sites, prices) for variant in experiment.variants]
    models = {use.sent.model for uses in sites for use in uses}
    return Plan(experiment, prices, estimates, needed, list(_warnings(experiment, needed, models, prices)))


def _uses_by_site(experiment: Experiment) -> list[list[Use]]:
    """Only the routes through the experiment's function: a shared wrapper serves other models and caps too."""
    scan = check([experiment.root], Options(use_baseline=False))
    calls, settings = SiteIndex(scan).calls(experiment.call), load_config(scan.root).settings
    sites = [site.place for site in scan.call_sites if calls & {site.place, *site.callers}]
    by_site = uses_in(open_project(scan.root, settings), sites, settings).values()
    return [own for uses in by_site if (own := [use for use in uses if not calls.isdisjoint(use.route)])]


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


def _estimate(experiment: Experiment, variant: Variant, sites: list[list[Use]], prices: Prices) -> Estimate:
    if not sites or not all(use.sent.model for uses in sites for use in uses):
        return Estimate(None, None)
    cases, today = experiment.cases, datetime.now(UTC).date()
    given = math.ceil(sum(len(json.dumps(case.input)) for case in cases) / len(cases) / _CHARACTERS_PER_TOKEN)

    def cheapest_and_dearest(use: Use) -> tuple[float, float]:
        model, cap = overridden(use.sent.model or "", variant.model_overrides), variant.max_tokens or use.output_cap
        fullest = Tokens(given + use.sent.prompt_tokens, output=cap or 0)
        low, high = (prices.price(model, tokens, today).total for tokens in (Tokens(given, output=1), fullest))
        return low, high if cap else math.inf

    with suppress(Unpriced):
        ends = [list(map(cheapest_and_dearest, uses)) for uses in sites]
        lowest = min(low for site in ends for low, _ in site)
        highest = sum(max(high for _, high in site) for site in ends)
        runs = len(cases) * experiment.repeats
        return Estimate(lowest * runs, highest * runs if highest < math.inf else None)
    return Estimate(None, None)


def _warnings(experiment: Experiment, needed: int | None, models: set[str | None], prices: Prices) -> Iterator[str]:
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
    if not models:
        yield f"The source shows no model call under {experiment.call}, so there is no estimate."
    in_source = sorted(filter(None, models))
    for variant in experiment.variants:
        if in_source and None not in models and not (variant.env or variant.kwargs):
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

"""Prices each finding from the spend measured at its site.

For `measure --scan DIR`:

    scan = scan_with_logs([directory], Options(use_baseline=False), measurement)
    savings = price_findings(scan, measurement)
    as_json(savings)  # JSON-ready data that fits savings.schema.json
    as_text(savings)  # for a terminal, ending in a newline

The caller reports `scan.errors`, as `cli.linting.report_problems` does.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harnessdoc.lint.check import Options, check
from harnessdoc.lint.outcome import Outcome
from harnessdoc.pricing.catalog import DATA_DATE
from harnessdoc.pricing.prices import STANDARD
from harnessdoc.proof.estimates import Traffic, estimate, why_never_priced
from harnessdoc.proof.figures import money
from harnessdoc.proof.measure import Measurement
from harnessdoc.proof.sites import SiteIndex
from harnessdoc.proof.spend import dollars
from harnessdoc.results import SEVERITIES, Finding
from harnessdoc.terminal import printable


class Saving(NamedTuple):
    """Dollars are for the window that the logs cover, and None where the logs cannot support a figure."""

    finding: Finding
    sites: tuple[str, ...]  # The logs' sites whose requests all take the finding's routes.
    site_spend: float | None
    saving: float | None
    method: str  # How the saving was estimated, or why it is unknown.


class Savings(NamedTuple):
    ranked: list[Saving]  # The largest first, then the unknown ones.
    total: float | None  # Less than the sum where findings share a site.
    to_month: float | None  # The factor from the window to a month. None if the window is too thin to tell.
    unmatched_sites: list[str]  # In the logs, but naming no one function of the code.

    def monthly(self, amount: float | None) -> float | None:
        return None if amount is None or self.to_month is None else amount * self.to_month

    @property
    def period(self) -> str:
        return "in the logged window" if self.to_month is None else "a month"

    def shown(self, amount: float | None) -> str:
        """Dollars for `period`."""
        return "unknown" if amount is None else money(amount * (self.to_month or 1))


def scan_with_logs(paths: Sequence[str | Path], options: Options, measurement: Measurement) -> Outcome:
    """Check `paths`, telling the rules which models the logs saw at each site."""
    scan = check(paths, options)
    if seen := SiteIndex(scan).models_seen(measurement.site_models):
        logged = {(scan.root / file, function): models for (file, function), models in seen.items()}
        return check(paths, options._replace(logged_models=logged))
    return scan._replace(notes=(*scan.notes, "no `site` in the logs tells which model a call here uses"))


def price_findings(scan: Outcome, measurement: Measurement) -> Savings:
    index = SiteIndex(scan)
    calls = {label: index.calls(label) for label in measurement.by_site if label}
    traffic = _traffic(measurement, [label for label in calls if calls[label]])
    shares: dict[tuple[str, str], list[float]] = defaultdict(list)
    savings = []
    for finding in scan.findings:
        own = tuple(label for label in traffic if index.only_wasteful(calls[label], finding))
        spend = sum(measurement.by_site[label].cost_usd for label in own) or None
        saved, methods = [], []
        if never := why_never_priced(finding.rule):
            methods.append(never)
        elif not own:
            on_paths = {place for path in finding.paths for place in path}
            methods.append(_why_no_site([label for label in traffic if calls[label] & on_paths]))
        else:
            for each in (each for label in own for each in traffic[label]):
                share, method = estimate(finding, each)
                methods.append(method)
                if share is not None:
                    saved.append(share * each.spend.cost_usd)
                    shares[each.site, each.model].append(share)
        savings.append(Saving(finding, own, spend, sum(saved) if saved else None, " ".join(dict.fromkeys(methods))))
    combined = [
        measurement.by_site_and_model[key].cost_usd * (1 - math.prod(1 - share for share in site_shares))
        for key, site_shares in shares.items()
    ]
    return Savings(
        ranked=sorted(savings, key=_rank),
        total=sum(combined) if combined else None,
        to_month=measurement.per_30_days(1.0),
        unmatched_sites=[label for label in calls if not calls[label]],
    )


def as_json(savings: Savings) -> dict[str, Any]:
    def amounts(name: str, amount: float | None) -> dict[str, float | None]:
        both = {f"{name}_usd": amount, f"{name}_usd_per_month": savings.monthly(amount)}
        return {key: None if value is None else dollars(value) for key, value in both.items()}

    return {
        **amounts("estimated_saving", savings.total),
        "findings": [
            {
                "rule": each.finding.rule,
                "severity": each.finding.severity,
                **each.finding.place._asdict(),
                "message": each.finding.message,
                "sites": list(each.sites),
                **amounts("site_spend", each.site_spend),
                **amounts("estimated_saving", each.saving),
                "method": each.method,
            }
            for each in savings.ranked
        ],
        "unmatched_sites": savings.unmatched_sites,
    }


def as_text(savings: Savings) -> str:
    lines = [f"Estimated savings, {savings.period}" if savings.ranked else "No findings to price."]
    width = max((len(savings.shown(each.saving)) for each in savings.ranked), default=0)
    for each in savings.ranked:
        spend = f", of {savings.shown(each.site_spend)} spent there" if each.site_spend else ""
        place = each.finding.place
        lines.append(f"  {savings.shown(each.saving):>{width}}  {each.finding.rule} {place} {place.function}{spend}")
        lines.append(f"  {'':{width}}  {each.method}")
    if savings.total is not None:
        lines.append(f"Together: an estimated {savings.shown(savings.total)} {savings.period}.")
    if savings.unmatched_sites:
        more = f" and {len(savings.unmatched_sites) - 5:,} more" if len(savings.unmatched_sites) > 5 else ""
        lines.append(f"Logged sites that name no one function here: {', '.join(savings.unmatched_sites[:5])}{more}")
    return "".join(f"{printable(line)}\n" for line in lines)


def _why_no_site(shared: list[str]) -> str:
    if shared:
        return f"The spend logged at {shared[0]} may include other calls. Log a site that names only this one."
    return "The logs have no requests from this site."


def _rank(each: Saving) -> tuple[bool, float, int, float]:
    severity = SEVERITIES.index(each.finding.severity)
    return each.saving is None, -dollars(each.saving or 0), severity, -dollars(each.site_spend or 0)


def _traffic(measurement: Measurement, labels: list[str]) -> dict[str, list[Traffic]]:
    day = measurement.window.last.date() if measurement.window else DATA_DATE
    tiers = measurement.by_site_and_tier()
    traffic: dict[str, list[Traffic]] = {label: [] for label in labels}
    for (label, model), spend in measurement.by_site_and_model.items():
        if label in traffic:
            standard = tiers[label, STANDARD].cost_usd if (label, STANDARD) in tiers else 0.0
            real_time = standard and standard / measurement.by_site[label].cost_usd
            times, long_lived = measurement.request_times(label, model), measurement.long_lived_writes(label, model)
            traffic[label].append(Traffic(label, model, spend, times, long_lived, real_time, measurement.prices, day))
    return traffic

"""The rates in force for a model on a day: the catalog's, then what it lacks, then the project's own."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing import ids
from harnessdoc.pricing.catalog import CHECK_BY, DATA_DATE, Entry, Row, Sheet, catalog
from harnessdoc.pricing.overrides import FILE_NAME, Override, merged, read_overrides, rows_in_force
from harnessdoc.pricing.tokens import TTL_RATES, Cost, Parts, Rates, Tokens, Unpriced, cost_at

STANDARD = "standard"
_FEES = ("web_search", "request")
_UNCOUNTED_RATES = {"output_reasoning", "output_citation"}  # Usage records do not keep these counts apart.

# What genai-prices lacks, by provider or by model, in the form of harnessdoc.pricing.json. The Gemini tiers are from
# Google's price list, and the rest from LiteLLM's table.
_ADDITIONS: dict[str, Override] = {
    "anthropic": {"tiers": {"us": 1.1}},
    "google/gemini-3.8-flash": {"tiers": {"flex": 0.5, "priority": 1.8}},
    "openai/gpt-6.1-sol": {
        "cache_write_12h": 5,
        "long_context": {"above": 272_000, "cache_write_12h": 10},
        "tiers": {"ultrafast": 6},
    },
}


class Prices:
    """One project's prices. A tier is "standard", a name such as "batch" or "us", or one with "+us"."""

    def __init__(self, root: Path) -> None:
        self._file = read_overrides(root)
        self._sheets: dict[tuple[str, date, str, str], Sheet] = {}
        for name, override in self._file["models"].items():
            if (twin := override.get("same_as")) and not ids.find(twin) and not self._overrides(twin):
                raise HarnessdocError(f"{FILE_NAME}: {name} is the same as {twin}, which is an unknown model")

    def price(
        self, model: str, tokens: Tokens, day: date, *, tier: str = STANDARD, parts: Parts = (), time: str = ""
    ) -> Cost:
        """The cost of one request. Raises Unpriced."""
        return cost_at(self.rates(model, day, tier=tier, input_tokens=tokens.input, time=time), tokens, parts)

    def rates(self, model: str, day: date, *, tier: str = STANDARD, input_tokens: int = 0, time: str = "") -> Rates:
        """Raises Unpriced. `time` is "HH:MM" in UTC; without it, a model with off-peak prices gets its peak price."""
        key = model, day, tier, time
        if key not in self._sheets:
            self._sheets[key] = self._sheet(model, day.isoformat(), tier, time)
        rates = {}
        for name, steps in self._sheets[key].items():
            if passed := [above for above in steps if above == "0" or input_tokens > int(above)]:
                rates[name] = steps[max(passed, key=int)]
        if "input" not in rates:
            raise Unpriced("no input price")
        return rates

    def thresholds(self, model: str) -> list[int]:
        """The input sizes above which some rate of the model changes, on any day or tier, in rising order."""
        entry, own = self._sources(model)
        rows = [*entry["rows"], *(row for tier in entry["tiers"].values() for row in tier)] if entry else []
        listed = {int(above) for row in rows for steps in row["rates"].values() for above in steps}
        return sorted((listed | {above for override in own for above in _thresholds(override)}) - {0})

    def varies_by_hour(self, model: str) -> bool:
        entry, _ = self._sources(model)
        return entry is not None and any("hours" in row for row in entry["rows"])

    def listed_as(self, model: str) -> str:
        """The entry that prices `model`, for a reader to check."""
        entry, own = self._sources(model)
        return " and ".join([*([f"{entry['provider']}/{entry['id']}"] if entry else []), *[FILE_NAME][: len(own)]])

    def own_models(self) -> list[str]:
        return sorted(self._file["models"])

    def provenance(self) -> dict[str, Any]:
        """Where the prices come from, as it appears in JSON results."""
        own = {key: self._file.get(key) for key in ("source", "date", "check_by")}
        return {
            "source": catalog()["source"],
            "date": DATA_DATE.isoformat(),
            "check_by": CHECK_BY.isoformat(),
            "overrides": {"file": FILE_NAME, **own} if self._file["models"] else None,
        }

    def describe(self) -> str:
        """Where the prices come from, for a reader."""
        return f"{catalog()['source']}, as of {DATA_DATE}" + (f", with {FILE_NAME}" if self._file["models"] else "")

    def age_note(self, today: date) -> str | None:
        """What to tell the user, once, if prices are past their check-by date."""
        checks = [(f"{catalog()['source']} ({DATA_DATE})", CHECK_BY.isoformat())]
        if "check_by" in self._file:
            checks.append((FILE_NAME, self._file["check_by"]))
        old = [f"{source} was due for a check on {due}" for source, due in checks if today.isoformat() > due]
        return f"prices may be old: {'; '.join(old)}" if old else None

    def _sources(self, model: str, seen: tuple[str, ...] = ()) -> tuple[Entry | None, list[Override]]:
        """The model's catalog entry, and the project's overrides from the most general to the most exact."""
        own = self._overrides(model)
        twin = next((override["same_as"] for override in reversed(own) if "same_as" in override), None)
        if twin is None or twin in seen:
            return ids.find(model), own
        entry, inherited = self._sources(twin, (*seen, twin))
        return entry, inherited + own

    def _overrides(self, model: str) -> list[Override]:
        models = self._file["models"]
        if not models:
            return []
        entry, name, exact = ids.find(model), ids.split(model)[1], model.strip().lower()
        family = [entry["id"].lower(), f"{entry['provider']}/{entry['id']}".lower()] if entry else []
        keys = dict.fromkeys([*family, ids.undated(name), ids.undated(exact), name, exact])
        # A price agreed with Anthropic says nothing of the same model on Vertex.
        return [models[key] for key in keys if key in models and ids.find(key) == entry]

    def _sheet(self, model: str, day: str, tier: str, time: str) -> Sheet:
        entry, own = self._sources(model)
        if entry is None and not own:
            raise Unpriced("unknown model" if model else "the log names no model")
        sheet = _standard_sheet(entry, day, time) if entry else {}
        if _UNCOUNTED_RATES & sheet.keys():
            raise Unpriced("billed for tokens that logs do not count apart")
        additions = _additions(entry)
        for addition in additions:
            sheet = {**merged({}, addition), **sheet}
        rows = [row for override in own for row in rows_in_force(override, day)]
        for row in rows:
            sheet = merged(sheet, row)
        for name in _tier_names(tier):
            listed = _tier_sheet(entry, name, day) if entry else None
            changes = [row["tiers"][name] for row in rows if name in row.get("tiers", {})]
            if listed is None:
                changes = [row["tiers"][name] for row in additions if name in row["tiers"]] + changes
                if not changes:
                    raise Unpriced(f"no price for the {name} tier")
            sheet = _in_tier(sheet, listed, changes)
        if entry and "claude" in entry["id"] and {"input", "cache_write"} <= sheet.keys():
            sheet = {"cache_write_1h": _scaled(sheet, 2)["input"], **sheet}
        return sheet


def _tier_names(tier: str) -> list[str]:
    """In the order in which they apply. Only "us" is a surcharge on another tier; the rest exclude each other."""
    names = set(tier.split("+")) - {STANDARD}
    if len(names - {"us"}) > 1:
        raise Unpriced(f"no price for the {tier} tier")
    return sorted(names, key=lambda name: name == "us")


def _additions(entry: Entry | None) -> list[Override]:
    keys = [entry["provider"], f"{entry['provider']}/{entry['id']}"] if entry else []
    return [_ADDITIONS[key] for key in keys if key in _ADDITIONS]


def _applies(row: Row, day: str, time: str) -> bool:
    if time and "hours" in row:
        start, end = row["hours"]
        return start <= time < end if start < end else not end <= time < start
    return row.get("start", "") <= day


def _standard_sheet(entry: Entry, day: str, time: str = "") -> Sheet:
    rows = entry["rows"]
    return next((row for row in reversed(rows) if _applies(row, day, time)), rows[0])["rates"] if rows else {}


def _tier_sheet(entry: Entry, tier: str, day: str) -> Sheet | None:
    rows = entry["tiers"].get(tier, [])
    if tier == "batch" and rows:
        # The catalog dates batch rates from the day it first checked them. The discount is older than that.
        first = min(row.get("start", "") for row in rows)
        if day < first and _standard_sheet(entry, day) == _standard_sheet(entry, first):
            day = first
    in_force = [row for row in reversed(rows) if _applies(row, day, "")]
    return {name: steps for row in in_force for name, steps in row["rates"].items()} or None


def _in_tier(standard: Sheet, listed: Sheet | None, changes: list[Override | float]) -> Sheet:
    # A tier that does not list a long-lived cache write does not get it at the standard rate.
    sheet = {name: steps for name, steps in standard.items() if name not in TTL_RATES} | (listed or {})
    for change in changes:
        sheet = merged(sheet, change) if isinstance(change, dict) else _scaled(standard, change)
    return sheet


def _scaled(sheet: Sheet, factor: float) -> Sheet:
    return {
        name: steps if name in _FEES else {above: round(rate * factor, 12) for above, rate in steps.items()}
        for name, steps in sheet.items()
    }


def _thresholds(override: Override) -> Iterator[int]:
    if "long_context" in override:
        yield int(override["long_context"]["above"])
    for inner in [*override.get("dated", ()), *override.get("tiers", {}).values()]:
        if isinstance(inner, dict):
            yield from _thresholds(inner)

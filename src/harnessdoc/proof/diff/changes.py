"""Pairs the calls and findings of two versions of a project, through moves and renames."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from harnessdoc.lint.outcome import in_order
from harnessdoc.lint.pairing import Pairing
from harnessdoc.proof.diff.survey import Survey
from harnessdoc.results import FileError, Finding, Place, Sent, SiteSummary, Use

Route = tuple[Place, ...]


class Change(NamedTuple):
    """What a call site sends, before and after, on all the routes of callers where it changed alike."""

    site: Place  # As it is now, unless it was removed.
    caller: Place | None  # Tells this change from what the site's other callers send.
    before: Sent | None
    after: Sent | None
    old_routes: tuple[Route, ...]
    usd_per_month: float | None = None
    entry: Place | None = None  # The outermost caller, where `caller` alone is not enough to tell.

    @property
    def is_comparable(self) -> bool:
        """Text that moved out of the analysis's sight, or into it, is not text that was cut or added."""
        before, after = self.before, self.after
        if before is None or after is None:
            return True
        return (after.prompt_tokens - before.prompt_tokens) * (after.unknown_parts - before.unknown_parts) >= 0

    @property
    def usd_per_call(self) -> float | None:
        before, after = (0.0 if side is None else side.cost for side in (self.before, self.after))
        return None if before is None or after is None or not self.is_comparable else after - before

    @property
    def price_ratio(self) -> float | None:
        """Of the two models' input prices."""
        before, after = self.before, self.after
        if before is None or after is None:
            return None
        if (before.model, before.input_price) == (after.model, after.input_price):
            return 1.0
        return after.input_price / before.input_price if before.input_price and after.input_price is not None else None

    @property
    def percent(self) -> float | None:
        """The change in input cost. Size and price can tell it where the dollars themselves are unknown."""
        before, after = self.before, self.after
        if before is None or after is None or not self.is_comparable or before.input_price == 0:
            return None
        if before.cost and after.cost is not None:
            return (after.cost / before.cost - 1) * 100
        if self.price_ratio is None or before.is_cached or before.is_cached != after.is_cached:
            return None
        if before.prompt_tokens == after.prompt_tokens:
            return (self.price_ratio - 1) * 100
        return (
            (self.price_ratio * after.prompt_tokens / before.prompt_tokens - 1) * 100 if before.prompt_tokens else None
        )


class Difference(NamedTuple):
    revision: str
    commit: str
    added_sites: list[SiteSummary]
    removed_sites: list[SiteSummary]
    changes: list[Change]
    new_findings: tuple[Finding, ...]
    fixed_findings: tuple[Finding, ...]
    silenced_findings: tuple[Finding, ...]
    errors: tuple[FileError, ...]
    old_errors: tuple[FileError, ...]
    call_sites: int
    opaque_sites: int  # Those of them whose model or prompt the code does not show at all.
    logged_usd_per_month: float | None = None  # All the input spend in the logs.

    @property
    def usd_per_month(self) -> float | None:
        """Of the changes that the logs can price."""
        known = [change.usd_per_month for change in self.changes if change.usd_per_month is not None]
        return sum(known) if known else None


def difference(revision: str, commit: str, old: Survey, new: Survey) -> Difference:
    def is_renamed(before: Place, after: Place) -> bool:
        return not new.defines(before.file, before.function) and not old.defines(after.file, after.function)

    sites = _paired_sites(old, new, is_renamed)
    changes = [
        change
        for before, after in [
            *sites.pairs,
            *((None, each) for each in sites.new),
            *((each, None) for each in sites.old),
        ]
        for change in _changes(before.uses if before else (), after.uses if after else ())
    ]
    findings = _paired_findings(old, new, {before.place: after.place for before, after in sites.pairs}, is_renamed)
    altered = [*findings.new, *(after for before, after in findings.pairs if before.is_silenced != after.is_silenced)]
    return Difference(
        revision,
        commit,
        added_sites=sites.new,
        removed_sites=sites.old,
        changes=sorted(changes, key=lambda change: (-abs(change.usd_per_call or 0), change.site)),
        new_findings=in_order(each.finding for each in altered if not each.is_silenced),
        fixed_findings=in_order(each.finding for each in findings.old if not each.is_silenced),
        silenced_findings=in_order(each.finding for each in altered if each.is_silenced),
        errors=new.outcome.errors,
        old_errors=old.outcome.errors,
        call_sites=len(new.outcome.call_sites),
        opaque_sites=sum(_is_opaque(site.uses) for site in new.outcome.call_sites),
    )


def _is_opaque(uses: tuple[Use, ...]) -> bool:
    return not (any(use.sent.model for use in uses) and any(use.sent.prompt_tokens for use in uses))


def _paired_sites(old: Survey, new: Survey, is_renamed: Callable[[Place, Place], bool]) -> Pairing[SiteSummary]:
    def where(site: SiteSummary) -> Hashable:
        return site.place.file, site.place.function

    def sends(site: SiteSummary) -> Hashable:
        return site.provider, frozenset(_billed(use.sent) for use in site.uses)

    def renamed(before: SiteSummary, after: SiteSummary) -> bool:
        return is_renamed(before.place, after.place)

    sites = Pairing(old.outcome.call_sites, new.outcome.call_sites)
    sites.match(lambda site: (where(site), sends(site)))
    sites.match(lambda site: (where(site), site.models))
    sites.match(where)
    sites.match(lambda site: (site.place.function, sends(site)))
    sites.match(lambda site: (site.place.file, sends(site)))
    sites.match(lambda site: site.place.function, only_unique=True, provided=renamed)
    sites.match(lambda site: site.place.file, only_unique=True, provided=renamed)
    sites.match(
        sends, provided=lambda before, after: renamed(before, after) or any(u.sent.prompt_tokens for u in after.uses)
    )
    return sites


def _changes(old: tuple[Use, ...], new: tuple[Use, ...]) -> Iterator[Change]:
    """Between the uses of one call site."""

    def functions(use: Use) -> tuple[str, ...]:
        return tuple(f"{place.file}:{place.function}" for place in use.route[1:])

    uses = Pairing(old, new)
    uses.match(lambda use: (functions(use), _billed(use.sent)))
    uses.match(lambda use: (functions(use), use.sent.model))
    uses.match(functions)
    uses.match(lambda use: _billed(use.sent))
    # A caller was added or removed further out, or one on the route was renamed.
    for depth in reversed(range(max((len(use.route) for use in (*old, *new)), default=0))):
        uses.match(_route_to(depth), only_unique=depth == 0)
    groups: dict[tuple[Sent | None, Sent | None], list[tuple[Use | None, Use | None]]] = defaultdict(list)
    for before, after in uses.pairs:
        if _billed(before.sent) != _billed(after.sent):
            groups[before.sent, after.sent].append((before, after))
    # One more or one fewer caller of a request that is sent anyway changes no cost per call.
    kept = {_billed(use.sent) for pair in uses.pairs for use in pair}
    for use in uses.new:
        if _billed(use.sent) not in kept:
            groups[None, use.sent].append((None, use))
    for use in uses.old:
        if _billed(use.sent) not in kept:
            groups[use.sent, None].append((use, None))
    for (was, now), pairs in groups.items():
        old_routes = [before.route for before, _ in pairs if before]
        routes, rivals = ([after.route for _, after in pairs if after], new) if now else (old_routes, old)
        others = {place for use in rivals if use.route not in routes for place in use.route}
        site, *callers = routes[0]
        caller, entry = _telling(callers, others)
        yield Change(site, caller, was, now, tuple(old_routes), entry=entry)


def _telling(callers: list[Place], others: set[Place]) -> tuple[Place | None, Place | None]:
    """The first caller that is on no other route. Failing that, the two ends of this one."""
    if not (callers and others):
        return None, None
    if own := next((place for place in callers if place not in others), None):
        return own, None
    return callers[0], callers[-1] if callers[1:] else None


def _billed(sent: Sent) -> Hashable:
    """A marker anywhere in a project can turn "uncached" into "unknown" at a call that nobody touched."""
    return sent.model, sent.prompt_tokens, (sent.cost,) if sent.is_cached else None


def _route_to(depth: int) -> Callable[[Use], Hashable]:
    return lambda use: tuple(place.function for place in use.route[1 : depth + 1])


class _Tracked(NamedTuple):
    finding: Finding
    sites: frozenset[Place]  # Where its call sites are now.
    is_silenced: bool


def _paired_findings(
    old: Survey, new: Survey, successors: dict[Place, Place], is_renamed: Callable[[Place, Place], bool]
) -> Pairing[_Tracked]:
    def tracked(side: Survey, now_at: dict[Place, Place]) -> Iterator[_Tracked]:
        for finding in in_order(side.outcome.findings + side.outcome.suppressed):
            sites = frozenset(now_at.get(path[0], path[0]) for path in finding.paths)
            yield _Tracked(finding, sites, finding in side.outcome.suppressed)

    def where(each: _Tracked) -> Hashable:
        return each.finding.rule, each.finding.place.file, each.finding.place.function

    def has_moved(before: _Tracked, after: _Tracked) -> bool:
        return before.finding.place in successors or is_renamed(before.finding.place, after.finding.place)

    findings = Pairing(tracked(old, successors), tracked(new, {}))
    findings.match(lambda each: (where(each), each.sites))
    findings.match(where)
    findings.match(lambda each: (each.finding.rule, each.sites), provided=has_moved)
    return findings

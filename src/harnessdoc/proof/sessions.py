"""What Claude Code and Codex sessions would cost at the API's list prices."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path, PurePath
from typing import NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing.prices import Prices
from harnessdoc.proof.session_sums import session_sums
from harnessdoc.proof.spend import Spend, UnpricedModel, charge, grouped, total, unpriced_models
from harnessdoc.terminal import counted
from harnessdoc.usage.records import Skipped
from harnessdoc.usage.transcripts import default_homes, list_transcripts


class Session(NamedTuple):
    id: str
    agent: str
    project: str
    first_day: str
    spend: Spend  # Its subagents' included.


class Sessions(NamedTuple):
    """The breakdowns have the costliest first, but for the days, which are in order."""

    total: Spend
    subagents: Spend
    by_model: dict[str, Spend]
    by_day: dict[str, Spend]
    by_project: dict[str, Spend]
    sessions: list[Session]
    unfinished_requests: int  # Their final output count was never logged, so output is a lower bound.
    unpriced: list[UnpricedModel]
    skipped_lines: int
    skipped: list[Skipped]
    prices: Prices


def sessions(
    folders: Sequence[str] = (), since: date | None = None, cwd: Path | None = None, root: Path = Path()
) -> Sessions:
    """Read `folders`, or the agents' own. `since` is a UTC day, and `cwd` keeps the projects in or below a folder."""
    prices = Prices(root)
    listing = list_transcripts(folders or [home for home in default_homes() if os.path.isdir(home)])
    sums, origins, _, skipped_lines, skipped = session_sums(listing, prices)
    if not sums:
        seen = counted(len(listing.stamps), ".jsonl file") + (
            f", with unreadable lines ({skipped[0]})" if skipped else ""
        )
        raise HarnessdocError(f"no Claude Code or Codex usage in {', '.join(folders or default_homes())}: saw {seen}")
    if since:
        sums = [each for each in sums if each.terms.day and each.terms.day >= since]
    if cwd:
        spellings = os.path.abspath(cwd), os.path.realpath(cwd)
        inside = {name for name, each in origins.items() if any(map(PurePath(each.project).is_relative_to, spellings))}
        sums = [each for each in sums if each.session in inside]

    sums = sorted(sums, key=lambda each: each.terms.day_name)
    charges = [charge(each.terms, each.requests, each.tokens, each.parts, prices) for each in sums]
    spends = [(each, priced.spend) for each, priced in zip(sums, charges, strict=True)]
    first_days = {each.session: each.terms.day_name for each in reversed(sums)}
    by_session = grouped((each.session, spend) for each, spend in spends)
    return Sessions(
        total=total(by_session.values()),
        subagents=total(spend for each, spend in spends if each.by_subagent),
        by_model=grouped((each.terms.model, spend) for each, spend in spends),
        by_day=dict(sorted(grouped((each.terms.day_name, spend) for each, spend in spends).items())),
        by_project=grouped((origins[name].project, spend) for name, spend in by_session.items()),
        sessions=[Session(name, *origins[name], first_days[name], spend) for name, spend in by_session.items()],
        unfinished_requests=sum(each.requests for each in sums if not each.finished),
        unpriced=unpriced_models(charges),
        skipped_lines=skipped_lines,
        skipped=skipped,
        prices=prices,
    )

"""What Claude Code and Codex sessions would cost at the API's list prices."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from operator import attrgetter
from pathlib import Path, PurePath
from typing import NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Tokens
from harnessdoc.proof import spend
from harnessdoc.proof.spend import DAY, HALF_HOUR, Charge, Spend, Terms, UnpricedModel, grouped
from harnessdoc.terminal import counted
from harnessdoc.usage.codex import own_calls
from harnessdoc.usage.records import MOST_NAMED, Request, Skipped
from harnessdoc.usage.transcript import Call, Transcript, once_each
from harnessdoc.usage.transcripts import default_homes, read_transcripts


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


class _Item(NamedTuple):
    session: str
    by_subagent: bool
    charge: Charge


def sessions(
    folders: Sequence[str] = (), since: date | None = None, cwd: Path | None = None, root: Path = Path()
) -> Sessions:
    """Read `folders`, or the agents' own. `since` is a UTC day, and `cwd` keeps the projects in or below a folder."""
    prices = Prices(root)
    homes = folders or [home for home in default_homes() if os.path.isdir(home)]
    transcripts = read_transcripts(homes)
    skipped = [Skipped(file, *place) for file, transcript in transcripts.items() for place in transcript.skipped]
    if not any(transcript.calls for transcript in transcripts.values()):
        seen = counted(len(transcripts), ".jsonl file") + (f", with unreadable lines ({skipped[0]})" if skipped else "")
        raise HarnessdocError(f"no Claude Code or Codex usage in {', '.join(folders or default_homes())}: saw {seen}")

    codex = {each.session: each for each in transcripts.values() if each.agent == "codex"}
    calls = once_each(call for transcript in transcripts.values() for call in own_calls(transcript, codex))
    origins = _origins(transcripts.values())
    if since:
        start = datetime.combine(since, time(), UTC).timestamp()
        calls = [call for call in calls if call.request.time >= start]
    if cwd:
        spellings = os.path.abspath(cwd), os.path.realpath(cwd)
        inside = {name for name, each in origins.items() if any(map(PurePath(each.project).is_relative_to, spellings))}
        calls = [call for call in calls if call.request.task in inside]

    items = sorted(_priced(calls, prices), key=lambda item: item.charge.terms.day_name)
    first_days = {item.session: item.charge.terms.day_name for item in reversed(items)}
    by_session = grouped((item.session, item.charge.spend) for item in items)
    return Sessions(
        total=spend.total(by_session.values()),
        subagents=spend.total(item.charge.spend for item in items if item.by_subagent),
        by_model=grouped((item.charge.terms.model, item.charge.spend) for item in items),
        by_day=dict(sorted(grouped((item.charge.terms.day_name, item.charge.spend) for item in items).items())),
        by_project=grouped((origins[name].project, used) for name, used in by_session.items()),
        sessions=[
            Session(name, origins[name].agent, origins[name].project, first_days[name], used)
            for name, used in by_session.items()
        ],
        unfinished_requests=sum(call.request.requests for call in calls if not call.finished),
        unpriced=spend.unpriced_models(item.charge for item in items),
        skipped_lines=sum(transcript.skipped_lines for transcript in transcripts.values()),
        skipped=skipped[:MOST_NAMED],
        prices=prices,
    )


def _origins(transcripts: Iterable[Transcript]) -> dict[str, Transcript]:
    """The log that says where each session ran: its own, since a subagent may work in another folder."""
    origins = {}
    for transcript in sorted(transcripts, key=lambda each: not each.is_subagent):
        for session in {call.request.task for call in transcript.calls}:
            if session not in origins or session == transcript.session:
                origins[session] = transcript
    return origins


def _priced(calls: list[Call], prices: Prices) -> Iterator[_Item]:
    models = {call.request.model for call in calls}
    floors = spend.context_floors(models, prices)
    hourly = set(filter(prices.varies_by_hour, models))
    groups: dict[tuple[str, bool, str, str, int, int, int, tuple[str, ...]], list[Request]] = {}
    for call in calls:
        used = call.request
        size = used.uncached_input + used.cache_read + used.cache_write if used.context < 0 else used.context
        key = (
            used.task,
            call.by_subagent,
            used.model,
            used.tier,
            int(used.time) // DAY,
            int(used.time) % DAY // HALF_HOUR if used.model in hourly and used.time else -1,
            floors[bisect_right(floors, size) - 1],
            tuple([name for name, _ in used.parts]) if used.parts else (),
        )
        groups.setdefault(key, []).append(used)
    for (session, by_subagent, model, tier, day, half_hour, context, names), group in groups.items():
        tokens = Tokens(*(sum(map(attrgetter(kind), group)) for kind in Tokens._fields))
        parts = tuple((name, sum([used.parts[place][1] for used in group])) for place, name in enumerate(names))
        requests = sum([used.requests for used in group])
        terms = Terms.of(model, tier, day, half_hour, context)
        yield _Item(session, by_subagent, spend.charge(terms, requests, tokens, parts, prices))

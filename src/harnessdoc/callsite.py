"""What the analysis knows about a call site, in the same form for every SDK. Rules read nothing else."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, NamedTuple

from harnessdoc.results import Place

CHARACTERS_PER_TOKEN = 4
Section = Literal["tools", "system", "messages"]


class Kind(StrEnum):
    STATIC = "static"
    VOLATILE = "volatile"
    PER_REQUEST = "per-request"
    UNORDERED = "unordered"
    UNKNOWN = "unknown"
    HISTORY = "history"  # Any number of earlier turns.
    MEDIA = "media"
    MARKER = "cache marker"


class Segment(NamedTuple):
    """A stretch of the request, in the order in which providers cache it."""

    kind: Kind
    text: str  # Static text itself. For the other kinds, a few words that name the value.
    origin: Place  # Where it is written or rendered.
    section: Section
    role: str
    turn: int  # Counts messages, so that equal roles in a row can be told apart.
    source: Place | None = None  # Where a run-time value is made.
    repeated: bool = False  # It stands an unknown number of times, perhaps none.
    per_item: bool = False  # It comes from the item of a loop around the call.
    per_turn: bool = False  # A volatile value that is made anew for each turn of the history behind it.
    unlimited: str | None = None  # "command", "file" or "URL": output that the model chose, with no size limit.


class Loop(NamedTuple):
    """Something that repeats the call: a loop, a recursion, a retry decorator or a `map`."""

    place: Place
    form: str  # For messages: "loop", "recursion", "tenacity decorator".
    is_nested: bool = False  # It is several loops in one, as a comprehension with two `for` clauses is.
    retries_forever: bool = False
    only_model_ends_it: bool = False
    one_request_per_item: bool = False  # The rounds are independent, and the data decides how many there are.
    offline_because: str | None = None
    most_rounds: int | None = None
    grows_history: bool = False
    catches: frozenset[str] = frozenset()  # The SDKs whose errors a retry is limited to, if it is.
    hint: str | None = None  # Why something that looks like a limit is not one.


class Discard(NamedTuple):
    """A response that nothing reads."""

    call: Place
    lost_at: Place
    overwritten: bool  # Otherwise `finally: return` drops it.


class Request(NamedTuple):
    """One request that a site can send: one route of callers, and one outcome of each branch."""

    route: tuple[Place, ...]  # The site, then its callers going outward.
    model: str | None
    vendor: str | None  # Who bills it, where the code shows that: "anthropic", "openai" or "google".
    claude: bool  # Caching takes an explicit marker.
    local: bool
    output_cap: int | None
    segments: tuple[Segment, ...]
    may_hide_marker: bool
    may_hide_options: bool
    streams: bool
    batched: bool
    thinks: bool
    has_tools: bool
    structured: bool
    model_origin: Place | None = None
    cap_origin: Place | None = None
    has_effects: bool = False  # The provider or framework keeps the turn, or runs tools, whatever the reply.
    follows_regex: bool = False
    has_twin: bool = False  # A function on the route makes the same call again, perhaps on the same content.
    loops: tuple[Loop, ...] = ()  # Innermost first.
    discard: Discard | None = None
    inner: tuple[Request, ...] = ()  # What is known one caller further in, with that function's parameters open.

    @property
    def marked(self) -> bool:
        return any(segment.kind is Kind.MARKER for segment in self.segments)

    @property
    def static_prefix(self) -> tuple[Segment, ...]:
        for index, segment in enumerate(self.segments):
            if segment.kind not in (Kind.STATIC, Kind.MARKER) or segment.repeated:
                return self.segments[:index]
        return self.segments


class CallSite(NamedTuple):
    place: Place
    provider: str
    requests: tuple[Request, ...]
    guard: Place | None
    role: Literal["application", "test", "eval", "example"]


def static_tokens(segments: Iterable[Segment]) -> int:
    """An estimate that errs low: tokenisers yield more than this on code, JSON and most languages."""
    fixed = (segment for segment in segments if segment.kind is Kind.STATIC and not segment.repeated)
    return sum(len(segment.text) for segment in fixed) // CHARACTERS_PER_TOKEN

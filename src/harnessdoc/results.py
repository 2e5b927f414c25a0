"""What a run of the linter yields. Plain tuples, so that a cached run loads nothing heavy."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["high", "medium", "low", "info"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low", "info")


class Place(NamedTuple):
    """A span in a project file. Lines and columns count characters from 1, and the end column is exclusive."""

    file: str  # Relative to the project root, with "/".
    line: int
    column: int
    end_line: int
    end_column: int
    function: str  # "Agent.run", "outer.inner" or "<module>".

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Related(NamedTuple):
    place: Place
    note: str


class Finding(NamedTuple):
    rule: str
    severity: Severity
    place: Place
    message: str  # What is wrong, and where the other end is.
    help: str  # What to do.
    related: tuple[Related, ...]
    guard: Place | None  # A test or eval that reaches the code.
    paths: tuple[tuple[Place, ...], ...]  # Each wasteful route: the call site, then its callers going outward.
    avoidable_tokens: int | None = None  # Input tokens per call that a cache could serve, where the size is known.


class Sent(NamedTuple):
    model: str | None
    prompt_tokens: int  # All the text that the code spells out, estimated.
    prefix_tokens: int  # The part of it that comes before anything else.
    unknown_parts: int  # Stretches that may hold more such text.
    is_cached: bool | None  # Whether a repeat of the request reads from the cache. None if the code does not show it.
    caching: str  # Why, in a few words.
    cost: float | None  # Dollars for `prompt_tokens`, on a warm cache.
    input_price: float | None  # Dollars per million tokens.


class Use(NamedTuple):
    route: tuple[Place, ...]  # The site, then its callers going outward.
    sent: Sent
    output_cap: int | None  # The highest of any branch. None if one has none that is known.


class SiteSummary(NamedTuple):
    """One direct SDK, framework or HTTP call."""

    place: Place
    provider: str
    models: tuple[str, ...]
    output_caps: tuple[int, ...]
    prefix_tokens: int  # The largest static prefix of any request, estimated.
    caching: Literal["marked", "unmarked", "implicit", "unknown"]
    callers: tuple[Place, ...]
    guard: Place | None
    uses: tuple[Use, ...] = ()  # Only if the settings ask, as they need prices.


class FileError(NamedTuple):
    file: str
    message: str


class Report(NamedTuple):
    """The whole project, sorted by place, before any selection, noqa or baseline."""

    call_sites: tuple[SiteSummary, ...]
    findings: tuple[Finding, ...]
    errors: tuple[FileError, ...]


def merged(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding for each cause, in order of place: the gravest, with every route that leads to it."""
    groups: dict[tuple[Place, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.place, finding.rule), []).append(finding)
    return tuple(
        min(group, key=lambda each: (SEVERITIES.index(each.severity), -(each.avoidable_tokens or 0)))._replace(
            paths=tuple(sorted({path for each in group for path in each.paths}))
        )
        for _, group in sorted(groups.items())
    )

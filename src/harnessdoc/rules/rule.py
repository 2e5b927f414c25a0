"""What a rule is, and the pieces that several rules share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from harnessdoc.callsite import CallSite, Kind, Request, Segment
from harnessdoc.pricing.caching import minimum_cacheable_tokens
from harnessdoc.results import Place, Related, Severity
from harnessdoc.settings import Settings

if TYPE_CHECKING:
    from harnessdoc.pricing.listed import ListPrice
    from harnessdoc.rules.wording import Task

USUAL_MINIMUM = 1024
HIGHEST_MINIMUM = 4096


class Context(NamedTuple):
    root: Path
    settings: Settings

    def price(self, model: str | None) -> "ListPrice | None":
        from harnessdoc.pricing.listed import list_price

        return list_price(model, self.root) if model else None


class Problem(NamedTuple):
    """What a rule says of one request."""

    place: Place
    message: str
    help: str
    related: Sequence[Related] = ()
    severity: Severity | None = None  # If it is lower than the rule's.
    avoidable_tokens: int | None = None


class Rule(NamedTuple):
    code: str
    name: str
    severity: Severity
    documentation: str
    check: Callable[[CallSite, Request, Context], Iterable[Problem]]

    @property
    def summary(self) -> str:
        """The paragraph under the first heading."""
        return " ".join(self.documentation.partition("\n\n")[0].splitlines()[1:])

    @property
    def page(self) -> str:
        return f"# {self.code} {self.name}\n\nSeverity: {self.severity}\n\n{self.documentation.strip()}"


def cacheable_minimum(request: Request) -> int:
    if request.model is None or "claude" not in request.model.lower():
        return USUAL_MINIMUM
    return minimum_cacheable_tokens(request.model) or HIGHEST_MINIMUM


def the_call(request: Request, note: str = "the request is sent here") -> Related:
    return Related(request.route[0], note)


def cached_share(request: Request, context: Context) -> str:
    """The end of a sentence about what caching would save."""
    price = context.price(request.model)
    if price is None or not price.cache_read or not price.input:
        return ""
    return f"; cached, they would cost {price.cache_read / price.input:.0%} as much on {request.model}"


def largest(segments: Iterable[Segment]) -> Segment:
    return max((segment for segment in segments if segment.kind is Kind.STATIC), key=lambda segment: len(segment.text))


def before_marker(segments: Sequence[Segment], index: int) -> bool:
    """Whether the segment at `index` is inside what the provider would cache."""
    markers = [position for position, segment in enumerate(segments) if segment.kind is Kind.MARKER]
    return not markers or index < markers[-1]


def task_of(request: Request) -> "Task | None":
    """What the prompt asks for, if all of its instructions are in view."""
    spoken = [segment for segment in request.segments if segment.section != "tools" and segment.kind is not Kind.MARKER]
    hides_orders = any(
        segment.kind is Kind.HISTORY
        or (segment.role == "system" and segment.kind is not Kind.STATIC and _stands_alone(segment, spoken))
        for segment in spoken
    )
    if hides_orders or not any(segment.kind is Kind.STATIC for segment in spoken):
        return None
    return _read_task("".join(_spelled(spoken)))


@lru_cache(maxsize=256)
def _read_task(prompt: str) -> "Task":
    from harnessdoc.rules.wording import read_task

    return read_task(prompt)


def _stands_alone(segment: Segment, spoken: Sequence[Segment]) -> bool:
    return not any(other.turn == segment.turn and other.kind is Kind.STATIC and other.text.strip() for other in spoken)


def _spelled(segments: Sequence[Segment]) -> Iterator[str]:
    for earlier, segment in zip([None, *segments], segments, strict=False):
        if earlier and earlier.turn != segment.turn:
            yield "\n\n"
        yield segment.text if segment.kind is Kind.STATIC and segment.role != "assistant" else "\ufffc"


def pairing(request: Request, holds: Callable[[Request], bool]) -> Place:
    """The innermost call on the route at which `holds` is already true of the same model and cap."""
    same = (inner for inner in request.inner if (inner.model, inner.output_cap) == (request.model, request.output_cap))
    inner = next(filter(holds, same), None)
    return request.route[-1] if inner is None else pairing(inner, holds)


def sent_from(place: Place, request: Request) -> list[Related]:
    return [] if place == request.route[0] else [the_call(request)]

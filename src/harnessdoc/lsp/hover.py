"""What the call under the cursor sends, and what that costs."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from lsprotocol import types

from harnessdoc.lint import engine
from harnessdoc.lint.check import relative_overlays
from harnessdoc.lint.config import load_config
from harnessdoc.lsp.projects import View
from harnessdoc.proof.figures import money
from harnessdoc.proof.report.render import _markdown_code, _markdown_text
from harnessdoc.results import Place, Sent, Use
from harnessdoc.terminal import counted, printable

_MOST_ROWS = 8


def hover(view: View, path: Path, position: types.Position, kind: types.MarkupKind) -> types.Hover | None:
    """A call of a wrapper shows only what is sent on its behalf."""
    outcome, root = view.outcome, view.outcome.root
    spans = {
        call: span
        for site in outcome.call_sites
        for call in (site.place, *site.callers)
        if root / call.file == path and (span := view.texts.range(path, call)) and span.start <= position < span.end
    }
    if not spans:
        return None
    call = max(spans, key=lambda place: (place.line, place.column, -place.end_line, -place.end_column))
    sites = [site.place for site in outcome.call_sites if call == site.place or call in site.callers]
    if unasked := [site for site in sites if site not in view.uses]:
        settings = load_config(root).settings
        project = engine.open_project(root, settings, relative_overlays(root, outcome.options.overlays))
        view.uses.update(engine.uses_in(project, unasked, settings))
    requests = _dearest_by_caller((use for site in sites for use in view.uses[site] if call in use.route), call)
    if not requests:
        return None
    lines = _lines(
        requests, *((_strong_code, _markdown_text) if kind == types.MarkupKind.Markdown else (printable,) * 2)
    )
    return types.Hover(types.MarkupContent(kind, "\n".join(lines)), spans[call])


def _dearest_by_caller(uses: Iterable[Use], call: Place) -> dict[Sent, list[Place]]:
    """Dearest first. Branches and callers further out would fill the hover with rows that look alike."""
    dearest: dict[tuple[Place, tuple[Place, ...], str | None], Sent] = {}
    for route, sent, _ in sorted(uses, key=lambda use: (-(use.sent.cost or 0), -use.sent.prompt_tokens)):
        dearest.setdefault((route[0], route[route.index(call) + 1 :][:1], sent.model), sent)
    requests: dict[Sent, list[Place]] = {}
    for (_, caller, _), sent in dearest.items():
        requests.setdefault(sent._replace(unknown_parts=0), []).extend(caller)
    return requests


def _strong_code(text: str) -> str:
    return f"**{_markdown_code(text)}**"


def _lines(requests: dict[Sent, list[Place]], title: Callable[[str], str], text: Callable[[str], str]) -> Iterator[str]:
    for sent, callers in islice(requests.items(), _MOST_ROWS):
        yield title(sent.model) if sent.model else "Unknown model"
        if callers and len(requests) > 1:
            others = len(set(callers)) - 1
            yield f"- Called from: {text(str(callers[0]))}" + (f" and {others:,} more" if others else "")
        yield f"- Static prefix: about {counted(sent.prefix_tokens, 'token')}" + (
            f", of {sent.prompt_tokens:,} that the code spells out" if sent.prompt_tokens > sent.prefix_tokens else ""
        )
        yield f"- Cache: {text(sent.caching)}"
        yield f"- Input cost: {_cost(sent)}"
        yield ""
    if len(requests) > _MOST_ROWS:
        yield f"And {len(requests) - _MOST_ROWS:,} more. Hover over a caller to see its own."


def _cost(sent: Sent) -> str:
    if sent.input_price is None:
        return "unpriced" if sent.model else "unknown"
    if not sent.input_price:
        return "not billed"
    if not sent.cost:
        return f"unknown per call, at {money(sent.input_price)} per million uncached tokens"
    return f"about {money(sent.cost)} per call, plus the text that is added at run time"

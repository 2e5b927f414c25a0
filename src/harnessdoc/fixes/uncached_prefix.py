"""HD002: put a cache marker at the end of the fixed text.

A write costs more than plain input. So the text ahead of the marker must be fixed for every caller of the site, and
the fix is safe only if each caller that would pay for a write also sends that text again from a loop.
"""

import ast
from collections.abc import Iterator, Sequence

from harnessdoc.callsite import CallSite, Kind, Request, Segment, static_tokens
from harnessdoc.fixes.arguments import Arguments, arguments_at
from harnessdoc.fixes.document import Document, entries, is_reference, last_name
from harnessdoc.fixes.draft import Draft, Proposal, wording
from harnessdoc.fixes.markers import CACHE_POINT, MARKER, Protocol, protocol_of
from harnessdoc.fixes.pace import sends_in_turn
from harnessdoc.fixes.uncached_history import marking_history
from harnessdoc.lint.edits import Edit
from harnessdoc.results import Finding
from harnessdoc.rules.rule import cacheable_minimum, largest

# Pessimistic, unlike the estimate behind findings: it has to show that a prefix is too small to be written.
_FEWEST_BYTES_PER_TOKEN = 2
_TOOL_USE_PREAMBLE_TOKENS = 600


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    (site,) = draft.sites_of(finding)
    arguments = arguments_at(draft.document(site.place.file), site.place)
    if arguments is None or (protocol := protocol_of(site, last_name(arguments.call.func), draft)) is None:
        return
    history = marking_history(site, draft)
    safe = all(_is_sent_again(request, site, draft) or _is_never_written(request) for request in site.requests)
    title = "Add a cache marker" + ("" if safe else ", which pays only if calls follow one another within five minutes")

    def closes_fixed_text(old: Request, new: Request) -> bool:
        ahead = _ahead_of_marker(new)
        is_large = static_tokens(ahead) >= cacheable_minimum(new)
        was_large = static_tokens(old.static_prefix) >= cacheable_minimum(old)
        return bool(ahead) and wording(old) == wording(new) and (is_large or not was_large)

    for edits in _markings(site, arguments, protocol, draft):
        if edits and (marked := draft.after(edits)) and marked.keeps([site], draft, closes_fixed_text):
            yield Proposal(title, safe, [*edits, *history], may_uncover=() if history else ("HD012",))
    yield Proposal("Add a cache marker", True, history)  # It covers the prefix too, within one conversation.


def _markings(site: CallSite, arguments: Arguments, protocol: Protocol, draft: Draft) -> Iterator[list[Edit]]:
    """Each way to mark a part of the request, starting with the part that holds the most fixed text."""
    document, parts = arguments.document, arguments.parts
    prefix = max((request.static_prefix for request in site.requests), key=static_tokens)
    turns = document.own(parts["messages"]) if "messages" in parts else None
    tables = map(document.own, reversed(turns.elts)) if isinstance(turns, ast.List) else ()
    contents = [
        content for table in tables if isinstance(table, ast.Dict) if (content := entries(table).get("content"))
    ]
    system = [parts["system"]] if "system" in parts else []
    for content in contents + system if largest(prefix).section == "messages" else system + contents:
        if protocol == "converse":
            yield from _with_cache_point(document, content)
        elif _is_text(content, site, draft):
            yield document.wrap(content, '[{"type": "text", "text": ', f", {MARKER}}}]")
        else:
            yield from _with_marked_block(document, content)
    if "tools" in parts and protocol == "messages":
        yield from _with_marked_block(document, parts["tools"])


def _is_text(content: ast.expr, site: CallSite, draft: Draft) -> bool:
    """`str(content)` sends the same words only if no caller makes it None or a list of blocks."""
    document = draft.document(site.place.file)
    if isinstance(document.assigned(content), ast.List):
        return False
    probe = draft.after(document.wrap(content, "str(", ")"))
    return probe is not None and probe.keeps([site], draft, lambda old, new: wording(old) == wording(new))


def _with_marked_block(document: Document, blocks: ast.expr) -> Iterator[list[Edit]]:
    if isinstance(written := document.own(blocks), ast.List):
        for block in map(document.own, reversed(written.elts)):
            if isinstance(block, ast.Dict):
                yield document.append(block, MARKER)
            elif is_reference(block):
                yield document.wrap(block, "{**", f", {MARKER}}}")
    elif is_reference(blocks):  # Other code may send the same list, so the marker goes on a copy.
        name = document.source(blocks)
        yield document.replace(blocks, f"[*{name}[:-1], {{**{name}[-1], {MARKER}}}]")


def _with_cache_point(document: Document, blocks: ast.expr) -> Iterator[list[Edit]]:
    if isinstance(written := document.own(blocks), ast.List):
        yield document.append(written, CACHE_POINT)
    elif is_reference(blocks):
        yield document.wrap(blocks, "[*", f", {CACHE_POINT}]")


def _ahead_of_marker(request: Request) -> Sequence[Segment]:
    """The fixed text that a marker closes. Nothing, if the marker is behind a value or on an empty block."""
    prefix = request.static_prefix
    for index, marker in enumerate(prefix):
        if marker.kind is Kind.MARKER:
            has_text = any(segment.turn == marker.turn and segment.text.strip() for segment in prefix[:index])
            return prefix[:index] if has_text else ()
    return ()


def _is_sent_again(request: Request, site: CallSite, draft: Draft) -> bool:
    """A loop that may pick another prompt or model in each round does not count."""
    prefixes = {
        (other.model, *(segment.text for segment in other.static_prefix if segment.section != "messages"))
        for other in site.requests
        if other.route == request.route
    }
    return len(prefixes) == 1 and any(sends_in_turn(loop, request, draft) for loop in request.loops)


def _is_never_written(request: Request) -> bool:
    size = sum(len(segment.text.encode(errors="replace")) for segment in request.static_prefix)
    tokens = size // _FEWEST_BYTES_PER_TOKEN + _TOOL_USE_PREAMBLE_TOKENS * request.has_tools
    return tokens < cacheable_minimum(request)

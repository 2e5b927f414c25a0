"""Which providers take a cache marker, and how each spells it."""

import re
from typing import Literal

from harnessdoc.callsite import CallSite, Request
from harnessdoc.fixes.draft import Draft

EPHEMERAL = '{"type": "ephemeral"}'
MARKER = f'"cache_control": {EPHEMERAL}'
CACHE_POINT = '{"cachePoint": {"type": "default"}}'
Protocol = Literal["messages", "chat", "converse"]

# Resellers refuse a marker on these, where Anthropic itself took one.
_OLDER_THAN_CACHING = re.compile(r"claude-(?:v?2|instant|3-(?:haiku|sonnet|opus|5-sonnet))")


def protocol_of(site: CallSite, method: str, draft: Draft) -> Protocol | None:
    """None unless every request that the site can send goes to a Claude model that takes a marker."""
    if draft.report.errors or not all(map(_takes_a_marker, site.requests)):  # A broken file may hold another caller.
        return None
    if not method:  # It is looked up at run time, and the marker's spelling depends on it.
        return None
    if site.provider == "bedrock":
        return "converse" if method.startswith("converse") else "messages"
    if site.provider in ("anthropic", "http"):
        return "messages"
    return "chat" if site.provider in ("litellm", "openai") else None


def _takes_a_marker(request: Request) -> bool:
    is_recent = request.model is not None and not _OLDER_THAN_CACHING.search(request.model)
    return request.claude and not request.may_hide_marker and (request.vendor == "anthropic" or is_recent)

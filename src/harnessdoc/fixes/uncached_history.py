"""HD012: mark the end of the conversation, so that each round reads what the last one wrote.

That pays only if each request starts with the whole of the one before, for every caller of the site.
"""

import re
from collections.abc import Iterator

from harnessdoc.callsite import CallSite, Kind
from harnessdoc.fixes.arguments import arguments_at
from harnessdoc.fixes.document import last_name
from harnessdoc.fixes.draft import Draft, Proposal
from harnessdoc.fixes.markers import EPHEMERAL, MARKER, protocol_of
from harnessdoc.fixes.steadiness import extends_the_last
from harnessdoc.lint.edits import Edit
from harnessdoc.results import Finding

_MOST_MARKERS = 4
_FIRST_SDK_WITH_THE_KEYWORD = 83  # anthropic 0.83
_DEPENDENCY_FILE = re.compile(
    r"(?:^|/)(?:(?:requirements|constraints).*\.(?:txt|in)|environment\.ya?ml|pyproject\.toml|setup\.(?:py|cfg)"
    r"|Pipfile|\w+\.lock)$"
)
_SDK_VERSION = re.compile(rb"""(?<![\w-])anthropic(?:\[.*?\])?(?:[\s"'(){}:<>=~^]|version)+0\.(\d+)""")


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    (site,) = draft.sites_of(finding)
    yield Proposal("Add a cache marker for the conversation", True, marking_history(site, draft))


def marking_history(site: CallSite, draft: Draft) -> list[Edit]:
    arguments = arguments_at(draft.document(site.place.file), site.place, may_share=True)
    if arguments is None or (protocol := protocol_of(site, last_name(arguments.call.func), draft)) is None:
        return []
    for request in site.requests:
        markers = sum(segment.kind is Kind.MARKER for segment in request.segments)
        if markers >= _MOST_MARKERS or not extends_the_last(request, site, arguments, draft):
            return []
    if site.provider == "litellm":
        return arguments.adding("cache_control_injection_points", '[{"location": "message", "index": -1}]')
    if protocol != "messages" or any(request.vendor != "anthropic" for request in site.requests):
        return []  # Not every reseller takes a marker at top level.
    # `messages.parse` got the keyword only after anthropic 2.0, and every release takes it in the body.
    if site.provider == "anthropic" and (last_name(arguments.call.func) == "parse" or _allows_an_old_sdk(site, draft)):
        return arguments.adding("extra_body", f"{{{MARKER}}}")
    return arguments.adding("cache_control", EPHEMERAL)


def _allows_an_old_sdk(site: CallSite, draft: Draft) -> bool:
    """A lower bound counts, as that version may be the one installed. A script can list its own dependencies."""
    files = [site.place.file, *filter(_DEPENDENCY_FILE.search, draft.project.files)]
    minors = (int(minor) for file in files for minor in _SDK_VERSION.findall(_content(file, draft)))
    return any(minor < _FIRST_SDK_WITH_THE_KEYWORD for minor in minors)


def _content(file: str, draft: Draft) -> bytes:
    return draft.project.read(file) if draft.project.readable(file) else b""

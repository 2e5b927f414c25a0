"""A difference as text, as Markdown for a comment, or as JSON."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from harnessdoc.lint.output.json import finding_json, site_json
from harnessdoc.lint.output.wording import sentence
from harnessdoc.proof.diff.changes import Change, Difference
from harnessdoc.proof.diff.gate import Gate
from harnessdoc.proof.figures import money, money_change
from harnessdoc.proof.spend import dollars
from harnessdoc.results import Finding, Place, Sent, SiteSummary
from harnessdoc.terminal import counted, printable

VERSION = 1
_MOST_IN_A_COMMENT = 20  # Entries of a list.
_SECTION_ROOM = 9_000  # Characters. There are six sections, and GitHub refuses a comment of over 65,536.
# A host notifies @name and links #12 even behind a backslash, but not in a code span.
_REFERENCE = re.compile(r"((?:(?<!\w)@\w|#\d)[\w/@#-]*)")
_LONGEST_LINE = 400
_BASIS = "Tokens and dollars are estimates, for the prompt text that the code spells out. Output is not counted."
_CACHING = {True: "on", False: "off", None: "unknown"}

Item = tuple[str, list[str]]  # A headline and its details.


def as_text(difference: Difference, gate: Gate | None) -> str:
    blocks = [[_title(difference), *_summary(difference, gate)]]
    for heading, items in _sections(difference):
        lines = [line for headline, details in items for line in (f"  {headline}", *(f"    {d}" for d in details))]
        blocks.append([heading, *lines])
    blocks += [[_BASIS]] if difference.changes else []
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks) + "\n"


def as_markdown(difference: Difference, gate: Gate | None) -> str:
    from harnessdoc.proof.report.render import _markdown_code, _markdown_text

    def escaped(text: str) -> str:
        parts = _REFERENCE.split(text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}...")
        return "".join(
            _markdown_code(part) if number % 2 else _markdown_text(part) for number, part in enumerate(parts)
        )

    blocks = [f"### {escaped(_title(difference))}", *map(escaped, _summary(difference, gate))]
    for heading, items in _sections(difference):
        entries = [
            "\n".join([f"- **{escaped(headline.strip())}**", *_first([f"  - {escaped(d)}" for d in details], "  ")])
            for headline, details in items
        ]
        blocks += [f"#### {heading}", "\n".join(_first(entries, ""))]
    return "\n\n".join([*blocks, *([f"_{_BASIS}_"] if difference.changes else [])]) + "\n"


def _first(entries: list[str], indent: str) -> list[str]:
    """As many entries of a list as a comment has room for."""
    room = _SECTION_ROOM // 2 if indent else _SECTION_ROOM
    shown = entries[: min(_MOST_IN_A_COMMENT, sum(size <= room for size in accumulate(map(len, entries))))]
    left = len(entries) - len(shown)
    return [*shown, f"{indent}- and {left:,} more, which `harnessdoc diff` lists"] if left else shown


def as_json(difference: Difference, gate: Gate | None) -> dict[str, Any]:
    return {
        "version": VERSION,
        "revision": difference.revision,
        "commit": difference.commit,
        "added_call_sites": list(map(site_json, difference.added_sites)),
        "removed_call_sites": list(map(site_json, difference.removed_sites)),
        "changes": [_change_json(change, gate) for change in difference.changes],
        "change_usd_per_month": _rounded(difference.usd_per_month),
        "logged_input_usd_per_month": _rounded(difference.logged_usd_per_month),
        "new_findings": list(map(finding_json, difference.new_findings)),
        "fixed_findings": list(map(finding_json, difference.fixed_findings)),
        "silenced_findings": list(map(finding_json, difference.silenced_findings)),
        "gate": gate
        and {"limit_percent": gate.limit, "monthly_percent": gate.monthly_percent, "verdict": gate.verdict},
        "errors": [error._asdict() for error in difference.errors],
        "errors_at_revision": [error._asdict() for error in difference.old_errors],
    }


def _change_json(change: Change, gate: Gate | None) -> dict[str, Any]:
    def side(sent: Sent) -> dict[str, Any]:
        return {
            "model": sent.model,
            "prompt_tokens": sent.prompt_tokens,
            "prefix_tokens": sent.prefix_tokens,
            "cached": sent.is_cached,
            "input_usd_per_call": _rounded(sent.cost),
        }

    return {
        **change.site._asdict(),
        "caller": change.caller and change.caller._asdict(),
        "before": change.before and side(change.before),
        "after": change.after and side(change.after),
        "change_usd_per_call": _rounded(change.usd_per_call),
        "change_percent": None if change.percent is None else round(change.percent, 6),
        "change_usd_per_month": _rounded(change.usd_per_month),
        "over_limit": bool(gate and change in gate.over),
    }


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else dollars(amount)


def _title(difference: Difference) -> str:
    revision, commit = difference.revision, difference.commit
    return f"Model spend since {commit[:7] if commit.startswith(revision) else f'{revision} ({commit[:7]})'}"


def _summary(difference: Difference, gate: Gate | None) -> Iterator[str]:
    counts = [
        (len(difference.added_sites), "call site", "added"),
        (len(difference.removed_sites), "call site", "removed"),
        (len(_altered(difference)), "call", "changed"),
        (len(difference.new_findings), "finding", "new"),
        (len(difference.fixed_findings), "finding", "fixed"),
        (len(difference.silenced_findings), "finding", "silenced"),
    ]
    parts = [
        counted(count, f"new {noun}") if state == "new" else f"{counted(count, noun)} {state}"
        for count, noun, state in counts
        if count
    ]
    yield f"{', '.join(parts) or 'No change'}."
    if difference.logged_usd_per_month is not None and difference.changes:
        left_out = sum(change.usd_per_month is None for change in difference.changes)
        if difference.usd_per_month is None:
            yield "The logs cannot price these changes by the month."
        else:
            yield (
                f"Input cost: an estimated {money_change(difference.usd_per_month)} a month, on "
                f"{money(difference.logged_usd_per_month)} in the logs"
                + (f", leaving out {counted(left_out, 'change')} that they cannot price." if left_out else ".")
            )
    for when, errors in (("now", difference.errors), ("at that revision", difference.old_errors)):
        if errors:
            yield f"Incomplete: {counted(len(errors), 'file')} could not be used {when}, such as {errors[0].file}."
    if gate:
        yield _verdict(gate)
    if difference.opaque_sites:
        yield (
            f"The code does not show the model or the prompt at {difference.opaque_sites:,} of "
            f"{counted(difference.call_sites, 'call site')}, so a change there can go unseen."
        )


def _verdict(gate: Gate) -> str:
    reasons = [f"{_label(change)} costs {change.percent:,.1f}% more per call" for change in gate.over[:3]]
    if gate.over[3:]:
        reasons.append(f"and {len(gate.over[3:]):,} more")
    if gate.monthly_percent is not None:
        reasons.append(f"monthly input cost changes by {gate.monthly_percent:+,.1f}%")
    if gate.unpriced:
        reasons.append(f"{_label(gate.unpriced[0])} now uses a model that has no price")
    if gate.unjudged:
        reasons.append(f"it does not judge {counted(len(gate.unjudged), 'call')} with no earlier cost to compare")
    word = "cannot be decided" if gate.verdict == "unknown" else gate.verdict
    return f"The {gate.limit:g}% gate {word}{': ' if reasons else ''}{'; '.join(reasons)}."


def _altered(difference: Difference) -> list[Change]:
    """The changes at call sites that both versions have."""
    added, removed = ({site.place for site in sites} for sites in (difference.added_sites, difference.removed_sites))
    return [
        change for change in difference.changes if not (_is_of(change, added, True) or _is_of(change, removed, False))
    ]


def _is_of(change: Change, sites: set[Place], added: bool) -> bool:
    return change.site in sites and (change.before if added else change.after) is None


def _sections(difference: Difference) -> list[tuple[str, list[Item]]]:
    def sites(summaries: Sequence[SiteSummary], added: bool) -> list[Item]:
        return [
            (
                f"{_named(site.place)} ({site.provider})",
                [_whole(change) for change in difference.changes if _is_of(change, {site.place}, added)],
            )
            for site in summaries
        ]

    def findings(listed: Sequence[Finding], explained: bool = False) -> list[Item]:
        return [
            (f"{each.rule} [{each.severity}] {_named(each.place)}", [sentence(each.message)] if explained else [])
            for each in listed
        ]

    # Requests can differ in ways that the change does not show.
    altered = Counter((_label(change), *_details(change)) for change in _altered(difference))
    sections = [
        ("Calls changed", [(_times(label, count), details) for (label, *details), count in altered.items()]),
        ("Call sites added", sites(difference.added_sites, added=True)),
        ("Call sites removed", sites(difference.removed_sites, added=False)),
        ("New findings", findings(difference.new_findings, explained=True)),
        ("Fixed findings", findings(difference.fixed_findings)),
        ("Findings silenced with noqa", findings(difference.silenced_findings, explained=True)),
    ]
    return [(heading, items) for heading, items in sections if items]


def _named(place: Place) -> str:
    return str(place) if place.function == "<module>" else f"{place} in {place.function}"


def _label(change: Change) -> str:
    return f"{_callers(change)}, through {change.site}" if change.caller else _named(change.site)


def _callers(change: Change) -> str:
    return ", through ".join(map(_named, filter(None, [change.entry, change.caller])))


def _times(label: str, count: int) -> str:
    return f"{label} ({count:,} requests)" if count > 1 else label


def _details(change: Change) -> Iterator[str]:
    before, after = change.before, change.after
    if before is None or after is None:
        yield _whole(change._replace(caller=None))
        return
    if before.model != after.model:
        yield f"Model: {before.model or 'unknown'} to {after.model or 'unknown'}"
    if growth := after.prompt_tokens - before.prompt_tokens:
        how = f"{growth:+,}" if change.is_comparable else "only one version spells out some of the text"
        yield f"Prompt: {before.prompt_tokens:,} to {after.prompt_tokens:,} tokens ({how})"
    if before.is_cached is None or after.is_cached is None:
        if before.is_cached != after.is_cached:
            yield f"Caching: {_CACHING[before.is_cached]} to {_CACHING[after.is_cached]}"
    elif before.is_cached != after.is_cached:
        yield f"Caching: {'gained' if after.is_cached else 'lost'}; {after.caching}"
    elif after.is_cached and after.prefix_tokens - before.prefix_tokens != growth:
        yield f"Static prefix: {before.prefix_tokens:,} to {after.prefix_tokens:,} tokens"
    share = "" if change.percent is None else f"{change.percent:+,.1f}%"
    if change.usd_per_call is not None and (before.cost or after.cost):
        amounts = ", ".join(filter(None, [money_change(change.usd_per_call), share]))
        yield f"Input per call: {money(before.cost or 0)} to {money(after.cost or 0)} ({amounts})"
    else:
        yield f"Input per call: {f'{share}, of an unknown amount' if share else 'the change is unknown'}"
    if change.usd_per_month is not None:
        yield f"Input per month: {money_change(change.usd_per_month)}"


def _whole(change: Change) -> str:
    """A request that only one version sends."""
    sent = change.after or change.before
    assert sent
    parts = [sent.model or "an unknown model", counted(sent.prompt_tokens, "prompt token")]
    parts += ["cached"] if sent.is_cached else []
    parts += [f"{money(sent.cost)} of input per call"] if sent.cost else []
    parts += [] if change.usd_per_month is None else [f"{money_change(change.usd_per_month)} a month"]
    source = f", from {_callers(change)}" if change.caller else ""
    return f"{'Now sends' if change.after else 'No longer sends'}{source}: {', '.join(parts)}"

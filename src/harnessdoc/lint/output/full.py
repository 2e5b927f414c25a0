"""Each finding with its source, the other end, what to do and the test that guards it."""

import functools
from collections.abc import Callable, Iterator, Sequence

from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output import excerpt
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import guard_sentence, sentence, summary
from harnessdoc.lint.sources import read_source
from harnessdoc.results import Finding, Place
from harnessdoc.terminal import counted, printable

_MOST_EXCERPTS = 3  # Related places past these get a line each.
_MOST_BESIDE_WASTE = 5  # Of a rule's info findings, when there are worse ones to read.
_NO_FUNCTION = ("", "<module>", "<file>")

Lines = Callable[[str], list[str]]


def render(outcome: Outcome, page: Page) -> str:
    lines_of = functools.cache(lambda file: read_source(outcome.root / file, {}).split("\n"))
    minor: dict[str, list[Finding]] = {}
    blocks = []
    for finding in outcome.findings:
        if finding.severity == "info" and finding not in outcome.failing:
            minor.setdefault(finding.rule, []).append(finding)
        else:
            blocks.append("\n".join(_finding(finding, lines_of, page)))
    limit = _MOST_BESIDE_WASTE if blocks else None
    blocks += ["\n".join(_digest(findings, limit, page)) for findings in minor.values()]
    return "\n\n".join([*blocks, "\n".join(summary(outcome, page))]) + "\n"


def _finding(finding: Finding, lines_of: Lines, page: Page) -> Iterator[str]:
    places = [finding.place, *(related.place for related in finding.related)]
    margin = len(str(max(place.line for place in places) + 1))
    yield from _heading(finding, finding.message, page)
    yield _location("-->", finding.place, margin, page)
    yield from _source(finding.place, lines_of(finding.place.file), margin, page, "^", finding.severity, context=1)
    for number, (place, note) in enumerate(finding.related):
        if number < _MOST_EXCERPTS and lines_of(place.file) != [""]:
            yield _location(":::", place, margin, page)
            yield from _source(place, lines_of(place.file), margin, page, "-", "frame", label=note)
        else:
            yield f"{_location(':::', place, margin, page)}: {printable(note)}"
    yield from _footnote("help", sentence(finding.help), margin, page)
    yield from _footnote("test", guard_sentence(finding, page.line), margin, page)


def _digest(findings: Sequence[Finding], limit: int | None, page: Page) -> Iterator[str]:
    """One rule's info findings, a line each."""
    first = findings[0]
    alike = all(finding.message == first.message for finding in findings)
    yield from _heading(first, first.message if alike else counted(len(findings), "finding"), page)
    for finding in findings[:limit]:
        yield _location("-->", finding.place, 2, page) + ("" if alike else f": {printable(finding.message)}")
    if left := len(findings) - len(findings[:limit]):
        yield page.paint(f"      and {left:,} more, which `harnessdoc check --select {first.rule}` lists", "dim")
    yield from _footnote("help", sentence(first.help), 2, page)


def _heading(finding: Finding, message: str, page: Page) -> Iterator[str]:
    label = f"{finding.rule} [{finding.severity}]"
    for number, line in enumerate(page.wrap(message, len(label) + 1)):
        yield f"{' ' * len(label) if number else page.paint(label, finding.severity)} {page.paint(line, 'bold')}"


def _location(arrow: str, place: Place, margin: int, page: Page) -> str:
    function = "" if place.function in _NO_FUNCTION else page.paint(f" in {printable(place.function)}", "dim")
    return f"{' ' * margin}{page.paint(arrow, 'frame')} {page.position(place)}{function}"


def _source(
    place: Place, lines: list[str], margin: int, page: Page, mark: str, style: str, *, label: str = "", context: int = 0
) -> Iterator[str]:
    def row(number: int | str, text: str) -> str:
        return f"{page.paint(f'{number:>{margin}} |', 'frame')} {text}".rstrip()

    room = page.code_width - margin - 3
    yield row("", "")
    for number in range(max(1, place.line - context), min(len(lines), place.line + context) + 1):
        if number == place.line:
            text, offset, width = excerpt.underlined(lines[number - 1], place, room)
            yield row(number, text)
            yield row("", " " * offset + page.paint(f"{mark * width} {printable(label)}".rstrip(), style))
        elif text := excerpt.plain(lines[number - 1], room):
            yield row(number, text)
    yield row("", "")


def _footnote(name: str, text: str, margin: int, page: Page) -> Iterator[str]:
    if not text:
        return
    indent = margin + len(f" = {name}: ")
    first, *rest = page.wrap(text, indent)
    yield f"{' ' * margin} {page.paint('=', 'frame')} {page.paint(f'{name}:', 'bold')} {first}"
    yield from (" " * indent + line for line in rest)

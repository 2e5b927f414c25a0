"""Suppression comments, read as flake8 reads them, without the cost of importing it."""

import bisect
import io
import re
import tokenize
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harnessdoc.lint.memo import remembered
from harnessdoc.lint.sources import read_source
from harnessdoc.results import Finding

_WHOLE_FILE = re.compile(r"^[^\S\n]*# flake8[:=][^\S\n]*noqa", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"# noqa(?::\s?((?:[a-z]+[0-9]+[,\s]*)+))?", re.IGNORECASE)
_EVERY_CODE = ""


def suppressed(
    root: Path, findings: Sequence[Finding], overlays: Mapping[Path, bytes], *, use_cache: bool
) -> set[Finding]:
    """Those of `findings` that a comment silences."""
    files = {finding.place.file for finding in findings}
    spans = {file: _spans(root / file, read_source(root / file, overlays), use_cache) for file in files}
    return {
        finding
        for finding in findings
        for first, last, codes in spans[finding.place.file]
        if first <= finding.place.line <= last and finding.rule.startswith(tuple(codes))
    }


def comment_for(source: str, finding: Finding) -> tuple[int, int, str] | None:
    """The line and column at which to insert what text, to silence a finding. None if no comment could."""
    lines = io.StringIO(source).readlines()
    ends = [0, *_line_ends(source, len(lines))]
    position = bisect.bisect_left(ends, finding.place.line)
    if position == len(ends):
        return None
    before, last = ends[position - 1 : position + 1]
    joined, line = "".join(lines[before:last]), lines[last - 1].removesuffix("\n")
    match = _COMMENT.search(joined)
    if match is None:
        return last, len(line) + 1, f"  # noqa: {finding.rule}"
    # Only the first such comment is read, so the code has to join it. One inside a string is not ours to edit.
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comment = next((each for each in tokens if each.type == tokenize.COMMENT and each.start[0] == last), None)
    start = match.start() - len("".join(lines[before : last - 1]))
    if comment is None or start < comment.start[1]:
        return None
    return last, start + len(match[0].rstrip(", \t\n")) + 1, f", {finding.rule}"


def _spans(path: Path, source: str, use_cache: bool) -> list[tuple[int, int, list[str]]]:
    """Each silenced run of lines, as its first line, its last line and the code prefixes."""
    lowered = source.lower()
    if "# flake8" in lowered and _WHOLE_FILE.search(source):
        return [(1, source.count("\n") + 1, [_EVERY_CODE])]
    if "# noqa" not in lowered:
        return []
    content = source.encode(errors="surrogatepass")
    return remembered(path, content, lambda: list(_commented_spans(source)), use_cache=use_cache)


def _commented_spans(source: str) -> Iterator[tuple[int, int, list[str]]]:
    # Tokenising is slow, and most comments are about other linters' codes.
    if not any(code[:2] in (_EVERY_CODE, "HD") for match in _COMMENT.finditer(source) for code in _codes(match)):
        return
    lines = io.StringIO(source).readlines()
    first = 1
    for last in _line_ends(source, len(lines)):
        if match := _COMMENT.search("".join(lines[first - 1 : last])):
            yield first, last, _codes(match)
        first = last + 1


def _line_ends(source: str, line_count: int) -> Sequence[int]:
    """The lines that a string or a backslash does not join to the next."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    try:
        return [token.end[0] for token in tokens if token.type in (tokenize.NL, tokenize.NEWLINE)]
    except (tokenize.TokenError, SyntaxError):
        return range(1, line_count + 1)


def _codes(match: re.Match[str]) -> list[str]:
    return match[1].replace(",", " ").split() if match[1] else [_EVERY_CODE]

"""Redacts personal data on the way in, and blocks secrets on the way out."""

import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from harnessdoc.runtime.calls import Call
from harnessdoc.runtime.harness.hooks import Blocked, Chunk
from harnessdoc.runtime.harness.texts import reply_texts
from harnessdoc.runtime.replies import Json
from harnessdoc.secret_patterns import LONGEST_SECRET, SECRET, may_begin_secret, starting

if TYPE_CHECKING:
    from harnessdoc.runtime.harness.runs import Run

_STREAMED = {"text", "content", "delta", "partial_json", "arguments", "thinking", "reasoning", "reasoning_content"}
# Scripts that put spaces between words come first, so that an address in Chinese or Thai takes no sentence with it.
_EMAILS = [
    re.compile(
        rf"{starting(f'{word}.%+-')}[{word}.%+-][{word}.%+'-]{{0,200}}(?:@|%40)(?:[{word}-]{{1,63}}\.){{1,8}}"
        rf"(?!png|jpe?g|webp)(?:(?![\d_])[{word}]){{2,24}}"
    )
    for word in ("A-Za-z0-9_\u00c0-\u052f\u1e00-\u1fff", r"\w")
]
_NUMBER_STARTS, _NUMBER_ENDS = starting(r"\w") + r"(?<!\w-)(?<!\d\.)", r"(?!(?!(?:x|ext)\.? ?\d)\w|[.-]\d)"
_GAP = "[ .\u00a0\u2011\u2013-]"
_PHONE = re.compile(
    rf"{_NUMBER_STARTS}(?:\+[1-9]\d{{0,2}}(?:{_GAP}?\(\d{{1,4}}\))?(?:(?:{_GAP}|/)?\d){{6,12}}"
    rf"|(?:1{_GAP})?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}}"
    rf"|\(?0[1-9]\d{{0,3}}\)?(?:{_GAP}\d{{3,4}}{_GAP}?\d{{3,4}}|(?:{_GAP}\d\d){{4}})){_NUMBER_ENDS}",
    re.ASCII,
)
# A bare run of digits could be an id, unless the words before it say what it is.
_NAMED_PHONE = re.compile(
    r"((?:(?<![a-z])(?:tel|cell|fax|mobile|whatsapp)|phone|\bcall (?:me|us|him|her|them)(?: back)?)"
    r"""(?:[ _]?(?:number|no))?(?: is| at| on)?[\\"' :=.#]{1,8})\d{7,15}""" + _NUMBER_ENDS,
    re.ASCII | re.IGNORECASE,
)
# Layouts, rather than any run of digits, so that an expiry date that follows is not taken for part of the number.
_CARD = re.compile(
    starting(r"\w") + r"(?<!\d\.)(?=(?:2[2-7]|[3-6]))"
    rf"(?:\d{{13,19}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{4}}(?:{_GAP}\d{{4}}){{3}})(?!\w)",
    re.ASCII,
)


def _without_emails(text: str) -> str:
    for pattern in _EMAILS:
        if "@" in text or "%40" in text:
            text = pattern.sub("[email]", text)
    return text


def _without_cards(text: str) -> str:
    kept, end, start = [], 0, 0
    while found := _CARD.search(text, start):
        digits = [int(digit) for digit in reversed(found[0]) if digit.isdigit()]
        start = found.start() + 1
        if sum(digits[::2] + [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]) % 10 == 0:  # Luhn's check.
            kept += [text[end : found.start()], "[card]"]
            start = end = found.end()
    return "".join(kept) + text[end:]


def _without_phones(text: str) -> str:
    return _NAMED_PHONE.sub(r"\1[phone]", _PHONE.sub("[phone]", text))


# The patterns are slow, and none spans lines. So each sees only the lines that have a clue, which is quick to find.
_SEVEN_DIGITS = re.compile(r"[^0-9A-Za-z\n]{0,2}+".join(["[0-9]"] * 7))
_REDACTIONS = {
    "email": (re.compile("@|%40"), _without_emails),
    "card": (_SEVEN_DIGITS, _without_cards),
    "phone": (_SEVEN_DIGITS, _without_phones),
}


def _on_lines_with(clue: re.Pattern[str], redact: Callable[[str], str], text: str) -> str:
    kept, end = [], 0
    while found := clue.search(text, end):
        start, line_end = text.rfind("\n", 0, found.start()) + 1, text.find("\n", found.end())
        kept.append(text[end:start])
        end = len(text) if line_end < 0 else line_end
        kept.append(redact(text[start:end]))
    return "".join(kept) + text[end:]


class Redact:
    is_guard = True

    def __init__(self, kinds: Collection[str]) -> None:
        self._redactions = [redaction for kind, redaction in _REDACTIONS.items() if kind in kinds]

    def input(self, run: "Run", text: str) -> str:
        for clue, redact in self._redactions:
            text = _on_lines_with(clue, redact, text)
        return text


class BlockSecrets:
    """A stream's events are held back only while its last word could still become a secret."""

    is_guard = True

    def after_model(self, run: "Run", call: Call) -> None:
        for _, text in reply_texts(call.response):
            _refuse_secret(text)

    def chunk(self, run: "Run", chunk: Chunk) -> Chunk:
        held: list[Json]
        tails: dict[Any, str]
        held, tails = chunk.call.state.setdefault(self, ([], {}))
        for event in chunk.events:
            for place, text in reply_texts(event):
                _refuse_secret(text)
                if place[-1] in _STREAMED:
                    place = event.get("type"), *place
                    text = tails.get(place, "") + text
                    _refuse_secret(text)
                    tails[place] = text[-LONGEST_SECRET:]
        held += chunk.events
        if not chunk.last and any(map(may_begin_secret, tails.values())):
            return chunk._replace(events=[])
        events, held[:] = held[:], []
        return chunk._replace(events=events)


def _refuse_secret(text: str) -> None:
    if SECRET.search(text):
        raise Blocked("the reply was withheld, as it holds a secret")

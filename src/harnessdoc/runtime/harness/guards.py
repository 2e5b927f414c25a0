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
_EMAIL = re.compile(
    starting(r"\w.%+-") + r"[\w.%+-][\w.%+'-]{0,200}@(?:[\w-]{1,63}\.){1,8}(?!png|jpe?g|webp)[^\W\d_]{2,24}"
)
_NUMBER_STARTS, _NUMBER_ENDS = starting(r"\w") + r"(?<!\w-)(?<!\d\.)", r"(?!\w|[.-]\d)"
_GAP = "[ .\u00a0\u2011\u2013-]"
_PHONE = re.compile(
    rf"{_NUMBER_STARTS}(?:\+[1-9]\d{{0,2}}(?:{_GAP}?\(\d{{1,4}}\))?(?:{_GAP}?\d){{6,12}}"
    rf"|(?:1{_GAP})?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d{_GAP})\d{{3}}{_GAP}\d{{4}}"
    rf"|\(?0[1-9]\d{{0,3}}\)?(?:{_GAP}\d{{3,4}}{_GAP}?\d{{3,4}}|(?:{_GAP}\d\d){{4}})){_NUMBER_ENDS}",
    re.ASCII,
)
# Layouts, rather than any run of digits, so that an expiry date that follows is not taken for part of the number.
_CARD = re.compile(
    starting(r"\w") + r"(?<!\d\.)(?=(?:2[2-7]|[3-6]))"
    rf"(?:\d{{13,19}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{4}}(?:{_GAP}\d{{4}}){{3}})(?!\w)",
    re.ASCII,
)


def _without_cards(text: str) -> str:
    kept, end, start = [], 0, 0
    while found := _CARD.search(text, start):
        digits = [int(digit) for digit in reversed(found[0]) if digit.isdigit()]
        start = found.start() + 1
        if sum(digits[::2] + [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]) % 10 == 0:  # Luhn's check.
            kept += [text[end : found.start()], "[card]"]
            start = end = found.end()
    return "".join(kept) + text[end:]


_REDACTIONS: dict[str, Callable[[str], str]] = {
    "email": lambda text: _EMAIL.sub("[email]", text) if "@" in text else text,
    "card": _without_cards,
    "phone": lambda text: _PHONE.sub("[phone]", text),
}


class Redact:
    is_guard = True

    def __init__(self, kinds: Collection[str]) -> None:
        self._redactions = [redact for kind, redact in _REDACTIONS.items() if kind in kinds]

    def input(self, run: "Run", text: str) -> str:
        for redact in self._redactions:
            text = redact(text)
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

"""Recognise the sentences that limit the whole answer to one word, label or number."""

import re

from harnessdoc.rules.wording.orders import DECIDING, DELIVERING, Order

ONE_WORD = "one word"
LABEL = "a label"
NUMBER = "a number"
YES_OR_NO = "yes or no"

_SHAPES = {
    YES_OR_NO: r"yes(?: or |/)no|true(?: or |/)false",
    ONE_WORD: r"(?:one|1|single)[ -](?:\w+ )?word|that word",
    NUMBER: r"(?<!phone )(?<!order )(?<!tracking )number|integer|digit|score|rating|index",
    LABEL: r"label|category|class|intent|sentiment|(?<=single )letter|letter(?= of)|team|agent|department|language",
}
_ONLY = r"\b(?:only|just|solely|exactly|strictly|single|alone|nothing (?:else|but|more))\b"
_IN_ONE_WORD = r"\b(?:in|with|using) (?:just |only |exactly )?(?:one|1|a single) word(?: only)?$"
_FILLER = (
    r"(?:(?:me|with|in|using|as|by|only|just|solely|exactly|strictly|nothing but|either|an?|the|its|one|single|your"
    r"|answer|response|question|final|name of|correct|chosen|best|matching"
    r"|predicted|numeric|numerical|whole)[ :]+){0,7}"
)
_NOTHING_MORE = (
    r"(?: (?:name|label|answer|value|itself))?(?: only| alone)?"
    r"(?:$|,? and nothing|,? ?[:(]|[,;] (?!and|then|plus|followed|with|along|a |an |the |its )| - "
    r"| (?:from|between|of|in lower|in upper|on a scale)\b"
    r"(?!.* (?:and|with|plus) (?:an?|the|its|your) )|\s+$)"
)
_CHOICE = (
    r"(?:one of (?:these|those|the following)(?: words| labels| categories| options)?(?:$|:)"
    r"|(?!word|number)(?:one of:? )?\w+(?:, \w+){0,12},? or \w+(?: only)?(?:,? and nothing else)?\s*$)"
)
_STATED = r"(?:your|the) (?:\w+ )?(?:answer|response|output|reply) (?:must|should) (?:only )?(?:be|contain) "
_FORMAT_WORDS = (
    r"\b(?:json|nothing|none|null|unknown|empty|format|label|categor(?:y|ies)|class|classification|intent|sentiment"
    r"|word|(?:the|only) (?:title|headline|summary)"
    r"|confidence|name|id|number|address(?:es)?|urls?|link|date|result|them|it|one)s?\b"
)


def shape_of(order: Order, exclusive: bool) -> str | None:
    """The short answer that the order asks for. `exclusive` says that the prompt allows nothing else."""
    if order.verb in DECIDING | {"name"} and re.search(_IN_ONE_WORD, order.rest):
        return ONE_WORD
    if order.verb not in DELIVERING | {"write"}:
        return None
    exclusive = exclusive or bool(re.search(_ONLY, order.rest))
    if shape := _shape(order.rest, exclusive):
        return shape
    return LABEL if exclusive and re.match(_FILLER + _CHOICE, order.rest) else None


def stated_shape(sentence: str) -> str | None:
    """The short answer that a sentence with no verb of command asks for: "One word only"."""
    stated = re.match(_STATED, sentence)
    if not stated and sentence.count(" ") > 6:
        return None
    phrase = sentence[stated.end() :] if stated else sentence
    return _shape(phrase, exclusive=True) if re.search(rf"{_ONLY}|\bword answer\b", sentence) else None


def adds_to_the_answer(order: Order) -> bool:
    """Whether the order brings in something new to hand over, as "then give a confidence score" does."""
    return order.verb in DELIVERING and order.rest.startswith(("a ", "an ", "your ", "its "))


def only_sets_format(order: Order) -> bool:
    """Whether the order says how to hand over the result, as "return JSON" does, and asks for no more content."""
    if order.verb not in DELIVERING | {"list"}:
        return False
    if order.verb in ("answer", "respond", "reply") and re.match(r"(?:it|them|to|the|this)\b", order.rest):
        return False
    head = re.split(r"[,:(]| (?:if|when|to|that|for|about)\b", order.rest)[0].strip()
    if re.fullmatch(r"(?:(?:with|only|just|exactly) ){0,2}[\w\ufffc/-]{1,30}(?: or [\w/-]{1,30})?", head):
        return not re.search(r"(?:ly|s)$", head) or bool(re.search(r"\b(?:only|yes)$", head))  # A literal: "say NONE".
    return all(re.search(_FORMAT_WORDS, part) for part in head.split(" and "))


def _shape(phrase: str, exclusive: bool) -> str | None:
    for name, noun in _SHAPES.items():
        if (exclusive or name in (YES_OR_NO, ONE_WORD)) and re.match(f"{_FILLER}(?:{noun}){_NOTHING_MORE}", phrase):
            return name
    return None

"""Recognise the orders that a small model carries out as well as a large one."""

import re

from harnessdoc.rules.wording.orders import DECIDING, DELIVERING, EXTRACTING, WRITING, Order

CLASSIFY = "classify"
ROUTE = "route"
EXTRACT = "extract a few fields"
TITLE = "write a title"
SUMMARY = "write a short summary"

_MOST_FIELDS = 6
_SECTIONS = 3  # A summary that comes with this many bullets is a report.

_INPUT = (
    r"(?:text|message|e-?mail|sms|post|tweet|comment|review|ticket|query|question|request|input|utterance|sentence"
    r"|headline|article|document|page|transcript|conversation|feedback|string|line|log|body|note|content|\ufffc)s?"
)
_ABOUT_THE_INPUT = rf"(?:(?:the|this|a|an|each) (?:[\w']+ ){{0,2}}{_INPUT}(?!\w)|\ufffc)"
_KIND = r"(?:sentiment|category|categories|intent|label)"
_TRAIT = rf"(?:{_KIND}|topic|language|emotion|tone|urgency|priority|class|type)"
# "The language of the text" is a label, but "the best language for the project" is advice.
_ABOUT_A_TRAIT = (
    rf"(?:me )?(?:its {_TRAIT}\b|(?:the|which|what|a|an|one) (?:[\w']+ ){{0,3}}?"
    rf"(?:{_KIND}\b|{_TRAIT} (?:of|in|is) {_ABOUT_THE_INPUT}))"
)
_HANDLER = r"(?:agent|team|department|queue|worker|handler|specialist|expert|source|tool|model)s?\b"
_ROLE = (
    r"(?:you are|you're|act as) an? (?:[\w-]+ ){0,3}"
    r"(classifier|router|(?:classification|routing) (?:model|system|engine|bot|assistant))(?:$|,| for| that)"
)
_ONE = r"(?:me |up with )?(?:an?|one|the) (?:(?!(?:and|for|of|with|from|to|in)\b)[\w-]+,? ){0,5}"
_A_TITLE = rf"{_ONE}(?:title|headline|subject line)\b(?!,? and |,| page| slide)"
_BRIEF = (
    r"\b(?:(?:one|two|three|a single|a few|a couple of|[1-3]|a)(?: short| concise| brief)?[ -](?:sentence|line)s?"
    r"|[1-7]?\d[ -]words?|[12]?\d\d characters|tldr)\b"
)
_FIELD = (
    r"\b(?:name|date|time|amount|total|price|address|e-?mail|phone|number|id|city|country|location|company|title"
    r"|author|vendor|currency|quantity|age|year|url|destination)\b"
)
_SOURCE = r" (?:from|out of|in|as|into|mentioned|contained|found|present|that (?:appears?|occurs?))\b| ?[(:]|$"

_FORMATS = {
    "an e-mail address": r"e-?mail address(?:es)?|emails?(?= from)",
    "a URL": r"urls?|(?:hyper)?links?",
    "a phone number": r"(?:tele)?phone numbers?",
    "an IP address": r"ip(?:v[46])? address(?:es)?",
    "an ID": r"(?:\w+ ){0,2}ids?|[ug]uids?|(?:order|tracking|ticket|confirmation) (?:number|code)s?",
    # Asking for a date "in ISO format" usually means converting it, which a pattern cannot do.
    "an ISO date": r"(?:iso(?:[ -]?8601)?|yyyy-mm-dd)(?:[ -]formatted)? (?:date|timestamp)s?",
}
_QUANTITY = r"(?:(?:out|only|just|all|of|the|every|any|an?|first|valid|unique) ){0,4}"
_WHOLE_SOURCE = (
    r"(?: \([^)]{0,80}\))?(?: mentioned| contained| found| present| that (?:appears?|occurs?))?"
    r"(?: (?:from|out of|in) (?:(?:the|this|these|an?) (?:[\w']+ ){0,2}?\w+|text|\ufffc)(?: below| above)?)?"
    r"(?:$| ?[:?(]|, (?:if|or|then|one|no|nothing|with|without|such|like|which|separated|and (?:return|nothing))\b"
    r"| and (?:return|list|output)\b| as (?:an? )?(?:json|list))"
)


def task_of(order: Order, prose: str, listed: int) -> str | None:
    """The simple task that the order sets. `listed` counts the prompt's bullets and JSON keys."""
    verb, rest, _ = order
    if _routes(verb, rest):
        return ROUTE
    if _classifies(verb, rest):
        return CLASSIFY
    if verb in WRITING | DELIVERING and re.match(_A_TITLE, rest):
        return TITLE
    if _summarises(verb, rest) and listed < _SECTIONS and (verb == "tldr" or re.search(_BRIEF, prose)):
        return SUMMARY
    if format_of(order) or (verb in ("extract", "pull") and 0 < _count_fields(rest, listed) <= _MOST_FIELDS):
        return EXTRACT
    return None


def implied_task(sentence: str, closed: bool) -> str | None:
    """The task that a role or a question sets. `closed` says that the answer is a word or a label."""
    if role := re.match(_ROLE, sentence):
        return ROUTE if role[1].startswith("rout") else CLASSIFY
    if closed and re.match(rf"(?:is|does) {_ABOUT_THE_INPUT}", sentence):
        return CLASSIFY
    return None


def format_of(order: Order) -> str | None:
    """The fixed format that the order asks for, if it takes no understanding to tell which match is meant."""
    sought = order.verb in ("extract", "pull") or re.search(r" (?:from|in) (?:the|this|\ufffc)", order.rest)
    if sought and order.verb in EXTRACTING | {"identify", "determine", "return"}:
        for name, noun in _FORMATS.items():
            if re.match(rf"{_QUANTITY}(?:{noun}){_WHOLE_SOURCE}", order.rest):
                return name if order.verb in ("extract", "pull") or re.search(_INPUT, order.rest) else None
    return None


def only_serves_the_task(order: Order) -> bool:
    """Whether an order to decide something is a step of a simple task, as "analyse the message" is."""
    if order.verb in ("analyze", "analyse", "examine", "review", "check"):
        return bool(re.match(_ABOUT_THE_INPUT, order.rest))
    return order.conditional or order.verb in ("choose", "pick", "select", "label", "mark", "sort", "tag", "triage")


def _routes(verb: str, rest: str) -> bool:
    if verb == "route" and re.match(_ABOUT_THE_INPUT, rest):
        return True
    if verb in ("route", "direct", "send"):
        return bool(re.search(rf"\bto\b.*\b(?:right|best|appropriate|correct|one of|or)\b.*{_HANDLER}", rest))
    return verb in DECIDING and bool(re.match(rf"which (?:\w+ ){{0,3}}{_HANDLER} (?:should(?! i | we )|is best)", rest))


def _classifies(verb: str, rest: str) -> bool:
    if verb in ("classify", "categorize", "categorise"):
        return True
    if verb in ("label", "tag", "assign", "sort", "triage"):
        labelled = re.match(rf"{_ABOUT_THE_INPUT}|it\b|them\b", rest)
        return bool(re.search(rf"\bas \S+.* or |\b(?:one of|{_TRAIT}s?)\b" if labelled else f"^{_ABOUT_A_TRAIT}", rest))
    asks = rf"{_ABOUT_A_TRAIT}|(?:me )?(?:whether|if) {_ABOUT_THE_INPUT} (?:is|contains|mentions|expresses)\b"
    return verb in DECIDING | {"tell"} and bool(re.match(asks, rest))


def _summarises(verb: str, rest: str) -> bool:
    if verb in ("summarize", "summarise", "sum", "tldr"):
        return not re.search(r"\b(?:each|every)\b", rest)
    return verb in WRITING | DELIVERING and bool(re.match(rf"{_ONE}(?:summary|tldr)\b(?!,? and |,)", rest))


def _count_fields(rest: str, listed: int) -> int:
    """How many single values an order to extract names, or 0 if it asks for anything else."""
    if re.search(r"\b(?:all|every|each)\b", rest):
        return 0
    if announced := re.match(r"(?:the following|these) (?:fields|details|information)[^:]*:?(.*)", rest):
        if not announced[1].strip():
            return listed
        rest = announced[1]
    fields = re.split(r",? and |, ", re.split(_SOURCE, rest)[0])
    return len(fields) if all(len(field.split()) <= 4 and re.search(_FIELD, field) for field in fields) else 0

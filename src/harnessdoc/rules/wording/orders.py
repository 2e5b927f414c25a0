"""Reduce a prompt to its sentences and the orders that they give.

Patterns in this package are strings that `re` compiles on first use, so that importing it costs nothing.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

VALUE = "\ufffc"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Verbs, by what they ask of the model. An order with a verb that is not here counts as open-ended work.
GUIDING = words(
    "read look consider use keep be follow focus ignore treat base note remember stick match limit prefer default"
    " take see pay leave omit skip exclude separate format put wrap act ensure capture receive avoid assume set"
)
DECIDING = words(
    "classify categorize categorise label tag assign route direct send triage sort determine decide identify detect"
    " choose pick select check analyze analyse examine review indicate mark flag predict"
)
THINKING = words("solve calculate compute estimate count rate score grade judge evaluate assess compare verify guess")
DELIVERING = words("return output respond reply answer give provide say state print tell type")
WRITING = words("write generate create suggest produce make come propose craft summarize summarise sum tldr")
EXTRACTING = words("extract pull parse find get list grab")
OPEN_ENDED = words(
    "draft compose describe translate rewrite help assist chat ask call search run execute fix implement plan"
    " recommend discuss improve convert edit offer continue build debug refactor investigate resolve apologize"
    " include add"
)
VERBS = GUIDING | DECIDING | THINKING | DELIVERING | WRITING | EXTRACTING | OPEN_ENDED

_DETERMINERS = words("the a an this these those that it them their its your our each every all any some me him her")
_FUNCTION_WORDS = _DETERMINERS | words(
    "i we you they there here is are was were am do does did has have can could will would may might must should"
    " if when whenever unless whether where what which who how while once since because as so than then and or but"
    " not no yes only just also otherwise else in on at of to for from by with within without about into over under"
    " after before between below above given per via like both either now today sometimes even always please"
)

_MATERIAL = (
    r"(?ims)```.*?(?:```|\Z)"
    r"|<(examples?)>.*?(?:</\1>|\Z)"
    r"|^[ \t]*(?:input|text|message|review|tweet|query|sentence|comment|example(?: \d+)?|user|customer|q):[^\n]+"
    r'|"(?=[^"\s]{1,40} [^"\s]{1,40} )[^"\n]{1,600}"(?!:)'
    r"|(?<!\w)'(?=[^'\s]{1,40} [^'\s]{1,40} )[^'\n]{1,600}'(?!\w)"
)
# A list of labels describes the input, whatever verbs it holds: "- faq: the user wants us to explain something".
_LABEL_LIST = (
    r"(?i)\b(categor(?:y|ies)|labels|intents|classes|types|options|agents|teams|one of(?: these| the following)?)"
    r"(?: are)?[*: ]{0,6}\n\s{0,40}(?:(?:[-*•]|\d+[.)]) [^\n]*(?:\n[ \t]*|\Z))+"
)
_BREAK = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) |\n|</?[a-z_]{1,30}>"
_PROHIBITION = (
    r"\b(?:(?:do not|don't|never|must not|should not|avoid)(?! (?:just|only|simply|forget|omit|skip)\b)"
    r"|without|no need (?:to|for)|(?<!or )(?<!/)no(?= (?!and\b|then\b|only\b|or\b|if\b|with\b|plus\b|followed\b)\w))"
    r" (?:(?! and | but | - )[^,.;:()]){1,100}(?:(?:, [\w ]{1,25}){0,6},? or [^,.;:()]{1,40})?"
)
_CONDITION = r"(?:if|when|whenever|unless|otherwise|in case|once|after|before)\b(?! (?:read|analy[sz])ing)"
_LEAD_IN = (
    r"(?:^|[,;:] | - |\b(?:and|then|please|is to|you to|sure to|"
    r"you(?: will| must| should| can| need to| are to|'ll)?) )"
    r"(?:(?:please|now|first|next|also|always|then|and|just|only|simply|[a-z]{3,12}(?<!rep)(?<!app)ly),? ){0,3}"
    r"(?=([a-z]+)\b(?!['/-]|:(?! ?\ufffc?$)) ?(.{0,300}))"
)
_ROLE = r"(?:you are|you're|act as|your (?:\w+ )?(?:task|job) is)\b"
_DUTY = r"\b(?:that|who|and|tasked with|responsible for|(?:expert|skilled|\w+izing) (?:at|in)|is) (?=(\w+) (.{0,300}))"


class Order(NamedTuple):
    verb: str
    rest: str  # What follows the verb in its sentence.
    conditional: bool


def sentences_of(text: str) -> list[str]:
    """The author's own sentences in lower case, without examples, quotations, markup or prohibitions."""
    text = text.translate(str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''", "\r"))
    text = re.sub(_LABEL_LIST, r"\1.\n", re.sub(_MATERIAL, VALUE, text))
    text = re.sub(r"[^\S\n]+", " ", text)
    text = re.sub(r"(?<=[\w,]) ?\n ?(?=[a-z]+\b(?!:))", " ", text)  # Lines that were wrapped by hand.
    text = re.sub(r"(?m)^ ?(?:[-*•#]+|\d+[.)]) |[*`\"]|(?<!\w)'|'(?!\w)", "", text.lower()).replace("tl;dr", "tldr")
    text = re.sub(r"(?:do not|don't|never) (respond|reply|answer) (?:with|in) more than", r"\1 with only", text)
    sentences = (re.sub(_PROHIBITION, "", sentence).strip(" ,.!") for sentence in re.split(_BREAK, text))
    return [sentence for sentence in sentences if sentence]


def is_english(sentence: str) -> bool:
    if sum(letter.isalpha() and not letter.isascii() for letter in sentence) > 3:
        return False
    phrases = (re.findall(r"[^\W\d]+", phrase) for phrase in re.split(r"[,:|/]", sentence))
    return not any(
        len(phrase) > 5 and _FUNCTION_WORDS.isdisjoint(phrase) and phrase[0] not in VERBS for phrase in phrases
    )


def orders_in(sentence: str) -> Iterator[Order]:
    conditional = bool(
        re.match(_CONDITION, sentence) or re.search(r"\b(?:if|when) (?:you|asked|there|none)\b", sentence)
    )
    for word, rest in re.findall(_LEAD_IN, sentence):
        if (word in VERBS and not re.match(r"(?:of|is|are|must|should)\b|[,:)]", rest)) or _takes_an_object(word, rest):
            yield Order(word, rest, conditional)
    if question := re.fullmatch(r"(?:what(?: is|'s| are) |(?=what|which|who|where|how))(.{0,300})\?", sentence):
        yield Order("determine", question[1], conditional)
    if re.match(_ROLE, sentence):
        for word, rest in re.findall(_DUTY, sentence):
            if word not in VERBS and (verb := _uninflected(word)):
                yield Order(verb, rest, conditional)


def _takes_an_object(word: str, rest: str) -> bool:
    """Whether a word that opens a clause is used as a verb, as in "thank the customer"."""
    following = rest.partition(" ")[0]
    return following in _DETERMINERS - {"that"} and word not in _FUNCTION_WORDS and not word.endswith(("ing", "ed"))


def _uninflected(word: str) -> str | None:
    stem = re.sub(r"(?:ing|ies|s)$", "", word)
    return next((verb for verb in (stem, stem + "e", stem + "y", stem[:-1]) if verb in VERBS and stem != word), None)

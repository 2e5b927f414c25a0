"""Read from a prompt's wording whether it sets a simple task, wants a short answer or looks for a fixed format.

A prompt is read as a list of orders. A verdict needs one order that supports it and none that asks for more, and an
order that is not understood asks for more. Only English is read.
"""

import re
from typing import NamedTuple

from harnessdoc.rules.wording import answers, tasks
from harnessdoc.rules.wording.orders import DECIDING, GUIDING, THINKING, Order, is_english, orders_in, sentences_of

# A prompt of more characters than this has too much in it to be called simple.
_LONGEST_PROMPT = 12_000

_REASONING = (
    r"\b(?:explain|explanations?|reasons?|reasoning|rationale|justif\w+|why|think|thinking|thoughts?|step[ -]by[ -]step"
    r"|analysis|evidence|elaborate|critique|in detail|detailed|thorough|comprehensive|paragraphs|followed by|along with"
    r"|show your|your work|work through|not (?:just|only)|don't just|in your reply"
    r"|(?:use|using|call|have|available) (?:\w+ ){0,4}tools?|function calls?)\b"
)
_PROSE_FIELD = (
    r"(?i)(?:[\"'<]|\n\W{0,12})\w{0,20}"
    r"(?:reason|rational|expla|justif|thought|think|scratch|analysis|why|reply|feedback|suggest|draft|recommend)"
    r"\w{0,20}(?:[\"']? ?:(?!\s*\ufffc)|>(?!\s*\ufffc))"
)
# A key of a JSON answer, or a line of an answer's template: "Next steps: <what to do>".
_FIELD = r"(?m)[\"'](\w{1,40})[\"']: |^[ \t]*(\w[\w ]{0,30}): <"
_SHORT_FIELD = (
    r"(?i)label|categor|class|intent|sentiment|topic|type|tag|language|priority|urgen|route|agent|team|confidence"
    r"|score|title|summary|result|^(?:is_|id$)"
)
_JUDGING = (
    r"\b(?:judge|grader?|grading|evaluator|rubric|ground[ -]truth|gold|incorrect|correctness|faithful\w*|hallucinat\w+"
    r"|(?:reference|expected|candidate|correct|student's|model's|assistant's|generated|ai) (?:answer|response|output)"
    r"|the (?:ai|llm)|valid(?! json)|proof|theorem|vulnerab\w+|(?:is|are) correct)\b"
)
_SEVERAL_ANSWERS = (
    r"\b(?:each|every|per|json|xml|yaml|array|separated|all that apply|one or more|first line|last line"
    r"|questions|(?:these|following) (?!categories|labels|classes|options|words|types|intents|is\b)\w+s"
    r"|(?:start|begin|end|finish|conclude) (?:with|your|by))\b"
)
_UNDERSTANDING = (
    r"(?i)\b(?:image|photo|picture|screenshot|scan|audio|recording|spoken|spell|obfuscat|normali[sz]|convert|relevant"
    r"|best|most|main|primary|official|ignore|exclude|skip|prefer|multiple|several|infer|belong|refer|e\.164"
    r"|(?:not|n't|never) (?:include|extract|return) (?!any|other|extra|expla))"
)


class Task(NamedTuple):
    simple_task: str | None = None  # A verb phrase: "classify".
    short_answer: str | None = None  # "one word", "a label", "a number" or "yes or no".
    fixed_format: str | None = None  # "an e-mail address".


class _Reading(NamedTuple):
    order: Order
    task: str | None
    shape: str | None


def read_task(text: str) -> Task:
    """Read a system prompt and its user turns, in which U+FFFC stands for each run-time value."""
    if len(text) > _LONGEST_PROMPT or re.search(_PROSE_FIELD, text):
        return Task()
    sentences = sentences_of(text)
    prose = "\n".join(sentences)
    if re.search(_REASONING, prose) or not all(map(is_english, sentences)):
        return Task()

    fields = {key or line for key, line in re.findall(_FIELD, text)}
    listed = max(len(fields), len(re.findall(r"(?m)^[ \t]*(?:[-*•]|\d+[.)]) ", text)))
    exclusive = bool(re.search(r"(?i)\b(?:nothing|anything) else\b", text))
    readings = [
        _Reading(order, tasks.task_of(order, prose, listed), answers.shape_of(order, exclusive))
        for sentence in sentences
        for order in orders_in(sentence)
    ]
    if any(map(_asks_for_more, readings)):
        return Task()

    firm = [reading for reading in readings if not reading.order.conditional]
    shapes = [reading.shape for reading in firm] + [answers.stated_shape(sentence) for sentence in sentences]
    shape = next(filter(None, shapes), None)
    implied = [tasks.implied_task(sentence, closed=shape not in (None, answers.NUMBER)) for sentence in sentences]
    found = list(filter(None, [reading.task for reading in firm] + implied))

    added = any(answers.adds_to_the_answer(reading.order) for reading in firm if not reading.shape)
    if added or fields or re.search(_SEVERAL_ANSWERS, prose) or {*found} - {tasks.CLASSIFY, tasks.ROUTE}:
        shape = None
    extracts = {*found} == {tasks.EXTRACT}
    long_fields = not extracts and not all(re.search(_SHORT_FIELD, field) for field in fields)
    if not found or long_fields or re.search(_JUDGING, prose) or any(map(_takes_thought, readings)):
        return Task(short_answer=shape)
    return Task(found[0], shape, _fixed_format(firm, text) if extracts and len(fields) < 2 else None)


def _asks_for_more(reading: _Reading) -> bool:
    order, task, shape = reading
    if order.verb == "make" and order.rest.startswith("sure"):
        return False
    return not (task or shape or order.verb in GUIDING | DECIDING | THINKING or answers.only_sets_format(order))


def _takes_thought(reading: _Reading) -> bool:
    order, task, _ = reading
    return order.verb in THINKING or (order.verb in DECIDING and not task and not tasks.only_serves_the_task(order))


def _fixed_format(readings: list[_Reading], text: str) -> str | None:
    formats = [tasks.format_of(order) for order, task, _ in readings if task or order.verb in DECIDING]
    return None if None in formats or re.search(_UNDERSTANDING, text) else formats[0]

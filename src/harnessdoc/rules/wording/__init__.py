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
    r"|show your|your work|work through|not (?:just|only)|don't just|tools|function calls?)\b"
)
_PROSE_KEY = (
    r"(?i)(?:[\"'<]|\n\W{0,12})\w{0,20}(?:reason|rational|expla|justif|thought|think|analysis|why|reply|feedback)"
    r"\w{0,20}(?:[\"']? ?:|>)"
)
_JUDGING = (
    r"\b(?:judge|grader?|grading|evaluator|rubric|ground[ -]truth|gold|incorrect|correctness|faithful\w*|hallucinat\w+"
    r"|(?:reference|expected|candidate|correct|student's|model's|assistant's|generated|ai) (?:answer|response|output)"
    r"|proof|theorem|vulnerab\w+|(?:is|are) correct)\b"
)
_SEVERAL_ANSWERS = (
    r"\b(?:each|every|per|json|xml|yaml|array|separated|all that apply|one or more|questions|first line|last line"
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


def read_task(text: str) -> Task:
    """Read a system prompt and its user turns, in which U+FFFC stands for each run-time value."""
    if len(text) > _LONGEST_PROMPT or re.search(_PROSE_KEY, text):
        return Task()
    sentences = sentences_of(text)
    prose = "\n".join(sentences)
    if re.search(_REASONING, prose) or not all(map(is_english, sentences)):
        return Task()

    listed = len(re.findall(r"(?m)^[ \t]*(?:[-*•]|\d+[.)]) |\"\w+\": ", text))
    exclusive = bool(re.search(r"(?i)\b(?:nothing|anything) else\b", text))
    orders = [order for sentence in sentences for order in orders_in(sentence)]
    task_by_order = {order: tasks.task_of(order, prose, listed) for order in orders}
    shape_by_order = {order: answers.shape_of(order, exclusive) for order in orders}
    if any(not (task_by_order[order] or shape_by_order[order] or _asks_for_no_text(order)) for order in orders):
        return Task()

    firm = [order for order in orders if not order.conditional]
    shapes = [shape_by_order[order] for order in firm] + [answers.stated_shape(sentence) for sentence in sentences]
    shape = next(filter(None, shapes), None)
    implied = [tasks.implied_task(sentence, closed=shape not in (None, answers.NUMBER)) for sentence in sentences]
    found = list(filter(None, [task_by_order[order] for order in firm] + implied))

    several = re.search(_SEVERAL_ANSWERS, prose) or {*task_by_order.values()} - {None, tasks.CLASSIFY, tasks.ROUTE}
    hard = re.search(_JUDGING, prose) or any(order.verb in THINKING for order in orders)
    simple_task = found[0] if found and not hard else None
    fixed_format = _fixed_format(firm, text) if simple_task and {*found} == {tasks.EXTRACT} else None
    return Task(simple_task, None if several else shape, fixed_format)


def _asks_for_no_text(order: Order) -> bool:
    if order.verb == "make":
        return order.rest.startswith("sure")
    return order.verb in GUIDING | DECIDING | THINKING or answers.only_sets_format(order)


def _fixed_format(orders: list[Order], text: str) -> str | None:
    formats = [tasks.format_of(order) for order in orders if order.verb in DECIDING | {"extract", "pull"}]
    if None in formats or re.search(_UNDERSTANDING, text) or len(set(re.findall(r"\"(\w+)\": ", text))) > 1:
        return None
    return next(filter(None, map(tasks.format_of, orders)), None)

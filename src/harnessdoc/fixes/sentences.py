"""Cuts the sentence that holds a run-time value out of an f-string or a chain of `+`."""

import ast
import re
from typing import NamedTuple

from harnessdoc.fixes.document import Document
from harnessdoc.lint.edits import Edit

_FIELD = "\0"  # Source text never holds it.
_LITERAL = re.compile(
    r"""#[^\r\n]*|(?P<prefix>\w*)(?P<quote>'''|\"\"\"|'|")(?P<body>(?:\\.|[^\\])*?)(?P=quote)""", re.DOTALL
)
_BRACES = re.compile(r"\{\{|\}\}|(?P<field>\{(?:[^{}]|\{[^{}]*\})*\})")
_LINE_BREAK = r"(?:\\n|\r\n|\r|\n)"
_STOP = r"(?<!\b[a-z]\.[a-z])[.!?]"  # Not that of "e.g."
_BOUNDARY = re.compile(rf"(?:{_STOP} +|{_FIELD} +(?=[A-Z])|{_LINE_BREAK})[ \t]*")
# The rest of a sentence. It stops short of a value that follows at once, as in "Time: {now} {POLICY}".
_REST = re.compile(rf"(?P<rest>[^\w\s\\{_FIELD}]*(?= *{_FIELD})|.*?(?:{_STOP}(?=[\s\\]|$)|(?={_LINE_BREAK})|$))")
_GAP = re.compile(rf"(?:[ \t]|{_LINE_BREAK})*")


class Sentence(NamedTuple):
    code: str  # An expression that gives the sentence.
    string: ast.expr  # What it was part of.
    removal: list[Edit]


def sentence_with(value: ast.expr, document: Document) -> Sentence | None:
    field = value if isinstance(value, ast.FormattedValue) else document.parent(value)
    if isinstance(field, ast.FormattedValue) and isinstance(string := document.parent(field), ast.JoinedStr):
        return _in_f_string(field, string, document)
    return _in_chain(value, document)


def _in_f_string(field: ast.FormattedValue, string: ast.JoinedStr, document: Document) -> Sentence | None:
    literals = [match for match in _LITERAL.finditer(document.text, *document.span(string)) if match["quote"]]
    fields = [
        (literal, match.start())
        for literal in literals
        if "f" in literal["prefix"].lower()
        for match in _BRACES.finditer(literal["body"])
        if match["field"]
    ]
    values = [value for value in string.values if isinstance(value, ast.FormattedValue)]
    if len(fields) != len(values):
        return None
    literal, position = fields[values.index(field)]
    prefix, quote, body = literal.group("prefix", "quote", "body")
    masked = _BRACES.sub(lambda match: _FIELD * len(match[0]) if match["field"] else match[0], body)
    field_end = position + len(_matched(_BRACES, body, position))
    start = max((match.end() for match in _BOUNDARY.finditer(masked, 0, position)), default=0)
    earlier = literals[: literals.index(literal)]
    if start == 0 and earlier and not re.search(rf"(?:[.!?]|{_LINE_BREAK}) *$", earlier[-1]["body"]):
        return None  # The sentence starts in another literal.
    end = field_end + len(_matched(_REST, masked, field_end))
    gap = _matched(_GAP, masked, end)
    starts_a_line = start == 0 or re.search(rf"{_LINE_BREAK}[ \t]*$", masked[:start])
    if starts_a_line or not gap.strip(" "):
        kept = body[:start] + body[end + len(gap) :]
    else:
        kept = body[:start].rstrip(" ") + body[end:]
    code = f"{prefix}{quote}{body[start:end]}{quote}"
    return Sentence(code, string, _rewritten(literal, kept, literals, string, document))


def _rewritten(
    literal: re.Match[str], body: str, literals: list[re.Match[str]], string: ast.expr, document: Document
) -> list[Edit]:
    """Leaves no empty literal and no needless `f` behind."""
    if not body and literal is not literals[-1] and document.text[literal.end() :].lstrip()[:1] != "#":
        return [document.splice(literal.start(), literals[literals.index(literal) + 1].start(), "")]
    chain = document.parent(string)
    if not body and len(literals) == 1 and isinstance(chain, ast.BinOp) and chain.left is string:
        return _dropping([string], chain.right, document)
    prefix = literal["prefix"] if "{" in body or "}" in body else re.sub("[fF]", "", literal["prefix"])
    return [document.splice(*literal.span(), f"{prefix}{literal['quote']}{body}{literal['quote']}")]


def _in_chain(value: ast.expr, document: Document) -> Sentence | None:
    """`"Time: " + str(now) + "\\n" + POLICY`"""
    operand: ast.AST = value
    if isinstance(call := document.parent(value), ast.Call):
        operand = call
    chain = None
    for outer in document.ancestors(operand):
        if not (isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Add)):
            break
        chain = outer
    if chain is None:
        return None
    operands = _operands(chain)
    index = next(index for index, each in enumerate(operands) if each is operand)
    label = _literal_text(operands[index - 1]) if index else ""
    if label is None or _BOUNDARY.search(label) or index + 1 == len(operands):
        return None
    ending = _literal_text(operands[index + 1])
    last = index + 1 if ending is not None and not re.search(r"\w", ending) else index
    if last + 1 == len(operands):
        return None
    moved = operands[max(index - 1, 0) : last + 1]
    removal = _dropping(moved, operands[last + 1], document)
    return Sentence(" + ".join(map(document.source, moved)), chain, removal) if removal else None


def _dropping(operands: list[ast.expr], following: ast.expr, document: Document) -> list[Edit]:
    start, end = document.span(operands[0])[0], document.span(following)[0]
    return [] if "#" in document.text[start:end] else [document.splice(start, end, "")]


def _operands(node: ast.expr) -> list[ast.expr]:
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)
    return [*_operands(node.left), *_operands(node.right)] if is_sum and isinstance(node, ast.BinOp) else [node]


def _literal_text(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _matched(pattern: re.Pattern[str], text: str, start: int) -> str:
    match = pattern.match(text, start)
    return match[0] if match else ""

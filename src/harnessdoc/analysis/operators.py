"""Binary operators, comparisons and slices."""

import operator
from collections.abc import Callable
from typing import Any

from harnessdoc.analysis import files
from harnessdoc.analysis.choices import negate, undecided
from harnessdoc.analysis.containers import items_of, set_algebra, sliced
from harnessdoc.analysis.frames import overlay
from harnessdoc.analysis.syntax import Node
from harnessdoc.analysis.templates import fill_percent
from harnessdoc.analysis.values import (
    FALSE,
    LOST,
    MAX_TEXT_LENGTH,
    TRUE,
    Choice,
    Const,
    FilePath,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    constant,
    literal,
    sequence,
    text,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "is": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda part, whole: part in whole,
}
_OPPOSITES = {"!=": "==", "is not": "is", "not in": "in"}


def operate(sign: str, left: Value, right: Value, at: Node) -> Value:
    kinds = type(left), type(right)
    if sign == "/" and FilePath in kinds:
        return files.join([left, right])
    if sign == "%" and type(left) is Text:
        return fill_percent(left, right, at)
    if sign == "+" and Seq in kinds:
        return sequence([*items_of(left, at), *items_of(right, at)])
    if sign == "+" and FilePath in kinds:
        return files.combine([left, right], lambda start, end: FilePath(start + end))
    if sign == "|" and Map in kinds and not any(map(_is_runnable, (left, right))):
        return overlay(overlay(Map({}), left), right)
    if sign in "|&-^" and (
        Seq in kinds or any(type(side) is Opaque and side.path.endswith(".keys()") for side in (left, right))
    ):
        return set_algebra(left, right, at)
    if sign == "|":  # A LangChain pipe.
        return Opaque("?|", sources=(left, right))
    if sign == "*" and type(left) is Text and type(right) is Const:
        fits = left.literal is not None and type(right.value) is int and left.length * right.value <= MAX_TEXT_LENGTH
        return text(str(left.literal) * right.value, at) if fits else LOST
    if type(left) is Const and type(right) is Const and sign in _ARITHMETIC:
        numbers = all(type(side.value) is int and abs(side.value) < 10**12 for side in (left, right))
        return (
            Const(_ARITHMETIC[sign](left.value, right.value), at)
            if numbers and (right.value or sign != "//")
            else Opaque()
        )
    return LOST if LOST in (left, right) else Opaque(f"?{sign}", sources=(left, right))


def _is_runnable(value: Value) -> bool:
    return type(value) is Opaque and value.path.startswith(("langchain", "?|"))


def compare(sign: str, left: Value, right: Value) -> Value:
    if sign in _OPPOSITES:
        return negate(compare(_OPPOSITES[sign], left, right))
    one, other = constant(left), constant(right)
    if sign == "in" and type(right) is Seq:
        other = [constant(item) for item in right.items]
        other = other if one in other or NotImplemented not in other else NotImplemented
    elif sign == "in" and type(right) is Map:
        sure = type(right.entries.get(one)) is not Choice and (one in right.entries or right.rest is None)
        other = right.entries if sure else NotImplemented
    if one is not NotImplemented and other is not NotImplemented:
        try:
            return TRUE if _COMPARISONS[sign](one, other) else FALSE
        except TypeError:
            return undecided(object())
    if sign in ("is", "==") and other is None and (type(left) is not Opaque or left.is_constructed):
        return FALSE
    if LOST in (left, right):
        return undecided(object())
    return undecided((sign, left, other if isinstance(other, str | int | None) else right))


def take_slice(whole: Value, bounds: list[Value], at: Node) -> Value:
    known = [constant(bound) for bound in bounds]
    if all(bound is None or type(bound) is int for bound in known) and known[2] != 0:
        if type(whole) is Seq:
            return sliced(whole, slice(*known))
        if (characters := literal(whole)) is not None:
            return text(characters[slice(*known)], at)
    if type(whole) is Seq:
        return LOST
    return whole if whole is LOST else Opaque(f"?[:{known[1]}]", sources=(whole,))

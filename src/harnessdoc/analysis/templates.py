"""Filling in `str.format`, `%`, `string.Template` and Jinja templates."""

import re
import string
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from harnessdoc.analysis.choices import each, select, truth, undecided
from harnessdoc.analysis.containers import item_at, items_of, key_value, lookup, map_items
from harnessdoc.analysis.frames import Arguments
from harnessdoc.analysis.strings import concatenate, from_python, join, render, rewrite
from harnessdoc.analysis.syntax import Node
from harnessdoc.analysis.values import (
    LOST,
    Const,
    Map,
    Opaque,
    Seq,
    Static,
    Text,
    Value,
    derived,
    force,
    literal,
    text,
)

_PERCENT = re.compile(r"%(?:\((?P<name>[^)]*)\))?[#0 +-]*\d*(?P<precision>\.\d+)?(?P<kind>[a-zA-Z%])")
_FIELD_STEP = re.compile(r"\.(\w+)|\[([^]]*)\]")
MAX_INCLUDE_DEPTH = 4


def _named(values: Value, name: str, at: Node, default: Value = LOST) -> Value:
    def read(table: Value) -> Value:
        return lookup(table, text(name, at), default) if type(table) is Map else item_at(table, text(name, at))

    return each(values, read)


def fill_braces(template: Value, arguments: Arguments, names: Value | None = None) -> Value:
    at, next_position = arguments.node, iter(range(10**6))

    def field(name: str) -> Value:
        head = re.split(r"[.\[]", name)[0]
        if not head or head.isdigit():
            value = arguments.get(int(head) if head else next(next_position), default=LOST)
        else:
            value = _named(names or arguments.keywords, head, at)
        for attribute, key in _FIELD_STEP.findall(name[len(head) :]):
            if attribute:
                value = arguments.frame.evaluator.attribute(value, attribute)
            else:
                index = key_value(int(key) if key.isdigit() else key, at)
                value = each(value, lambda option, index=index: item_at(option, index))  # type: ignore[misc]
        return value

    def fill(part: Static) -> Iterator[Value]:
        try:
            fields = list(string.Formatter().parse(part.text))
        except ValueError:
            yield LOST
            return
        for characters, name, spec, _ in fields:
            yield text(characters, part.origin)
            if name is not None:
                yield render(field(name), at, spec or "", placeholder="" if name.isdigit() else name)

    return rewrite(template, at, fill)


def _placeholder(match: re.Match[str]) -> str:
    return next(filter(None, map(match.groupdict().get, ("name", "named", "braced"))), "")


def _substitute(
    template: Value, pattern: re.Pattern[str], at: Node, value_of: Callable[[re.Match[str]], Value]
) -> Value:
    def fill(part: Static) -> Iterator[Value]:
        end = 0
        for match in pattern.finditer(part.text):
            yield text(part.text[end : match.start()], part.origin)
            cut = match.groupdict().get("precision") if match[0].endswith("s") else None
            yield render(value_of(match), at, cut or "", _placeholder(match))
            end = match.end()
        yield text(part.text[end:], part.origin)

    return rewrite(template, at, fill)


def fill_percent(template: Value, given: Value, at: Node) -> Value:
    waiting = iter(given.items if type(given) is Seq and given.exact and not given.is_set else [given])

    def value_of(match: re.Match[str]) -> Value:
        if match["kind"] == "%":
            return text("%", at)
        return _named(given, match["name"], at) if match["name"] else next(waiting, derived(given))

    return _substitute(template, _PERCENT, at, value_of)


def fill_dollars(template: Value, names: Value, at: Node) -> Value:
    def value_of(match: re.Match[str]) -> Value:
        name = match["named"] or match["braced"]
        return _named(names, name, at, default=text(match[0], at)) if name else text("$", at)

    return _substitute(template, string.Template.pattern, at, value_of)


def _jinja_name(node: Any) -> str:
    return str(node.name) if type(node).__name__ == "Name" else str(getattr(node, "attr", ""))


class Jinja:
    """Walks a template's syntax tree. Jinja only parses here: nothing in the template runs."""

    def __init__(self, arguments: Arguments, names: Value, include: Callable[[str], Value]) -> None:
        self._at = arguments.node
        self._attribute = arguments.frame.evaluator.attribute
        self._names = names
        self._include = include
        self._origins: list[Node | str] = []

    def fill(self, template: Value, local: dict[str, Value] | None = None) -> Value:
        import jinja2

        template = force(template)
        source = literal(template)
        if not source or type(template) is not Text or len(self._origins) > MAX_INCLUDE_DEPTH:
            return derived(template)
        try:
            tree = jinja2.Environment().parse(source)
        except jinja2.TemplateSyntaxError:
            return LOST
        if tree.find(jinja2.nodes.Extends):
            return LOST
        self._origins.append(next(part.origin for part in template.parts if type(part) is Static))
        filled = self._block(tree.body, dict(local or {}))
        self._origins.pop()
        return filled

    def _block(self, statements: Sequence[Any], local: dict[str, Value]) -> Value:
        return concatenate([self._statement(statement, local) for statement in statements], self._at)

    def _statement(self, node: Any, local: dict[str, Value]) -> Value:
        match type(node).__name__:
            case "Output":
                values = ((self._value(child, local), _jinja_name(child)) for child in node.nodes)
                return concatenate([render(value, self._at, placeholder=name) for value, name in values], self._at)
            case "If":
                return self._branches([node, *node.elif_], node.else_, local)
            case "For":
                return self._loop(node, local)
            case "Include":
                name = literal(self._value(node.template, local))
                return each(self._include(name), lambda template: self.fill(template, local)) if name else LOST
            case "Assign" if type(node.target).__name__ == "Name":
                local[node.target.name] = self._value(node.node, local)
                return Text(())
            case "Block" | "Scope":
                return self._block(node.body, local)
        return LOST

    def _branches(self, branches: Sequence[Any], otherwise: Sequence[Any], local: dict[str, Value]) -> Value:
        if not branches:
            return self._block(otherwise, local)
        first = branches[0]
        test = truth(self._value(first.test, local)) if type(first.test).__name__ == "Name" else undecided(object())
        return select(
            test, lambda: self._block(first.body, local), lambda: self._branches(branches[1:], otherwise, local)
        )

    def _loop(self, node: Any, local: dict[str, Value]) -> Value:
        def one_round(item: Value) -> list[Value]:
            targets = getattr(node.target, "items", None)
            names = {node.target.name: item} if targets is None else {}
            for index, target in enumerate(targets or ()):
                names[getattr(target, "name", "")] = item_at(force(item), Const(index))
            return [self._block(node.body, local | {"loop": Opaque()} | names)]

        rounds = map_items(items_of(self._value(node.iter, local), self._at), self._at, one_round)
        return join(Text(()), rounds, self._at)

    def _value(self, node: Any, local: dict[str, Value]) -> Value:
        match type(node).__name__:
            case "TemplateData":
                return text(node.data, self._origins[-1])
            case "Const":
                return from_python(node.value, self._origins[-1])
            case "Name":
                return local.get(node.name) or _named(self._names, node.name, self._at, default=Opaque())
            case "Getattr":
                return self._attribute(self._value(node.node, local), node.attr)
            case "Getitem":
                key = self._value(node.arg, local)
                return each(self._value(node.node, local), lambda option: item_at(option, key))
            case "Call" if type(node.node).__name__ == "Getattr":
                given = Arguments(self._at, None, [self._value(child, local) for child in node.args], Map({}))  # type: ignore[arg-type]
                return each(
                    self._value(node.node, local), lambda f: f.called(given) if type(f) is Opaque else derived(f)
                )
            case "Filter" if node.node is not None:
                value = self._value(node.node, local)
                if node.name == "join":
                    separator = self._value(node.args[0], local) if node.args else Text(())
                    return join(separator, items_of(value, self._at), self._at)
                if node.name in ("trim", "safe", "string", "indent", "e", "default"):
                    return value
                return derived(value)
        return Opaque()

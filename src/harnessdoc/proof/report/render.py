"""The report as Markdown or HTML. Both escape every value unless a filter here has made it safe."""

import re
from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from harnessdoc.proof.figures import money
from harnessdoc.proof.report.content import Content
from harnessdoc.terminal import counted, printable

SUFFIXES = {"markdown": "md", "html": "html"}

_CODE_SPAN = re.compile(r"`([^`]+)`")
_NOT_TYPOGRAPHY = re.compile(r"[^\xa0\u200c\u200d\u202f\u3000]+")  # These spaces and joiners are part of writing.
_MARKDOWN_SYNTAX = re.compile(
    r"""
    [\\`*\[\]<>&|~\#@]
    | (?<![^\W_])_ | _(?![^\W_])  # Inside a word, an underscore is no emphasis.
    | \$(?!\d)  # Mathematics.
    | :(?=//) | (?<=www)\.  # Bare links.
    """,
    re.VERBOSE,
)


class _Markdown(str):
    """Text that is already escaped."""


def render(content: Content, output_format: str) -> str:
    is_html = output_format == "html"
    text, code = (_html_text, _html_code) if is_html else (_markdown_text, _markdown_code)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=is_html,
        finalize=text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(money=money, counted=counted, code=code, prose=_prose(text, code, is_html))
    return environment.get_template(f"page.{SUFFIXES[output_format]}.jinja").render(content._asdict())


def _prose(text: Callable[[object], str], code: Callable[[object], str], is_html: bool) -> Callable[[str], str]:
    """A filter for sentences that put code between backticks."""

    def prose(sentences: str) -> str:
        parts = _CODE_SPAN.split(" ".join(sentences.split()))
        joined = "".join(code(part) if number % 2 else text(part) for number, part in enumerate(parts))
        return Markup(joined) if is_html else _Markdown(joined)

    return prose


def _visible(value: object) -> str:
    return _NOT_TYPOGRAPHY.sub(lambda run: printable(run[0]), str(value))


def _html_text(value: object) -> str:
    return value if isinstance(value, Markup) else escape(_visible(value))


def _html_code(value: object) -> str:
    return Markup("<code>{}</code>").format(_html_text(value))


def _markdown_text(value: object) -> str:
    if isinstance(value, _Markdown):
        return value
    return _Markdown(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", _visible(value)))


def _markdown_code(value: object) -> str:
    text = _visible(value)
    # Renderers disagree on where a code span with one of these ends, in a table most of all.
    return _markdown_text(text) if "`" in text or "|" in text else _Markdown(f"`{text}`")

"""Output formats. Each is a module named in FORMATS, with `render(outcome, page) -> str`."""

import importlib

from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.page import Page

FORMATS = ("full", "concise", "json", "sarif", "github", "gitlab")


def render(name: str, outcome: Outcome, page: Page) -> str:
    text: str = importlib.import_module(f"{__name__}.{name}").render(outcome, page)
    return text

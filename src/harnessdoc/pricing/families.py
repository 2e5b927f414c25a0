"""The small model of each family: the one that HD006 suggests, and that its saving is estimated on."""

import re

_SMALL_MODELS = {"claude": "claude-haiku-4-5", "gemini": "gemini-3.5-flash-lite", r"gpt|\bo\d\b": "gpt-5.4-mini"}


def small_model(model: str) -> str | None:
    """None if the family of `model` is unknown."""
    return next((small for family, small in _SMALL_MODELS.items() if re.search(family, model.lower())), None)

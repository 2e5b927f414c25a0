"""A variant's `model_overrides`. LiteLLM's users put a route before a model's name, which the provider never sees."""

import re
from collections.abc import Mapping

# "openai/gpt-oss-20b" is a whole name, where others serve it.
_ROUTE = re.compile(r"^(anthropic|azure|bedrock|gemini|models|vertex_ai|openai(?!/gpt-oss))/")


def is_named(model: str, name: str) -> bool:
    return f"/{name}".endswith(f"/{model}") or name == _ROUTE.sub("", model)


def overridden(model: str, overrides: Mapping[str, str]) -> str:
    """The model to ask for in place of `model`."""
    old = model if model in overrides else next((name for name in overrides if is_named(model, name)), "*")
    if old not in overrides:
        return model
    new = overrides[old].removeprefix(old.removesuffix(model) if old.endswith(model) else "")
    return new if "/" in model else _ROUTE.sub("", new)

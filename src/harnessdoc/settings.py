"""The part of a project's configuration that changes what the analysis and the rules find."""

from pathlib import Path
from typing import NamedTuple


class Wrapper(NamedTuple):
    """A function to treat as a call site, with the names of the parameters that carry each part of the request."""

    function: str  # As it is imported: "company_llm.ask".
    provider: str = "other"
    model: str | None = None
    system: str | None = None
    messages: str | None = None
    tools: str | None = None
    output_cap: str | None = None


class Settings(NamedTuple):
    exclude: tuple[str, ...] = ()  # Patterns in gitignore syntax.
    premium_input_price: float = 4.0  # Dollars per million input tokens.
    wrappers: tuple[Wrapper, ...] = ()
    site_models: tuple[tuple[str, tuple[str, ...]], ...] = ()  # ("app/llm.py:Agent.run", model ids).
    uses_priced_in: Path | None = None  # Gives each call site its `uses`. All prices are then those of this folder.

"""Checks the files that users write against the schemas in `schemas/`."""

import difflib
import json
from pathlib import Path
from typing import Any

import jsonschema

from harnessdoc.errors import HarnessdocError

SCHEMAS = Path(__file__).with_name("schemas")


def validate(data: object, schema_name: str, source: str) -> None:
    """Raise an error that names `source`, the place in it and the likely fix, unless `data` fits the schema."""
    schema = json.loads((SCHEMAS / f"{schema_name}.schema.json").read_bytes())
    error = jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(schema).iter_errors(data))
    if error is not None:
        place = ".".join(map(str, error.absolute_path))
        raise HarnessdocError(": ".join(filter(None, [source, place, _describe(error)])))


def suggestion(word: str, known: list[str]) -> str:
    """The end of a message about an unknown `word`."""
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {close[0]!r}?"
    return f"expected one of {', '.join(known)}"


def _describe(error: Any) -> str:
    if error.validator == "additionalProperties" and "properties" in error.schema:
        known = list(error.schema["properties"])
        key = next(key for key in error.instance if key not in known)
        return f"unknown key {key!r}; {suggestion(str(key), known)}"
    if error.validator == "enum" and isinstance(error.instance, str):
        return f"unknown value {error.instance!r}; {suggestion(error.instance, list(map(str, error.validator_value)))}"
    return str(error.message)

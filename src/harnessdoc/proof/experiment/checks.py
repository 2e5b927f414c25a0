"""The built-in ways to tell whether an output is what a case expects."""

import dataclasses
import datetime
import enum
import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID


def _plain(value: Any) -> Any:
    """As JSON would hold it, so that a tuple, an enum or a model can equal what a cases file says."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _plain(dataclasses.asdict(value))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return {_text(key): _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _text(output: Any) -> str:
    plain = _plain(output)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False, default=str)


def _exact(output: Any, expected: Any) -> bool:
    return bool(_plain(output) == expected)


def _contains(output: Any, expected: str | list[str]) -> bool:
    return all(part in _text(output) for part in ([expected] if isinstance(expected, str) else expected))


def _regex(output: Any, expected: str) -> bool:
    return re.search(expected, _text(output)) is not None


def _json_fields(output: Any, expected: dict[str, Any]) -> bool:
    try:
        return _has_fields(json.loads(_text(output)), expected)
    except ValueError:
        return False


def _has_fields(found: Any, expected: Any) -> bool:
    if not isinstance(expected, dict):
        return bool(found == expected)
    return isinstance(found, dict) and all(key in found and _has_fields(found[key], expected[key]) for key in expected)


CHECKS: dict[str, Callable[[Any, Any], bool]] = {
    "exact": _exact,
    "contains": _contains,
    "regex": _regex,
    "json_fields": _json_fields,
}

"""Reads and writes harnessdoc.goals.yaml."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from harnessdoc.atomic import write_atomically
from harnessdoc.errors import HarnessdocError
from harnessdoc.validation import SCHEMAS, validate
from harnessdoc.yaml_files import read_yaml

FILE_NAME = "harnessdoc.goals.yaml"
_LISTS = ("priorities", "constraints", "logs")


class Goals(NamedTuple):
    app: str | None = None
    success: str | None = None
    task_key: str = "task_id"
    monthly_tasks: int | None = None
    max_success_rate_drop: float = 1  # Percentage points.
    target_cost_per_success: float | None = None
    priorities: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    logs: tuple[str, ...] = ()  # Relative to the project root.


def read_goals(root: Path) -> Goals:
    """The project's goals, or the defaults if it has no goals file."""
    path = root / FILE_NAME
    if not path.exists():
        return Goals()
    data = read_yaml(path)
    return parse_goals({} if data is None else data, str(path))


def parse_goals(data: Any, source: str) -> Goals:
    validate(data, "goals", source)
    given = {key: value for key, value in data.items() if key != "version" and value is not None}
    for key, value in given.items():
        if key in _LISTS:
            given[key] = (value,) if isinstance(value, str) else tuple(value)
        elif isinstance(value, float) and math.isnan(value):  # It passes every bound of a schema.
            raise HarnessdocError(f"{source}: {key}: .nan is not a number")
    return Goals(**given)


def write_goals(root: Path, goals: Goals) -> None:
    """Replace the goals file. Each key gets its description as a comment."""
    properties = json.loads((SCHEMAS / "goals.schema.json").read_bytes())["properties"]
    entries = ["version: 1\n"]
    for key, value in goals._asdict().items():
        entry = f"{key}:\n" if value in (None, ()) else yaml.safe_dump({key: value}, allow_unicode=True, width=120)
        entries.append(f"# {properties[key]['description']}\n{entry}")
    write_atomically(root / FILE_NAME, "\n".join(entries).encode())

"""Reads harness.yaml, with the files that it extends and its overlay, into each task's settings."""

import math
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.validation import suggestion, validate
from harnessdoc.yaml_files import read_yaml

FILE_NAME = "harness.yaml"
REQUIRED_ASK = "required_ask"  # Kept apart from a task's own `ask`, which also adds to its `allow`.
Settings = dict[str, Any]
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}


class Config(NamedTuple):
    tasks: dict[str, Settings]  # With `defaults` and `required` applied.
    defaults: Settings
    models: dict[str, str]
    trace: Path | None
    store: Path | None
    refuses_outside_runs: bool


def read_config(path: Path, environment: str | None = None) -> Config:
    """Imports nothing that the file names."""
    return _config(_lineage(path, ()), environment)


def read_every_config(path: Path) -> list[Config]:
    """With no overlay, and then with each."""
    files = _lineage(path, ())
    environments = dict.fromkeys(name for _, content in files for name in content.get("environments", ()))
    return [_config(files, environment) for environment in [None, *environments]]


def _config(files: list[tuple[Path, Settings]], environment: str | None) -> Config:
    path = files[-1][0]
    whole: Settings = reduce(_merged, (content for _, content in files), {})
    if environment:
        overlays = whole.get("environments", {})
        if environment not in overlays:
            hint = suggestion(environment, list(overlays)) if overlays else "add it under `environments`"
            raise HarnessdocError(f"{path}: HARNESSDOC_ENV is {environment!r}, which has no overlay; {hint}")
        if unknown := overlays[environment].get("tasks", {}).keys() - whole.get("tasks", {}).keys():
            raise HarnessdocError(f"{path}: environments.{environment}: {min(unknown)!r} is not under `tasks`")
        whole = _merged(whole, overlays[environment])

    def resolved(place: str, own: Settings) -> Settings:
        task: Settings = dict(_merged(whole.get("defaults") or {}, own))
        task["budget"] = _limits(task, f"{path}: {place}")
        for file, content in files:
            _refuse_weaker(task, content.get("required", {}), f"{path}: {place}", file)
        for file, content in files:
            task = _tightened(task, content.get("required", {}), file)
        return task

    trace, store = whole.get("trace", "harness-trace.jsonl"), whole.get("store")
    return Config(
        {name: resolved(f"tasks.{name}", own) for name, own in whole.get("tasks", {}).items()},
        resolved("defaults", {}),
        whole.get("models", {}),
        path.parent / Path(trace).expanduser() if trace else None,
        path.parent / Path(store).expanduser() if store else None,
        whole.get("outside_runs") == "refuse",
    )


def _lineage(path: Path, heirs: tuple[Path, ...]) -> list[tuple[Path, Settings]]:
    """The file and those that it extends, base first."""
    if path.resolve() in heirs:
        raise HarnessdocError(f"{path} extends itself")
    try:
        content = read_yaml(path)
    except OSError as error:
        raise HarnessdocError(f"{path}: {error.strerror}") from None
    if content is None:
        raise HarnessdocError(f"{path} is empty")
    validate(content, "harness", str(path))
    bases = _lineage(path.parent / content["extends"], (*heirs, path.resolve())) if "extends" in content else []
    return [*bases, (path, content)]


def _merged(base: Any, over: Any) -> Any:
    if over is None:  # A task with nothing under its name.
        return base
    if not isinstance(base, dict) or not (over is True or isinstance(over, dict)):
        return over
    return base if over is True else base | {key: _merged(base.get(key), value) for key, value in over.items()}


def _limits(task: Settings, place: str) -> dict[str, float]:
    limits = dict(task.get("budget", {}))
    if isinstance(deadline := limits.get("deadline"), str):
        number = deadline.strip().rstrip("msh")
        limits["deadline"] = float(number) * _SECONDS[deadline.strip().removeprefix(number)]
    if any(map(math.isnan, limits.values())):
        raise HarnessdocError(f"{place}.budget: a limit is not a number")
    return limits


def _refuse_weaker(task: Settings, required: Settings, place: str, file: Path) -> None:
    for name, most in _limits(required, f"{file}: required").items():
        if task["budget"].get(name, most) > most:
            raise HarnessdocError(f"{place}.budget.{name} is above the {most:g} that {file} requires")
    for verdict, patterns in required.get("tools", {}).items():
        for tool in task.get("tools", {}).get("allow", ()):
            if any(fnmatchcase(tool, pattern) for pattern in patterns):
                raise HarnessdocError(f"{place}.tools allows {tool!r}, for which {file} requires `{verdict}`")


def _tightened(task: Settings, required: Settings, file: Path) -> Settings:
    def joined(own: Settings, lists: Settings) -> Settings:
        return own | {name: list(dict.fromkeys([*items, *own.get(name, ())])) for name, items in lists.items()}

    own = task["budget"]
    limits = {name: min(most, own.get(name, most)) for name, most in _limits(required, f"{file}: required").items()}
    tools = {REQUIRED_ASK if name == "ask" else name: items for name, items in required.get("tools", {}).items()}
    sections = {
        "guards": joined(task.get("guards", {}), required.get("guards", {})),
        "tools": joined(task.get("tools", {}), tools),
    }
    return joined(task, {"plugins": required.get("plugins", ())}) | sections | {"budget": own | limits}

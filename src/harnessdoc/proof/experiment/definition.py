"""Reads an experiment file and its cases."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.root import absolute, find_root
from harnessdoc.proof.experiment.checks import CHECKS
from harnessdoc.validation import suggestion, validate
from harnessdoc.yaml_files import read_yaml

FILE_NAME = "harnessdoc.experiment.yaml"
BASELINE = "baseline"
MOST_CASES = 100_000
_EXAMPLE = '{"input": "...", "expected": "..."}'


class Variant(NamedTuple):
    name: str
    model_overrides: dict[str, str]  # "*" stands for every other model.
    max_tokens: int | None
    kwargs: dict[str, Any]
    env: dict[str, str]


class Case(NamedTuple):
    line: int
    input: Any
    expected: Any
    cluster: int  # The first line with this input. Equal inputs are repeats of one case, not further evidence.


class Experiment(NamedTuple):
    path: Path
    root: Path
    name: str
    call: str
    cases_path: Path
    cases: list[Case]
    check: str
    repeats: int
    max_drop: float  # Percentage points.
    variants: list[Variant]  # The baseline is first.

    @property
    def runs(self) -> int:
        return len(self.cases) * self.repeats * len(self.variants)

    @property
    def distinct_cases(self) -> int:
        return len({case.cluster for case in self.cases})

    @property
    def import_paths(self) -> list[Path]:
        return [path for folder in (self.path.parent, self.root) for path in (folder, folder / "src")]


def read_experiment(path: Path) -> Experiment:
    """Raises HarnessdocError. It reads only `path` and `cases_path_of(path)`, and imports nothing."""
    data = _read(path)
    check = data.get("check", "exact")
    cases_path = path.parent / data["cases"]
    variants = [_variant(path, name, given or {}) for name, given in ({BASELINE: None} | data["variants"]).items()]
    if len(variants) < 2:
        raise HarnessdocError(f"{path}: variants: add one to compare with the baseline")
    if len({variant.name.lower() for variant in variants}) < len(variants):
        raise HarnessdocError(f"{path}: variants: two names differ only in case")
    return Experiment(
        absolute(path),
        find_root(absolute(path)),
        data["name"],
        data["call"],
        absolute(cases_path),
        _read_cases(cases_path, check),
        check,
        int(data.get("repeats", 1)),
        data.get("max_success_rate_drop", 5),
        variants,
    )


def cases_path_of(path: Path) -> Path:
    return path.parent / str(_read(path)["cases"])


def _read(path: Path) -> Any:
    if not path.is_file():
        raise HarnessdocError(f"there is no experiment file at {path}")
    data = read_yaml(path) or {}
    for key in ("call", "check"):
        if isinstance(data, dict) and isinstance(name := data.get(key), str) and (meant := _importable(name)) != name:
            raise HarnessdocError(f"{path}: {key}: write it as module:function; did you mean {meant!r}?")
    validate(data, "experiment", str(path))
    if (check := data.get("check", "exact")) not in CHECKS and ":" not in check:
        raise HarnessdocError(
            f"{path}: check: unknown value {check!r}; {suggestion(check, [*CHECKS, 'module:function'])}"
        )
    if math.isnan(data.get("max_success_rate_drop", 0)):
        raise HarnessdocError(f"{path}: max_success_rate_drop: .nan is not a number")
    return data


def _importable(name: str) -> str:
    """`guard scaffold` also takes "pkg/mod.py:func", and Python spells it "pkg.mod.func"."""
    module, _, function = name.rpartition(":" if ":" in name else ".")
    module = re.sub(r"[/\\]", ".", module.removesuffix(".py")).lstrip(".")
    return f"{module}:{function}" if module and function else name


def _variant(path: Path, name: str, settings: dict[str, Any]) -> Variant:
    try:
        kwargs = json.loads(json.dumps(settings.get("kwargs", {})))
    except (TypeError, ValueError):
        raise HarnessdocError(f"{path}: variants.{name}.kwargs: only JSON values can be passed; quote dates") from None
    env = settings.get("env", {})
    if not all(isinstance(value, str) for value in env.values()):
        # YAML takes `on`, `1.10` and `010` for other things, and the application needs them as they were typed.
        typed = yaml.load(path.read_bytes(), yaml.BaseLoader).get("variants", {}).get(name, {}).get("env", {})
        env = {key: typed.get(key, value) for key, value in env.items()}
    for key, value in env.items():
        if not isinstance(value, str) or "\0" in value:
            raise HarnessdocError(f"{path}: variants.{name}.env.{key}: write the value as text, in quotes")
    cap = settings.get("max_tokens")
    return Variant(name, settings.get("model_overrides", {}), cap and int(cap), kwargs, env)


def _read_cases(path: Path, check: str) -> list[Case]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (FileNotFoundError, IsADirectoryError):
        raise HarnessdocError(f"there is no cases file at {path}; `cases` is relative to the experiment file") from None
    except UnicodeDecodeError:
        raise HarnessdocError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(lines) > MOST_CASES + 1:
        raise HarnessdocError(f"{path} has more than {MOST_CASES:,} lines")
    cases: list[Case] = []
    first_lines: dict[str, int] = {}
    shapes_seen = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = json.loads(line)
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", "it cannot be read")
            raise HarnessdocError(f"{path}:{number}: {problem}; write one JSON object a line") from None
        if not isinstance(case, dict):
            raise HarnessdocError(f"{path}:{number}: write one JSON object a line, such as {_EXAMPLE}")
        if (shape := tuple(case)) not in shapes_seen:  # The schema is about keys alone.
            validate(case, "case", f"{path}:{number}")
            shapes_seen.add(shape)
        if check in CHECKS and (problem := _unfit(check, case)):
            raise HarnessdocError(f"{path}:{number}: for the {check} check, {problem}")
        cluster = first_lines.setdefault(json.dumps(case["input"], sort_keys=True), number)
        cases.append(Case(number, case["input"], case.get("expected"), cluster))
    if not cases:
        raise HarnessdocError(f"{path} has no cases; add lines such as {_EXAMPLE}")
    return cases


def _unfit(check: str, case: dict[str, Any]) -> str | None:
    """An empty expectation would pass every output."""
    if "expected" not in case:
        return "a case needs `expected`"
    expected = case["expected"]
    if check == "json_fields" and not (isinstance(expected, dict) and expected):
        return "`expected` is an object with at least one field"
    texts = expected if check == "contains" and isinstance(expected, list) and expected else [expected]
    if check in ("contains", "regex") and not all(isinstance(text, str) and text for text in texts):
        return "`expected` is text that is not empty"
    try:
        re.compile(expected if check == "regex" else "")
    except re.error as error:
        return f"`expected` is a regular expression: {error.msg}"
    return None

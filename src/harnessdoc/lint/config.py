"""`[tool.harnessdoc]` in pyproject.toml."""

import math
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.memo import remembered
from harnessdoc.results import SEVERITIES, Severity
from harnessdoc.settings import Settings, Wrapper

PYPROJECT = "pyproject.toml"
DEFAULT_BASELINE = "harnessdoc-baseline.json"
FAIL_LEVELS = (*SEVERITIES, "none")


class Config(NamedTuple):
    settings: Settings = Settings()
    select: tuple[str, ...] = ("HD",)
    ignore: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, tuple[str, ...]], ...] = ()
    fail_on: str = "low"
    baseline: Path | None = None  # Only when one is named; a named baseline must exist.

    def reports(self, rule: str, file: str) -> bool:
        """The longest matching prefix wins, and `ignore` wins a tie, as in flake8."""
        return _longest_prefix(rule, self.select) > _longest_prefix(rule, self.ignore) and not any(
            rule.startswith(codes) and _matches(file, pattern) for pattern, codes in self.per_file_ignores
        )

    def fails(self, severity: Severity) -> bool:
        return self.fail_on != "none" and FAIL_LEVELS.index(severity) <= FAIL_LEVELS.index(self.fail_on)


def is_configured(folder: Path) -> bool:
    """A pyproject.toml that cannot be read counts, so that loading it names the cause."""
    try:
        return _read_table(folder / PYPROJECT) is not None
    except HarnessdocError:
        return True


def load_config(root: Path, *, use_cache: bool = True) -> Config:
    path = root / PYPROJECT
    table = _read_table(path)
    if table is None:
        return Config()
    remembered(path, repr(table).encode(), lambda: _validate(table, f"{path}: [tool.harnessdoc]"), use_cache=use_cache)
    default = Config()
    return Config(
        settings=_settings(table),
        select=tuple(table.get("select", default.select)),
        ignore=tuple(table.get("ignore", ())),
        per_file_ignores=tuple((glob, tuple(codes)) for glob, codes in table.get("per-file-ignores", {}).items()),
        fail_on=table.get("fail-on", default.fail_on),
        baseline=root / table["baseline"] if "baseline" in table else None,
    )


def check_selectors(selectors: Iterable[str], source: str) -> None:
    """Refuse a code that names no rule: a typo would otherwise switch a check off in silence."""
    from harnessdoc.rules import RULES

    for selector in selectors:
        if not (selector.startswith("HD") and any(code.startswith(selector) for code in RULES)):
            raise HarnessdocError(f"{source}: {unknown_rule(selector)}")


def unknown_rule(word: str) -> str:
    """A message about a `word` that is no rule's code."""
    import difflib

    from harnessdoc.rules import RULES

    codes = {spelling: code for code, rule in RULES.items() for spelling in (code.lower(), rule.name)}
    digits = "".join(filter(str.isdigit, word))
    guesses = [f"hd{digits.lstrip('0'):0>3}"] if digits else difflib.get_close_matches(word.lower(), codes, n=1)
    if guesses and (code := codes.get(guesses[0])):
        return f"unknown rule {word!r}; did you mean {code!r} ({RULES[code].name})?"
    return f"unknown rule {word!r}; the rules are {min(RULES)} to {max(RULES)}, and `harnessdoc explain` lists them"


def _read_table(path: Path) -> Any:
    if not os.path.isfile(path):
        return None
    try:
        text = path.read_text(encoding="utf-8-sig")
        if "harnessdoc" not in text:
            return None
        import tomllib

        tools = tomllib.loads(text).get("tool")
    except OSError as error:
        raise HarnessdocError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise HarnessdocError(f"{path}: not saved as UTF-8, which TOML requires") from error
    except (ValueError, RecursionError) as error:
        raise HarnessdocError(f"{path}: not valid TOML: {error}") from error
    return tools.get("harnessdoc") if isinstance(tools, dict) else None


def _validate(table: Any, source: str) -> None:
    from harnessdoc.validation import validate

    validate(table, "config", source)
    if math.isnan(table.get("premium-input-price", 0)):  # TOML can spell it, and a schema cannot refuse it.
        raise HarnessdocError(f"{source}: premium-input-price: nan is not a price")
    for key in ("select", "ignore"):
        check_selectors(table.get(key, ()), f"{source}: {key}")
    for selectors in table.get("per-file-ignores", {}).values():
        check_selectors(selectors, f"{source}: per-file-ignores")


def _settings(table: Any) -> Settings:
    return Settings(
        exclude=tuple(table.get("exclude", ())),
        premium_input_price=float(table.get("premium-input-price", Settings().premium_input_price)),
        wrappers=tuple(
            Wrapper(**{key.replace("-", "_"): value for key, value in wrapper.items()})
            for wrapper in table.get("wrappers", ())
        ),
        site_models=tuple(
            (site.replace("\\", "/").removeprefix("./"), (models,) if isinstance(models, str) else tuple(models))
            for site, models in table.get("models", {}).items()
        ),
    )


def _longest_prefix(rule: str, prefixes: tuple[str, ...]) -> int:
    return max((len(prefix) for prefix in prefixes if rule.startswith(prefix)), default=0)


def _matches(file: str, pattern: str) -> bool:
    """Match a file or any folder above it. A bare name matches at any depth, and a path matches from the root."""
    file, pattern = normalize("NFC", file), normalize("NFC", pattern).replace("\\", "/").rstrip("/")
    if "/" not in pattern:
        return any(fnmatchcase(part, pattern) for part in file.split("/"))
    pattern = pattern.removeprefix("./").lstrip("/")
    return any(fnmatchcase(file, glob + tail) for glob in (pattern, pattern.replace("**/", "")) for tail in ("", "/*"))

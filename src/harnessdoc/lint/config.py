"""`[tool.harnessdoc]` in pyproject.toml, and the shared configurations that it extends."""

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

PerFileIgnores = tuple[tuple[str, tuple[str, ...]], ...]


class Floor(NamedTuple):
    """The rules that one file requires, with the settings of that file that could otherwise be used to evade them."""

    path: Path
    codes: tuple[str, ...]
    per_file_ignores: PerFileIgnores
    fail_on: str
    settings: Settings

    def requires(self, rule: str, file: str) -> bool:
        return rule.startswith(self.codes) and not _is_ignored(rule, file, self.per_file_ignores)

    def guarding(self, own: Settings) -> Settings:
        """A project's settings without what would hide a finding from this floor."""
        price = min(own.premium_input_price, self.settings.premium_input_price)
        return self.settings._replace(
            premium_input_price=price, wrappers=own.wrappers, uses_priced_in=own.uses_priced_in
        )


class Config(NamedTuple):
    settings: Settings = Settings()
    select: tuple[str, ...] = ("HD",)
    ignore: tuple[str, ...] = ()
    per_file_ignores: PerFileIgnores = ()
    fail_on: str = "low"
    baseline: Path | None = None  # Only when one is named; a named baseline must exist.
    floors: tuple[Floor, ...] = ()

    def reports(self, rule: str, file: str) -> bool:
        """The longest matching prefix wins, and `ignore` wins a tie, as in flake8."""
        selected = _longest_prefix(rule, self.select) > _longest_prefix(rule, self.ignore)
        return selected and not _is_ignored(rule, file, self.per_file_ignores)

    def floors_under(self, rule: str, file: str) -> list[Floor]:
        return [floor for floor in self.floors if floor.requires(rule, file)]


def reaches(severity: Severity, fail_on: str) -> bool:
    return fail_on != "none" and FAIL_LEVELS.index(severity) <= FAIL_LEVELS.index(fail_on)


def is_configured(folder: Path) -> bool:
    """A pyproject.toml that cannot be read counts, so that loading it names the cause."""
    try:
        return _read_table(folder / PYPROJECT) is not None
    except HarnessdocError:
        return True


def repository_root(folder: Path) -> Path:
    """The top of the git repository that holds `folder`, or else the folder itself."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), folder)


def load_config(root: Path, *, use_cache: bool = True) -> Config:
    table = _read_table(root / PYPROJECT)
    config = Config() if table is None else _load(root / PYPROJECT, table, root, use_cache)
    return config._replace(floors=tuple(dict.fromkeys(_outer_floors(root, use_cache) + config.floors)))


def declared_models(root: Path) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """What the project's own file says under `models`, whatever it extends."""
    table = _read_table(root / PYPROJECT) or {}
    _validate(table, str(root / PYPROJECT))
    return _settings(table, Settings()).site_models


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


def _load(path: Path, table: Any, root: Path, use_cache: bool, extenders: tuple[Path, ...] = ()) -> Config:
    remembered(path, repr(table).encode(), lambda: _validate(table, f"{path}: [tool.harnessdoc]"), use_cache=use_cache)
    base = Config()
    if "extend" in table:
        shared, extenders = _shared_path(table["extend"], path), (*extenders, path.resolve())
        if shared in extenders:
            raise HarnessdocError(f"{path}: extend: {shared} leads back to this file")
        # An empty file is more likely a failed download than a floor that requires nothing.
        if not (shared_table := _read_table(shared, may_be_bare=shared.name != PYPROJECT)):
            raise HarnessdocError(f"{path}: extend: {shared} holds no settings for harnessdoc")
        base = _load(shared, shared_table, root, use_cache, extenders)
    per_file_ignores = tuple((glob, tuple(codes)) for glob, codes in table.get("per-file-ignores", {}).items())
    config = Config(
        settings=_settings(table, base.settings),
        select=tuple(table.get("select", base.select)),
        ignore=(*(() if "select" in table else base.ignore), *table.get("ignore", ())),
        per_file_ignores=base.per_file_ignores + per_file_ignores,
        fail_on=table.get("fail-on", base.fail_on),
        baseline=root / table["baseline"] if "baseline" in table else base.baseline,
        floors=base.floors,
    )
    if required := tuple(table.get("required", ())):
        floor = Floor(path, required, config.per_file_ignores, config.fail_on, config.settings)
        return config._replace(floors=(*config.floors, floor))
    return config


def _shared_path(written: str, extender: Path) -> Path:
    if "://" in written:
        raise HarnessdocError(f"{extender}: extend: {written} is not a path; harnessdoc downloads nothing")
    path = extender.parent / os.path.expanduser(os.path.expandvars(written.replace("\\", "/")))
    if not os.path.isfile(path):
        raise HarnessdocError(f"{extender}: extend: no such file: {path}")
    return path.resolve()


def _outer_floors(root: Path, use_cache: bool) -> tuple[Floor, ...]:
    """A floor holds for the whole repository below it, or a subfolder could leave it by becoming a project."""
    top = repository_root(root)
    outer = next((folder for folder in root.parents if folder.is_relative_to(top) and is_configured(folder)), None)
    return load_config(outer, use_cache=use_cache).floors if outer else ()


def _read_table(path: Path, *, may_be_bare: bool = False) -> Any:
    if not os.path.isfile(path):
        return None
    try:
        text = path.read_text(encoding="utf-8-sig")
        if "harnessdoc" not in text and not may_be_bare:
            return None
        import tomllib

        document = tomllib.loads(text)
    except OSError as error:
        raise HarnessdocError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise HarnessdocError(f"{path}: not saved as UTF-8, which TOML requires") from error
    except (ValueError, RecursionError) as error:
        raise HarnessdocError(f"{path}: not valid TOML: {error}") from error
    if isinstance(tools := document.get("tool"), dict):
        return tools.get("harnessdoc")
    return document if may_be_bare else None


def _validate(table: Any, source: str) -> None:
    from harnessdoc.validation import validate

    validate(table, "config", source)
    if math.isnan(table.get("premium-input-price", 0)):  # TOML can spell it, and a schema cannot refuse it.
        raise HarnessdocError(f"{source}: premium-input-price: nan is not a price")
    for key in ("select", "ignore", "required"):
        check_selectors(table.get(key, ()), f"{source}: {key}")
    for selectors in table.get("per-file-ignores", {}).values():
        check_selectors(selectors, f"{source}: per-file-ignores")


def _settings(table: Any, base: Settings) -> Settings:
    wrappers = {wrapper.function: wrapper for wrapper in base.wrappers} | {
        wrapper["function"]: Wrapper(**{key.replace("-", "_"): value for key, value in wrapper.items()})
        for wrapper in table.get("wrappers", ())
    }
    site_models = dict(base.site_models) | {
        site.replace("\\", "/").removeprefix("./"): (models,) if isinstance(models, str) else tuple(models)
        for site, models in table.get("models", {}).items()
    }
    return Settings(
        exclude=(*base.exclude, *table.get("exclude", ())),
        premium_input_price=float(table.get("premium-input-price", base.premium_input_price)),
        wrappers=tuple(wrappers.values()),
        site_models=tuple(site_models.items()),
    )


def _is_ignored(rule: str, file: str, per_file_ignores: PerFileIgnores) -> bool:
    return any(rule.startswith(codes) and _matches(file, pattern) for pattern, codes in per_file_ignores)


def _longest_prefix(rule: str, prefixes: tuple[str, ...]) -> int:
    return max((len(prefix) for prefix in prefixes if rule.startswith(prefix)), default=0)


def _matches(file: str, pattern: str) -> bool:
    """Match a file or any folder above it. A bare name matches at any depth, and a path matches from the root."""
    file, pattern = normalize("NFC", file), normalize("NFC", pattern).replace("\\", "/").rstrip("/")
    if "/" not in pattern:
        return any(fnmatchcase(part, pattern) for part in file.split("/"))
    pattern = pattern.removeprefix("./").lstrip("/")
    return any(fnmatchcase(file, glob + tail) for glob in (pattern, pattern.replace("**/", "")) for tail in ("", "/*"))

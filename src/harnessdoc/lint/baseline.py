"""The findings that a project has accepted, counted by file, function and rule."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from harnessdoc.atomic import write_atomically
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.memo import remembered
from harnessdoc.results import SEVERITIES, Finding

VERSION = 1


class Key(NamedTuple):
    file: str
    function: str
    rule: str


class Name(NamedTuple):
    """A function, or a whole file."""

    file: str
    function: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.function}" if self.function else self.file

    def covers(self, key: Key) -> bool:
        return key.file == self.file and self.function in ("", key.function)


class Rename(NamedTuple):
    old: Name
    new: Name


class Comparison(NamedTuple):
    """How a project's findings stand against its baseline."""

    path: Path
    accepted: Counter[Key]  # The whole baseline, including what this run did not look at.
    new: tuple[Finding, ...]
    baselined: tuple[Finding, ...]
    fixed: Counter[Key]
    renames: tuple[Rename, ...] = ()  # Probable ones.
    left_behind: Counter[Key] = Counter()  # noqa: RUF012 - The entries under their old names. They are not fixed.

    def pruned(self) -> Counter[Key]:
        return self.accepted - self.fixed

    def rewritten(self) -> Counter[Key]:
        return self.pruned() - self.left_behind + Counter(map(key_of, self.new))


def key_of(finding: Finding) -> Key:
    # macOS may spell an accent in a file name as a separate character.
    return Key(normalize("NFC", finding.place.file), finding.place.function, finding.rule)


def compare(
    path: Path, accepted: Counter[Key], findings: Sequence[Finding], was_checked: Callable[[Key], bool]
) -> Comparison:
    groups: dict[Key, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[key_of(finding)].append(finding)
    new: list[Finding] = []
    baselined: list[Finding] = []
    for key, group in groups.items():
        # Without line numbers nobody knows which one is new. Accepting the mildest never lets a worse one through.
        group.sort(key=lambda finding: (-SEVERITIES.index(finding.severity), finding.place))
        baselined += group[: accepted[key]]
        new += [_with_rivals(finding, group, accepted[key]) for finding in group[accepted[key] :]]
    checked = Counter({key: count for key, count in accepted.items() if was_checked(key)})
    return Comparison(path, accepted, tuple(new), tuple(baselined), checked - Counter(map(key_of, findings)))


def moved(accepted: Counter[Key], rename: Rename) -> Counter[Key]:
    result: Counter[Key] = Counter()
    for key, count in accepted.items():
        renamed = Key(rename.new.file, rename.new.function or key.function, key.rule)
        result[renamed if rename.old.covers(key) else key] += count
    return result


def read_baseline(path: Path, *, use_cache: bool = True) -> Counter[Key]:
    """The message of an error leaves the path to the caller."""
    try:
        content = path.read_bytes()
        document = json.loads(content)
    except FileNotFoundError as error:
        raise HarnessdocError("no such baseline; `harnessdoc check --write-baseline` writes one") from error
    except OSError as error:
        raise HarnessdocError(f"cannot read the baseline: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        cause = "it has an unresolved merge conflict" if b"\n=======" in content else error
        raise HarnessdocError(
            f"not a baseline: {cause}; if it was one, repair it, or delete it and write it again"
        ) from error
    remembered(path, content, lambda: _validate(document), use_cache=use_cache)
    accepted: Counter[Key] = Counter()
    for entry in document["accepted"]:
        key = Key(normalize("NFC", entry["file"]), entry["function"], entry["rule"])
        if accepted.setdefault(key, int(entry["count"])) != entry["count"]:
            raise HarnessdocError(f"{key.rule} in {key.file} ({key.function}) has two counts; keep one of them")
    return accepted


def write_baseline(path: Path, accepted: Counter[Key]) -> None:
    """One entry a line, so that a diff shows exactly what was accepted or fixed."""
    entries = ",".join(f"\n    {json.dumps(entry, ensure_ascii=False)}" for entry in as_entries(accepted))
    end = "\n  " if entries else ""
    text = f'{{\n  "version": {VERSION},\n  "accepted": [{entries}{end}]\n}}\n'
    try:
        os.makedirs(path.parent, exist_ok=True)
        write_atomically(path, text.encode(errors="backslashreplace"))
    except OSError as error:
        raise HarnessdocError(f"{path}: cannot write the baseline: {error.strerror}") from error


def as_entries(counts: Counter[Key]) -> list[dict[str, str | int]]:
    return [{**key._asdict(), "count": count} for key, count in sorted(counts.items())]


def _validate(document: object) -> None:
    from harnessdoc.validation import validate

    if not isinstance(document, dict):
        raise HarnessdocError("not a baseline: it is not a JSON object")
    if isinstance(version := document.get("version"), int) and version > VERSION and "accepted" in document:
        raise HarnessdocError(f"this baseline has format version {version}; upgrade harnessdoc to read it")
    validate(document, "baseline", "not a baseline")


def _with_rivals(finding: Finding, group: Sequence[Finding], accepted: int) -> Finding:
    if not accepted:
        return finding
    lines = ", ".join(map(str, sorted(other.place.line for other in group)))
    rivals = (
        f"The baseline accepts {accepted} {finding.rule} in {finding.place.function} and there are now "
        f"{len(group)} (lines {lines}); any of them may be new."
    )
    return with_advice(finding, rivals)


def with_advice(finding: Finding, sentence: str) -> Finding:
    return finding._replace(help=f"{finding.help.rstrip('.')}. {sentence}")

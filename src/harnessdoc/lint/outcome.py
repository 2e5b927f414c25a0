"""What a check has to say, after selection, noqa and the baseline."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harnessdoc.lint.baseline import Comparison, Key, Name, Rename
from harnessdoc.lint.edits import Fix
from harnessdoc.lint.options import Options
from harnessdoc.results import FileError, Finding, Place, SiteSummary


class Outcome(NamedTuple):
    root: Path  # Files are relative to this: the project root, or the folder that holds all of several projects.
    findings: tuple[Finding, ...] = ()  # The ones to show.
    failing: frozenset[Finding] = frozenset()  # Those of them that reach `fail-on`.
    baselined: tuple[Finding, ...] = ()
    suppressed: tuple[Finding, ...] = ()
    fixed: Counter[Key] = Counter()  # noqa: RUF012 - never changed in place
    call_sites: tuple[SiteSummary, ...] = ()
    errors: tuple[FileError, ...] = ()
    notes: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()  # One a project, with files relative to that project's own root.
    renames: tuple[Rename, ...] = ()  # Probable ones, which left entries of the baseline behind.
    required: frozenset[Finding] = frozenset()  # Those of `findings` that no comment can silence.
    unsilenced: frozenset[Finding] = frozenset()  # Those of them that a comment tries to.
    options: Options = Options()  # Those that led to this outcome.
    projects: tuple[Path, ...] = ()  # The root of each one that was checked.
    fixes: Mapping[Finding, Fix] = {}  # Empty unless a front adds them, since each costs an analysis.

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else 1 if self.failing else 0


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.place[:3], finding.rule, finding.message)))


def merged(outcomes: Sequence[Outcome]) -> Outcome:
    if len(outcomes) == 1:
        return outcomes[0]
    root = Path(os.path.commonpath([outcome.root for outcome in outcomes]))

    def gather(field: str) -> list[Any]:
        return [_moved(item, part.root.relative_to(root)) for part in outcomes for item in getattr(part, field)]

    counts = [count for part in outcomes for count in part.fixed.values()]
    return Outcome(
        root,
        findings=in_order(gather("findings")),
        failing=frozenset(gather("failing")),
        baselined=in_order(gather("baselined")),
        suppressed=in_order(gather("suppressed")),
        fixed=Counter(dict(zip(gather("fixed"), counts, strict=True))),
        call_sites=tuple(sorted(gather("call_sites"), key=lambda site: site.place)),
        errors=tuple(gather("errors")),
        notes=tuple(gather("notes")),
        comparisons=tuple(comparison for part in outcomes for comparison in part.comparisons),
        renames=tuple(gather("renames")),
        required=frozenset(gather("required")),
        unsilenced=frozenset(gather("unsilenced")),
        options=outcomes[0].options,
        projects=tuple(project for part in outcomes for project in part.projects),
    )


def _moved(record: Any, folder: Path) -> Any:
    """`record` with `folder` in front of every file that it names."""
    if isinstance(record, Place | FileError | Key | Name):
        return record._replace(file=(folder / record.file).as_posix())
    if isinstance(record, tuple):
        return getattr(record, "_make", tuple)(_moved(item, folder) for item in record)
    return record

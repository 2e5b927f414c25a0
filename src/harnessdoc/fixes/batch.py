"""Applies every fix that a check allows, in memory, and then saves the files or shows their diff."""

import difflib
import io
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from harnessdoc.atomic import write_atomically
from harnessdoc.errors import HarnessdocError
from harnessdoc.fixes.edits import edited
from harnessdoc.fixes.verify import FIXABLE, fixes_for
from harnessdoc.lint.check import check
from harnessdoc.lint.edits import Fix
from harnessdoc.lint.options import Options
from harnessdoc.lint.outcome import Outcome
from harnessdoc.results import Finding

_Identity = tuple[str, str, str, int]
_MARKER_RULES = ("HD002", "HD012")


class Batch(NamedTuple):
    applied: list[tuple[Finding, Fix]]
    before: dict[Path, bytes]
    after: dict[Path, bytes]
    outcome: Outcome  # Of the fixed text.
    withheld: int  # Fixes that are left out because they are unsafe.


def fix_all(paths: Sequence[str], options: Options, *, unsafe: bool) -> Batch:
    """In steps, each verified on the text that the last one left, until no more fixes apply.

    A file that cannot be analysed may hold another caller of the code to fix, so then nothing is fixed.
    """
    applied: list[tuple[Finding, Fix]] = []
    before: dict[Path, bytes] = {}
    after: dict[Path, bytes] = {}
    outcome = check(paths, options)
    passed_over: dict[_Identity, tuple[int, bool]] = {}  # After how many fixes it was tried, and whether it has one.
    while not outcome.errors and (step := _next_step(outcome, passed_over, len(applied))):
        fixes = fixes_for(outcome, step)
        taken = {finding: fix for finding, fix in fixes.items() if fix.safe or unsafe}
        if not taken:
            passed_over |= {identity: (len(applied), finding in fixes) for finding, identity in step.items()}
            continue
        edits = [edit for fix in taken.values() for edit in fix.edits]
        for file in sorted({edit.file for edit in edits}):
            path = outcome.root / file
            content = after.get(path) or before.setdefault(path, path.read_bytes())
            after[path] = edited(content, [edit for edit in edits if edit.file == file])
        applied += taken.items()
        options = options._replace(overlays=dict(after))
        outcome = check(paths, options)
    withheld = sum(has_fix for tried_at, has_fix in passed_over.values() if tried_at == len(applied))
    return Batch(applied, before, after, outcome, withheld)


def _next_step(
    outcome: Outcome, passed_over: dict[_Identity, tuple[int, bool]], applied: int
) -> dict[Finding, _Identity]:
    """A finding that was passed over gets another try once the rest have had theirs, as a fix may clear its way."""
    seen: Counter[tuple[str, str, str]] = Counter()
    waiting: dict[Finding, _Identity] = {}
    tried_at = {}
    for finding in outcome.findings:
        key = finding.rule, finding.place.file, finding.place.function
        seen[key] += 1
        tried_at[finding] = passed_over.get((*key, seen[key]), (-1,))[0]
        if finding.rule in FIXABLE and tried_at[finding] < applied:
            waiting[finding] = (*key, seen[key])
    if rewrites := [finding for finding in waiting if finding.rule not in _MARKER_RULES]:
        first = min(rewrites, key=tried_at.__getitem__)
        return {first: waiting[first]}
    # Markers go in last and all at once. Each edits its own call, and once a project has one, the analysis can no
    # longer tell that some other calls have none.
    return waiting


def save(batch: Batch) -> None:
    """A fix can span two files, so none is written unless all of them can be."""
    for path, content in batch.before.items():
        if path.read_bytes() != content:
            raise HarnessdocError(f"{path} changed while it was being fixed; nothing was written")
        if not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)):
            raise HarnessdocError(f"{path} is read-only; nothing was written")
    with _termination_put_off():
        try:
            for path, content in batch.after.items():
                write_atomically(path, content)
        except BaseException:  # A full disk, or Ctrl-C.
            for path, content in batch.before.items():
                if path.read_bytes() == batch.after[path]:
                    write_atomically(path, content)
            raise


@contextmanager
def _termination_put_off() -> Iterator[None]:
    with ExitStack() as stack:
        if sys.platform != "win32":
            earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGHUP})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, earlier)
        yield


def diff_lines(batch: Batch) -> Iterator[bytes]:
    """A unified diff of the files' own bytes, from the working folder, which `git apply` and `patch -p1` take."""
    for path in sorted(batch.after):
        name = os.fsencode(Path(os.path.relpath(path)).as_posix())
        old, new = (io.BytesIO(side[path]).readlines() for side in (batch.before, batch.after))
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"

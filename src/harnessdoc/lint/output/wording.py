"""Sentences that several formats share."""

import shlex
from collections import Counter
from collections.abc import Callable

from harnessdoc.lint.baseline import Name
from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.page import Page
from harnessdoc.results import SEVERITIES, Finding, Place
from harnessdoc.terminal import counted, printable

UNUSABLE_FILE = "HD000"
UNGUARDED_CALL = "HD010"


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) or not text else f"{text}."


def guard_sentence(finding: Finding, locate: Callable[[Place], str] = str) -> str:
    if finding.rule == UNGUARDED_CALL:  # Its message says so already.
        return ""
    if finding.guard is None:
        return "No test or eval guards this code."
    return f"Guarded by {finding.guard.function} at {locate(finding.guard)}."


def one_line(finding: Finding, locate: Callable[[Place], str] = str) -> str:
    """What is wrong, what to do and which test guards it, for a front that has a single line."""
    parts = [sentence(finding.message), sentence(finding.help), guard_sentence(finding, locate)]
    return printable(" ".join(filter(None, parts)))


def summary(outcome: Outcome, page: Page) -> list[str]:
    return [*_fixed(outcome, page), *_renamed(outcome, page), _totals(outcome, page)]


def blind_spot(outcome: Outcome) -> str:
    """Why a project can have few findings without being clean. Empty if nothing suggests it."""
    if not outcome.call_sites:
        return (
            "No call to a model was found. If you call one through a library that harnessdoc does not know, "
            "declare it under [[tool.harnessdoc.wrappers]]."
        )
    if unknown := sum(not site.models for site in outcome.call_sites):
        return (
            f"The code does not show the model at {unknown:,} of {counted(len(outcome.call_sites), 'call site')}, so "
            "the rules that need it are silent there. Name it under [tool.harnessdoc.models]."
        )
    return ""


def _renamed(outcome: Outcome, page: Page) -> list[str]:
    def spelled(name: Name) -> str:
        file = page.path(name.file)
        return printable(str(name._replace(file=f"./{file}" if file.startswith("-") else file)))

    option = [printable(f"--baseline={outcome.options.baseline}")] if outcome.options.baseline else []
    lines = []
    for old, new in (map(spelled, rename) for rename in outcome.renames):
        lines.append(page.paint(f"{old} was probably renamed to {new}. To move its baseline entries, run:", "bold"))
        lines.append(f"  harnessdoc baseline move {shlex.join([*option, old, new])}")
    if len(outcome.renames) > 1:
        lines.append("Without the two names, that command moves them all.")
    return [*lines, ""] if lines else []


def _fixed(outcome: Outcome, page: Page) -> list[str]:
    if not outcome.fixed:
        return []
    total = outcome.fixed.total()
    lines = [page.paint(f"Fixed since the baseline: {counted(total, 'finding')}", "good")]
    for key, count in sorted(outcome.fixed.items()):
        times = f" ({count} of them)" if count > 1 else ""
        lines.append(f"  {key.rule} {page.path(key.file)} in {printable(key.function)}{times}")
    return [*lines, f"Run again with --prune-baseline to keep {'it' if total == 1 else 'them'} from coming back.", ""]


def _totals(outcome: Outcome, page: Page) -> str:
    counts = Counter(finding.severity for finding in outcome.findings)
    levels = ", ".join(page.paint(f"{counts[level]:,} {level}", level) for level in SEVERITIES if counts[level])
    where = f"at {counted(len(outcome.call_sites), 'call site')}" if outcome.call_sites else ""
    if counts:
        parts = [f"{counted(counts.total(), 'new finding' if outcome.baselined else 'finding')} ({levels})."]
    else:
        verdict = " ".join(filter(None, ["No new findings" if outcome.baselined else "No findings", where])) + "."
        parts = [verdict if outcome.errors else page.paint(verdict, "good")]
    if outcome.baselined:
        parts.append(f"{len(outcome.baselined):,} in the baseline.")
    if outcome.suppressed:
        parts.append(f"{len(outcome.suppressed):,} silenced by noqa.")
    if outcome.errors:
        parts.append(page.paint(f"Incomplete: {counted(len(outcome.errors), 'file')} could not be used.", "high"))
    return " ".join(parts)

"""One line a finding, in the form that editors and flake8's users know."""

from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import one_line


def render(outcome: Outcome, page: Page) -> str:
    return "".join(
        f"{page.paint(page.position(finding.place), 'bold')}: {page.paint(finding.rule, finding.severity)} "
        f"[{finding.severity}] {one_line(finding, page.line)}\n"
        for finding in outcome.findings
    )

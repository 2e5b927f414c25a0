"""The table of call sites that `scan` prints."""

from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.page import Page
from harnessdoc.results import SiteSummary
from harnessdoc.terminal import counted, printable

_HEADINGS = ("Call site", "Provider", "Models", "Static prefix", "Caching", "Callers", "Test")
_NUMERIC = {"Static prefix", "Callers"}
_MOST_MODELS = 2


def site_table(outcome: Outcome, page: Page) -> str:
    sites = outcome.call_sites
    if not sites:
        return "No call sites.\n"
    rows = [_HEADINGS, *(_row(site, page) for site in sites)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading, *body = [
        "  ".join(
            cell.rjust(width) if name in _NUMERIC else cell.ljust(width)
            for name, cell, width in zip(_HEADINGS, row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
    files = len({site.place.file for site in sites})
    total = f"{counted(len(sites), 'call site')} in {counted(files, 'file')}. Prefix sizes are estimated tokens."
    return "\n".join([page.paint(heading, "bold"), *body, "", total, ""])


def _row(site: SiteSummary, page: Page) -> tuple[str, ...]:
    models = ", ".join(site.models[:_MOST_MODELS]) or "unknown"
    if len(site.models) > _MOST_MODELS:
        models += f" +{len(site.models) - _MOST_MODELS}"
    return (
        page.line(site.place),
        printable(site.provider),
        printable(models),
        f"{site.prefix_tokens:,}" if site.prefix_tokens else "-",
        site.caching,
        str(len(site.callers) or "-"),
        page.line(site.guard) if site.guard else "none",
    )

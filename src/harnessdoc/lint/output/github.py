"""Workflow commands, which GitHub Actions shows as annotations on a pull request."""

from collections.abc import Mapping

from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.forge import repository_paths
from harnessdoc.lint.output.page import Page
from harnessdoc.lint.output.wording import UNUSABLE_FILE, one_line
from harnessdoc.terminal import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(outcome: Outcome, page: Page) -> str:
    path_of = repository_paths(outcome)
    commands = []
    for finding in outcome.findings:
        place = finding.place
        level = "error" if finding in outcome.failing else "notice" if finding.severity == "info" else "warning"
        properties = {"title": f"{finding.rule} ({finding.severity})", "file": path_of(place.file)}
        lines = {"line": place.line, "endLine": place.end_line}
        # GitHub takes columns only within one line.
        columns = {"col": place.column, "endColumn": place.end_column} if place.line == place.end_line else {}
        # The job's log shows the message alone, so it names the place too.
        message = f"{printable(path_of(place.file))}:{place.line}: {finding.rule} {one_line(finding)}"
        commands.append(_command(level, {**properties, **lines, **columns}, message))
    for file, message in outcome.errors:
        properties = {"title": UNUSABLE_FILE, "file": path_of(file)}
        commands.append(_command("error", properties, printable(f"{path_of(file)}: {message}")))
    return "".join(commands)


def _command(level: str, properties: Mapping[str, object], message: str) -> str:
    listed = ",".join(f"{name}={printable(str(value).translate(_IN_PROPERTY))}" for name, value in properties.items())
    return f"::{level} {listed}::{message.translate(_IN_MESSAGE)}\n"

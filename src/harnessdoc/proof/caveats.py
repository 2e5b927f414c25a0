"""What a measurement's figures leave out, in sentences. `name` is what to call its logs."""

import os
from collections.abc import Iterator, Sequence

from harnessdoc.pricing.catalog import DATA_DATE
from harnessdoc.proof.figures import money
from harnessdoc.proof.measure import Measurement
from harnessdoc.terminal import counted

_MOST_NAMED = 10


def unknown_spend(logs: Measurement, name: str) -> Iterator[str]:
    """Each reason why the cost is only a lower bound."""
    if logs.unpriced:
        models = _some([f"{each.model or 'no model'}: {each.reason}" for each in logs.unpriced])
        yield f"{counted(logs.total.unpriced_requests, 'request')} in {name} could not be priced ({models})."
    if logs.skipped_lines:
        yield f"{counted(logs.skipped_lines, 'line')} in {name} could not be read ({logs.skipped[0]})."


def caveats(logs: Measurement, name: str) -> Iterator[str]:
    """For a reader who sees cost per successful task, and not the spend beside it."""
    if logs.cost_without_outcome and logs.task_costs:
        yield f"Cost per success leaves out {money(logs.cost_without_outcome)} in {name} with no outcome."
    yield from oddities(logs, name)


def oddities(logs: Measurement, name: str) -> Iterator[str]:
    """What was read, and not counted as it stood."""
    if tasks := logs.outcomes.contradictory:
        yield f"{counted(len(tasks), 'task')} in {name} had contradictory outcomes, and so none ({_some(tasks)})."
    if idle := logs.tasks_without_requests:
        yield f"{counted(idle, 'task')} in {name} had an outcome but no requests, and counted as free."
    if undated := logs.undated_requests:
        yield f"{counted(undated, 'request')} in {name} had no readable time, and got the prices of {DATA_DATE}."
    if files := logs.other_files:
        names = _some([os.path.basename(file) for file in files])
        yield f"{counted(len(files), 'file')} in {name} had no log's name, and went unread ({names})."
    if logs.other_lines:
        yield f"{counted(logs.other_lines, 'JSON record')} in {name} held neither usage nor an outcome."


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(name[:200] for name in names[:_MOST_NAMED]) + more

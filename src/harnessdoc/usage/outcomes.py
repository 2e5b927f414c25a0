"""Whether each task succeeded, from a CSV file as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from harnessdoc.errors import HarnessdocError

_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "1.00", "pass", "passed", "success"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", "0.00", "fail", "failed", "failure"], False),
}
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0{1,2})?")
_GROUPED_NUMBER = re.compile(r"\d{1,3}(?:[, ]\d{3})+")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


def outcome_of(text: str) -> bool | None:
    return _WORDS.get(text.strip().lower())


def read_outcomes(path: Path, task_key: str, logged_tasks: Collection[str]) -> list[tuple[str, bool]]:
    """Each row's task, spelled as the logs spell it, and its outcome. A row with no outcome is left out."""
    by_number: dict[str, list[str]] = {}
    for task in logged_tasks:
        if task.isdecimal():
            by_number.setdefault(_number(task), []).append(task)
    outcomes = []
    for line, task, answer in _rows(path, task_key):
        success = outcome_of(answer)
        if success is None:
            raise HarnessdocError(f"{path}:{line}: success is {answer!r}; write true or false, yes or no, or 1 or 0")
        if not task:
            raise HarnessdocError(f"{path}:{line}: the row has an outcome but no {task_key}")
        if task not in logged_tasks:
            if "\N{REPLACEMENT CHARACTER}" in task:
                raise HarnessdocError(f"{path}:{line}: the {task_key} is not UTF-8 text; save the file as CSV UTF-8")
            if _ROUNDED_NUMBER.fullmatch(task):
                raise HarnessdocError(f"{path}:{line}: a spreadsheet rounded the id {task}; save that column as text")
            # Spreadsheets drop an id's leading zeros, and give it decimals or thousands separators.
            spellings = by_number.get(_number(task), [task])
            if len(spellings) > 1:
                raise HarnessdocError(f"{path}:{line}: {task} could be task {' or '.join(spellings)}")
            task = spellings[0]
        outcomes.append((task, success))
    return outcomes


def _number(text: str) -> str:
    if _GROUPED_NUMBER.fullmatch(text):
        return re.sub(r"\D", "", text)
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(text)) else text


def _rows(path: Path, task_key: str) -> Iterator[tuple[int, str, str]]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")  # Other columns may be in any code page.
    task_names = _column_name(task_key), "taskid"
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for header in reader:  # A title may stand above it.
                names = [_column_name(cell) for cell in header]
                task_name = next((name for name in task_names if name in names), None)
                if task_name and "success" in names:
                    if names.count(task_name) > 1 or names.count("success") > 1:
                        raise HarnessdocError(f"{path}:{reader.line_num}: the header names a column twice")
                    for row in reader:
                        cells = dict(zip(names, map(str.strip, row), strict=False))
                        if cells.get("success") and row != header:
                            yield reader.line_num, cells.get(task_name, ""), cells["success"]
                    return
        except csv.Error as error:
            raise HarnessdocError(f"{path}:{reader.line_num}: {error}") from None
    raise HarnessdocError(f"{path} has no header row with the columns {task_key} and success, or is not CSV UTF-8")


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())

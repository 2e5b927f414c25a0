import pytest

from harnessdoc.errors import HarnessdocError
from usage.logged import message, outcome, wrapped

LOG = [wrapped(message(250_000, 0), 1001), wrapped(message(500_000, 0), "007"), wrapped(message(), "open")]


@pytest.fixture
def with_outcomes(measured, write):
    return lambda text, *lines: measured(*LOG, *lines, outcomes=write({"o.csv": text.encode()}) / "o.csv")


@pytest.mark.parametrize(
    "text",
    [
        "task_id,success\n1001,true\n007,false\n",
        "\ufeffTask_ID;Success\r\n1001;TRUE\r\n;\r\n\r\n007;FALSE\r\n",
        "Success\tTask ID\tnote\nyes\t1001.0\tfine\nNo\t7\t\n\topen\n",
        'Week 1,\n\n"task_id", "success"\n"1,001", 1\n 007 ,0\n1001,1\n',
        "sep=;\ntask_id;success\n1001,0;1\n7;0",
    ],
)
def test_files_as_spreadsheets_save_them(with_outcomes, text):
    assert with_outcomes(text).tasks == [(1, True), (2, False)]


def test_contradictions_are_named_and_left_without_an_outcome(with_outcomes):
    result = with_outcomes("task_id,success\n1001,1\n1001,0\n007,1\nopen,1\n", outcome("007", False))
    assert (result.outcomes.contradictory, len(result.tasks)) == (["007", "1001"], 1)


def test_rows_of_another_window_are_not_free_successes(with_outcomes):
    result = with_outcomes("task_id,success\n1001,1\nlast-week,1\n")
    assert (result.tasks, result.outcomes.unmatched) == ([(1, True)], 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,ok\n1,1\n", "columns task_id and success"),
        ("task_id,success\n1001,maybe\n", r"o\.csv:2: success is 'maybe'"),
        ("task_id,success\n,1\n", "no task_id"),
        ("task_id,success\n1.23457E+11,1\n", "save that column as text"),
        ("task_id,success,Success\n1001,1,0\n", "twice"),
    ],
)
def test_an_unclear_file_is_an_error(with_outcomes, text, message):
    with pytest.raises(HarnessdocError, match=message):
        with_outcomes(text)


def test_a_windows_code_page_matters_only_in_the_ids(measured, write):
    root = write({"notes.csv": b"task_id;success;note\n1001;1;caf\xe9\n", "ids.csv": b"task_id;success\ncaf\xe9;1\n"})
    assert measured(*LOG, outcomes=root / "notes.csv").tasks == [(1, True)]
    with pytest.raises(HarnessdocError, match=r"ids\.csv:2: .* save the file as CSV UTF-8"):
        measured(*LOG, outcomes=root / "ids.csv")

import json
import os
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harnessdoc.lint.outcome import Outcome
from harnessdoc.proof.goals import Goals
from harnessdoc.proof.measure import measure
from harnessdoc.proof.report.content import content
from harnessdoc.proof.report.render import render
from harnessdoc.results import FileError, Finding, Place, Related

MARKUP = "<script>x</script> ![a](b) *c* _d_ ~~e~~ &lt; | # f\n\n- g"


class Page(HTMLParser):
    def __init__(self, report, output_format):
        super().__init__()
        self.tags, self.text = [], ""
        document = render(report, output_format)
        self.feed(document if output_format == "html" else MarkdownIt("gfm-like", {"linkify": False}).render(document))

    def handle_starttag(self, tag, attrs):
        if tag != "code":
            self.tags.append((tag, attrs))

    def handle_data(self, data):
        self.text += data


def report_that_says(text, logs=None):
    place = Place(text, 1, 1, 1, 2, text)
    finding = Finding("HD008", "medium", place, text, text, (Related(place, text),), None, ((place,),))
    scan = Outcome(Path("/"), findings=(finding,), errors=(FileError(text, text),))
    return content(scan, Goals(text, text, priorities=(text,), constraints=(text,)), logs)


@pytest.fixture
def logs(write):
    def measured(tasks=40, site="app.py:ask", model="claude-haiku-4-5", extra=""):
        response = {"model": model, "usage": {"input_tokens": 10_000, "output_tokens": 0}}  # One cent.
        lines = [{"task_id": task, "site": site, "response": response} for task in range(tasks)]
        lines += [{"type": "outcome", "task_id": task, "success": task % 2 == 0} for task in range(tasks)]
        root = write({"log.jsonl": "".join(json.dumps(line) + "\n" for line in lines) + extra})
        return measure([root / "log.jsonl"], root=root)

    return measured


@pytest.mark.parametrize("output_format", ["markdown", "html"])
@settings(max_examples=25)
@given(st.lists(st.sampled_from([*"`\\|*_[]()<>#-!\n a1.", "<b>", "``", "1. "]), min_size=1).map("".join))
@example(MARKUP)
@example("1. a")
@example("    a")
def test_text_from_the_project_adds_no_markup(output_format, text):
    plain = Page(report_that_says("plain"), output_format)
    assert Page(report_that_says(text + "z"), output_format).tags == plain.tags


@pytest.mark.parametrize("output_format", ["markdown", "html"])
def test_text_from_logs_is_shown_as_written(logs, output_format):
    plain, marked = (Page(report_that_says("a", logs(site=site)), output_format) for site in ("plain", MARKUP))
    assert marked.tags == plain.tags
    assert marked.text.count(MARKUP.replace("\n", "\\n")) == 2


@pytest.mark.parametrize("output_format", ["markdown", "html"])
def test_joiners_and_wide_spaces_stay_and_direction_marks_are_spelled_out(output_format):
    text = Page(report_that_says("a\xa0b\u200dc\u202ed"), output_format).text
    assert "a\xa0b\u200dc\\u202ed" in text


def test_the_output_never_replaces_data_or_a_pipe(run, write):
    root = write({"app.py": "", "outcomes.csv": "task_id,success\n"})
    assert run("harnessdoc-report", "-o", "outcomes.csv").returncode == 2
    assert (root / "outcomes.csv").read_text() == "task_id,success\n"
    os.mkfifo(root / "pipe")
    with open(os.open(root / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        run("harnessdoc-report", "-o", "pipe")
        assert pipe.read().startswith(b"# LLM spend report")


def test_the_page_loads_nothing_else(logs):
    page = Page(report_that_says("a", logs()), "html")
    addresses = [value for _, attrs in page.tags for name, value in attrs if name in ("src", "href")]
    assert addresses == ["#finding-1"]
    assert "url(" not in page.text


@pytest.mark.parametrize(
    ("target", "extra", "says"),
    [
        (0.01, "", "above the target of $0.0100: it takes a cut of 50%"),
        (0.02, "", "may or may not be met"),
        (0.05, "", "meets the target"),
        (0.05, '{"usage": ', "Some spend is unknown"),
        (None, "", "No target is set"),
    ],
)
def test_the_baseline_is_set_against_the_target(logs, target, extra, says):
    report = content(Outcome(Path("/")), Goals(target_cost_per_success=target), logs(extra=extra))
    assert says in render(report, "markdown")


def test_a_month_needs_times_or_a_monthly_volume(logs):
    scan, measured = Outcome(Path("/")), logs()
    assert "Spend a month" not in render(content(scan, Goals(), measured), "markdown")
    assert "| Spend a month | $10.00 |" in render(content(scan, Goals(monthly_tasks=1000), measured), "markdown")


@pytest.mark.parametrize("output_format", ["markdown", "html"])
def test_unpriced_spend_is_never_shown_as_zero(logs, output_format):
    text = Page(content(Outcome(Path("/")), Goals(monthly_tasks=9), logs(model="house-model")), output_format).text
    assert "40 requests in the logs could not be priced (house-model" in text
    assert "$0" not in text


@pytest.mark.parametrize("output_format", ["markdown", "html"])
def test_an_empty_report_claims_no_goal_and_no_clean_bill(output_format):
    text = Page(content(Outcome(Path("/")), Goals(), None), output_format).text
    assert "No goal is set" in text and "Allowed drop" not in text
    assert "No call to a model was found" in text

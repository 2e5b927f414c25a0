import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnessdoc.rules.wording import Task, read_task

SCORE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "wording" / "score.py"))
TUNING = list(SCORE["labelled_prompts"]("tuning"))
rules_fired = SCORE["rules_fired"]


@pytest.mark.parametrize(("prompt", "expected"), TUNING, ids=range(len(TUNING)))
def test_no_false_alarm_on_the_tuning_prompts(prompt, expected):
    assert rules_fired(prompt) <= expected


@pytest.mark.parametrize("rule", SCORE["RULES"])
def test_recall_on_the_tuning_prompts(rule):
    missed = [prompt for prompt, expected in TUNING if rule in expected - rules_fired(prompt)]
    assert len(missed) <= 1, missed


@pytest.mark.parametrize(
    ("prompt", "task"),
    [
        ("Classify the ticket. Reply with the category only.", Task("classify", "a label")),
        ("Route the request to the right team. Answer in one word.", Task("route", "one word")),
        ("Is this message spam? Answer yes or no.", Task("classify", "yes or no")),
        ("Rate the essay. Return only a number.", Task(short_answer="a number")),
        ("Write a title for this chat.", Task("write a title")),
        ("Summarize the call in two sentences.", Task("write a short summary")),
        ("Extract the name and the city from the text.", Task("extract a few fields")),
        ("Extract the e-mail address from the text.", Task("extract a few fields", None, "an e-mail address")),
        ("", Task()),
    ],
)
def test_the_phrases_for_messages(prompt, task):
    assert read_task(f"{prompt}\n\n\ufffc") == task


def test_indentation_and_line_endings_change_nothing():
    for prompt, _ in TUNING:
        saved = "".join(f"    {line}\r\n" for line in prompt.splitlines())
        assert read_task(saved) == read_task(prompt), prompt


@pytest.mark.parametrize("more", ["Explain your answer.", "Then write a poem about it.", "Thank the customer."])
def test_asking_for_more_silences_every_prompt(more):
    for prompt, _ in TUNING:
        assert read_task(f"{prompt}\n\n{more}") == Task(), prompt


def test_a_very_long_prompt_is_not_simple():
    assert read_task("Classify the ticket. Answer in one word.\n" + "The shop opens at nine.\n" * 5000) == Task()


@given(st.text())
def test_a_request_for_reasoning_is_heard_whatever_follows(text):
    assert read_task(f"Classify the ticket and explain why.\n\n{text}") == Task()

"""Guards the quality of choose_queue. Each line of the cases file is a test that calls the real model:

    {"input": {"message": "..."}, "expected": "..."}

An object as `input` gives keyword arguments, and anything else is the only argument.
"""

import json
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

from support_bot.triage import choose_queue

LINES = Path(__file__).with_name("choose_queue.cases.jsonl").read_text(encoding="utf-8-sig").split("\n")
CASES = {f"line-{number}": json.loads(line) for number, line in enumerate(LINES, 1) if line.strip()}


@pytest.mark.parametrize("name", CASES)
def test_choose_queue(name):
    given, expected = CASES[name]["input"], CASES[name]["expected"]
    args, kwargs = ([], given) if isinstance(given, dict) else ([given], {})
    output = choose_queue(*args, **kwargs)
    assert output == expected  # For free text, try `expected in output`.

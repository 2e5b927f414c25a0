import json
import re
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"
ANSWER = re.compile(r"^\| (HD\d{3}) \| `(.+?)` \| `(.+?)` \|", re.MULTILINE)


def check(run, example):
    result = run("harnessdoc", "check", "--fail-on", "info", "--output-format", "json", cwd=EXAMPLES / example)
    findings = json.loads(result.stdout)["findings"]
    return result.returncode, sorted((finding["rule"], finding["file"], finding["function"]) for finding in findings)


def test_the_example_matches_its_answer_key(run):
    answers = ANSWER.findall((EXAMPLES / "support_bot/ANSWERS.md").read_text(encoding="utf-8"))
    assert [rule for rule, _, _ in answers] == [f"HD{number:03}" for number in range(1, 11)]
    assert check(run, "support_bot") == (1, answers)


def test_the_fixed_twin_is_clean(run):
    assert check(run, "support_bot_fixed") == (0, [])

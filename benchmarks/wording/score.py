"""Print the precision and recall of the wording behind HD006, HD007 and HD008.

    python benchmarks/wording/score.py

The prompts were written and labelled by a model. `${name}` marks a run-time value. A group's `fires` lists the rules
whose wording its prompts meet, whatever the model and the output cap:

    HD006  classify, route, extract a few fields, or write a title or short summary, and nothing harder
    HD007  the whole answer is said to be one word, label, number or yes/no
    HD008  the whole task is to pull out text that has a fixed format

A prompt that is not in English fires nothing. tests/rules/test_wording.py runs the tuning part.
Mistakes on the held-out part are only counted, so that nobody tunes to them.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from harnessdoc.rules.wording import read_task

RULES = ("HD006", "HD007", "HD008")  # In the order of Task's fields.


def labelled_prompts(part: str) -> Iterator[tuple[str, set[str]]]:
    for group in yaml.safe_load(Path(__file__).with_name(f"{part}.yaml").read_bytes())["groups"]:
        for prompt in group["prompts"]:
            yield re.sub(r"\$\{\w+\}", "\ufffc", prompt), set(group["fires"])


def rules_fired(prompt: str) -> set[str]:
    return {rule for rule, verdict in zip(RULES, read_task(prompt), strict=True) if verdict}


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else "-"


def main() -> None:
    print("| Part | Prompts | Rule | Precision | Recall |\n|---|---|---|---|---|")
    for part in ("tuning", "held_out"):
        results = [(rules_fired(prompt), expected) for prompt, expected in labelled_prompts(part)]
        for rule in RULES:
            right = sum(rule in fired & expected for fired, expected in results)
            precision = share(right, sum(rule in fired for fired, _ in results))
            recall = share(right, sum(rule in expected for _, expected in results))
            print(f"| {part} | {len(results)} | {rule} | {precision} | {recall} |")


if __name__ == "__main__":
    main()

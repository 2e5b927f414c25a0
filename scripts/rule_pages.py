"""Write docs/rules/ from the rules' own text: python scripts/rule_pages.py"""

from pathlib import Path

from harnessdoc.rules import RULES

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "rules"
NOTICE = "<!-- Written by scripts/rule_pages.py. Edit the rule's docstring instead. -->"


def pages() -> dict[str, str]:
    rows = (f"| [{code}]({code}.md) | {rule.name} | {rule.severity} | {rule.summary} |" for code, rule in RULES.items())
    index = "\n".join(["# Rules", "", "| Code | Name | Severity | What it finds |", "|---|---|---|---|", *rows])
    texts = {"README.md": index} | {f"{code}.md": rule.page for code, rule in RULES.items()}
    return {name: f"{NOTICE}\n{text}\n" for name, text in texts.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")

"""The commands together, on the example and its synthetic weeks."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
RUN_TIME_MODEL = """
    import anthropic

    def ask(model, prompt):
        return anthropic.Anthropic().messages.create(
            model=model, max_tokens=16, messages=[{"role": "user", "content": prompt}]
        )

    def label(settings, text):
        return ask(settings.lookup("model"), f"Classify this as billing or shipping. Reply with one word: {text}")

    def essay(settings, topic):
        return ask(settings.lookup("other"), f"Write a long, well reasoned essay on {topic}")
"""


def generate(folder, *options):
    subprocess.run([sys.executable, EXAMPLES / "synthetic_weeks.py", folder, *options], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def weeks(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("weeks"))


@pytest.fixture
def bot(tmp_path):
    return shutil.copytree(EXAMPLES / "support_bot", tmp_path, dirs_exist_ok=True)


def test_the_weeks_depend_only_on_the_seed(tmp_path):
    first, second, other = (
        (generate(tmp_path / name, "--tickets", "50", "--seed", seed) / "after.jsonl").read_bytes()
        for name, seed in zip("abc", "112", strict=True)
    )
    assert first == second != other


def test_the_estimates_come_near_the_saving_that_compare_proves(run, bot, weeks):
    before, after = weeks / "before.jsonl", weeks / "after.jsonl"
    proof = json.loads(run("harnessdoc", "compare", "--before", before, "--after", after, "--json").stdout)
    savings = json.loads(run("harnessdoc", "measure", before, "--scan", ".", "--json").stdout)["savings"]
    assert proof["verdict"] == "SHIP"
    assert savings["unmatched_sites"] == []
    priced = [finding["rule"] for finding in savings["findings"] if finding["estimated_saving_usd"]]
    assert priced == ["HD001", "HD002", "HD006", "HD009", "HD008"]
    saved = proof["before"]["cost_usd"] - proof["after"]["cost_usd"]
    assert 0.8 * saved < savings["estimated_saving_usd"] < saved


def test_the_report_follows_the_goals_from_any_folder(run, bot, weeks, write):
    shutil.copy(weeks / "before.jsonl", bot)
    write({"harnessdoc.goals.yaml": "app: Desk\nlogs: before.jsonl\ntarget_cost_per_success: 0.004\n"})
    assert run("harnessdoc-report").returncode == 0
    report = (bot / "harnessdoc-report.md").read_text(encoding="utf-8")
    assert report == run("harnessdoc", "report", "..", "-o", "-", cwd=bot / "support_bot").stdout
    assert report.startswith("# LLM spend report: Desk\n")
    assert "above the target of $0.00400" in report
    assert "| 1 | HD001 | `support_bot/prompts/__init__.py:" in report
    assert "- HD010: `write_handover` at" in report


def test_the_report_needs_no_logs_or_goals(run, bot):
    assert run("harnessdoc", "report", "--format", "html").returncode == 0
    page = (bot / "harnessdoc-report.html").read_text(encoding="utf-8")
    assert all(f"HD{number:03}" in page for number in range(1, 11))
    assert "No usage logs were given" in page
    assert "Estimated saving" not in page


def test_a_missing_log_leaves_the_last_report(run, write):
    root = write({"harnessdoc-report.md": "last"})
    result = run("harnessdoc", "report", "--logs", "gone.jsonl")
    assert (result.returncode, (root / "harnessdoc-report.md").read_text()) == (2, "last")
    assert "gone.jsonl" in result.stderr


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        ([("app.label", "claude-opus-5-5"), ("app.essay", "claude-haiku-4-5")], ["label"]),
        ([("app.label", "claude-haiku-4-5"), ("app.essay", "claude-opus-5-5")], []),
        ([("app.ask", "claude-opus-5-5")], ["label"]),
        ([("app.ask", "claude-haiku-4-5"), ("app.ask", "claude-opus-5-5")], []),
    ],
)
def test_scan_learns_run_time_models_from_logs(run, write, models, expected):
    usage = {"input_tokens": 100, "output_tokens": 2}
    lines = [json.dumps({"site": site, "response": {"model": model, "usage": usage}}) for site, model in models]
    write({"app.py": RUN_TIME_MODEL, "log.jsonl": "\n".join(lines)})

    def flagged(*options):
        result = run("harnessdoc", "scan", "--select", "HD006", "--json", *options)
        return [finding["function"] for finding in json.loads(result.stdout)["findings"]]

    assert flagged() == []
    assert flagged("--logs", "log.jsonl") == expected

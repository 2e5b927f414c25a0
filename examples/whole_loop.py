"""The whole loop on the support bot: lint, run, measure, experiment, fix, run, compare.

    python examples/whole_loop.py

The traffic is simulated. A server on loopback answers by keyword and counts tokens and cache hits as the providers
document them, so this needs no key, costs nothing, and says nothing about how well any real model does.
"""

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from provider_server import ProviderServer, Reply, Thinking

import harnessdoc

EXAMPLES = Path(__file__).resolve().parent
CASES = "evals/choose_queue.cases.jsonl"
LITTER = shutil.ignore_patterns("__pycache__", ".*")
LETTER = "Thank you for writing to us. Here is what we have done, and what happens next. " * 4


def respond(request):
    """Stands in for every model. The premium one thinks before it answers."""
    instructions, messages = str(request.body["system"]), request.body["messages"]
    message = str(messages[0]["content"])
    order = re.search(r"ORD-\d{6}", message)
    if "Classify" in instructions:
        queue = "refund" if re.search(r"(?i)refund|money back", message) else "order" if order else "general"
        return Thinking(queue, 40) if "opus" in request.model else queue
    if "yes or no" in instructions:
        return "no"
    if "Extract the order ID" in instructions:
        return order[0] if order else "NONE"
    if request.body.get("tools") and len(messages) == 1:
        return Reply(tool_calls=[("look_up_order", {"order_id": order[0]})])
    return LETTER


def answer_customers(log_path):
    """Runs inside the bot's folder. These few lines are all that an application needs to record its usage."""
    from support_bot import desk, llm

    log = harnessdoc.UsageLogger(log_path)
    harnessdoc.instrument(llm.claude(), log=log, wrappers=["support_bot.llm"])
    for number, line in enumerate(Path(CASES).read_text(encoding="utf-8").splitlines()):
        case = json.loads(line)
        with harnessdoc.task(number):
            log.outcome(number, success=desk.answer(case["input"])["queue"] == case["expected"])


def traffic(log_path):
    """Real customers do not all write in the same second, so the bot's clock moves on as it is read."""
    sys.path.insert(0, os.getcwd())
    with mock.patch("support_bot.prompts.datetime") as clock:
        clock.now.side_effect = (datetime.now(UTC) + timedelta(seconds=step) for step in itertools.count())
        answer_customers(log_path)


def main():
    with tempfile.TemporaryDirectory() as scratch, ProviderServer(respond) as server:
        bot = shutil.copytree(EXAMPLES / "support_bot", Path(scratch, "support_bot"), ignore=LITTER)
        # No setting of the real providers' may lead a request away from the simulated one.
        own = ("ANTHROPIC_", "OPENAI_", "SUPPORT_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}

        def python(*arguments, expect=0):
            done = subprocess.run([sys.executable, *arguments], cwd=bot, env=environment | server.environment)
            if done.returncode != expect:
                sys.exit(f"that step exited with {done.returncode}, not {expect}")

        def step(title, command=None, expect=0):
            print(f"\n=== {title}" + (f"\n$ harnessdoc {command}" if command else ""), flush=True)
            if command:
                python("-m", "harnessdoc", *command.split(), expect=expect)

        print("The traffic below is simulated: no real model is called, and nothing is spent.")
        step("1. Lint", "check --output-format concise", expect=1)
        step("2. Run the bot, logging its usage to before.jsonl")
        python(EXAMPLES / "whole_loop.py", "--traffic", "before.jsonl")
        step("3. Measure", "measure before.jsonl --scan .")
        step("4. Try a smaller model and a tighter cap, without editing the bot", "experiment run --budget 1 --yes")
        shutil.copytree(EXAMPLES / "support_bot_fixed", bot, ignore=LITTER, dirs_exist_ok=True)
        step("5. Fix, by taking the code of support_bot_fixed", "check")
        step("6. Run the bot again, logging to after.jsonl")
        python(EXAMPLES / "whole_loop.py", "--traffic", "after.jsonl")
        step("7. Compare", "compare --before before.jsonl --after after.jsonl --max-drop 5")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--traffic", help=argparse.SUPPRESS)  # For steps 2 and 6, which lead it to the server.
    log_path = parser.parse_args().traffic
    traffic(log_path) if log_path else main()

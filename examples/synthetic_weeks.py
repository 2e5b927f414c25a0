"""Write two weeks of made-up usage logs for the support bot: one before its fixes, and one after.

    python examples/synthetic_weeks.py FOLDER

No model is called. Token counts and outcomes are drawn from a seeded generator, and tickets succeed equally often in
both weeks. The logs show the commands at work, and are no evidence of what a real application would save.
"""

import argparse
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

FIRST_DAY = datetime(2026, 12, 7, tzinfo=UTC)
WEEK = timedelta(days=7)
CACHE_LIFETIME = timedelta(minutes=5)
SUCCESS_RATE = 0.96
POLICY_TOKENS = 1150
TOOL_TOKENS = 220
WORKERS = 4
MAX_AGENT_TURNS = 8
OPUS, SONNET, HAIKU, GPT = "claude-opus-5-5", "claude-sonnet-5-5", "claude-haiku-4-5", "gpt-6.1-terra"


class Week:
    """The log of examples/support_bot, or of examples/support_bot_fixed."""

    def __init__(self, name: str, seed: int, *, fixed: bool) -> None:
        self.name = name
        self.fixed = fixed
        self.random = random.Random(f"{name} {seed}")
        self.lines: list[dict] = []
        self.last_used: dict[object, datetime] = {}
        self.now = FIRST_DAY
        self.task: str | None = None

    def simulate(self, start: datetime, tickets: int) -> None:
        for number, share in enumerate(sorted(self.random.random() for _ in range(tickets))):
            self.now, self.task = start + share * WEEK, f"{self.name}-{number:05}"
            self.answer()
            self.lines.append({"type": "outcome", "task_id": self.task, "success": self.chance(SUCCESS_RATE)})
        self.task = None
        for day in range(7):
            self.now = start + timedelta(days=day, hours=2)
            for _ in range(tickets // 7 // 10):
                self.gpt("jobs/nightly_articles.py:draft_articles", self.about(150), self.about(450), batch=self.fixed)
            self.now += timedelta(hours=15)
            self.gpt("handover.py:write_handover", self.about(4000), self.about(900))

    def answer(self) -> None:
        message = self.about(90)
        self.claude("triage.py:choose_queue", HAIKU if self.fixed else OPUS, 25 + message, 3)
        queue = self.random.choices(["refund", "order", "general"], [3, 2, 5])[0]
        if queue == "refund":
            if not self.fixed:
                self.claude("orders.py:find_order_id", HAIKU, 25 + message, 7)
            read, written = self.cached("refund", POLICY_TOKENS) if self.fixed else (0, 0)
            uncached = 40 + message + POLICY_TOKENS - read - written
            self.claude("refunds.py:review_refund", SONNET, uncached, self.about(160), read, written)
        elif queue == "order":
            self.resolve(message)
        else:
            # The clock in the prompt makes every prefix a new one.
            read, written = self.cached("reply", POLICY_TOKENS) if self.fixed else (0, POLICY_TOKENS)
            self.claude("replies.py:draft_reply", SONNET, message, self.about(140), read, written)
        if self.chance(0.15):
            self.gpt("replies.py:translate", self.about(180), self.about(170))
        self.claude("triage.py:is_urgent", HAIKU, 20 + message, 2)

    def resolve(self, message: int) -> None:
        turns = 2 + int(self.random.expovariate(0.9))
        tool_order = 0 if self.fixed else self.random.randrange(WORKERS)  # Each process has its own.
        read, written = self.cached(("agent", tool_order), TOOL_TOKENS + POLICY_TOKENS)
        written += message
        for _ in range(min(turns, MAX_AGENT_TURNS) if self.fixed else turns):
            output = self.about(80)
            self.claude("agent.py:resolve", SONNET, 3, output, read, written)
            read, written = read + written, output + self.about(40)

    def cached(self, prefix: object, tokens: int) -> tuple[int, int]:
        """The tokens read from the cache, and those written to it."""
        warm = prefix in self.last_used and self.now - self.last_used[prefix] < CACHE_LIFETIME
        self.last_used[prefix] = self.now
        return (tokens, 0) if warm else (0, tokens)

    def claude(self, site: str, model: str, uncached: int, output: int, read: int = 0, written: int = 0) -> None:
        usage = {
            "input_tokens": uncached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": output,
        }
        self.log(site, {"id": f"msg_{self.name}_{len(self.lines)}", "model": model, "usage": usage})

    def gpt(self, site: str, prompt: int, output: int, *, batch: bool = False) -> None:
        usage = {"prompt_tokens": prompt, "completion_tokens": output}
        body = {"id": f"chatcmpl-{self.name}-{len(self.lines)}", "model": GPT, "usage": usage}
        self.log(site, {"custom_id": body["id"], "response": {"status_code": 200, "body": body}} if batch else body)

    def log(self, site: str, response: dict) -> None:
        line = {"ts": f"{self.now:%Y-%m-%dT%H:%M:%SZ}", "site": f"support_bot/{site}", "response": response}
        self.lines.append({"task_id": self.task, **line} if self.task else line)

    def about(self, median: int) -> int:
        return round(median * self.random.lognormvariate(0, 0.5))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to write before.jsonl and after.jsonl")
    parser.add_argument("--tickets", type=int, default=14_000, help="tickets a week (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(["before", "after"]):
        week = Week(name, args.seed, fixed=name == "after")
        week.simulate(FIRST_DAY + index * WEEK, args.tickets)
        path = args.folder / f"{name}.jsonl"
        path.write_bytes("".join(json.dumps(line) + "\n" for line in week.lines).encode())
        print(f"wrote {path}: {args.tickets:,} synthetic tickets")


if __name__ == "__main__":
    main()

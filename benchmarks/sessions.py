"""`harnessdoc sessions` against ccusage, on generated Claude Code transcripts.

Usage: python benchmarks/sessions.py PATH/TO/ccusage [--messages 60000] [--folder DIR]
"""

import argparse
import json
import os
import random
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import timing

MODELS = ["claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"]
MESSAGES_PER_FILE = 150
SOURCE_LINE = '    result = client.fetch("orders", limit=limit)  # usage is billed per call\n'


def transcript(number: int, rng: random.Random) -> Iterator[dict[str, object]]:
    """Each message is logged once per content block, early copies with partial output, then a tool answers."""
    start = datetime(2026, 11, 1, tzinfo=UTC) + timedelta(hours=3 * number)
    sidechain = number % 5 == 4
    for turn in range(MESSAGES_PER_FILE):
        envelope = {
            "isSidechain": sidechain,
            "cwd": f"/home/dev/project{number // 5 % 12}",
            "sessionId": f"session-{number - sidechain}",
            "version": "2.1.0",
            "uuid": f"{rng.getrandbits(128):032x}",
            "timestamp": f"{start + timedelta(seconds=20 * turn):%Y-%m-%dT%H:%M:%S}.000Z",
        }
        written, hour = rng.randrange(3000), turn % 2
        usage = {
            "input_tokens": rng.randrange(1, 50),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": rng.randrange(150_000),
            "cache_creation": {
                "ephemeral_5m_input_tokens": written * (1 - hour),
                "ephemeral_1h_input_tokens": written * hour,
            },
            "service_tier": "standard",
        }
        message = {"id": f"msg_{rng.getrandbits(96):024x}", "role": "assistant", "model": MODELS[number % 3]}
        for output, stop_reason in [(8, None), (rng.randrange(20, 1500), "tool_use")]:
            copy = {
                **message,
                "content": [{"type": "text", "text": "I will read the file. " * 5}],
                "stop_reason": stop_reason,
                "usage": {**usage, "output_tokens": output},
            }
            yield {**envelope, "type": "assistant", "requestId": f"req_{number}_{turn}", "message": copy}
        result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": SOURCE_LINE * rng.randrange(5, 140)}
        yield {**envelope, "type": "user", "message": {"role": "user", "content": [result]}}


def generate(folder: Path, messages: int) -> None:
    rng = random.Random(1)
    for number in range(messages // MESSAGES_PER_FILE):
        name = f"session-{number - 1}/subagents/agent-1" if number % 5 == 4 else f"session-{number}"
        path = folder / "projects" / f"-home-dev-project{number // 5 % 12}" / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in transcript(number, rng)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccusage")
    parser.add_argument("--messages", type=int, default=60_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the transcripts here, and reuse them")
    args = parser.parse_args()
    with timing.scratch_folder() as scratch:
        folder = args.folder or scratch / "claude"
        if not folder.exists():
            generate(folder, args.messages)
        files = sorted(folder.rglob("*.jsonl"))
        print(f"{sum(path.stat().st_size for path in files) / 1e6:.0f} MB in {len(files)} files")
        os.environ["CLAUDE_CONFIG_DIR"] = str(folder)
        ours = [timing.HARNESSDOC, "sessions", folder, "--json"]
        theirs = [args.ccusage, "claude", "daily", "--offline", "--json"]
        result, peer = (json.loads(timing.output_of(*command)) for command in (ours, theirs))

        def after_a_change() -> timing.Timing:
            files[0].touch()
            return timing.timed(*ours)

        jobs = {
            "ccusage": partial(timing.timed, *theirs),
            "First run": partial(timing.timed_with_empty_cache, *ours),
            "Repeat": partial(timing.timed, *ours),
            "One file changed": after_a_change,
        }
        timing.print_against_first(jobs, args.rounds)
    totals = peer["totals"]
    expected = [totals[key] for key in ("inputTokens", "cacheReadTokens", "cacheCreationTokens", "outputTokens")]
    print(f"tokens  {list(result['tokens'].values())}, ccusage {expected}")
    print(f"dollars {result['cost_usd']:.6f}, ccusage {totals['totalCost']:.6f}")
    if list(result["tokens"].values()) != expected or abs(result["cost_usd"] - totals["totalCost"]) > 0.005:
        sys.exit("the totals differ")


if __name__ == "__main__":
    main()

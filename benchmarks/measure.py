"""`harnessdoc measure` against a bare json.loads loop, on generated wrapped responses.

Usage: python benchmarks/measure.py [--responses 1000000] [--file LOG]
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

BARE_LOOP = "import json, sys\nwith open(sys.argv[1], 'rb') as log:\n    for line in log:\n        json.loads(line)"
REQUESTS_PER_TASK = 4
REPLY = "Your order left our warehouse on Monday and should reach you within two days."


def response(number: int, rng: random.Random) -> dict[str, object]:
    uncached, cached, output = rng.randrange(20, 4000), rng.randrange(20_000), rng.randrange(5, 900)
    if number % 2:
        return {
            "id": f"msg_{rng.getrandbits(96):024x}",
            "type": "message",
            "role": "assistant",
            "model": rng.choice(["claude-opus-5-5", "claude-haiku-4-5-20251001"]),
            "content": [{"type": "text", "text": REPLY}],
            "stop_reason": "end_turn",
            "usage": {
                "input_tokens": uncached,
                "cache_creation_input_tokens": rng.randrange(500),
                "cache_read_input_tokens": cached,
                "output_tokens": output,
                "service_tier": "standard",
            },
        }
    return {
        "id": f"chatcmpl-{rng.getrandbits(96):024x}",
        "object": "chat.completion",
        "model": "gpt-6.1-sol",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": REPLY}, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": uncached + cached,
            "completion_tokens": output,
            "total_tokens": uncached + cached + output,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }


def lines(responses: int) -> Iterator[dict[str, object]]:
    rng, start = random.Random(1), datetime(2026, 12, 1, tzinfo=UTC)
    for number in range(responses):
        task = f"task-{number // REQUESTS_PER_TASK}"
        stamp = start + timedelta(days=30 * number / responses)
        site = f"app/step{rng.randrange(20)}.py:run"
        yield {"ts": stamp.isoformat(), "task_id": task, "site": site, "response": response(number, rng)}
        if number % REQUESTS_PER_TASK == REQUESTS_PER_TASK - 1:
            yield {"type": "outcome", "task_id": task, "success": rng.random() < 0.9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--responses", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--file", type=Path, help="keep the log here, and reuse it")
    args = parser.parse_args()
    with timing.scratch_folder() as scratch:
        log = args.file or scratch / "usage.jsonl"
        if not log.exists():
            with log.open("w") as stream:
                stream.writelines(json.dumps(line) + "\n" for line in lines(args.responses))
        command = [timing.HARNESSDOC, "measure", log, "--json"]
        requests = json.loads(timing.output_of(*command))["requests"]
        print(f"{requests:,} requests in {log.stat().st_size / 1e6:.0f} MB. Cores: {len(os.sched_getaffinity(0))}.")
        jobs = {
            "`json.loads` loop": partial(timing.timed, sys.executable, "-c", BARE_LOOP, log),
            "`measure`": partial(timing.timed, *command),
        }
        timing.print_against_first(jobs, args.rounds)


if __name__ == "__main__":
    main()

"""Checks the token counts that `measure` reads against recorded provider responses.

Usage: python benchmarks/real_usages.py PATH/TO/real_usages.jsonl

Each row is {"flavor", "body", "expected": {"uncached_input", "cache_read", "cache_write", "output"}}. Such rows can be
made from tests/dataset/usages.json in pydantic/genai-prices (MIT).
"""

import json
import sys
import tempfile
from pathlib import Path

from harnessdoc.proof.measure import measure


def main(path: str) -> int:
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "usage.jsonl")
        log.write_text("".join(json.dumps({"site": n, "response": row["body"]}) + "\n" for n, row in enumerate(rows)))
        result = measure([log], root=Path(scratch))
    wrong = 0
    for number, row in enumerate(rows):
        spend = result.by_site.get(str(number))
        if spend is None or spend.tokens._asdict() != row["expected"]:
            wrong += 1
            print(f"line {number + 1} ({row['flavor']}): expected {row['expected']}, read {spend and spend.tokens}")
    print(f"{len(rows) - wrong} of {len(rows)} rows give their expected counts")
    for model, reason, requests in result.unpriced:
        print(f"unpriced: {requests} of {model or '(no model)'}: {reason}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Draft help centre articles from the day's tickets. Cron runs this at night, and editors read the drafts weekly."""

import json
import sys
import time

from .. import config, prompts
from ..llm import gpt
from ..tickets import load_tickets


def batch_line(ticket):
    body = {
        "model": config.WRITING_MODEL,
        "messages": [
            {"role": "system", "content": prompts.ARTICLE},
            {"role": "user", "content": ticket["text"]},
        ],
    }
    return json.dumps({"custom_id": ticket["id"], "method": "POST", "url": "/v1/chat/completions", "body": body})


def draft_articles(tickets_path):
    lines = "\n".join(batch_line(ticket) for ticket in load_tickets(tickets_path))
    upload = gpt().files.create(file=("tickets.jsonl", lines.encode()), purpose="batch")
    batch = gpt().batches.create(input_file_id=upload.id, endpoint="/v1/chat/completions", completion_window="24h")
    while batch.status in ("validating", "in_progress", "finalizing"):
        time.sleep(60)
        batch = gpt().batches.retrieve(batch.id)
    if batch.status != "completed" or batch.error_file_id:
        raise RuntimeError(f"batch {batch.id} did not draft every article")
    results = map(json.loads, gpt().files.content(batch.output_file_id).text.splitlines())
    return {result["custom_id"]: result["response"]["body"]["choices"][0]["message"]["content"] for result in results}


if __name__ == "__main__":
    print(json.dumps(draft_articles(sys.argv[1]), indent=2))

"""Draft help centre articles from the day's tickets. Cron runs this at night, and editors read the drafts weekly."""

import json
import sys

from .. import config, prompts
from ..llm import gpt
from ..tickets import load_tickets


def draft_articles(tickets_path):
    drafts = {}
    for ticket in load_tickets(tickets_path):
        completion = gpt().chat.completions.create(
            model=config.WRITING_MODEL,
            messages=[
                {"role": "system", "content": prompts.ARTICLE},
                {"role": "user", "content": ticket["text"]},
            ],
        )
        drafts[ticket["id"]] = completion.choices[0].message.content
    return drafts


if __name__ == "__main__":
    print(json.dumps(draft_articles(sys.argv[1]), indent=2))

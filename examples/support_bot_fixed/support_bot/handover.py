from . import config, prompts
from .llm import gpt


def write_handover(open_tickets):
    completion = gpt().chat.completions.create(
        model=config.WRITING_MODEL,
        messages=[
            {"role": "system", "content": prompts.HANDOVER},
            {"role": "user", "content": "\n\n".join(ticket["text"] for ticket in open_tickets)},
        ],
    )
    return completion.choices[0].message.content

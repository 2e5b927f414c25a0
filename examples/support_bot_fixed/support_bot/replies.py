import time

import openai

from . import config, prompts
from .llm import claude, gpt, text_of


def draft_reply(message):
    response = claude().messages.create(
        model=config.REPLY_MODEL,
        max_tokens=2048,
        system=[{"type": "text", "text": prompts.reply_instructions(), "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": prompts.with_time(message)}],
    )
    return text_of(response)


def translate(reply, language):
    for attempt in range(1, config.MAX_ATTEMPTS + 1):
        try:
            completion = gpt().chat.completions.create(
                model=config.WRITING_MODEL,
                messages=[
                    {"role": "system", "content": prompts.translation(language)},
                    {"role": "user", "content": reply},
                ],
            )
            return completion.choices[0].message.content
        except openai.APIError:
            if attempt == config.MAX_ATTEMPTS:
                raise
            time.sleep(1)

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
    for _ in range(config.MAX_ATTEMPTS):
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
            time.sleep(1)
    raise RuntimeError(f"could not translate the reply into {language}")

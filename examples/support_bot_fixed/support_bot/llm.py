"""The providers' clients, and a shortcut for one question with one answer."""

from functools import cache

import anthropic
import openai

from . import config


@cache
def claude():
    return anthropic.Anthropic()


@cache
def gpt():
    return openai.OpenAI()


def text_of(response):
    return "".join(block.text for block in response.content if block.type == "text").strip()


def ask(instructions, message, model=config.FAST_MODEL, max_tokens=4096):
    response = claude().messages.create(
        model=model,
        max_tokens=max_tokens,
        system=instructions,
        messages=[{"role": "user", "content": message}],
    )
    return text_of(response)

import json

from . import config, prompts
from .llm import claude, text_of


def review_refund(message, order):
    response = claude().messages.create(
        model=config.REPLY_MODEL,
        max_tokens=2048,
        system=prompts.REFUND_REVIEW,
        messages=[{"role": "user", "content": f"Order: {json.dumps(order)}\n\nRequest: {message}"}],
    )
    return text_of(response)

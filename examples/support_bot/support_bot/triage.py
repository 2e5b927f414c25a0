from . import config, prompts
from .llm import ask


def choose_queue(message):
    queue = ask(prompts.TRIAGE, message, model=config.TRIAGE_MODEL, max_tokens=256).lower()
    return queue if queue in prompts.QUEUES else "general"


def is_urgent(message):
    return ask(prompts.URGENCY, message).lower().startswith("yes")

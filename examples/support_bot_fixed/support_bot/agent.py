from . import config, prompts, tools
from .llm import claude, text_of


def resolve(message):
    history = [{"role": "user", "content": message}]
    for _ in range(config.MAX_AGENT_TURNS):
        response = claude().messages.create(
            model=config.REPLY_MODEL,
            max_tokens=2048,
            cache_control={"type": "ephemeral"},
            tools=tools.definitions(),
            system=prompts.AGENT,
            messages=history,
        )
        if response.stop_reason != "tool_use":
            return text_of(response)
        results = [tools.run(block) for block in response.content if block.type == "tool_use"]
        history.append({"role": "assistant", "content": response.content})
        history.append({"role": "user", "content": results})
    return "I could not sort this out myself. Please reply to this message to reach a colleague."

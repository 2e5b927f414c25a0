"""The loopback provider, and one way to call it through each SDK. `from simulated import server` gives the fixture."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.append(str(EXAMPLES))

from provider_server import LITELLM_OFFLINE, Broken, Failure, ProviderServer, Reply, Thinking  # noqa: E402

os.environ |= LITELLM_OFFLINE

__all__ = ["EXAMPLES", "WAYS", "Broken", "Failure", "ProviderServer", "Reply", "Thinking", "Way", "server"]

MODELS = {"messages": "claude-haiku-4-5", "chat": "gpt-5-mini", "responses": "gpt-5-mini", "gemini": "gemini-2.5-flash"}


@pytest.fixture
def server(monkeypatch):
    """A running ProviderServer that every SDK is pointed at, in this process and in those that it starts."""
    with ProviderServer() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


class Way:
    """An SDK and API, with or without asyncio and streaming."""

    def __init__(self, sdk, api, is_async, streams):
        self.sdk, self.api, self.is_async, self.streams, self.model = sdk, api, is_async, streams, MODELS[api]

    def __str__(self):
        return "-".join([self.sdk, self.api, *["async"] * self.is_async, *["stream"] * self.streams])

    def client(self):
        if self.sdk == "litellm":
            return __import__("litellm")
        if self.sdk == "genai":
            return __import__("google.genai").genai.Client()
        name = {"anthropic": "Anthropic", "openai": "OpenAI"}[self.sdk]
        return getattr(__import__(self.sdk), "Async" * self.is_async + name)()

    def ask(self, client, prompt="Hello"):
        """The reply's text."""
        if self.is_async:
            return asyncio.run(self.ask_async(client, prompt))
        answer = self.start(client, prompt)
        return "".join(map(self.text_of, answer if self.streams else [answer]))

    async def ask_async(self, client, prompt="Hello"):
        try:
            answer = await self.start(client, prompt)
            return "".join([self.text_of(each) async for each in answer]) if self.streams else self.text_of(answer)
        finally:
            if self.sdk == "genai":
                await client.aio.aclose()

    def start(self, client, prompt):
        options = {"model": self.model, "stream": self.streams}
        messages = [{"role": "user", "content": prompt}]
        if self.sdk == "litellm":
            provider = {"messages": "anthropic", "chat": "openai", "gemini": "gemini"}[self.api]
            complete = client.acompletion if self.is_async else client.completion
            return complete(**options | {"model": f"{provider}/{self.model}"}, messages=messages)
        if self.api == "gemini":
            models = client.aio.models if self.is_async else client.models
            generate = models.generate_content_stream if self.streams else models.generate_content
            return generate(model=self.model, contents=prompt)
        if self.api == "messages":
            return client.messages.create(**options, max_tokens=100, messages=messages)
        if self.api == "chat":
            return client.chat.completions.create(**options, messages=messages)
        return client.responses.create(**options, input=prompt)

    def text_of(self, answer):
        if self.sdk == "litellm" or self.api == "chat":
            choice = answer.choices[0]
            return (choice.delta if self.streams else choice.message).content or ""
        if self.api == "gemini":
            return answer.text or ""
        if not self.streams:
            return answer.content[0].text if self.api == "messages" else answer.output_text
        if answer.type == "content_block_delta":
            return answer.delta.text
        return answer.delta if answer.type == "response.output_text.delta" else ""


WAYS = [
    Way(sdk, api, is_async, streams)
    for sdk, apis in [
        ("anthropic", ["messages"]),
        ("openai", ["chat", "responses"]),
        ("genai", ["gemini"]),
        ("litellm", ["messages", "chat", "gemini"]),
    ]
    for api in apis
    for is_async in (False, True)
    for streams in (False, True)
]

"""Logs the usage of every call that a client makes."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from harnessdoc.log import UsageLogger, calling_site, line_about, without_content
from harnessdoc.runtime.calls import Call, Listener
from harnessdoc.runtime.clients import Client, attach
from harnessdoc.runtime.framing import encode


def instrument(client: Client, log: UsageLogger | str | os.PathLike[str], *, wrappers: Iterable[str] = ()) -> Client:
    """Log the usage of an Anthropic, OpenAI or Gemini client, or of the `litellm` module, and return it.

    `wrappers` names the application's own helpers, as "pkg.mod" or "pkg.mod:func". A call that goes through one is
    logged under the helper's caller.
    """
    logger = log if isinstance(log, UsageLogger) else UsageLogger(log)
    return attach(client, Recorder(logger, frozenset([wrappers] if isinstance(wrappers, str) else wrappers)))


@dataclass(eq=False)
class Recorder(Listener):
    logger: UsageLogger
    wrappers: frozenset[str] = frozenset()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recorder) and other.logger.path == self.logger.path

    def before(self, call: Call) -> None:
        call.state[id(self)] = calling_site(sys._getframe(1), self.wrappers)

    def done(self, call: Call) -> None:
        if line := usage_line(call, call.state.get(id(self))):
            self.logger.append(encode(line))


def usage_line(call: Call, site: str | None) -> dict[str, object] | None:
    """What to log of a finished call. None if the provider did not answer it."""
    if not call.sent or call.status is None or call.status >= 300:
        return None
    response = without_content(call.response or {})
    if call.api == "other" and "usage" not in response:
        return None
    # A path's model id has the prefix that tells Bedrock's prices from Anthropic's.
    names_model = "model" in response or "modelVersion" in response
    line = line_about(call.task_id, site, call.model_in_path if names_model else call.model)
    line["response"] = response
    if not call.complete:
        line["incomplete"] = True
    return line
